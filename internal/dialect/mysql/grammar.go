package mysql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
	"github.com/levada-flow/levada/internal/table/value"
)

// readExpression parses an expression as the catalogue of this server spells it.
// The table's columns must be complete but for their expressions.
func readExpression(sql string, table *schema.Definition, server schema.Server) *schema.Expression {
	e := translate.Read(&catalogueGrammar, sql, table)
	if e.Tree == nil {
		return e
	}
	if !strings.Contains(server.Collation, "_0900_") && !strings.Contains(server.Collation, "_nopad_") {
		e.Tree.Manners |= sqlexpr.PadsText
	}
	for _, name := range e.Columns {
		if declared := parseType(table.Column(name).Type.SQL); !declared.isUTF8() && declared.charset != "ascii" {
			e.Tree.Manners |= sqlexpr.NotUTF8
		}
	}
	return e
}

// spellExpression is translate.Spell in this engine's style, and ready to follow DEFAULT.
func spellExpression(e *schema.Expression, site translate.Site) (string, error) {
	if site.Native && site.From.Product != site.To.Product {
		if function := unsharedFunction(e.SQL); function != "" && e.Tree.Uses(sqlexpr.NewUUID) {
			site.Native = false
		} else if function != "" {
			return "", fmt.Errorf("%s has no known equivalent of %s()", site.To.Product, function)
		}
	}
	sql, err := translate.Spell(e, site, &translate.Style{
		Product: site.To.Product, Grammar: &catalogueGrammar, Quote: quoteName,
		Constant: spellConstant, Bits: spellBits, Clock: spellClock, Forms: expressionForms,
	})
	if err == nil && site.Use == sqlexpr.AsDefault && !catalogueGrammar.IsLiteral(sql) && !bareClock.MatchString(sql) {
		sql = "(" + sql + ")"
	}
	return sql, err
}

// bareClock is the one function that needs no brackets to be a default.
var bareClock = regexp.MustCompile(`^(?i:current_timestamp)(?:\(\d?\))?$`)

// unshared are functions that only one of the two products has, by how their names begin.
var unshared = strings.Fields(`regexp_like uuid_to_bin bin_to_uuid is_uuid json_schema_valid json_storage json_pretty
	uuid_v sys_guid column_ nextval lastval json_query json_exists json_compact json_detailed json_loose json_equals
	json_normalize to_char add_months nvl decode_oracle sformat natural_sort_key crc32c chr`)

func unsharedFunction(sql string) string {
	tokens, _ := catalogueGrammar.Tokens(sql)
	for i := 1; i < len(tokens); i++ {
		name := sqlexpr.Fold(tokens[i-1].Text)
		if tokens[i].Is("(") && slices.ContainsFunc(unshared, func(start string) bool { return strings.HasPrefix(name, start) }) {
			return name
		}
	}
	return ""
}

