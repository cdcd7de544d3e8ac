package sqlite

import (
	"encoding/hex"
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
	if sql == newUUID {
		return &schema.Expression{SQL: sql, Tree: sqlexpr.New(sqlexpr.NewUUID)}
	}
	e := translate.Read(&grammar, sql, table)
	if e.Tree != nil && server.Charset != "UTF-8" {
		e.Tree.Manners |= sqlexpr.NotUTF8
	}
	return e
}

// spellExpression is translate.Spell in this engine's style, and ready to follow DEFAULT.
func spellExpression(e *schema.Expression, site translate.Site) (string, error) {
	g := grammar
	if strings.HasPrefix(site.To.Charset, "UTF-16") {
		g.Manners |= sqlexpr.NotUTF8
	}
	sql, err := translate.Spell(e, site, &translate.Style{
		Product: "SQLite", Grammar: &g, Quote: quote, Constant: spellConstant, Bits: spellBits, Clock: spellClock, Forms: expressionForms,
	})
	if err == nil && site.Use == sqlexpr.AsDefault && !g.IsLiteral(sql) && g.Clocks[sqlexpr.Fold(sql)] == "" {
		sql = "(" + sql + ")"
	}
	return sql, err
}

var grammar = sqlexpr.Grammar{
	Lexicon: sqlexpr.Lexicon{Backticks: true, Brackets: true, Comments: true},
	Manners: sqlexpr.Loose, QualifiesColumns: true, FoldsNames: true, HexIntegers: true, PlainClocks: true,
	Operators: map[string]sqlexpr.Operator{
		"/": {Op: sqlexpr.Quotient, Level: sqlexpr.ProductLevel}, "||": {Op: sqlexpr.Concat, Level: sqlexpr.AboveProductLevel},
		"==": {Op: sqlexpr.Equal, Level: sqlexpr.CompareLevel}, "like": {Op: sqlexpr.LikeASCII, Level: sqlexpr.CompareLevel},
		"glob": {Op: sqlexpr.Glob, Level: sqlexpr.CompareLevel}, "isnull": {Op: sqlexpr.IsNull, Level: sqlexpr.CompareLevel},
		"notnull": {Op: sqlexpr.IsNull, Level: sqlexpr.CompareLevel, Negated: true},
	},
	Functions: map[string]sqlexpr.Op{
		"lower": sqlexpr.LowerASCII, "upper": sqlexpr.UpperASCII, "ifnull": sqlexpr.Coalesce, "iif": sqlexpr.Case, "if": sqlexpr.Case,
		"max": sqlexpr.Greatest, "min": sqlexpr.Least, "unixepoch": sqlexpr.Epoch,
	},
	Clocks: map[string]sqlexpr.Op{"current_timestamp": sqlexpr.UTCNow, "current_date": sqlexpr.UTCDate, "current_time": sqlexpr.UTCTime},
	Types: map[string]string{
		"integer": sqlexpr.ToInteger, "int": sqlexpr.ToInteger, "numeric": sqlexpr.ToDecimal, "real": sqlexpr.ToFloat64, "text": sqlexpr.ToText,
	},
	Call: readCall,
}

const (
	instantFormat = "%Y-%m-%d %H:%M:%S+00:00"
	// newUUID is one of version 4.
	newUUID = "lower(hex(randomblob(4)) || '-' || hex(randomblob(2)) || '-4' || substr(hex(randomblob(2)), 2) || '-' || " +
		"substr('89ab', 1 + (random() & 3), 1) || substr(hex(randomblob(2)), 2) || '-' || hex(randomblob(6)))"
)

// clockFunctions has each one's meaning in UTC and in the local zone.
var clockFunctions = map[string][2]sqlexpr.Op{
	"datetime": {sqlexpr.UTCNow, sqlexpr.LocalNow}, "date": {sqlexpr.UTCDate, sqlexpr.LocalDate},
	"time": {sqlexpr.UTCTime, sqlexpr.LocalTime}, "unixepoch": {sqlexpr.Epoch},
}

