package value

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
)

func TestParseThenSpell(t *testing.T) {
	const refused = "refused"
	for kind, cases := range map[record.Kind]map[string]string{
		record.Bool: {"t": "true", "FALSE": "false", "1": "true", "2": refused, "": refused},
		record.Int: {
			"+007": "7", "-9223372036854775808": "-9223372036854775808", "9223372036854775808": refused,
			"00000000000000000000001": "1", "18446744073709551617": refused, "-": refused, "1.0": refused, " 1": refused,
		},
		record.Float32: {"0.1": "0.1", "16777217": refused, "3.4028235e38": "3.4028235e+38", "1e39": refused, "1e-45": "1e-45", "1e-46": refused},
		record.Float64: {
			"0.10000000000000001": "0.1", "9007199254740993": refused, "1000000": "1000000", "-0": "-0", "5e-324": "5e-324",
			"1e-400": refused, "1e400": refused, "nan": "NaN", "-inf": "-Infinity", "0x10p0": refused, "1_0": refused,
			"0.1234567890123456789": refused, "5.684341886080802e-14": "5.684341886080802e-14",
		},
		record.Decimal: {"-12.50": "-12.50", "+.5": "0.5", "-.5": "-0.5", "5.": "5", ".": refused, "1e3": refused, "NaN": refused, "": refused},
		record.Date: {
			"2020-02-29": "2020-02-29", "2020-02-30": refused, "1900-02-29": refused, "0000-00-00": refused, "2021-09-31": refused,
			"-0043-03-15": "-0043-03-15", "+5874897-12-31": "5874897-12-31", "20-01-01": refused, "2020-01-01 BC": refused,
		},
		record.Time: {
			"23:59:59.999999000": "23:59:59.999999", "01:02": "01:02:00", "00:00:00.10": "00:00:00.1", "00:00:00.0000001": refused,
			"24:00:00": refused, "838:59:59": refused, "23:59:60": refused, "01:02:03.": refused, "01:02:03Z": refused,
		},
		record.Timestamp: {
			"1969-12-31T23:59:59.5": "1969-12-31 23:59:59.5", "2020-01-01 00:00:00Z": refused, "2020-01-01": refused,
			"294247-01-10 04:00:54.775807": "294247-01-10 04:00:54.775807", "294247-01-10 04:00:54.775808": refused,
			"-290308-12-21 19:59:05.224192": "-290308-12-21 19:59:05.224192", "-290308-12-21 19:59:05.224191": refused,
		},
		record.Instant: {
			"2020-01-01T00:00:00Z": "2020-01-01 00:00:00+00:00", "2020-01-01 00:00:00+05:30": "2019-12-31 18:30:00+00:00",
			"2020-01-01 00:00:00 -0130": "2020-01-01 01:30:00+00:00", "2020-01-01 00:00:00-00:00:15": "2020-01-01 00:00:15+00:00",
			"2020-01-01 00:00:00+01": "2019-12-31 23:00:00+00:00", "2020-01-01 00:00:00": refused, "2020-01-01 00:00:00+01:60": refused,
		},
		record.UUID: {
			"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
			"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1g": refused, "a0eebc99": refused,
		},
	} {
		for text, want := range cases {
			got := refused
			if v, ok := Parse(kind, Text(text).Bytes); ok {
				got = string(AppendText(nil, v))
			}
			if got != want {
				t.Errorf("%s %q: got %s, want %s", kind, text, got, want)
			}
		}
	}
}

func TestCalendarAgreesWithTheStandardLibrary(t *testing.T) {
	for days := int64(-900_000); days < 200_000; days++ {
		wantYear, wantMonth, wantDay := time.Unix(days*86400, 0).UTC().Date()
		year, month, day := Civil(days)
		if year != wantYear || month != int(wantMonth) || day != wantDay || Days(year, month, day) != days || day > daysIn(year, month) {
			t.Fatalf("day %d is %d-%d-%d, want %d-%d-%d", days, year, month, day, wantYear, wantMonth, wantDay)
		}
	}
}

func TestEverySpellingReadsBackWithoutAllocating(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 0, 64)
	allocations := testing.AllocsPerRun(20_000, func() {
		n := int64(random.Uint64()) >> random.IntN(40)
		for _, v := range []record.Value{
			Int(n), Float64(math.Float64frombits(random.Uint64())), Float32(math.Float32frombits(random.Uint32())),
			{Kind: record.Date, Int: int64(int32(n))}, {Kind: record.Time, Int: random.Int64N(Day)},
			{Kind: record.Timestamp, Int: n}, {Kind: record.Instant, Int: n},
		} {
			text = AppendText(text[:0], v)
			if got, ok := Parse(v.Kind, text); !ok || got.Int != v.Int && string(text) != "NaN" {
				t.Fatalf("%s %d, spelled %s, reads back as %d, %t", v.Kind, v.Int, text, got.Int, ok)
			}
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations a run", allocations)
	}
}

func TestUUIDBytes(t *testing.T) {
	raw := []byte("\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff")
	text := AppendUUID(nil, raw)
	if string(text) != "00112233-4455-6677-8899-aabbccddeeff" || !bytes.Equal(AppendUUIDBytes(nil, text), raw) {
		t.Errorf("got %s and %x", text, AppendUUIDBytes(nil, text))
	}
}