var catalogueGrammar = sqlexpr.Grammar{
	Lexicon: sqlexpr.Lexicon{Backslashes: true, Backticks: true},
	Manners: sqlexpr.SessionInstants, QuotesColumns: true, QualifiesColumns: true, FoldsNames: true, LikeEscape: `\`,
	Operators: map[string]sqlexpr.Operator{
		"/": {Op: sqlexpr.Divide, Level: sqlexpr.ProductLevel}, "div": {Op: sqlexpr.WholeQuotient, Level: sqlexpr.ProductLevel},
		"mod": {Op: sqlexpr.Remainder, Level: sqlexpr.ProductLevel}, "<=>": {Op: sqlexpr.Same, Level: sqlexpr.CompareLevel},
		"in": {Op: sqlexpr.In, Level: sqlexpr.PredicateLevel}, "between": {Op: sqlexpr.Between, Level: sqlexpr.PredicateLevel},
		"like": {Op: sqlexpr.Like, Level: sqlexpr.PredicateLevel},
	},
	Functions: map[string]sqlexpr.Op{
		"length": sqlexpr.ByteLength, "char_length": sqlexpr.Length, "character_length": sqlexpr.Length,
		"lcase": sqlexpr.Lower, "ucase": sqlexpr.Upper, "concat": sqlexpr.Concat, "left": sqlexpr.Left,
		"if": sqlexpr.Case, "ifnull": sqlexpr.Coalesce, "isnull": sqlexpr.IsNull, "greatest": sqlexpr.Greatest, "least": sqlexpr.Least,
		"year": sqlexpr.Year, "month": sqlexpr.Month, "dayofmonth": sqlexpr.Day,
		"uuid": sqlexpr.NewUUID, "uuid_v4": sqlexpr.NewUUID, "uuid_v7": sqlexpr.NewUUID, "unix_timestamp": sqlexpr.Epoch,
	},
	Clocks: map[string]sqlexpr.Op{
		"current_timestamp": sqlexpr.LocalNow, "now": sqlexpr.LocalNow, "sysdate": sqlexpr.LocalNow,
		"curdate": sqlexpr.LocalDate, "curtime": sqlexpr.LocalTime,
		"utc_timestamp": sqlexpr.UTCNow, "utc_date": sqlexpr.UTCDate, "utc_time": sqlexpr.UTCTime,
	},
	Types: map[string]string{"date": sqlexpr.ToDate, "double": sqlexpr.ToFloat64, "signed": sqlexpr.ToInteger, "timestamp": sqlexpr.ToTimestamp},
	Call: func(name string, args []*sqlexpr.Node) *sqlexpr.Node {
		switch {
		case name == "concat_ws" && len(args) > 0:
			return sqlexpr.ConcatPresent(args[0], args[1:])
		case name == "json_object" && len(args) == 0:
			return sqlexpr.Leaf(sqlexpr.String, "{}")
		case name == "json_array" && len(args) == 0:
			return sqlexpr.Leaf(sqlexpr.String, "[]")
		}
		return nil
	},
}

var expressionForms = translate.Forms{
	sqlexpr.Same: " <=> ", sqlexpr.WholeQuotient: " DIV ", sqlexpr.Concat: "concat($*)", sqlexpr.Length: "char_length($*)",
	sqlexpr.LowerASCII: replaceLetters('A', 'a'), sqlexpr.UpperASCII: replaceLetters('a', 'A'),
	sqlexpr.Year: "year($*)", sqlexpr.Month: "month($*)", sqlexpr.Day: "dayofmonth($*)",
	sqlexpr.NewUUID: "uuid()", sqlexpr.Epoch: "unix_timestamp()",
	translate.ToFloat: "CAST($* AS DOUBLE)", translate.ToDate: "CAST($* AS DATE)",
	// A cast would bring the connection's collation with it.
	translate.ToText: "concat($*)",
}

// replaceLetters changes the case of ASCII letters alone, which no function here does.
func replaceLetters(from, to rune) string {
	form := "$*"
	for i := range rune(26) {
		form = fmt.Sprintf("replace(%s, '%c', '%c')", form, from+i, to+i)
	}
	return form
}

func spellConstant(v record.Value) string {
	switch v.Kind {
	case record.Bool, record.Int:
		return strconv.FormatInt(v.Int, 10)
	case record.Decimal:
		return string(v.Bytes)
	case record.Float32, record.Float64:
		return strconv.FormatFloat(value.Float(v), 'e', -1, 64)
	case record.Bytes:
		return quoteBytes(v.Bytes)
	case record.Date, record.Timestamp, record.Instant:
		// An instant is read in the session's zone, which is UTC.
		days := v.Int
		if v.Kind != record.Date {
			days, _ = value.SplitDay(v.Int)
			v.Kind = record.Timestamp
		}
		if year, _, _ := value.Civil(days); year < 0 || year > 9999 {
			return ""
		}
	}
	// MariaDB garbles text in hexadecimal when it stores an expression.
	return quotePlainly(string(value.AppendText(nil, v)))
}

func spellBits(digits string, column *schema.ColumnDefinition) string {
	if width := column.Type.Bits; 0 < width && width <= 64 {
		return "b'" + digits + "'"
	}
	return quoteText(digits)
}

var clockFunctions = map[sqlexpr.Op]string{
	sqlexpr.LocalNow: "CURRENT_TIMESTAMP", sqlexpr.LocalDate: "curdate", sqlexpr.LocalTime: "curtime",
	sqlexpr.UTCNow: "utc_timestamp", sqlexpr.UTCDate: "utc_date", sqlexpr.UTCTime: "utc_time",
}

// spellClock gives the column's own fractional digits, on which MySQL insists.
func spellClock(op sqlexpr.Op, column *schema.ColumnDefinition) string {
	if column.Family == schema.Instant {
		op = sqlexpr.UTCNow // it is a DATETIME in UTC
	}
	digits := ""
	if scale := column.Type.Scale; scale > 0 && op != sqlexpr.LocalDate && op != sqlexpr.UTCDate {
		digits = strconv.Itoa(min(scale, 6))
	}
	return clockFunctions[op] + "(" + digits + ")"
}