// clockFormats gives the function that a format of strftime stands for.
var clockFormats = map[string]string{
	"%s": "unixepoch", "%Y-%m-%d": "date", "%H:%M:%S": "time", "%H:%M:%f": "time", instantFormat: "datetime",
	"%Y-%m-%d %H:%M:%S": "datetime", "%Y-%m-%d %H:%M:%f": "datetime", "%Y-%m-%d %H:%M:%fZ": "datetime",
	"%Y-%m-%dT%H:%M:%S": "datetime", "%Y-%m-%dT%H:%M:%f": "datetime", "%Y-%m-%dT%H:%M:%SZ": "datetime", "%Y-%m-%dT%H:%M:%fZ": "datetime",
}

func readCall(name string, args []*sqlexpr.Node) *sqlexpr.Node {
	spelling := sqlexpr.PlainClock
	switch {
	case name == "concat":
		return sqlexpr.ConcatPresent(sqlexpr.Leaf(sqlexpr.String, ""), args)
	case name == "strftime" && len(args) > 0:
		format, _ := args[0].Constant()
		if name, args = clockFormats[format], args[1:]; strings.ContainsAny(format, "fTZ+") {
			spelling = ""
		}
	}
	var modifiers []string
	for _, arg := range args {
		text, ok := arg.Constant()
		if !ok && arg.Op != sqlexpr.UTCNow {
			return nil
		} else if !ok {
			text = "now"
		}
		modifiers = append(modifiers, sqlexpr.Fold(text))
	}
	var op sqlexpr.Op
	switch meanings := clockFunctions[name]; strings.Join(modifiers, ",") {
	case "", "now":
		op = meanings[0]
	case "now,localtime":
		op = meanings[1]
	case "now,subsec", "subsec":
		op, spelling = meanings[0], ""
	}
	if op == "" {
		return nil
	}
	return sqlexpr.Leaf(op, spelling)
}

// expressionForms keep to what older libraries have, since they must read the file too.
var expressionForms = translate.Forms{
	sqlexpr.Same: " IS ", translate.Glob: " GLOB ", sqlexpr.Greatest: "max($*)", sqlexpr.Least: "min($*)",
	sqlexpr.Lower: "", sqlexpr.Upper: "", sqlexpr.LowerASCII: "lower($*)", sqlexpr.UpperASCII: "upper($*)",
	sqlexpr.Floor: "", sqlexpr.Ceiling: "", sqlexpr.ByteLength: "length(CAST($* AS BLOB))",
	sqlexpr.NewUUID: newUUID, sqlexpr.Epoch: "CAST(strftime('%s', 'now') AS INTEGER)",
	translate.ToDecimal: "CAST($* AS NUMERIC)", translate.ToFloat: "CAST($* AS REAL)",
}

func spellConstant(v record.Value) string {
	switch v.Kind {
	case record.Bool, record.Int:
		return strconv.FormatInt(v.Int, 10)
	case record.Decimal:
		return string(v.Bytes)
	case record.Float32, record.Float64:
		text := strconv.FormatFloat(value.Float(v), 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	case record.Bytes:
		return "x'" + hex.EncodeToString(v.Bytes) + "'"
	}
	text := string(value.AppendText(nil, v))
	if strings.ContainsRune(text, 0) {
		return ""
	}
	return textLiteral(text)
}

// spellBits follows the form in which the column's values arrive.
func spellBits(digits string, column *schema.ColumnDefinition) string {
	if column.Type.Kind == record.String {
		return textLiteral(digits)
	}
	n, _ := strconv.ParseUint(digits, 2, 64)
	if int64(n) < 0 {
		return textLiteral(strconv.FormatUint(n, 10))
	}
	return strconv.FormatUint(n, 10)
}

var clockSpellings = map[sqlexpr.Op]string{
	sqlexpr.UTCNow: "CURRENT_TIMESTAMP", sqlexpr.UTCDate: "CURRENT_DATE", sqlexpr.UTCTime: "CURRENT_TIME",
	sqlexpr.LocalNow: "datetime('now', 'localtime')", sqlexpr.LocalDate: "date('now', 'localtime')", sqlexpr.LocalTime: "time('now', 'localtime')",
}

func spellClock(op sqlexpr.Op, column *schema.ColumnDefinition) string {
	if column.Family == schema.Instant {
		return "strftime('" + instantFormat + "', 'now')"
	}
	return clockSpellings[op]
}
