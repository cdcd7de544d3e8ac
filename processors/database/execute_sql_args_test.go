package database

import (
	"testing"

	"github.com/levada-flow/levada/internal/table/value"
)

func TestParseArgument(t *testing.T) {
	for _, c := range []struct{ jdbc, text, format, want, refusal string }{
		{jdbc: "-5", text: "-9223372036854775808", want: "-9223372036854775808"},
		{jdbc: "decimal", text: "12345678901234567890.10", want: "12345678901234567890.10"},
		{jdbc: "-7", text: "1", want: "true"},
		{jdbc: "-3", text: "6162", format: "hex", want: "ab"},
		{jdbc: "2004", text: "YWI=", format: "base64", want: "ab"},
		{jdbc: "91", text: "2024-02-29", format: "ISO_LOCAL_DATE", want: "2024-02-29"},
		{jdbc: "91", text: "20240229", format: "BASIC_ISO_DATE", want: "2024-02-29"},
		{jdbc: "91", text: "-1", want: "1969-12-31"},
		{jdbc: "92", text: "01:02 PM", format: "hh:mm a", want: "13:02:00"},
		{jdbc: "93", text: "1700000000123", want: "2023-11-14 22:13:20.123"},
		{jdbc: "93", text: "29/02/2024 10:00:00.250", format: "dd/MM/yyyy HH:mm:ss.SSS", want: "2024-02-29 10:00:00.25"},
		{jdbc: "93", text: "2024-02-29T10:00+02:00", format: "yyyy-MM-dd'T'HH:mmXXX", want: "2024-02-29 08:00:00"},
		{jdbc: "4", text: "1.5", refusal: "not a valid integer"},
		{jdbc: "-3", text: "ab", format: "rot13", refusal: "ascii, hex or base64"},
		{jdbc: "91", text: "2024-02-30", refusal: "not a valid date"},
		{jdbc: "91", text: "2024-10", format: "yyyy-ww", refusal: "not supported"},
		{jdbc: "93", text: "9223372036854775807", refusal: "not a valid timestamp"},
	} {
		kind, err := argumentKind(c.jdbc)
		if err != nil {
			t.Fatal(err)
		}
		v, err := parseArgument(kind, c.text, c.format)
		if c.refusal != "" {
			expectError(t, err, c.refusal)
		} else if got := string(value.AppendText(nil, v)); got != c.want || v.Kind != kind || err != nil {
			t.Errorf("%v: got %s %q, %v", c, v.Kind, got, err)
		}
	}
}
