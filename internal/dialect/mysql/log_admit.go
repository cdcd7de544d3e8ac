package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// The bounds of one query of Admit.
const (
	admitRows   = 500
	admitValues = 20000
	admitBytes  = 1 << 20
)

// admission asks about rows in a derived table that bears the real one's name. It has
// only the columns that the condition mentions, each cast to its own type.
type admission struct {
	table, condition string
	columns          []admittedColumn
}

type admittedColumn struct {
	name, marker string
	index        int
	// numbered is an ENUM or a SET that the condition takes for a number. No cast gives both sides of one.
	numbered *schema.ColumnDefinition
}

func (b binlog) Admit(ctx context.Context, table *schema.Definition, condition string, columns []string, rows []record.Row) ([]bool, error) {
	leased, err := b.db.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer leased.Release()
	c, a := leased.(*conn), admission{table: table.Name.Name, condition: withoutDatabase(condition, table.Name)}
	uses, numeric := mentions(a.condition)
	for i, name := range columns {
		column, lower := table.Column(name), strings.ToLower(name)
		switch {
		case column == nil || uses[lower] == 0:
		case numeric[lower] == 0 || column.Family != schema.Enum && column.Family != schema.Set:
			a.columns = append(a.columns, admittedColumn{name, typedMarker(column, c.link.server), i, nil})
		case numeric[lower] == uses[lower]:
			a.columns = append(a.columns, admittedColumn{name, "CAST(? AS UNSIGNED)", i, column})
		default:
			return nil, dialect.Errorf(dialect.BadStatement, "the condition on %s takes column %s, an ENUM or a SET, "+
				"both for text and for a number; use only its members' names", table.Name, name)
		}
	}
	admitted := make([]bool, len(rows))
	for done := 0; done < len(rows); {
		count, err := a.ask(ctx, c, rows[done:], admitted[done:])
		if err != nil {
			return nil, err
		}
		done += count
	}
	return admitted, nil
}

// ask decides as many rows as fit one query.
func (a admission) ask(ctx context.Context, c *conn, rows []record.Row, admitted []bool) (count int, err error) {
	var selects []string
	var args []record.Value
	for size := 0; count < min(len(rows), admitRows) && len(args) < admitValues && size < admitBytes; count++ {
		list := "SELECT " + strconv.Itoa(count) + " AS levada_row"
		for _, column := range a.columns {
			v := rows[count][column.index]
			if column.numbered != nil {
				v = memberNumber(column.numbered, v)
			}
			if list += ", " + column.marker; count == 0 {
				list += " AS " + quoteName(column.name)
			}
			for range strings.Count(column.marker, "?") {
				args, size = append(args, v), size+len(v.Bytes)
			}
		}
		selects = append(selects, list)
	}
	// The LIMIT keeps the server from copying the condition into every branch.
	result, err := c.Query(ctx, fmt.Sprintf("SELECT levada_row FROM (%s LIMIT %d) AS %s WHERE (%s\n)",
		strings.Join(selects, " UNION ALL "), count, quoteName(a.table), a.condition), args...)
	if err != nil {
		return 0, err
	}
	defer result.Close()
	for {
		row, err := result.Read()
		if errors.Is(err, io.EOF) {
			return count, nil
		} else if err != nil {
			return 0, err
		}
		admitted[row[0].Int] = true
	}
}

func wordsOf(sql string) (words []string, offsets []int) {
	for offset, word := range lexicon.Words(sql) {
		words, offsets = append(words, word), append(offsets, offset)
	}
	return words, offsets
}

// withoutDatabase shortens each database.table.column, since a derived table is in no database.
func withoutDatabase(condition string, table schema.TableName) string {
	words, offsets := wordsOf(condition)
	for i := len(words) - 1; i >= 0; i-- {
		p := phrase{words: words[i:]}
		if strings.EqualFold(p.identifier(), table.Schema) && p.skip(".") && strings.EqualFold(p.identifier(), table.Name) && p.skip(".") {
			condition = condition[:offsets[i]] + condition[offsets[i+2]:]
		}
	}
	return condition
}

// mentions counts the uses of each name in a condition, in lower case, and those as a number.
func mentions(condition string) (all, numeric map[string]int) {
	all, numeric = map[string]int{}, map[string]int{}
	words, _ := wordsOf(condition)
	// beside is the nearest word in a direction that is not part of a comparison.
	beside := func(i, step int, between ...string) string {
		for i += step; i >= 0 && i < len(words); i += step {
			if !slices.Contains(between, strings.ToUpper(words[i])) {
				return words[i]
			}
		}
		return " "
	}
	for i := range words {
		name := strings.ToLower((&phrase{words: words[i:]}).identifier())
		all[name]++
		start := i
		if i > 1 && words[i-1] == "." {
			start -= 2
		}
		if strings.Contains(arithmetic, beside(start, -1, "=", "<", ">", "!")[:1]) ||
			strings.Contains(arithmetic, beside(i, 1, "=", "<", ">", "!", "NOT", "IN", "BETWEEN", "(")[:1]) {
			numeric[name]++
		}
	}
	return all, numeric
}

// arithmetic has the first characters of numbers and of the operators on them.
const arithmetic = "0123456789+-*/%&|^~"

// memberNumber is the number that the server stores for an ENUM or a SET.
func memberNumber(column *schema.ColumnDefinition, v record.Value) record.Value {
	if v.Kind == record.Null {
		return v
	}
	if column.Family == schema.Enum {
		return value.Int(int64(slices.Index(column.Members, string(v.Bytes)) + 1))
	}
	var chosen int64
	for member := range strings.SplitSeq(string(v.Bytes), ",") {
		if i := slices.Index(column.Members, member); i >= 0 {
			chosen |= 1 << i
		}
	}
	return value.Int(chosen)
}

func typedMarker(column *schema.ColumnDefinition, s server) string {
	t := parseType(column.Type.SQL)
	cast := func(to string) string { return "CAST(? AS " + to + ")" }
	switch t.name {
	case "year":
		return cast(s.pick("UNSIGNED", "YEAR"))
	case "bit", "tinyint", "smallint", "mediumint", "int", "bigint":
		if t.unsigned || t.name == "bit" {
			return cast("UNSIGNED")
		}
		return cast("SIGNED")
	case "decimal":
		return decimalMarker(t.number(0), t.number(1))
	case "time":
		return cast(fmt.Sprintf("TIME(%d)", t.number(0)))
	case "datetime", "timestamp":
		return cast(fmt.Sprintf("DATETIME(%d)", t.number(0)))
	case "float", "double", "date", "json", "uuid", "inet4", "inet6":
		return cast(t.name)
	}
	if column.Family == schema.Spatial && s.mariaDB { // its SRID comes first, low byte first
		return "ST_GeomFromWKB(SUBSTRING(?, 5), CONV(HEX(REVERSE(LEFT(?, 4))), 16, 10))"
	}
	if column.Type.Kind == record.Bytes {
		return bytesMarker
	}
	marker := "CONVERT(? USING " + quoteName(cmp.Or(t.charset, "utf8mb4")) + ")"
	if native, ok := column.Native.(*nativeColumn); ok && native.collation != "" {
		marker += " COLLATE " + quoteName(native.collation)
	}
	return marker
}
