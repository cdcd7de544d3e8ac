package value

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
)

func TestMomentsAreSpelledAsTheStandardLibrarySpellsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 3000 {
		offset := random.IntN(2) * (random.IntN(28*4) - 14*4) * 900
		nanos := random.Int64N(1e9) / 100 * 100 * random.Int64N(2)
		at := time.Unix(random.Int64N(3e11)-6e10, nanos).In(time.FixedZone("", offset))
		m := Moment{Kind: record.Instant, Micros: at.UnixMicro(), Nanos: at.Nanosecond() % 1000, Offset: offset}
		want := at.Format("2006-01-02 15:04:05.999999999-07:00")
		if offset != 0 {
			want += at.Format("[-07:00]")
		}
		v, _ := m.Value(nil)
		back, ok := MomentOf(record.Instant, v)
		if got := string(AppendText(nil, v)); got != want || !ok || back != m || (v.Kind == record.String) != (offset != 0 || m.Nanos != 0) {
			t.Fatalf("%+v is the %s %s, want %s, and reads back as %+v", m, v.Kind, got, want, back)
		}
		if _, fraction, _ := strings.Cut(at.Format("05.999999999"), "."); m.Digits() != len(fraction) {
			t.Fatalf("%s has %d digits", want, m.Digits())
		}
		if _, bare := Parse(record.Instant, []byte(want)); bare && v.Kind == record.String {
			t.Fatalf("%s passes for a bare instant", want)
		}
	}
}

func TestMomentOfRefusesWhatItWouldChange(t *testing.T) {
	for _, text := range []string{
		"2021-04-05 06:07:08.1234567891", "2021-04-05 06:07:08[+01:00]", "2021-04-05 06:07:08+01:00[+02:00]", "2021-04-05 06:07:08Z[UTC]",
		"2021-04-05 06:07:08+01:00[", "2021-04-05 06:07:08+01:00[]", "2021-04-05 06:07:08+01:00[a'b]", "2021-02-30 06:07:08.1234567", "[", "",
	} {
		if m, ok := MomentOf(record.Instant, Text(text)); ok {
			t.Errorf("%q reads as %+v", text, m)
		}
	}
}
