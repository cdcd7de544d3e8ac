package postgres

import (
	"encoding/hex"
	"maps"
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
	return translate.Read(grammarOf(server), sql, table)
}

// spellExpression is translate.Spell in this engine's style, and ready to follow DEFAULT.
func spellExpression(e *schema.Expression, site translate.Site) (string, error) {
	style := expressionStyle(site.To)
	sql, err := translate.Spell(e, site, style)
	if err == nil && site.Use == sqlexpr.AsDefault && !site.Native && !style.Grammar.IsLiteral(sql) {
		sql = "(" + sql + ")"
	}
	return sql, err
}

var catalogueGrammar = sqlexpr.Grammar{
	Manners:    sqlexpr.Typed | sqlexpr.SkipsNulls | sqlexpr.FailsOnZero,
	LikeEscape: `\`,
	Operators: map[string]sqlexpr.Operator{
		"/": {Op: sqlexpr.Quotient, Level: sqlexpr.ProductLevel}, "||": {Op: sqlexpr.Concat, Level: sqlexpr.BelowSumLevel},
		"~~": {Op: sqlexpr.Like, Level: sqlexpr.CompareLevel}, "!~~": {Op: sqlexpr.Like, Level: sqlexpr.CompareLevel, Negated: true},
		"~~*": {Op: sqlexpr.LikeFolded, Level: sqlexpr.CompareLevel}, "!~~*": {Op: sqlexpr.LikeFolded, Level: sqlexpr.CompareLevel, Negated: true},
	},
	Functions: map[string]sqlexpr.Op{
		"char_length": sqlexpr.Length, "character_length": sqlexpr.Length, "btrim": sqlexpr.Trim, "left": sqlexpr.Left,
		"greatest": sqlexpr.Greatest, "least": sqlexpr.Least, "mod": sqlexpr.Remainder,
		"gen_random_uuid": sqlexpr.NewUUID, "uuidv4": sqlexpr.NewUUID, "uuidv7": sqlexpr.NewUUID,
	},
	Clocks: map[string]sqlexpr.Op{
		"now": sqlexpr.LocalNow, "current_timestamp": sqlexpr.LocalNow, "localtimestamp": sqlexpr.LocalNow,
		"transaction_timestamp": sqlexpr.LocalNow, "statement_timestamp": sqlexpr.LocalNow, "clock_timestamp": sqlexpr.LocalNow,
		"current_date": sqlexpr.LocalDate, "current_time": sqlexpr.LocalTime, "localtime": sqlexpr.LocalTime,
	},
	Types: map[string]string{
		"boolean": sqlexpr.ToBoolean, "smallint": sqlexpr.ToInteger, "integer": sqlexpr.ToInteger, "bigint": sqlexpr.ToInteger,
		"numeric": sqlexpr.ToDecimal, "real": sqlexpr.ToFloat32, "double precision": sqlexpr.ToFloat64,
		"text": sqlexpr.ToText, "character varying": sqlexpr.ToText, "bpchar": sqlexpr.ToText, "bytea": sqlexpr.ToBytes,
		"date": sqlexpr.ToDate, "time without time zone": sqlexpr.ToTime,
		"timestamp without time zone": sqlexpr.ToTimestamp, "timestamp with time zone": sqlexpr.ToInstant,
	},
	Call: readCall,
}

// changesOnlyASCII is true of a database in which lower() leaves "É" alone.
func changesOnlyASCII(server schema.Server) bool {
	return server.Collation == "C" || server.Collation == "POSIX"
}

func grammarOf(server schema.Server) *sqlexpr.Grammar {
	g := catalogueGrammar
	if server.Charset != "" && server.Charset != "UTF8" {
		g.Manners |= sqlexpr.NotUTF8
	}
	if changesOnlyASCII(server) {
		g.Functions, g.Operators = maps.Clone(g.Functions), maps.Clone(g.Operators)
		g.Functions["lower"], g.Functions["upper"] = sqlexpr.LowerASCII, sqlexpr.UpperASCII
		g.Operators["~~*"] = sqlexpr.Operator{Op: sqlexpr.LikeASCII, Level: sqlexpr.CompareLevel}
		g.Operators["!~~*"] = sqlexpr.Operator{Op: sqlexpr.LikeASCII, Level: sqlexpr.CompareLevel, Negated: true}
	}
	return &g
}

func readCall(name string, args []*sqlexpr.Node) *sqlexpr.Node {
	// An extension's functions are in whatever schema it was given.
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "gen_random_uuid", "uuid_generate_v1", "uuid_generate_v1mc", "uuid_generate_v4":
		if len(args) == 0 {
			return sqlexpr.New(sqlexpr.NewUUID)
		}
	}
	switch {
	case name == "concat":
		return sqlexpr.ConcatPresent(sqlexpr.Leaf(sqlexpr.String, ""), args)
	case name == "concat_ws" && len(args) > 0:
		return sqlexpr.ConcatPresent(args[0], args[1:])
	case name == "like_escape" && len(args) == 2:
		if escape, ok := args[1].Constant(); ok {
			return &sqlexpr.Node{Op: sqlexpr.Escaped, Text: escape, Args: args[:1]}
		}
	case name == "date" && len(args) == 1:
		return &sqlexpr.Node{Op: sqlexpr.Cast, Text: sqlexpr.ToDate, Args: args}
	case name == "timezone" && len(args) == 2 && args[1].Op == sqlexpr.LocalNow:
		if zone, _ := args[0].Constant(); strings.EqualFold(strings.TrimPrefix(zone, "Etc/"), "UTC") {
			return sqlexpr.New(sqlexpr.UTCNow)
		}
	case (name == "num_nonnulls" || name == "num_nulls") && len(args) > 0:
		return countNulls(args, name == "num_nonnulls")
	}
	return nil
}

func countNulls(args []*sqlexpr.Node, others bool) *sqlexpr.Node {
	sum := sqlexpr.New(sqlexpr.Add)
	for _, arg := range args {
		counts := sqlexpr.New(sqlexpr.IsNull, arg)
		if others {
			counts = sqlexpr.New(sqlexpr.Not, counts)
		}
		sum.Args = append(sum.Args, counts)
	}
	return sum
}

var expressionForms = translate.Forms{
	sqlexpr.Same: " IS NOT DISTINCT FROM ", sqlexpr.NewUUID: "gen_random_uuid()",
	sqlexpr.Epoch:      "floor(EXTRACT(epoch FROM CURRENT_TIMESTAMP))",
	sqlexpr.LowerASCII: `lower($1 COLLATE "C")`, sqlexpr.UpperASCII: `upper($1 COLLATE "C")`, translate.ByBytes: `$1 COLLATE "C"`,
	sqlexpr.Year: "CAST(EXTRACT(year FROM $*) AS integer)", sqlexpr.Month: "CAST(EXTRACT(month FROM $*) AS integer)",
	sqlexpr.Day:     "CAST(EXTRACT(day FROM $*) AS integer)",
	translate.Widen: "CAST($* AS bigint)", translate.BoolToInteger: "CAST($* AS integer)", translate.ToDecimal: "CAST($* AS numeric)",
	translate.ToFloat: "CAST($* AS double precision)", translate.ToDate: "CAST($* AS date)",
}

func expressionStyle(server schema.Server) *translate.Style {
	forms := expressionForms
	if changesOnlyASCII(server) {
		forms = maps.Clone(forms)
		forms[sqlexpr.Lower], forms[sqlexpr.Upper] = "", ""
		forms[sqlexpr.LowerASCII], forms[sqlexpr.UpperASCII] = "lower($*)", "upper($*)"
	}
	return &translate.Style{
		Product: "PostgreSQL", Grammar: grammarOf(server), Quote: quote, Constant: spellConstant, Clock: spellClock, Forms: forms,
		Bits: func(digits string, _ *schema.ColumnDefinition) string { return quoteText(digits) },
	}
}

func spellConstant(v record.Value) string {
	text := string(value.AppendText(nil, v))
	switch v.Kind {
	case record.Bool, record.Int, record.Decimal, record.Float64:
		return text
	case record.Float32:
		return "CAST(" + text + " AS real)"
	case record.Bytes:
		return "CAST(" + quoteText(`\x`+hex.EncodeToString(v.Bytes)) + " AS bytea)"
	}
	if strings.ContainsRune(text, 0) {
		return ""
	}
	return quoteText(string(appendText(nil, v)))
}

const utcNow = "CURRENT_TIMESTAMP AT TIME ZONE 'UTC'"

var clockSpellings = map[sqlexpr.Op]struct{ sql, format string }{
	sqlexpr.LocalNow:  {"CURRENT_TIMESTAMP", "YYYY-MM-DD HH24:MI:SS"},
	sqlexpr.LocalDate: {"CURRENT_DATE", "YYYY-MM-DD"},
	sqlexpr.LocalTime: {"LOCALTIME", "HH24:MI:SS"},
	sqlexpr.UTCNow:    {utcNow, "YYYY-MM-DD HH24:MI:SS"},
	sqlexpr.UTCDate:   {"CAST(" + utcNow + " AS date)", "YYYY-MM-DD"},
	sqlexpr.UTCTime:   {"CAST(" + utcNow + " AS time)", "HH24:MI:SS"},
}

func spellClock(op sqlexpr.Op, column *schema.ColumnDefinition) string {
	switch spelling := clockSpellings[op]; column.Family {
	case schema.Instant:
		return "CURRENT_TIMESTAMP"
	case schema.Text, schema.Untyped:
		return "to_char(" + spelling.sql + ", '" + spelling.format + "')"
	default:
		return spelling.sql
	}
}
