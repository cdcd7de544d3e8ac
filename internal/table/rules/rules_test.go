package rules

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// valueOf reads a value written as its kind, a space and its text.
func valueOf(t *testing.T, spelled string) record.Value {
	t.Helper()
	name, text, _ := strings.Cut(spelled, " ")
	for kind := record.Bool; kind <= record.UUID; kind++ {
		if v, ok := value.Parse(kind, []byte(text)); ok && kind.String() == name {
			return v
		}
	}
	t.Fatalf("%q is no value", spelled)
	return record.Value{}
}

func show(v record.Value) string {
	if v.Kind == record.Null {
		return "null"
	}
	return fmt.Sprintf("%s %s", v.Kind, value.AppendText(nil, v))
}

func rulesOf(t *testing.T, texts string) (rules []Rule) {
	t.Helper()
	for text := range strings.FieldsSeq(texts) {
		rule, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func spelledAs(want string) func([]byte) bool {
	return func(text []byte) bool { return string(text) == want }
}

var (
	date     = schema.Type{Kind: record.Date, Min: value.Days(1000, 1, 1), Max: value.Days(9999, 12, 31)}
	datetime = schema.Type{Kind: record.Timestamp, Min: date.Min * value.Day, Max: (date.Max+1)*value.Day - 1}
	micros   = schema.Type{Kind: record.Timestamp, Scale: 6}
	stamp    = schema.Type{Kind: record.Instant, Min: 1, Max: 1<<31*value.Second - 1}
	clock    = schema.Type{Kind: record.Time, Scale: 1}
	lap      = schema.Type{Kind: record.Time, Special: spelledAs("-131:07:10.000000")}
	small    = schema.Type{Kind: record.Int, Min: -128, Max: 127}
	price    = schema.Type{Kind: record.Decimal, Precision: 5, Scale: 2}
	single   = schema.Type{Kind: record.Float32, Finite: true}
	double   = schema.Type{Kind: record.Float64, Finite: true}
	short    = schema.Type{Kind: record.String, Length: 3, MaxBytes: 7, NoNUL: true}
)

func TestMend(t *testing.T) {
	for _, group := range []struct {
		column schema.Type
		rules  string
		// Each value maps to "" if it is left alone, or to its result and, after
		// " by ", the rules used if those are not all.
		cases map[string]string
	}{
		{date, "zero-date=null", map[string]string{
			"text 0000-00-00": "null", "text 2022-02-31": "null", "text 2022-00-10 00:00:00": "null",
			"text 2022-02-28": "", "text 2022-02-28 10:00:00": "", "text soon": "", "bytes 0000-00-00": "",
		}},
		{schema.Type{Kind: record.Date, Special: spelledAs("0000-00-00")}, "zero-date=null", map[string]string{"text 0000-00-00": ""}},
		{datetime, "zero-date=epoch", map[string]string{"text 0000-00-00 00:00:00": "timestamp 1970-01-01 00:00:00"}},
		{stamp, "zero-date=epoch", map[string]string{"text 2022-02-31": "instant 1970-01-01 00:00:01+00:00"}},
		{short, "zero-date=null infinity=null nan=null out-of-range=null", map[string]string{"text 0000-00-00": "", "text infinity": ""}},

		{date, "infinity=null", map[string]string{"text infinity": "null", "text -infinity": "null", "text NaN": "", "date 12000-01-01": ""}},
		{date, "infinity=clamp", map[string]string{"text infinity": "date 9999-12-31", "text -infinity": "date 1000-01-01"}},
		{datetime, "infinity=clamp", map[string]string{"text infinity": "timestamp 9999-12-31 23:59:59"}},
		{price, "infinity=clamp", map[string]string{"text -Infinity": "decimal -999.99", "float64 Infinity": "decimal 999.99"}},
		{schema.Type{Kind: record.Decimal}, "infinity=clamp", map[string]string{"text Infinity": ""}},
		{small, "infinity=clamp", map[string]string{"float32 -Infinity": "integer -128"}},
		{single, "infinity=clamp", map[string]string{"float64 -Infinity": "float32 -3.4028235e+38"}},
		{double, "infinity=clamp", map[string]string{"float64 Infinity": "float64 1.7976931348623157e+308", "float64 NaN": ""}},
		{price, "nan=null", map[string]string{"text NaN": "null", "float64 NaN": "null", "text Infinity": ""}},
		{schema.Type{Kind: record.Float64}, "nan=null infinity=null", map[string]string{"float64 NaN": "", "float64 Infinity": ""}},
		{schema.Type{}, "nan=null", map[string]string{"float64 NaN": "null", "text NaN": "", "float64 1": ""}},

		{schema.Type{Kind: record.Bool}, "tinyint1=boolean", map[string]string{
			"integer 7": "boolean true", "integer -3": "boolean true", "integer 1": "", "integer 0": "", "text yes": "",
		}},

		{short, "nul=strip", map[string]string{"text a\x00b\x00": "text ab", "text \x00": "text ", "text abcd\x00": "", "text \xc3\x00\xa9": ""}},
		{short, "nul=replace", map[string]string{"bytes a\x00": "text a\uFFFD"}},
		{short, "bad-utf8=replace", map[string]string{"text a\xff\xfeb": "text a\uFFFDb", "bytes \xff": "text \uFFFD", "text é": ""}},
		{short, "long-text=truncate", map[string]string{
			"text abcd": "text abc", "text éééé": "text ééé", "text 😀😀": "text 😀", "text abc": "", "integer 1234": "", "text abc\xff": "",
		}},
		{short, "long-text=truncate nul=strip bad-utf8=replace", map[string]string{
			"text \x00a\xffbc": "text a\uFFFDb by bad-utf8=replace nul=strip long-text=truncate", "text ab\x00c": "text abc by nul=strip",
		}},

		{price, "decimals=round", map[string]string{
			"decimal 1.005": "decimal 1.01", "decimal -9.996": "decimal -10.00", "decimal -0.004": "decimal 0.00", "text 5e-9": "decimal 0",
			"float64 0.30000000000000004": "decimal 0.30", "decimal 999.995": "", "decimal 1.50": "", "text NaN": "",
		}},
		{small, "decimals=round", map[string]string{"decimal 2.5": "integer 3", "float64 -0.5": "integer -1", "integer 300": ""}},
		{single, "decimals=round", map[string]string{"float64 0.1": "float32 0.1", "integer 16777217": "float32 16777216", "float64 1e300": ""}},
		{double, "decimals=round", map[string]string{"decimal 0.10000000000000001": "float64 0.1"}},

		{datetime, "seconds=round", map[string]string{
			"timestamp 1960-12-31 23:59:59.5": "timestamp 1961-01-01 00:00:00", "instant 2020-01-01 01:00:00.4+01": "timestamp 2020-01-01 00:00:00",
			"timestamp 9999-12-31 23:59:59.999999": "timestamp 9999-12-31 23:59:59", "timestamp 2020-01-01 00:00:00": "",
		}},
		{datetime, "seconds=truncate", map[string]string{"timestamp 1960-12-31 23:59:59.9": "timestamp 1960-12-31 23:59:59"}},
		{micros, "seconds=round", map[string]string{"text 2021-04-05 06:07:08.1234565": "timestamp 2021-04-05 06:07:08.123457"}},
		{clock, "seconds=round", map[string]string{"time 01:02:03.45": "time 01:02:03.5", "time 23:59:59.99": "time 23:59:59.9", "text 30:00:00.25": ""}},
		{lap, "seconds=round", map[string]string{"text -131:07:09.750": "text -131:07:10.000000"}},

		{small, "out-of-range=null", map[string]string{"integer 128": "null", "text 1e30": "null", "decimal 1.5": "", "text many": "", "float64 Infinity": ""}},
		{price, "out-of-range=null", map[string]string{"decimal -1000.123": "null", "decimal 1.005": ""}},
		{price, "out-of-range=null decimals=round", map[string]string{"decimal 999.995": "null by out-of-range=null"}},
		{single, "out-of-range=null", map[string]string{"float64 1e300": "null", "float64 0.1": ""}},
		{date, "out-of-range=null", map[string]string{
			"date 0999-12-31": "null", "timestamp -0099-05-05 10:00:00": "null", "timestamp 2020-01-01 10:00:00": "", "text 0000-00-00": "",
		}},
		{datetime, "out-of-range=null", map[string]string{
			"timestamp 12000-01-01 00:00:00.5": "null", "text 294276-12-31 23:59:59": "null", "date 5000000-01-01": "null",
			"timestamp 2020-01-01 00:00:00.5": "", "text infinity": "",
		}},
		{clock, "out-of-range=null", map[string]string{"text 838:59:59": "null", "text -00:20:00": "null", "time 01:00:00.25": "", "date 2020-01-01": ""}},

		{date, "c:zero-date=epoch zero-date=null other:zero-date=null", map[string]string{"text 0000-00-00": "date 1970-01-01 by zero-date=epoch"}},
		{date, "zero-date=epoch zero-date=null", map[string]string{"text 0000-00-00": "null by zero-date=null"}},
	} {
		mender := NewMender(rulesOf(t, group.rules), schema.Column{Name: "c", Type: group.column})
		for given, want := range group.cases {
			if want == "" {
				want = show(valueOf(t, given)) + " by "
			} else if !strings.Contains(want, " by ") {
				want += " by " + group.rules
			}
			v := valueOf(t, given)
			original := v
			used := mender.Mend(&v)
			if got := show(v) + " by " + strings.Join(used, " "); got != want || show(original) != show(valueOf(t, given)) {
				t.Errorf("%s under %s: %q gave %q, want %q", group.column.Kind, group.rules, given, got, want)
			}
		}
	}
}

func TestRoundingAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	digits := func() (text string) {
		for range 1 + random.IntN(5) {
			text += string("004599"[random.IntN(6)])
		}
		return text
	}
	for range 5000 {
		scale, text := random.IntN(4), "-"[random.IntN(2):]+digits()+"."+digits()
		column := schema.Column{Type: schema.Type{Kind: record.Decimal, Precision: 20, Scale: scale}}
		v := valueOf(t, "decimal "+text)
		NewMender(rulesOf(t, "decimals=round"), column).Mend(&v)
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Rat).SetString(exact.FloatString(scale))
		if got, ok := new(big.Rat).SetString(string(value.AppendText(nil, v))); !ok || got.Cmp(want) != 0 {
			t.Fatalf("%s at scale %d became %s", text, scale, show(v))
		}
	}
}

