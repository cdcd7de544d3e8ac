package javatime

import (
	"strings"
	"testing"
	"time"
)

func mustZone(t testing.TB, name string) *time.Location {
	zone, err := Zone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

// The texts are those that Java 17 writes.
func TestFormat(t *testing.T) {
	moment := time.Date(2024, 12, 29, 0, 5, 9, 120_000_000, mustZone(t, "Asia/Kathmandu"))
	for source, want := range map[string]string{
		"G GGGG y yy uuuu Q QQQ L LLL MMMM d D E": "AD Anno Domini 2024 24 2024 4 Q4 12 Dec December 29 364 Sun",
		"YYYY-ww":                    "2025-01",
		"H kk K h a mm s S SSSSSS n": "0 24 0 12 AM 05 9 1 120000 120000000",
		"Z ZZZZ ZZZZZ X xx XXX O VV": "+0545 GMT+05:45 +05:45 +0545 +0545 +05:45 GMT+5:45 Asia/Kathmandu",
		"HH[:mm['['ss']']]''":        "00:05[09]'",
		"ISO_OFFSET_DATE_TIME":       "2024-12-29T00:05:09.12+05:45",
		"ISO_INSTANT":                "2024-12-28T18:20:09.120Z",
	} {
		pattern, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := pattern.Format(moment); got != want {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
}

var readings = [][3]string{
	{"yyyy-MM-dd", "2024-2-9", "2024-02-09T00:00:00-05:00"},
	{"dd/MM/yy", "01/01/99", "1999-01-01T00:00:00-05:00"},
	{"yyyyMMddHmm", "20240229930", "2024-02-29T09:30:00-05:00"},
	{"yyyy G X", "0044 BC Z", "-0043-01-01T00:00:00Z"},
	{"yyyy X", "-0043 UTC", "-0043-01-01T00:00:00Z"},
	{"yyyy X", "+12020 GMT+2", "12020-01-01T00:00:00+02:00"},
	{"EEE, d MMM yyyy K:mm a z", "thu, 29 FEBRUARY 2024 0:05 pm PST", "2024-02-29T12:05:00-08:00"},
	{"yyyy-DDD kk", "2024-060 24", "2024-02-29T00:00:00-05:00"},
	{"yyyy-MM-dd[ HH:mm[:ss]][XXX]", "2024-07-01", "2024-07-01T00:00:00-04:00"},
	{"yyyy-MM-dd[ HH:mm[:ss]][XXX]", "2024-07-01 10:30+05:45", "2024-07-01T10:30:00+05:45"},
	{"ISO_LOCAL_DATE_TIME", "2024-11-03T01:30:00.123456789", "2024-11-03T01:30:00.123456789-04:00"},
	{"yyyy-MM-dd HH:mm VV", "2024-10-27 01:30 Europe/Lisbon", "2024-10-27T01:30:00+01:00"},
	{"yyyy-MM-dd VV", "2018-11-04 America/Sao_Paulo", "2018-11-04T01:00:00-02:00"},
	{"s.n", "1.5", "1970-01-01T00:00:01.000000005-05:00"},

	// Each of these would drop or shift something.
	{"yyyy-MM-dd", "2023-02-29", "is not a date"},
	{"yyyy-MM-dd", "0000-00-00", "is not a date"},
	{"yyyy-MM-dd", "24-02-03", "is not a date"},
	{"yyyy-MM-dd", "2024-02-03 10:00", "is not a date"},
	{"yyyyMMdd", "2024111", "is not a date"},
	{"EEE yyyy-MM-dd", "Mon 2024-02-29", "is not a date"},
	{"yyyy-MM-dd MM", "2024-02-03 03", "is not a date"},
	{"HH:mm", "24:00", "is not a date"},
	{"HH a", "13 AM", "is not a date"},
	{"mm:ss", "59:60", "is not a date"},
	{"s.S", "1.1234567891", "is not a date"},
	{"HH z", "10 IST", "is not a date"},
	{"HH X", "10 +19", "is not a date"},
	{"hh:mm", "03:00", "morning from afternoon"},
	{"yyyy-MM-dd HH:mm", "2024-03-10 02:30", "clocks skip"},
	{"yyyy-MM-dd HH XXX VV", "2024-07-01 10 +00:00 Europe/Lisbon", "another offset"},
}

func TestParse(t *testing.T) {
	for _, c := range readings {
		pattern, err := Compile(c[0])
		if err != nil {
			t.Fatal(err)
		}
		moment, err := pattern.Parse(c[1], mustZone(t, "America/New_York"))
		if got := moment.Format(time.RFC3339Nano); err == nil && got != c[2] || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s reads %q as %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestRefusedPatterns(t *testing.T) {
	for _, source := range []string{"", "YYYY-MM-dd", "YYYY-ww-dd", "HH]", "'open", "V", "zzzz", "yyyy-MM-ddTHH", "e"} {
		if _, err := Compile(source); err == nil {
			t.Errorf("%q compiles", source)
		}
	}
}

func TestReadingAndWritingAllocateNothing(t *testing.T) {
	pattern, _ := Compile("yyyy-MM-dd HH:mm:ss.SSS")
	zone, buffer := mustZone(t, "Europe/Lisbon"), make([]byte, 0, 64)
	if count := testing.AllocsPerRun(10, func() {
		moment, _ := pattern.Parse("2024-02-29 23:59:58.123", zone)
		buffer = pattern.appendFormat(buffer[:0], moment)
	}); count != 0 || string(buffer) != "2024-02-29 23:59:58.123" {
		t.Errorf("got %s with %v allocations", buffer, count)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range readings {
		f.Add(c[0], c[1])
	}
	zone := mustZone(f, "America/New_York")
	f.Fuzz(func(t *testing.T, source, text string) {
		if lenient, err := CompileLenient(source); err == nil {
			_, _ = lenient.Parse(text, zone)
		}
		pattern, err := Compile(source)
		if err != nil {
			return
		}
		if moment, err := pattern.Parse(text, zone); err == nil && pattern.HasDate() && pattern.Format(moment) == "" {
			t.Errorf("%s writes nothing for %s", source, moment)
		}
	})
}
