package schema

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// parse reads a value written as its kind, a space and its text.
func parse(t testing.TB, spelling string) record.Value {
	t.Helper()
	name, text, _ := strings.Cut(spelling, " ")
	for kind := record.Bool; kind <= record.UUID; kind++ {
		if v, ok := value.Parse(kind, []byte(text)); ok && kind.String() == name {
			return v
		}
	}
	t.Fatalf("%q is no value", spelling)
	return record.Value{}
}

func show(v record.Value) string { return fmt.Sprintf("%s %s", v.Kind, value.AppendText(nil, v)) }

const (
	uuidText  = "00112233-4455-6677-8899-aabbccddeeff"
	uuidBytes = "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
)

func spelledAs(want string) func([]byte) bool {
	return func(text []byte) bool { return string(text) == want }
}

// Each value maps to its result, to "=" if it stays, or to "!" and part of the reason.
var fits = []struct {
	Type  Type
	Cases map[string]string
}{
	{Type{}, map[string]string{"text a": "=", "float64 NaN": "=", "decimal 01.0": "="}},
	{Type{Kind: record.Bool}, map[string]string{
		"boolean true": "=", "integer 1": "boolean true", "integer 7": "!not true", "text f": "boolean false", "text 1.0": "boolean true",
		"decimal 0.00": "boolean false", "float64 0.5": "!not true", "text yes": "!not true", "date 1970-01-01": "!not true",
	}},
	{Type{Kind: record.Int, Min: -128, Max: 127}, map[string]string{
		"integer -128": "=", "integer 128": "!-128 to 127", "boolean true": "integer 1", "decimal -12.00": "integer -12",
		"decimal 1.5": "!fraction", "decimal 0.05": "!fraction", "text 1.2e2": "integer 120", "text 1e9999999": "!range", "text ": "!number",
		"text true": "!number", "float32 3": "integer 3", "float64 NaN": "!finite", "float64 0.1": "!fraction", "bytes 1": "!conversion",
		"decimal -0.0": "integer 0", "date 1970-01-02": "!conversion",
	}},
	{Type{Kind: record.Int}, map[string]string{
		"decimal 9223372036854775808": "!range", "decimal -9223372036854775808.0": "integer -9223372036854775808",
		"float64 9223372036854775808": "!range", "float64 1152921504606846976": "integer 1152921504606846976",
	}},
	{Type{Kind: record.Float64}, map[string]string{
		"float64 NaN": "=", "float32 0.1": "float64 0.10000000149011612", "integer 9007199254740993": "!rounded",
		"integer 9223372036854775807": "!rounded", "decimal 0.10": "float64 0.1", "decimal 0.10000000000000001": "!rounded",
		"decimal 18446744073709551616": "float64 1.8446744073709552e+19", "text 0.10000000000000001": "float64 0.1",
		"text -Infinity": "float64 -Infinity", "text 1e999": "!rounded", "text x": "!number",
	}},
	{Type{Kind: record.Float32, Finite: true}, map[string]string{
		"float64 0.5": "float32 0.5", "float64 0.1": "!rounded", "float64 1e300": "!rounded", "float32 NaN": "!finite", "text inf": "!finite",
		"integer 16777217": "!rounded", "decimal 0.1": "float32 0.1", "boolean true": "float32 1",
	}},
	{Type{Kind: record.Decimal, Precision: 5, Scale: 2, Special: spelledAs("NaN")}, map[string]string{
		"decimal -999.99": "=", "decimal 1000": "!below 10^3", "decimal 1.005": "!scale 2", "decimal 1.5000": "decimal 1.50",
		"decimal 0007.5": "decimal 7.5", "decimal -0.00": "decimal 0.00", "decimal -0.05": "=", "text +.5": "decimal 0.5", "text 12e-2": "decimal 0.12",
		"float64 0.1": "decimal 0.1", "float32 0.1": "decimal 0.1", "float64 0.30000000000000004": "!scale 2", "integer -5": "decimal -5",
		"boolean true": "decimal 1", "text NaN": "=", "float64 NaN": "text NaN", "float64 Infinity": "!finite", "time 01:00": "!conversion",
	}},
	{Type{Kind: record.Decimal, Precision: 2, Scale: -3}, map[string]string{
		"decimal 99000.0": "decimal 99000", "decimal 0": "=", "decimal 1500": "!rounded", "integer 100000": "!below 10^5",
	}},
	{Type{Kind: record.Decimal, Precision: 2, Scale: 4}, map[string]string{
		"decimal 0.0099": "=", "decimal 0.01": "!below 10^-2", "integer 0": "decimal 0", "decimal 0.00001": "!rounded",
	}},
	{Type{Kind: record.Decimal}, map[string]string{
		"decimal 1.500": "=", "text 1.50e1": "decimal 15.0", "float64 1e20": "decimal 100000000000000000000", "text 1e9999999": "!exponent",
		"text 0e5": "decimal 0", "text NaN": "!finite",
	}},
	{Type{Kind: record.String, Length: 3, MaxBytes: 7, NoNUL: true}, map[string]string{
		"text ééé": "=", "text abcd": "!4 characters", "text abc ": "!4 characters", "text 😀😀": "!8 bytes", "text a\x00": "!U+0000",
		"bytes é": "text é", "bytes \xff": "!UTF-8", "text \xff": "=", "integer -12": "text -12", "integer 1234": "!4 characters",
	}},
	{Type{Kind: record.String, Length: 3, Padded: true}, map[string]string{"text a ": "=", "text abc   ": "text abc", "text abc d": "!5 characters"}},
	{Type{Kind: record.String}, map[string]string{
		"boolean true": "text true", "decimal 1.50": "text 1.50", "uuid " + uuidText: "text " + uuidText, "text a\x00": "=",
		"instant 2020-01-01T00:00:00Z": "text 2020-01-01 00:00:00+00:00",
	}},
	{Type{Kind: record.Bytes, Length: 16, Padded: true}, map[string]string{
		"uuid " + uuidText: "bytes " + uuidBytes, "bytes a": "!padded", "text 0123456789abcdef": "bytes 0123456789abcdef",
		"text " + uuidText: "!36 bytes", "integer 1": "!conversion",
	}},
	{Type{Kind: record.UUID}, map[string]string{
		"bytes " + uuidBytes: "uuid " + uuidText, "text " + strings.ToUpper(uuidText): "uuid " + uuidText,
		"text " + strings.ReplaceAll(uuidText, "-", ""): "uuid " + uuidText, "text 0123456789abcdef": "!not a UUID", "integer 1": "!conversion",
	}},
	{Type{Kind: record.Date, Min: -354285, Max: 2932896, Special: spelledAs("0000-00-00")}, map[string]string{
		"date 9999-12-31": "=", "date 10000-01-01": "!1000-01-01 to 9999-12-31", "text 0000-00-00": "=", "text 2022-02-31": "!valid date",
		"timestamp 1960-01-02 00:00:00": "date 1960-01-02", "text 2020-01-02T00:00:00Z": "date 2020-01-02",
		"instant 1960-01-02 00:00:00.000001Z": "!time of day", "integer 1": "!conversion",
	}},
	{Type{Kind: record.Time, Scale: 3}, map[string]string{
		"time 01:02:03.456": "=", "time 01:02:03.4567": "!3 fractional", "text 01:02": "time 01:02:00", "text 838:59:59": "!time of day",
		"timestamp 1970-01-01 01:00:00": "!conversion",
	}},
	{Type{Kind: record.Timestamp}, map[string]string{
		"timestamp 1960-01-01 00:00:00.5": "!0 fractional", "date 2020-01-02": "timestamp 2020-01-02 00:00:00", "date 5000000-01-01": "!range",
		"text 2020-01-02 03:00:00+02": "timestamp 2020-01-02 01:00:00", "text infinity": "!valid date",
	}},
	{Type{Kind: record.Instant, Scale: 6}, map[string]string{
		"timestamp 2020-01-02 03:04:05.678901": "instant 2020-01-02 03:04:05.678901+00:00", "text 2020-01-02": "instant 2020-01-02 00:00:00+00:00",
		"text 2020-01-02 03:04:05.1234567": "!rounded",
	}},
}