func TestGoodValuesCostNoAllocation(t *testing.T) {
	for given, column := range map[string]schema.Type{"text abc": short, "decimal 1.5": price, "date 2020-01-01": date} {
		mender, v := NewAdviser(schema.Column{Type: column}), valueOf(t, given)
		if allocations := testing.AllocsPerRun(10, func() { mender.Mend(&v) }); allocations > 0 {
			t.Errorf("%s: %v allocations", given, allocations)
		}
	}
}

func TestMenderIsNilWhereNoRuleApplies(t *testing.T) {
	for texts, column := range map[string]schema.Column{
		"nul=strip":            {Type: date},
		"zero-date=null":       {Type: date, NotNull: true},
		"other:zero-date=null": {Name: "c", Type: date},
	} {
		if NewMender(rulesOf(t, texts), column) != nil {
			t.Errorf("%s has a mender for %+v", texts, column)
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]Rule{
		"Zero_Date=NULL":         {"", "zero-date", "null"},
		"bad_utf8 = replace":     {"", "bad-utf8", "replace"},
		" a:b=c, d:NUL=strip":    {" a:b=c, d", "nul", "strip"},
		"stage:tinyint1=Boolean": {"stage", "tinyint1", "boolean"},
	} {
		got, err := Parse(text)
		if again, _ := Parse(got.String()); err != nil || got != want || again != want {
			t.Errorf("%q gave %#v and then %#v, %v", text, got, again, err)
		}
	}
	for text, want := range map[string]string{
		"zero-dates=null": `did you mean "zero-date"`, "nul": "nul=strip or nul=replace", "nan=zero": "write nan=null", "": "choose from zero-date",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	for _, c := range []struct {
		column      schema.Column
		given, want string
	}{
		{schema.Column{Type: date}, "text 0000-00-00", "zero-date=null"},
		{schema.Column{Type: date, NotNull: true}, "text 0000-00-00", "zero-date=epoch"},
		{schema.Column{Type: double, NotNull: true}, "float64 NaN", ""},
		{schema.Column{Type: short}, "text a\x00", "nul=strip"},
		{schema.Column{Type: short}, "text a", ""},
		{schema.Column{Type: price}, "decimal 1.005", "decimals=round"},
		{schema.Column{Type: price}, "decimal 1000", "out-of-range=null"},
		{schema.Column{Type: price}, "text x", ""},
		{schema.Column{Type: schema.Type{Kind: record.UUID}}, "text x", ""},
	} {
		if got := Suggest(c.column, valueOf(t, c.given)); got != c.want {
			t.Errorf("%q for %+v: got %q, want %q", c.given, c.column, got, c.want)
		}
	}
}

func TestMayNull(t *testing.T) {
	sources := []struct {
		name   string
		column schema.Type
	}{
		{"lax", schema.Type{Kind: record.Date, Special: spelledAs("0000-00-00")}},
		{"endless", schema.Type{Kind: record.Date, Special: spelledAs("infinity")}},
		{"numeric", schema.Type{Kind: record.Decimal, Special: spelledAs("NaN")}},
		{"float", schema.Type{Kind: record.Float64}}, {"finite", double}, {"price", price}, {"text", short},
		{"integer", schema.Type{Kind: record.Int, Min: math.MinInt64, Max: math.MaxInt64}},
	}
	for text, want := range map[string]string{
		"zero-date=null": "lax", "zero-date=epoch": "", "infinity=null": "endless float", "nan=null": "numeric float",
		"out-of-range=null": "lax endless numeric", "c:nan=null": "lax endless numeric float finite price text integer", "c:nul=strip": "",
	} {
		var got []string
		for _, source := range sources {
			if rulesOf(t, text)[0].MayNull(schema.Column{Type: source.column}, schema.Server{}) {
				got = append(got, source.name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s may null %q, want %q", text, got, want)
		}
	}
}
