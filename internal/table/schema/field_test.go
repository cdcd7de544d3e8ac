package schema

import (
	"testing"

	"github.com/levada-flow/levada/flow/record"
)

func TestColumnForKeepsOnlySizesThatHold(t *testing.T) {
	type kinds = []record.Kind
	type sizes struct {
		family                   Family
		length, precision, scale int
	}
	for _, c := range []struct {
		field record.Field
		want  sizes
	}{
		{record.Field{Kind: record.String, SQLType: "VARCHAR2(30 CHAR)"}, sizes{Text, 30, 0, 0}},
		{record.Field{Kind: record.String, SQLType: "character varying(3)[]"}, sizes{Text, 0, 0, 0}},
		{record.Field{Kind: record.String, SQLType: "jsonb"}, sizes{JSON, 0, 0, 0}},
		{record.Field{Kind: record.Decimal, Precision: 9, Scale: 2, Also: kinds{record.String}, SQLType: "numeric(9,2)"}, sizes{Decimal, 0, 9, 2}},
		{record.Field{Kind: record.Timestamp, SQLType: "datetime2(7)"}, sizes{Timestamp, 0, 0, 7}},
		{record.Field{Kind: record.Instant}, sizes{Instant, 0, 0, 6}},
		{record.Field{Kind: record.Time, SQLType: "INTERVAL DAY(2) TO SECOND(9)"}, sizes{Duration, 0, 0, 6}},
		{record.Field{Kind: record.Timestamp, Also: kinds{record.String}}, sizes{Timestamp, 0, 0, 9}},
		{record.Field{Kind: record.Null}, sizes{Text, 0, 0, 0}},
		// Unions, as in JSON.
		{record.Field{Kind: record.Int, Also: kinds{record.String}}, sizes{Text, 0, 0, 0}},
		{record.Field{Kind: record.Int, Also: kinds{record.Decimal}}, sizes{Decimal, 0, 0, 0}},
		// SQLite's columns.
		{record.Field{Kind: record.String, Also: kinds{record.Int, record.Bytes}, SQLType: "VARCHAR(3)"}, sizes{Text, 0, 0, 0}},
		{record.Field{Kind: record.Float64, Also: kinds{record.Int, record.String}, SQLType: "NUMERIC(9,2)"}, sizes{Decimal, 0, 0, 0}},
		{record.Field{Kind: record.String, Also: kinds{record.Int, record.Bytes}}, sizes{Untyped, 0, 0, 0}},
	} {
		column := ColumnFor(c.field)
		if got := (sizes{column.Family, int(column.Type.Length), column.Type.Precision, column.Type.Scale}); got != c.want {
			t.Errorf("%+v: got %+v, want %+v", c.field, got, c.want)
		}
	}
}
