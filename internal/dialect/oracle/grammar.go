package oracle

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
)

var catalogueGrammar = sqlexpr.Grammar{
	Manners: sqlexpr.FailsOnZero, QualifiesColumns: true, FoldsNames: true,
	Operators: map[string]sqlexpr.Operator{
		"/": {Op: sqlexpr.Divide, Level: sqlexpr.ProductLevel}, "||": {Op: sqlexpr.Concat, Level: sqlexpr.ProductLevel - 1},
	},
	Functions: map[string]sqlexpr.Op{
		"nvl": sqlexpr.Coalesce, "concat": sqlexpr.Concat, "lengthb": sqlexpr.ByteLength,
		"greatest": sqlexpr.Greatest, "least": sqlexpr.Least, "sys_guid": sqlexpr.NewUUID,
	},
	Clocks: map[string]sqlexpr.Op{
		"sysdate": sqlexpr.LocalNow, "systimestamp": sqlexpr.LocalNow, "localtimestamp": sqlexpr.LocalNow,
		"current_timestamp": sqlexpr.LocalNow, "current_date": sqlexpr.LocalNow,
	},
	Types: map[string]string{"date": sqlexpr.ToDate, "timestamp": sqlexpr.ToTimestamp},
	Call:  readCall,
}

func readCall(name string, args []*sqlexpr.Node) *sqlexpr.Node {
	cast := func(to string, n *sqlexpr.Node) *sqlexpr.Node {
		return &sqlexpr.Node{Op: sqlexpr.Cast, Text: to, Args: []*sqlexpr.Node{n}}
	}
	switch count := len(args); {
	case name == "empty_clob" && count == 0, name == "empty_blob" && count == 0:
		return sqlexpr.Leaf(sqlexpr.String, "")
	case name == "trunc" && count == 1 && args[0].Op == sqlexpr.LocalNow:
		return sqlexpr.New(sqlexpr.LocalDate)
	case name == "sys_extract_utc" && count == 1 && args[0].Op == sqlexpr.LocalNow:
		return sqlexpr.New(sqlexpr.UTCNow)
	case name == "mod" && count == 2 && args[1].Op == sqlexpr.Number && strings.Trim(args[1].Text, "-0.") != "": // MOD(n, 0) is n
		return sqlexpr.New(sqlexpr.Remainder, args...)
	case name == "to_date" && count == 2 && args[0].Op == sqlexpr.String && args[1].Op == sqlexpr.String:
		text := sqlexpr.Leaf(sqlexpr.String, strings.TrimPrefix(args[0].Text, " "))
		// A year before 1 has another number in other engines.
		if format := strings.TrimPrefix(strings.ToUpper(args[1].Text), "S"); !strings.HasPrefix(text.Text, "-") &&
			(format == "YYYY-MM-DD" || format == "YYYY-MM-DD HH24:MI:SS") {
			return cast(sqlexpr.ToTimestamp, text)
		}
	}
	return nil
}

// harmlessCalls are the built-in functions that a native expression may keep. Any other may be the user's own.
var harmlessCalls = strings.Fields(`ABS ADD_MONTHS ALL AND ANY ASCII BETWEEN BITAND CASE CAST CEIL CHAR CHR COALESCE CONCAT CURRENT_TIMESTAMP DECODE ELSE
EMPTY_BLOB EMPTY_CLOB EXP EXTRACT FLOOR FROM FROM_TZ GREATEST HEXTORAW IN INITCAP INSTR JSON JSON_EXISTS JSON_QUERY JSON_VALUE LAST_DAY LEAST LENGTH
LENGTHB LIKE LN LNNVL LOCALTIMESTAMP LOG LOWER LPAD LTRIM MOD MONTHS_BETWEEN NLSSORT NLS_LOWER NLS_UPPER NOT NULLIF NUMBER NUMTODSINTERVAL NUMTOYMINTERVAL
NVARCHAR2 NVL NVL2 OR ORA_HASH POWER RAW RAWTOHEX REGEXP_COUNT REGEXP_INSTR REGEXP_LIKE REGEXP_REPLACE REGEXP_SUBSTR REPLACE REVERSE ROUND RPAD RTRIM
SIGN SOUNDEX SQRT STANDARD_HASH SUBSTR SUBSTRB SYSTIMESTAMP SYS_CONTEXT SYS_EXTRACT_UTC SYS_GUID SYS_OP_C2C THEN TIMESTAMP TO_BINARY_DOUBLE TO_BINARY_FLOAT
TO_CHAR TO_CLOB TO_DATE TO_DSINTERVAL TO_NCHAR TO_NCLOB TO_NUMBER TO_TIMESTAMP TO_TIMESTAMP_TZ TO_YMINTERVAL TRANSLATE TRIM TRUNC UNISTR UPPER USERENV VARCHAR2 WHEN
DAY SECOND SOME YEAR`)