func TestFit(t *testing.T) {
	for i, group := range fits {
		fitter := NewFitter(Column{Type: group.Type})
		for given, want := range group.Cases {
			v := parse(t, given)
			err := fitter.Fit(&v)
			if reason, refused := strings.CutPrefix(want, "!"); refused {
				if err == nil || !strings.Contains(err.Error(), reason) || !cmp.Equal(v, parse(t, given)) {
					t.Errorf("type %d, %q: got %q, %v; want it left alone, and %q", i, given, show(v), err, reason)
				}
				continue
			}
			if want == "=" {
				want = given
			}
			for range 2 { // what fits stays as it is
				if err != nil || show(v) != want {
					t.Errorf("type %d, %q: got %q, %v; want %q", i, given, show(v), err, want)
				}
				err = fitter.Fit(&v)
			}
		}
	}
}

func TestNullAndUnchanged(t *testing.T) {
	for _, group := range fits {
		for _, notNull := range []bool{false, true} {
			fitter := NewFitter(Column{Type: group.Type, NotNull: notNull})
			if err := fitter.Fit(&record.Value{}); (err != nil) != notNull {
				t.Errorf("%s, NOT NULL %t: NULL gives %v", group.Type.Kind, notNull, err)
			}
			if fitter.Fit(&record.Value{Kind: record.Unchanged}) == nil {
				t.Errorf("%s takes Unchanged", group.Type.Kind)
			}
		}
	}
}

