package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	pageBytes = 8192
	// rowOverhead is a row's header and its pointer.
	rowOverhead = 28
	// A sample reads about samplePages of each of at most sampledTables.
	samplePages   = 200
	sampledTables = 50
)

// sizesSQL asks the files, since relpages is only as new as the last VACUUM.
const sizesSQL = `SELECT oid, relpages, reltuples, pg_stat_get_live_tuples(oid) AS live, heap,
	CASE WHEN heap > 0 AND reltoastrelid <> 0 THEN pg_relation_size(reltoastrelid) END AS toast
FROM pg_class, pg_relation_size(oid) heap WHERE oid = ANY (%s)`

type toastedTable struct {
	*tableReading
	heap, toast int64
}

func (r *catalogueReader) readSizes(ctx context.Context) error {
	var oids []string
	for oid, t := range r.tables {
		if t.stored {
			oids = append(oids, oid)
		}
	}
	var toasted []toastedTable
	err := r.link.each(ctx, fmt.Sprintf(sizesSQL, oidList(oids)), func(e entry) {
		t, heap, toast := r.tables[e.text("oid")], e.number("heap"), e.number("toast")
		counted, _ := strconv.ParseFloat(e.text("reltuples"), 64)
		t.Rows, t.Bytes = t.estimateRows(heap/pageBytes, e.number("relpages"), counted, e.number("live")), heap+toast
		if toast > 0 && t.readable && t.Form == schema.Base {
			toasted = append(toasted, toastedTable{t, heap, toast})
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(toasted, func(a, b toastedTable) int {
		return cmp.Or(cmp.Compare(b.toast, a.toast), compareNames(a.Name, b.Name))
	})
	return r.countCompressed(ctx, toasted[:min(len(toasted), sampledTables)])
}

// estimateRows believes the last ANALYZE, the running count, or else the widths of the columns.
func (t *tableReading) estimateRows(pages, pagesThen int64, rowsThen float64, live int64) int64 {
	switch {
	case pages == 0:
		return 0
	case pagesThen > 0 && rowsThen > 0:
		return max(int64(rowsThen/float64(pagesThen)*float64(pages)), live)
	case live >= pages:
		return live
	}
	width := int64(rowOverhead)
	for _, column := range t.Columns {
		switch kind := column.Type.Kind; kind {
		case record.String, record.Bytes:
			width += min(cmp.Or(column.Type.Length, 32), 32)
		default:
			width += 8
		}
	}
	return max(pages*pageBytes/width, pages)
}

// countCompressed adds what long values gain when they are read. The server knows
// the length of text and bytes without unpacking them; of other types we guess.
func (r *catalogueReader) countCompressed(ctx context.Context, tables []toastedTable) error {
	var script strings.Builder
	for _, t := range tables {
		gains := []string{"0"}
		for _, column := range t.Columns {
			name, native := quote(column.Name), column.Native.(*nativeColumn)
			switch {
			case column.Virtual:
			case column.Family == schema.Binary || column.Family == schema.Text && native.base.object == nil && column.Type.MaxBytes == 0:
				gains = append(gains, fmt.Sprintf("coalesce(sum(octet_length(%[1]s) - pg_column_size(%[1]s)), 0)", name))
			case column.Type.Kind == record.String:
				gains = append(gains, fmt.Sprintf("coalesce(sum(2::bigint * pg_column_size(%[1]s)) FILTER (WHERE pg_column_size(%[1]s) > 2000), 0)", name))
			}
		}
		share := min(1, float64(samplePages*pageBytes)/float64(t.heap))
		fmt.Fprintf(&script, "SELECT %s AS oid, ((%s) / %g)::bigint AS gain FROM ONLY %s TABLESAMPLE SYSTEM (%g) REPEATABLE (0); ",
			t.oid, strings.Join(gains, " + "), share, quoteTable(t.Name), 100*share)
	}
	return r.link.each(ctx, script.String(), func(e entry) { r.tables[e.text("oid")].Bytes += max(e.number("gain"), 0) })
}
