package sqlserver

import (
	"slices"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
)

// grammar is that of the catalogue, which respells what it stores: CAST as CONVERT,
// IN and BETWEEN as comparisons, YEAR as DATEPART, and every column in brackets.
var grammar = &sqlexpr.Grammar{
	Lexicon:       sqlexpr.Lexicon{Brackets: true, DoubledBrackets: true, NationalText: true},
	Manners:       sqlexpr.PadsText | sqlexpr.NotUTF8 | sqlexpr.SkipsNulls | sqlexpr.FailsOnZero,
	QuotesColumns: true, LikeClasses: true, Converts: true, DateParts: true,
	Operators: map[string]sqlexpr.Operator{"/": {Op: sqlexpr.Quotient, Level: sqlexpr.ProductLevel}},
	Functions: map[string]sqlexpr.Op{
		"isnull": sqlexpr.Coalesce, "left": sqlexpr.Left, "greatest": sqlexpr.Greatest, "least": sqlexpr.Least,
		"year": sqlexpr.Year, "month": sqlexpr.Month, "day": sqlexpr.Day, "newid": sqlexpr.NewUUID, "newsequentialid": sqlexpr.NewUUID,
	},
	Clocks: map[string]sqlexpr.Op{
		"getdate": sqlexpr.LocalNow, "sysdatetime": sqlexpr.LocalNow, "sysdatetimeoffset": sqlexpr.LocalNow, "current_timestamp": sqlexpr.LocalNow,
		"current_date": sqlexpr.LocalDate, "getutcdate": sqlexpr.UTCNow, "sysutcdatetime": sqlexpr.UTCNow,
	},
	Types: map[string]string{
		"bit": sqlexpr.ToBoolean, "tinyint": sqlexpr.ToInteger, "smallint": sqlexpr.ToInteger, "int": sqlexpr.ToInteger, "bigint": sqlexpr.ToInteger,
		"decimal": sqlexpr.ToDecimal, "numeric": sqlexpr.ToDecimal, "real": sqlexpr.ToFloat32, "float": sqlexpr.ToFloat64,
		"varchar": sqlexpr.ToText, "nvarchar": sqlexpr.ToText, "date": sqlexpr.ToDate, "time": sqlexpr.ToTime,
		"datetime": sqlexpr.ToTimestamp, "datetime2": sqlexpr.ToTimestamp,
	},
	Call: readCall,
}

func readCall(name string, args []*sqlexpr.Node) *sqlexpr.Node {
	switch {
	case name == "len" && len(args) == 1:
		return sqlexpr.New(sqlexpr.Length, sqlexpr.New(sqlexpr.TrimRight, args[0]))
	case name == "concat":
		return sqlexpr.ConcatPresent(sqlexpr.Leaf(sqlexpr.String, ""), args)
	case name == "concat_ws" && len(args) > 0:
		return sqlexpr.ConcatPresent(args[0], args[1:])
	}
	return nil
}

// readExpression takes empty SQL for one that the server hides. The table's columns must have their families.
func readExpression(sql string, table *schema.Definition) *schema.Expression {
	if sql == "" {
		return &schema.Expression{Needs: hiddenSQL}
	}
	e := translate.Read(grammar, withoutBrackets(sql), table)
	if e.Needs = needsOf(e); e.Tree != nil {
		findConcatenations(e.Tree, table)
	}
	return e
}

// withoutBrackets drops the pairs around the whole.
func withoutBrackets(sql string) string {
	tokens, _ := grammar.Tokens(sql)
	depth := 0
	for i, t := range tokens {
		if t.Is("(") {
			depth++
		} else if t.Is(")") {
			depth--
		}
		if depth == 0 && i > 0 && i == len(tokens)-1 {
			return withoutBrackets(sql[tokens[0].End:t.Start])
		} else if depth == 0 {
			break
		}
	}
	return sql
}

// needsOf finds a user's function, which is always named with its schema, or a sequence.
func needsOf(e *schema.Expression) string {
	tokens, _ := grammar.Tokens(e.SQL)
	for i := range max(len(tokens)-3, 0) {
		if tokens[i+1].Is(".") && tokens[i+3].Is("(") && tokens[i].Kind == sqlexpr.NameToken && !slices.Contains(e.Columns, tokens[i].Text) {
			return "function " + tokens[i].Text + "." + tokens[i+2].Text
		}
		if tokens[i].Is("next") && tokens[i+1].Is("value") {
			return "a sequence in an expression"
		}
	}
	return ""
}

var textOperations = []sqlexpr.Op{
	sqlexpr.String, sqlexpr.Concat, sqlexpr.Lower, sqlexpr.Upper, sqlexpr.Trim, sqlexpr.TrimLeft, sqlexpr.TrimRight,
	sqlexpr.Substring, sqlexpr.Left, sqlexpr.Replace,
}

// findConcatenations marks each + whose operands are both text, and reports whether the node is text.
func findConcatenations(n *sqlexpr.Node, table *schema.Definition) (isText bool) {
	texts := make([]bool, len(n.Args))
	for i, arg := range n.Args {
		texts[i] = findConcatenations(arg, table)
	}
	switch n.Op {
	case sqlexpr.Add:
		if !slices.Contains(texts, false) {
			n.Op = sqlexpr.Concat
		}
	case sqlexpr.Column:
		return table.Column(n.Text).Family == schema.Text
	case sqlexpr.Cast:
		return n.Text == sqlexpr.ToText
	case sqlexpr.Coalesce, sqlexpr.NullIf:
		return texts[0]
	case sqlexpr.Case:
		return texts[1]
	}
	return slices.Contains(textOperations, n.Op)
}
