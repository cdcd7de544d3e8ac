package sqlite

import (
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// sampleRows is how many rows are measured, at each end of a table.
	sampleRows = 500
	// countedBytes is the largest file in which every table's rows are counted.
	countedBytes = 64 << 20
	// cellBytes is about what a row, or an entry of an index, takes beside its values.
	cellBytes = 8
)

// estimate sizes a table and its indexes. SQLite keeps no count of rows, and
// sqlite_stat1 is seldom there and never brought up to date by itself.
func (r *schemaReader) estimate(t *tableReading) error {
	if err := r.measure(t); !isRefusal(err) { // it may need a collation that we lack
		return err
	}
	return nil
}

func (r *schemaReader) measure(t *tableReading) error {
	table := quoteTable(t.Name)
	counted, err := r.fetch(fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", table, sampleRows))
	if err != nil {
		return err
	}
	if t.Rows = integer(counted[0][0]); t.Rows == 0 {
		return nil
	}
	widths, width, err := r.sampleWidths(t)
	if err != nil {
		return err
	}
	if t.Rows == sampleRows {
		if t.Rows, err = r.countRows(t, width); err != nil {
			return err
		}
	}
	t.Bytes = int64(float64(t.Rows) * width)
	for i := range t.Indexes {
		entry := float64(cellBytes)
		for _, part := range t.Indexes[i].Parts {
			entry += widths[part.Column]
		}
		if index := &t.Indexes[i]; !index.Primary || t.Column(t.key[0]).Counter == nil && !t.native.withoutRowid {
			index.Bytes = int64(float64(t.Rows) * entry)
		}
	}
	return nil
}

// rowid returns a name for it that no column has taken, or nothing.
func (t *tableReading) rowid() string {
	if t.native.withoutRowid || t.Column("_rowid_") != nil {
		return ""
	}
	return "_rowid_"
}

// sampleWidths gives the mean bytes of each column and of a row. octet_length reads no large value.
func (r *schemaReader) sampleWidths(t *tableReading) (widths map[string]float64, row float64, err error) {
	stored := slices.DeleteFunc(slices.Clone(t.Columns), func(c schema.ColumnDefinition) bool { return c.Virtual })
	lengths := dialect.JoinWith(stored, ", ", func(c schema.ColumnDefinition) string {
		return "octet_length(" + quote(c.Name) + ") AS " + quote(c.Name)
	})

	totals := dialect.JoinWith(stored, ", ", func(c schema.ColumnDefinition) string { return "sum(" + quote(c.Name) + ")" })
	orders := []string{""}
	if t.Rows == sampleRows && t.rowid() != "" {
		orders = []string{" ORDER BY " + t.rowid(), " ORDER BY " + t.rowid() + " DESC"}
	}
	widths = map[string]float64{}
	for _, order := range orders {
		sums, err := r.fetch(fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s%s LIMIT %d)", totals, lengths, quoteTable(t.Name), order, sampleRows))
		if err != nil {
			return nil, 0, err
		}
		for i, sum := range sums[0] {
			mean := float64(integer(sum)) / float64(t.Rows) / float64(len(orders))
			widths[stored[i].Name] += mean
			row += mean
		}
	}
	return widths, row, nil
}

// countRows takes the span of the rowids in a large file, if that many rows could be in it.
func (r *schemaReader) countRows(t *tableReading, width float64) (int64, error) {
	table := quoteTable(t.Name)
	if r.fileBytes > countedBytes && t.rowid() != "" {
		ends, err := r.fetch(fmt.Sprintf("SELECT (SELECT min(%s) FROM %s), (SELECT max(%[1]s) FROM %[2]s)", t.rowid(), table))
		if err != nil {
			return 0, err
		}
		// Numbers take fewer bytes than digits, so a row may be stored in less than its width.
		if span := float64(integer(ends[0][1])) - float64(integer(ends[0][0])) + 1; span*max(width/2, cellBytes) <= float64(r.fileBytes) {
			return max(int64(span), sampleRows), nil
		}
	}
	counted, err := r.fetch("SELECT count(*) FROM " + table)
	if err != nil {
		return 0, err
	}
	return integer(counted[0][0]), nil
}
