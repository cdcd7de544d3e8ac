package history

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// table is one that has a history.
type table struct {
	*apply.Table
	number int
	skips  func(change.Transaction) bool
	// columns are those of its Pairs, and then those that only its filter needs. key and filtered are indexes in them.
	columns       []*schema.ColumnDefinition
	key, filtered []int
	// quoted has the name of each pair on the target, as JSON.
	quoted [][]byte
	// fit brings the values of the Pairs into the target's form, and appends the rules that it has used.
	fit func(row record.Row, used []string) ([]string, error)
}

func newTable(given *apply.Table, number int) *table {
	t := &table{Table: given, number: number}
	for _, pair := range t.Pairs {
		name, _ := json.Marshal(pair.To.Name) // any text has a spelling
		t.columns, t.quoted = append(t.columns, pair.From), append(t.quoted, name)
	}
	place := func(name string) int {
		if at := slices.IndexFunc(t.columns, func(c *schema.ColumnDefinition) bool { return c.Name == name }); at >= 0 {
			return at
		}
		t.columns = append(t.columns, t.Source.Column(name))
		return len(t.columns) - 1
	}
	for _, name := range t.Identity {
		t.key = append(t.key, place(name))
	}
	for _, name := range apply.FilterColumns(given) {
		t.filtered = append(t.filtered, place(name))
	}
	return t
}

// halt takes a row in the table's columns, or nil.
func (t *table) halt(position string, row record.Row, cause error) *apply.Halt {
	subject := "table " + t.Name
	if row != nil && len(t.key) > 0 {
		var parts []string
		for _, at := range t.key {
			parts = append(parts, fmt.Sprintf("%s=%.40s", t.columns[at].Name, value.AppendText(nil, row[at])))
		}
		subject += ", row " + strings.Join(parts, ", ")
	}
	return &apply.Halt{Reason: spelling.Printable(fmt.Sprintf("%s, at %s: %v; %s begins its history again", subject, position, cause, spelling.Flag("reload", t.Name)))}
}

// misfit is a value that its column cannot hold, and the rule, if any, that would mend it.
func misfit(column, rule string, cause error) error {
	if rule != "" {
		return fmt.Errorf("column %s: %w; use --rule %s", column, cause, rule)
	}
	return fmt.Errorf("column %s: %w", column, cause)
}

// layout says how the rows of a table in the log become those of a table of ours.
type layout struct {
	*table
	// fields has, for each of our columns, its index in the log's, or -1.
	fields []int
	// differs says that the log's table is not the plan's, and keyed that a row whose key in the log stays also keeps ours.
	differs, keyed bool
}

func newLayout(t *table, logged *change.Table) *layout {
	l, index, known := &layout{table: t, keyed: len(t.key) > 0}, map[string]int{}, 0
	for i, field := range logged.Fields {
		index[field.Name] = i + 1
	}
	for _, c := range t.Source.Columns {
		if at := index[c.Name] - 1; at >= 0 {
			sql := logged.Fields[at].SQLType
			known, l.differs = known+1, l.differs || sql != "" && sql != c.Type.SQL
		} else if !c.Generated {
			l.differs = true
		}
	}
	l.differs = l.differs || known < len(logged.Fields)
	for _, c := range t.columns {
		l.fields = append(l.fields, index[c.Name]-1)
	}
	for _, at := range t.key {
		l.keyed = l.keyed && (len(logged.Key) == 0 || slices.Contains(logged.Key, l.fields[at]))
	}
	return l
}

// arrange reuses row. A column that is newer than the change is NULL.
func (l *layout) arrange(row, logged record.Row) record.Row {
	row = row[:0]
	for i, at := range l.fields {
		switch {
		case at >= 0:
			row = append(row, logged[at])
		case l.columns[i].Generated:
			row = append(row, unchanged)
		default:
			row = append(row, record.Value{})
		}
	}
	return row
}

var unchanged = record.Value{Kind: record.Unchanged}

func isUnchanged(v record.Value) bool { return v.Kind == record.Unchanged }

func lacksAny(row record.Row, columns []int) bool {
	return slices.ContainsFunc(columns, func(at int) bool { return isUnchanged(row[at]) })
}

func appendPicked(to, row record.Row, columns []int) record.Row {
	for _, at := range columns {
		to = append(to, row[at])
	}
	return to
}

// sizeBytes hold the size that comes before each packed row.
const sizeBytes = 8

func appendRow(rows []byte, row record.Row) []byte {
	start := len(rows)
	rows = apply.Pack(append(rows, make([]byte, sizeBytes)...), row)
	binary.LittleEndian.PutUint64(rows[start:], uint64(len(rows)-start-sizeBytes))
	return rows
}

// cutRow reuses row.
func cutRow(rows []byte, row record.Row) (record.Row, []byte) {
	end := sizeBytes + binary.LittleEndian.Uint64(rows)
	return apply.Unpack(rows[sizeBytes:end], row), rows[end:]
}