func TestReasonIsShortAndPrintable(t *testing.T) {
	v := value.Text("\x00\xffa" + strings.Repeat("é", 1<<20))
	err := NewFitter(Column{Type: Type{Kind: record.String, SQL: "varchar(3)", Length: 3}}).Fit(&v)
	want := `text "\x00\xffa` + strings.Repeat("é", 18) + `"... does not fit varchar(3): it has 1048579 characters, and the limit is 3`
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	digits := func(least int) (text string) {
		for range least + random.IntN(5) {
			text += string("000159"[random.IntN(6)])
		}
		return text
	}
	power := func(n int) *big.Rat { r, _ := new(big.Rat).SetString(fmt.Sprint("1e", n)); return r }
	normal := regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.(\d+))?$`)
	for range 20_000 {
		column := Type{Kind: record.Decimal, Precision: random.IntN(8), Scale: random.IntN(10) - 3}
		kind, text := record.Decimal, "-"[random.IntN(2):]+digits(1)+strings.TrimSuffix("."+digits(0), ".")
		if random.IntN(2) == 0 {
			kind, text = record.String, fmt.Sprint(text, "e", random.IntN(9)-4)
		}
		exact, _ := new(big.Rat).SetString(text)
		scaled := new(big.Rat).Mul(exact, power(column.Scale))
		fits := column.Precision == 0 || scaled.IsInt() && scaled.Abs(scaled).Cmp(power(column.Precision)) < 0

		v := record.Value{Kind: kind, Bytes: []byte(text)}
		if err := NewFitter(Column{Type: column}).Fit(&v); (err == nil) != fits {
			t.Fatalf("%s in (%d,%d): %v", text, column.Precision, column.Scale, err)
		}
		if !fits {
			continue
		}
		got, _ := new(big.Rat).SetString(string(v.Bytes))
		match := normal.FindSubmatch(v.Bytes)
		if match == nil || got.Cmp(exact) != 0 || column.Precision > 0 && len(match[1]) > max(column.Scale, 0) {
			t.Fatalf("%s in (%d,%d) became %s", text, column.Precision, column.Scale, v.Bytes)
		}
	}
}

func TestFitDoesNotAllocate(t *testing.T) {
	for _, group := range fits {
		fitter := NewFitter(Column{Type: group.Type})
		for given, want := range group.Cases {
			if want[0] == '!' || strings.Contains(given, "AABB") { // an upper-case UUID is copied
				continue
			}
			original := parse(t, given)
			if n := testing.AllocsPerRun(5, func() { v := original; _ = fitter.Fit(&v) }); n > 0 {
				t.Errorf("%q to %s: %v allocations", given, group.Type.Kind, n)
			}
		}
	}
}

func BenchmarkFit(b *testing.B) {
	for given, column := range map[string]Type{
		"integer 12345":    {Kind: record.Int, Min: math.MinInt32, Max: math.MaxInt32},
		"decimal 1234.50":  {Kind: record.Decimal, Precision: 12, Scale: 2},
		"text a few words": {Kind: record.String, Length: 40, NoNUL: true},
		"float64 1.5":      {Kind: record.Float64},
	} {
		b.Run(column.Kind.String(), func(b *testing.B) {
			fitter, v := NewFitter(Column{Type: column}), parse(b, given)
			for b.Loop() {
				if err := fitter.Fit(&v); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
