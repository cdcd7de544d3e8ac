// Package units reads counts, durations and sizes, as Go and NiFi spell them.
// Its errors never repeat the text, which may be secret.
package units

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errCount    = errors.New("must be a whole number such as 25000, with no sign or separators")
	errDuration = errors.New(`must be a duration with its unit, such as "90s", "1h30m" or "5 mins"`)
	errSize     = errors.New(`must be a size such as "512KiB", "128MiB" or "1 GB"`)
	errTooLarge = errors.New("is too large")
)

var timeUnits = table(map[string]int64{
	"ns nano nanos nanosecond nanoseconds":     int64(time.Nanosecond),
	"us micro micros microsecond microseconds": int64(time.Microsecond),
	"ms milli millis millisecond milliseconds": int64(time.Millisecond),
	"s sec secs second seconds":                int64(time.Second),
	"m min mins minute minutes":                int64(time.Minute),
	"h hr hrs hour hours":                      int64(time.Hour),
	"d day days":                               int64(24 * time.Hour),
	"w wk wks week weeks":                      int64(7 * 24 * time.Hour),
})

// As in NiFi, a KB is 1024 bytes.
var sizeUnits = table(map[string]int64{
	"b byte bytes": 1, "k kb kib": 1 << 10, "m mb mib": 1 << 20, "g gb gib": 1 << 30, "t tb tib": 1 << 40,
})

func table(spellings map[string]int64) map[string]int64 {
	units := map[string]int64{}
	for names, factor := range spellings {
		for name := range strings.SplitSeq(names, " ") {
			units[name] = factor
		}
	}
	return units
}

// Count reads a whole number that is not negative.
func Count(text string) (int64, error) {
	// Some programs write JSON's 25000 as 25000.0. But 25.000 may mean 25 thousand.
	count, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 64)
	if errors.Is(err, strconv.ErrRange) && count > 0 {
		return 0, errTooLarge
	}
	if err != nil || count < 0 {
		return 0, errCount
	}
	return count, nil
}

// Duration reads a duration that is not negative.
func Duration(text string) (time.Duration, error) {
	if duration, err := time.ParseDuration(strings.TrimSpace(text)); err == nil && duration >= 0 {
		return duration, nil
	}
	nanoseconds, err := scale(text, timeUnits, errDuration)
	return time.Duration(nanoseconds), err
}

// Size reads a number of bytes.
func Size(text string) (int64, error) {
	if size, err := Count(text); !errors.Is(err, errCount) {
		return size, err
	}
	return scale(text, sizeUnits, errSize)
}

var quantity = regexp.MustCompile(`^\s*(\d{1,19}(?:\.\d{1,19})?)\s*([a-zA-Z]*)\s*$`)

func scale(text string, units map[string]int64, malformed error) (int64, error) {
	parts := quantity.FindStringSubmatch(text)
	if parts == nil {
		return 0, malformed
	}
	factor, known := units[strings.ToLower(parts[2])]
	amount, ok := new(big.Rat).SetString(parts[1])
	if !known || !ok {
		return 0, malformed
	}
	amount.Mul(amount, big.NewRat(factor, 1))
	whole := new(big.Int).Quo(amount.Num(), amount.Denom())
	switch {
	case !whole.IsInt64():
		return 0, errTooLarge
	case whole.Sign() != amount.Sign():
		// A fraction must not become zero, which often means "no limit".
		return 0, malformed
	}
	return whole.Int64(), nil
}
