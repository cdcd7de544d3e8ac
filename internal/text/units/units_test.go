package units

import (
	"errors"
	"testing"
	"time"
)

func check[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[error][]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gives %v, %v; want %v", text, got, err, want)
		}
	}
	for want, texts := range bad {
		for _, text := range texts {
			if got, err := parse(text); !errors.Is(err, want) {
				t.Errorf("%q gives %v, %v; want the error %q", text, got, err, want)
			}
		}
	}
}

func TestCount(t *testing.T) {
	check(t, Count,
		map[string]int64{"0": 0, " 25000 ": 25000, "010": 10, "25000.0": 25000, "9223372036854775807": 1<<63 - 1},
		map[error][]string{
			errCount:    {"", "-1", "1.5", "25.000", "25,000", "25_000", "1e3", "0x10", "NaN", "-99999999999999999999"},
			errTooLarge: {"9223372036854775808"},
		})
}

func TestDuration(t *testing.T) {
	check(t, Duration,
		map[string]time.Duration{
			"0": 0, "0 sec": 0, "90s": 90 * time.Second, "1h30m": 90 * time.Minute, "5 mins": 5 * time.Minute,
			"500 millis": 500 * time.Millisecond, "1.5 Hours": 90 * time.Minute, "2d": 48 * time.Hour, "1 week": 168 * time.Hour,
		},
		map[error][]string{errDuration: {"", "30", "-5s", "5 months", "1,5h", "0.1 nanos"}, errTooLarge: {"999999 days"}})
}

func TestSize(t *testing.T) {
	check(t, Size,
		map[string]int64{"0": 0, "0B": 0, "512": 512, "1 KB": 1024, "128MiB": 128 << 20, "1.5g": 3 << 29, "2 TB": 2 << 40},
		map[error][]string{errSize: {"", "-1", "1.000", "0.1 B", "1,5 GB", "MiB", "1 parsec"}, errTooLarge: {"9999999 TB", "9223372036854775808"}})
}
