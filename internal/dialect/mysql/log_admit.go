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
	"github.com/levada-flow/levada/internal/schema"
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
	// hasMembers says that one is an ENUM or a SET, which here is only text.
	hasMembers bool
}

type admittedColumn struct {
	name, marker string
	index        int
}

func (b binlog) Admit(ctx context.Context, table *schema.Definition, condition string, columns []string, rows []record.Row) ([]bool, error) {
	leased, err := b.db.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer leased.Release()
	c, a := leased.(*conn), admission{table: table.Name.Name, condition: condition}
	mentioned := map[string]bool{}
	for p := (phrase{words: slices.Collect(lexicon.Words(condition))}); len(p.words) > 0; {
		mentioned[strings.ToLower(p.identifier())] = true
	}
	for i, name := range columns {
		if column := table.Column(name); column != nil && mentioned[strings.ToLower(name)] {
			a.columns = append(a.columns, admittedColumn{name, typedMarker(column, c.link.server), i})
			a.hasMembers = a.hasMembers || column.Family == schema.Enum || column.Family == schema.Set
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
			return count, a.checkMembers(ctx, c.link)
		} else if err != nil {
			return 0, err
		}
		admitted[row[0].Int] = true
	}
}

func (a admission) checkMembers(ctx context.Context, l *link) error {
	if !a.hasMembers {
		return nil
	}
	warnings, err := l.texts(ctx, "SHOW WARNINGS")
	for _, warning := range warnings {
		if warning[1] == strconv.Itoa(errTruncatedValue) {
			return dialect.Errorf(dialect.BadStatement, "the condition on %s takes text for a number; compare an ENUM or a SET by its members' names: %s", a.table, warning[2])
		}
	}
	return err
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
