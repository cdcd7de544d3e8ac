package assess

import (
	"math"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestAColumnThatIsNotReadHoldsEveryValue(t *testing.T) {
	infinite := func(text []byte) bool { return string(text) == "infinity" }
	types := []schema.Type{
		{Kind: record.Bool}, {Kind: record.UUID}, {Kind: record.Float32}, {Kind: record.Float64}, {Kind: record.Float64, Finite: true},
		{Kind: record.Int}, {Kind: record.Int, Min: -128, Max: 127}, {Kind: record.Int, Max: 255}, {Kind: record.Int, Min: -10, Max: 9},
		{Kind: record.Decimal}, {Kind: record.Decimal, Precision: 1}, {Kind: record.Decimal, Precision: 3}, {Kind: record.Decimal, Precision: 19},
		{Kind: record.Decimal, Precision: 3, Scale: 1}, {Kind: record.Decimal, Precision: 1, Scale: -2}, {Kind: record.Decimal, Special: infinite},
		{Kind: record.String}, {Kind: record.String, NoNUL: true}, {Kind: record.String, Length: 2}, {Kind: record.String, Length: 3},
		{Kind: record.String, MaxBytes: 3}, {Kind: record.String, MaxBytes: 8}, {Kind: record.String, Length: 36},
		{Kind: record.Bytes}, {Kind: record.Bytes, Length: 2}, {Kind: record.Bytes, Length: 3, Padded: true},
		{Kind: record.Date}, {Kind: record.Date, Min: -5, Max: 5}, {Kind: record.Date, Special: infinite},
		{Kind: record.Timestamp}, {Kind: record.Timestamp, Scale: 6}, {Kind: record.Time}, {Kind: record.Time, Scale: 6},
	}
	values := []record.Value{{}, value.Float64(math.NaN()), value.Float64(0.1), value.Int(math.MinInt64)}
	for _, n := range []int64{0, 1, -10, -128, 255, 900, value.Second} {
		for _, kind := range []record.Kind{record.Int, record.Date, record.Time, record.Timestamp} {
			values = append(values, record.Value{Kind: kind, Int: n})
		}
	}
	for _, text := range []string{"", "abc", "😀😀", "😀😀😀", "\x00", "0.5", "0.25", "infinity", strings.Repeat("9", 32), strings.Repeat("x", 37)} {
		values = append(values, value.Text(text))
	}
	var columns []schema.Column
	for _, each := range types {
		columns = append(columns, schema.Column{Type: each}, schema.Column{Type: each, NotNull: true})
	}
	for i, from := range columns {
		if !holdsAll(from, from, true) {
			t.Errorf("%+v would be read for a copy of itself", from)
		}
		for j, to := range columns {
			if !holdsAll(to, from, i == j) {
				continue
			}
			for _, v := range values {
				if schema.NewFitter(from).Fit(&v) != nil {
					continue
				}
				if err := schema.NewFitter(to).Fit(&v); err != nil {
					t.Errorf("%+v is not read for %+v, but %v", from, to, err)
				}
			}
		}
	}
}
