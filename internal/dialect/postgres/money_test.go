package postgres

import "testing"

func TestMoneyUnits(t *testing.T) {
	for _, c := range []struct {
		text  string
		scale int
		want  string
	}{
		{"1234", 0, "1234"}, {"1234.5", 0, ""}, {"1.234", 3, "1.234"}, {"-0.001", 3, "-0.001"}, {"0.000", 2, "0.00"}, {"12e2", 2, "1200.00"},
		{"92233720368547758.07", 2, "92233720368547758.07"}, {"92233720368547758.08", 2, ""}, {"-92233720368547758.09", 2, ""}, {"1e18", 2, ""},
		{"-$1,234.50", 2, "-1234.50"}, {"$12.34", 0, "1234"}, {"1,50", 2, ""}, {"", 2, ""}, {"NaN", 2, ""},
	} {
		got := ""
		if units, ok := moneyUnits([]byte(c.text), c.scale); ok {
			got = string(appendAmount(nil, units, c.scale))
		}
		if got != c.want {
			t.Errorf("%q at scale %d: got %q, want %q", c.text, c.scale, got, c.want)
		}
	}
}
