package apply

import (
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// layout says how the rows of a table in the log become those of a table of ours.
type layout struct {
	*feeding
	// fields has, for each of our columns, its index in the log's or one of the constants.
	fields []int
	// differs says that the log's table is not the plan's.
	differs bool
	// derives says that a column is generated, and lacking that one has no value to be had.
	derives, lacking bool
	// keyed says that a row whose key in the log stays also keeps ours.
	keyed bool
}

const (
	absentField  = -1
	derivedField = -2
)

func newLayout(f *feeding, logged *change.Table) *layout {
	t, l := f.table, &layout{feeding: f, keyed: true}
	index := make(map[string]int, len(logged.Fields))
	// An heir that is copied into its parent's table may have columns of its own.
	isHeir := logged.Name != t.Source.Name && t.Source.Form != schema.Parent
	known := 0
	for i, field := range logged.Fields {
		index[field.Name] = i
	}
	for _, c := range t.Source.Columns {
		if at, found := index[c.Name]; found {
			sql := logged.Fields[at].SQLType
			known, l.differs = known+1, l.differs || sql != "" && sql != c.Type.SQL
		} else if !c.Generated {
			l.differs = true
		}
	}
	l.differs = l.differs || known < len(logged.Fields) && !isHeir
	for i, c := range t.columns {
		at, found := index[c.from.Name]
		switch {
		case found:
		case c.from.Generated:
			at, l.derives, l.lacking = derivedField, true, l.lacking || t.keyless || i < t.keys
		default:
			at, l.lacking = absentField, l.lacking || c.from.NotNull
		}
		l.fields = append(l.fields, at)
		l.keyed = l.keyed && (i >= t.keys || len(logged.Key) == 0 || slices.Contains(logged.Key, at))
	}
	return l
}

// arrange reuses row.
func (l *layout) arrange(row, logged record.Row) record.Row {
	row = row[:0]
	for _, at := range l.fields {
		switch at {
		case absentField:
			row = append(row, record.Value{})
		case derivedField:
			row = append(row, record.Value{Kind: record.Unchanged})
		default:
			row = append(row, logged[at])
		}
	}
	return row
}
