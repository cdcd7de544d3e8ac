package paging

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

func TestLookBack(t *testing.T) {
	by := func(numerator, denominator int64) LookBack {
		return LookBack{Amount: big.NewRat(numerator, denominator)}
	}
	hour := LookBack{Duration: time.Hour}
	for _, c := range []struct {
		kind       record.Kind
		lookBack   LookBack
		mark, want string
	}{
		{record.Int, by(10, 1), "5", "-5"},
		{record.Int, by(5, 2), "5", "3"},
		{record.Int, by(10, 1), "-9223372036854775800", ""},
		{record.Int, hour, "5", "must be a number"},
		{record.Decimal, by(1, 8), "12345678901234567890.10", "12345678901234567889.975"},
		{record.Float64, by(1, 2), "2", "1.5"},
		{record.Float32, by(1, 2), "2", "1.5"},
		{record.Date, hour, "2024-03-01", "2024-02-29"},
		{record.Date, by(1, 1), "2024-03-01", "must be a duration"},
		{record.Timestamp, hour, "2024-03-01 00:30:00.000001", "2024-02-29 23:30:00.000001"},
		{record.Timestamp, hour, "2024-03-01", "2024-02-29 23:00:00"},
		{record.Instant, hour, "2024-03-01 00:30:00", "2024-02-29 23:30:00+00:00"},
		{record.Null, hour, "2024-03-01T00:30:00.250Z", "2024-02-29T23:30:00"},
		{record.Null, by(3, 1), "10", "7"},
		{record.String, hour, "zebra", "cannot be taken from zebra"},
		{record.String, by(0, 1), "zebra", "zebra"},
		{record.Bool, hour, "true", "needs numbers, dates or timestamps"},
		{record.Int, by(1, 1), "1; DROP TABLE t", "is not a value of column k"},
	} {
		since, err := c.lookBack.from(schema.Column{Name: "k", Type: schema.Type{Kind: c.kind}}, Key{c.mark})
		if got := strings.Join(since, ""); err == nil && got != c.want || err != nil && (c.want == "" || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s %s: got %q, %v; want %q", c.kind, c.mark, got, err, c.want)
		}
	}
}
