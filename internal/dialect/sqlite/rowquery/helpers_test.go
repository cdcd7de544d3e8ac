package rowquery

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// rowsOf yields count rows.
type rowsOf struct {
	schema    *record.Schema
	count, at int
	row       func(i int) record.Row
}

func (r *rowsOf) Schema() *record.Schema { return r.schema }

func (r *rowsOf) Read() (record.Row, error) {
	if r.at++; r.at > r.count {
		return nil, io.EOF
	}
	return r.row(r.at - 1), nil
}

func listed(schema *record.Schema, rows ...record.Row) *rowsOf {
	return &rowsOf{schema: schema, count: len(rows), row: func(i int) record.Row { return rows[i] }}
}

var orText = []record.Kind{record.String}

// orders is the table of most tests. What its column's kind cannot hold is text.
func orders() *rowsOf {
	schema := &record.Schema{Name: "orders", Fields: []record.Field{
		{Name: "id", Kind: record.Int, Bits: 32, SQLType: "int4"},
		{Name: "Name", Kind: record.String},
		{Name: "price", Kind: record.Decimal, Precision: 10, Scale: 2, SQLType: "numeric(10,2)"},
		{Name: "big", Kind: record.Decimal, Also: orText},
		{Name: "f", Kind: record.Float64},
		{Name: "day", Kind: record.Date, Also: orText},
		{Name: "at", Kind: record.Instant, Also: orText},
		{Name: "clock", Kind: record.Time, Also: orText},
		{Name: "paid", Kind: record.Bool},
		{Name: "code", Kind: record.String},
	}}
	var rows []record.Row
	for _, line := range []string{
		"1|Ana|9.50|1.0|0.1|2023-12-31|2024-01-01 00:00:00Z|09:00:00|true|10",
		"2|ana|10.00|1.00|NaN|2024-01-01|2024-01-01 00:00:00.000000001+00:00|838:59:59|false|9",
		"3|Émile|100.25|99999999999999999999999999999999999998|-0|infinity|2024-01-01 05:00:00+05:45[+05:45]|-01:00:00|true|003",
		"4|NULL|-20.00|99999999999999999999999999999999999999|2.5|0000-00-00|NULL|100:00:00|NULL|2",
		"5|a_b|NULL|NaN|NULL|12024-01-01|-infinity|NULL|false|100",
	} {
		row := make(record.Row, len(schema.Fields))
		for i, cell := range strings.Split(line, "|") {
			var ok bool
			if row[i], ok = value.Parse(schema.Fields[i].Kind, []byte(cell)); cell == "NULL" {
				row[i] = record.Value{}
			} else if !ok {
				row[i] = value.Text(cell)
			}
		}
		rows = append(rows, row)
	}
	return listed(schema, rows...)
}

func run(ctx context.Context, dir, sql string, input record.Reader) (schema *record.Schema, rows []record.Row, err error) {
	q, err := Compile(sql, input.Schema())
	if err != nil {
		return nil, nil, err
	}
	table, err := Load(ctx, dir, input, q)
	if err != nil {
		return nil, nil, err
	}
	defer table.Close()
	err = table.Run(ctx, q, func(row record.Row) error {
		kept := make(record.Row, len(row))
		for i, v := range row {
			kept[i] = record.Value{Kind: v.Kind, Int: v.Int, Bytes: bytes.Clone(v.Bytes)}
		}
		rows = append(rows, kept)
		return nil
	})
	return q.Schema(), rows, err
}

// spell parts values with "|" and rows with "; ".
func spell(rows []record.Row) string {
	var lines []string
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			if cells[i] = string(value.AppendText(nil, v)); v.Kind == record.Null {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "; ")
}
