package sqlserver

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

type syntax struct{}

func (syntax) Quote(identifier string) string { return quote(identifier) }

func (syntax) QuoteTable(name schema.TableName) string { return quoteTable(name) }

func (syntax) Compare(left []string, operator string, right []string) string {
	return dialect.CompareExpanded(left, operator, right)
}

func (syntax) Count() string { return "COUNT_BIG(*)" }

func (syntax) Keeping(t schema.Type) dialect.Keeping {
	if parseType(t.SQL).name == "json" {
		return dialect.ParsedJSON
	}
	return dialect.Typed
}

func (syntax) Select(query dialect.Select) string {
	table, limit, offset := quoteTable(query.Table), query.Limit, query.Offset
	if query.ShareLock {
		// HOLDLOCK would also lock the gap beside the row.
		table += " WITH (REPEATABLEREAD, ROWLOCK)"
	}
	// The server refuses to sort by one column twice.
	seen := map[string]bool{}
	query.OrderBy = slices.DeleteFunc(slices.Clone(query.OrderBy), func(term string) (again bool) {
		again, seen[term] = seen[term], true
		return again
	})
	if offset > 0 && len(query.OrderBy) == 0 {
		query.OrderBy = []string{"(SELECT NULL)"}
	}
	query.Limit = 0
	sql := query.Spell(table, "")
	switch {
	case limit == 0:
		return sql
	case offset == 0:
		return "SELECT TOP (" + digits(limit) + ")" + strings.TrimPrefix(sql, "SELECT")
	}
	return sql + " OFFSET " + digits(offset) + " ROWS FETCH NEXT " + digits(limit) + " ROWS ONLY"
}

// CreateLedger has keys of nvarchar, as parameters are, so that they are sought and no other row is locked.
func (syntax) CreateLedger(name schema.TableName) string {
	const id = " nvarchar(64) COLLATE " + exactCollation + " NOT NULL, "
	return "IF " + objectID(name) + " IS NULL CREATE TABLE " + quoteTable(name) + " (run" + id + "id" + id +
		"generation bigint NOT NULL, entry nvarchar(max) NOT NULL, PRIMARY KEY (run, id))"
}

// LockTable asks for a row, since the server takes no lock for a query that can have none.
func (syntax) LockTable(name schema.TableName) string {
	return "SELECT TOP (1) 1 FROM " + quoteTable(name) + " WITH (TABLOCKX, HOLDLOCK)"
}

func (syntax) Fence(schema.TableName) (shared, exclusive string) { return "", "" }

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

func quoteTable(name schema.TableName) string { return dialect.QuoteTable(name, quote) }

func objectID(name schema.TableName) string { return "OBJECT_ID(" + quoteText(quoteTable(name)) + ")" }

// needsHex is true of text that a quotation might not keep: the server drops a
// backslash before a line break, and clients change line breaks and stop at U+0000.
func needsHex(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// quoteText spells valid UTF-8 as an nvarchar.
func quoteText(text string) string {
	if !needsHex(text) {
		return "N" + dialect.QuoteWith("'", text)
	}
	wide, _ := appendUTF16(nil, []byte(text))
	return castAs(quoteBytes(wide), sized("nvarchar", len(wide)/2).String())
}

// continuations doubles what the server would drop.
var continuations = strings.NewReplacer("\\\r\n", "\\\\\r\n\r\n", "\\\n", "\\\\\n\n")

// quotePlainly is for where only a constant may stand.
func quotePlainly(text string) string {
	return "N" + dialect.QuoteWith("'", continuations.Replace(text))
}

func quoteBytes(raw []byte) string { return "0x" + hex.EncodeToString(raw) }

func castAs(sql, typ string) string { return "CAST(" + sql + " AS " + typ + ")" }

// ownBatch wraps what must be alone in a batch, or has variables, so that it may also stand in a script.
func ownBatch(sql string) string { return "EXEC sys.sp_executesql " + quotePlainly(sql) }

func digits(n int64) string { return strconv.FormatInt(n, 10) }

// words joins those that are not empty.
func words(some ...string) string {
	return strings.Join(slices.DeleteFunc(some, func(word string) bool { return word == "" }), " ")
}

func list[T any](items []T, spell func(T) string) string { return dialect.JoinWith(items, ", ", spell) }
