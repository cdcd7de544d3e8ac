package plan

import (
	"cmp"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func (p *planner) chooseStrategy(t *Table) {
	if keys := t.identities(); len(keys) > 0 {
		t.Identity = keys[0]
	}
	if t.Hollow {
		return
	}
	if t.Query == "" && p.Settings.Strategy != "split" {
		t.Key = p.pagingKey(t.Source)
	}
	t.Split = len(t.Key) == 0
	if t.Split && p.Settings.Strategy == "chunk" {
		t.lastingNote(schema.Caution, "the table", "has no index to chunk by, so it is read with one query and split afterwards", "")
	}
	p.sizeChunks(t)
}

func (p *planner) sizeChunks(t *Table) {
	// No catalogue knows how large a view or a query is.
	if t.ChunkRows = p.Settings.ChunkRows; t.ChunkRows == 0 && (t.Source.Bytes > p.Settings.ChunkBytes || t.Source.Form == schema.View || t.Query != "") {
		t.ChunkRows = max(1, p.Settings.ChunkBytes/rowBytes(t.Source))
	}
}

// rowBytes goes by the columns where the catalogue has no figures.
func rowBytes(table *schema.Definition) int64 {
	const fixed, unbounded = 8, 256
	if table.Rows > 0 && table.Bytes > 0 {
		return max(1, table.Bytes/table.Rows)
	}
	var sum int64
	for _, column := range table.Columns {
		switch column.Type.Kind {
		case record.String, record.Bytes, record.Null:
			sum += min(cmp.Or(column.Type.Length, unbounded), unbounded)
		default:
			sum += fixed
		}
	}
	return max(1, sum)
}

// byPreference returns the indexes that cover every row: the primary key, then the
// unique keys with no NULL, the other unique keys and the rest, the shorter first.
func byPreference(table *schema.Definition) []schema.Index {
	grade := func(index schema.Index) int {
		return slices.Index([]bool{index.Primary, index.Unique && notNull(table, partColumns(index)), index.Unique, true}, true)
	}
	whole := those(table.Indexes, func(index schema.Index) bool { return index.Where == nil && len(index.Parts) > 0 })
	slices.SortStableFunc(whole, func(a, b schema.Index) int {
		return cmp.Or(cmp.Compare(grade(a), grade(b)), cmp.Compare(len(a.Parts), len(b.Parts)))
	})
	return whole
}

func notNull(table *schema.Definition, columns []string) bool {
	return !slices.ContainsFunc(columns, func(name string) bool { return table.Column(name) == nil || !table.Column(name).NotNull })
}

// pagingKey returns columns whose ranges an index serves. Rows with equal keys,
// or with NULL, share a chunk of any size, so such a key is taken only on demand.
func (p *planner) pagingKey(table *schema.Definition) (fallback []string) {
	for _, index := range byPreference(table) {
		key := p.rangedBy(table, index)
		if len(key) == len(index.Parts) && (index.Primary || index.Unique && notNull(table, key)) {
			return key
		}
		if fallback == nil && p.Settings.Strategy == "chunk" {
			fallback = key
		}
	}
	return fallback
}

// rangedBy returns the leading columns of an index whose ranges it serves.
func (p *planner) rangedBy(table *schema.Definition, index schema.Index) (key []string) {
	for _, part := range index.Parts {
		if index.Method != "" || part.Expression != nil || part.Prefix > 0 || part.Descending != index.Parts[0].Descending ||
			!p.canPageBy(table.Column(part.Column)) {
			break
		}
		key = append(key, part.Column)
	}
	return key
}

// unordered families have no order, or none that a literal is sure to follow.
var unordered = []schema.Family{schema.Other, schema.JSON, schema.XML, schema.Set, schema.Array, schema.Spatial}

func (p *planner) canPageBy(column *schema.ColumnDefinition) bool {
	if column == nil || column.Disordered || slices.Contains(unordered, column.Family) {
		return false
	}
	sample := record.Value{Kind: cmp.Or(column.Type.Kind, record.Int)}
	switch sample.Kind {
	case record.Decimal:
		sample.Bytes = []byte("0")
	case record.UUID:
		sample.Bytes = value.AppendUUID(nil, make([]byte, 16))
	}
	_, err := p.source.Literal(column.Column, sample)
	return err == nil
}

// identities returns the source's columns of each key that could be Table.Identity, the best first.
func (t *Table) identities() (keys [][]string) {
	for _, index := range byPreference(t.Source) {
		key := partColumns(index)
		identifies := index.Unique && !slices.ContainsFunc(key, func(name string) bool {
			pair := t.pairOf(name)
			// A primary key that may hold NULL in the source may not on the target, where the rows then end.
			return pair == nil || !pair.To.NotNull || !pair.From.NotNull && !index.Primary
		})
		if identifies {
			keys = append(keys, key)
		}
	}
	return keys
}

func (t *Table) pairOf(column string) *Pair {
	if at := slices.IndexFunc(t.Pairs, func(pair Pair) bool { return pair.From.Name == column }); at >= 0 {
		return &t.Pairs[at]
	}
	return nil
}

// upsertKey returns an identity by which an upsert can find the rows of a table on the target, or nil.
func (t *Table) upsertKey(target *schema.Definition) []string {
	for _, key := range t.identities() {
		var columns []string
		for _, name := range key {
			if to := t.pairOf(name).To; !to.Generated {
				columns = append(columns, to.Name)
			}
		}
		if len(columns) == len(key) && slices.ContainsFunc(target.Indexes, func(index schema.Index) bool {
			return index.Unique && !index.Deferrable && index.Where == nil && sameSet(partColumns(index), columns)
		}) {
			return key
		}
	}
	return nil
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// chooseWatermark refuses a watermark that cannot serve only if it was given for this very table.
func (p *planner) chooseWatermark(m *member) {
	t, name := m.table, m.watermark.value
	if name == "" || t.Hollow {
		return
	}
	column, key := t.Source.Column(name), t.upsertKey(t.Wanted)
	var why string
	switch {
	case column == nil || t.Query != "":
		why = "the table is read through a query"
	case key == nil:
		why = "the table has no primary key, or unique key without NULL, to upsert by"
	case !p.canPageBy(column):
		why = "the values of " + column.Type.SQL + " have no reliable order"
	default:
		t.Watermark, t.Identity = name, key
		if lookBack, _ := paging.ParseLookBack(p.Settings.LookBack); lookBack != nil {
			if err := lookBack.Check(name, column.Type.Kind); err != nil {
				p.refuse("--look-back %s does not suit the watermark of %s, column %s (%s); a number needs a number, and a date a duration",
					p.Settings.LookBack, t.Name, name, column.Type.SQL)
			}
		}
		if !column.NotNull {
			t.lastingNote(schema.Caution, "watermark "+name, "may be NULL, and every run copies such rows again", "")
		}
		return
	}
	if m.watermark.rank == ofNamedTable {
		p.refuse("--watermark %s=%s: %s; without a watermark it is reloaded in every run", t.Name, spelling.Name(name), why)
	}
	t.lastingNote(schema.Caution, "watermark "+name, "is not used, since "+why+"; the table is reloaded in every run", "")
}