// readExpression parses an expression as the catalogue has it, which is as the user wrote it.
func readExpression(sql string, table *schema.Definition, server schema.Server) *schema.Expression {
	var native, plain strings.Builder
	var previous token
	var needs string
	for t := range tokens(sql) {
		kept, read := t.text, t.text
		switch {
		case t.kind == commentToken:
			kept, read = " ", " "
		case t.kind == textToken:
			// To the shared grammar '' would be a value.
			read = t.standard()
			if kept = dialect.When(t.text[0]|0x20 == 'n', "N") + read; read == "''" {
				read = "NULL"
			}
		case t.kind == wordToken && strings.Contains(t.text, "#"):
			kept, read = quoteName(t.name()), quoteName(t.name())
		case t.text == "(" && previous.name() != "" && !slices.Contains(harmlessCalls, previous.name()):
			needs = "function " + previous.name()
		}
		native.WriteString(kept)
		if plain.WriteString(read); !t.isBlank() {
			previous = t
		}
	}
	e := translate.Read(&catalogueGrammar, plain.String(), table)
	e.SQL, e.Needs = strings.TrimSpace(native.String()), needs
	if e.Tree == nil || readsPadding(e.Tree, table) {
		e.Tree = nil
		return e
	}
	manners := e.Tree.Manners
	if charsetOf(server) != standardUTF8 {
		manners |= sqlexpr.NotUTF8
	}
	e.Tree = withNullForEmpty(e.Tree)
	e.Tree.Manners = manners
	return e
}

var textFunctions = []sqlexpr.Op{
	sqlexpr.Concat, sqlexpr.Length, sqlexpr.ByteLength, sqlexpr.Substring, sqlexpr.Left, sqlexpr.Replace, sqlexpr.TrimLeft, sqlexpr.Coalesce,
}

// readsPadding reports that an expression sees the trailing spaces of a CHAR, which other engines hide.
func readsPadding(n *sqlexpr.Node, table *schema.Definition) bool {
	return slices.ContainsFunc(n.Args, func(arg *sqlexpr.Node) bool {
		return readsPadding(arg, table) || slices.Contains(textFunctions, n.Op) && usesPadded(arg, table)
	})
}

func usesPadded(n *sqlexpr.Node, table *schema.Definition) bool {
	if n.Op == sqlexpr.Column {
		i := slices.IndexFunc(table.Columns, func(c schema.ColumnDefinition) bool { return c.Was == n.Text })
		return i >= 0 && table.Columns[i].Type.Padded && table.Columns[i].Type.Length > 1
	}
	return slices.ContainsFunc(n.Args, func(arg *sqlexpr.Node) bool { return usesPadded(arg, table) })
}

// shortening are the operations that may leave nothing of a text.
var shortening = []sqlexpr.Op{sqlexpr.Trim, sqlexpr.TrimLeft, sqlexpr.TrimRight, sqlexpr.Substring, sqlexpr.Left, sqlexpr.Replace}

// withNullForEmpty says in neutral terms that || skips NULL, and that no text is empty.
func withNullForEmpty(n *sqlexpr.Node) *sqlexpr.Node {
	empty := sqlexpr.Leaf(sqlexpr.String, "")
	changed := &sqlexpr.Node{Op: n.Op, Text: n.Text}
	mayBeEmpty := n.Op == sqlexpr.Concat || slices.Contains(shortening, n.Op)
	for i, arg := range n.Args {
		switch arg = withNullForEmpty(arg); {
		case n.Op == sqlexpr.Concat && arg.Op == sqlexpr.String:
			mayBeEmpty = false
		case n.Op == sqlexpr.Concat:
			arg = sqlexpr.New(sqlexpr.Coalesce, sqlexpr.New(sqlexpr.Concat, arg), empty)
		case n.Op == sqlexpr.Replace && i > 0 && arg.Op == sqlexpr.Null:
			arg = empty
		}
		changed.Args = append(changed.Args, arg)
	}
	if mayBeEmpty {
		return sqlexpr.New(sqlexpr.NullIf, changed, empty)
	}
	return changed
}
