package oracle

import (
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

type syntax struct{}

func (syntax) Quote(identifier string) string { return quoteName(identifier) }

func (syntax) QuoteTable(name schema.TableName) string { return quoteTable(name) }

// Compare repeats the bound of the first column by itself, which is what the optimiser makes a range of.
func (syntax) Compare(left []string, operator string, right []string) string {
	expanded := dialect.CompareExpanded(left, operator, right)
	if len(left) == 1 {
		return expanded
	}
	return "(" + left[0] + " " + operator[:1] + "= " + right[0] + " AND " + expanded + ")"
}

func (syntax) Select(query dialect.Select) string {
	limit, offset := query.Limit, query.Offset
	query.Limit = 0
	sql := query.Spell(quoteTable(query.Table), "")
	if limit == 0 {
		return sql
	}
	if len(query.OrderBy) > 0 {
		// Before 19c the optimiser plans for all rows, and would sort a table to find one.
		sql = "SELECT /*+ FIRST_ROWS(1) */" + strings.TrimPrefix(sql, "SELECT")
	}
	if offset > 0 {
		sql += " OFFSET " + strconv.FormatInt(offset, 10) + " ROWS"
	}
	return sql + " FETCH FIRST " + strconv.FormatInt(limit, 10) + " ROWS ONLY"
}

func (syntax) Count() string { return "CAST(COUNT(*) AS NUMBER(18))" }

func (syntax) Keeping(t schema.Type) dialect.Keeping {
	switch {
	case t.SQL == typeJSON:
		return dialect.SteadyJSON
	case strings.HasPrefix(t.SQL, typeNumber), strings.HasPrefix(t.SQL, typeFloat):
		return dialect.Trimmed
	}
	return dialect.Typed
}

// CreateLedger is a block, since IF NOT EXISTS came only with 23ai.
func (syntax) CreateLedger(name schema.TableName) string {
	create := "CREATE TABLE " + quoteTable(name) + " (run VARCHAR2(64 BYTE) NOT NULL, id VARCHAR2(64 BYTE) NOT NULL, " +
		"generation NUMBER(19) NOT NULL, entry CLOB NOT NULL, PRIMARY KEY (run, id))"
	const errNameInUse = 955
	return tolerating("EXECUTE IMMEDIATE "+quoteText(create), errNameInUse)
}

// tolerating spells a block in which one error counts as success.
func tolerating(statement string, code int) string {
	return ownBlock + "BEGIN " + statement + "; EXCEPTION WHEN OTHERS THEN IF SQLCODE <> -" + strconv.Itoa(code) + " THEN RAISE; END IF; END;"
}

// LockTable keeps the DROP from waiting. That begins with a commit, which ends the
// lock, and must then fail rather than outwait a run that has come in meanwhile.
func (s syntax) LockTable(name schema.TableName) string {
	_, exclusive := s.Fence(name)
	return ownBlock + "BEGIN EXECUTE IMMEDIATE 'ALTER SESSION SET DDL_LOCK_TIMEOUT = 0'; EXECUTE IMMEDIATE " + quoteText(exclusive) + "; END;"
}

// Fence shares the mode that an INSERT takes anyway, so that no lock has to be raised.
func (syntax) Fence(name schema.TableName) (shared, exclusive string) {
	return "LOCK TABLE " + quoteTable(name) + " IN ROW EXCLUSIVE MODE", "LOCK TABLE " + quoteTable(name) + " IN EXCLUSIVE MODE"
}

func quoteName(name string) string { return dialect.QuoteWith(`"`, name) }

func quoteText(text string) string { return dialect.QuoteWith("'", text) }

func quoteTable(name schema.TableName) string { return dialect.QuoteTable(name, quoteName) }

// words joins those that are not empty.
func words(all ...string) (joined string) {
	for _, word := range all {
		if joined != "" && word != "" {
			joined += " "
		}
		joined += word
	}
	return joined
}
