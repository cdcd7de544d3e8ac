package assess

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

func plural[N int | int64](n N, noun string) string { return count(n) + " " + noun + when(n != 1, "s") }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// duration claims no more precision than an estimate has.
func duration(seconds float64) string {
	switch minutes := int64(math.Round(seconds / 60)); {
	case seconds < 1:
		return "under 1 s"
	case seconds < 90:
		return fmt.Sprintf("%.0f s", seconds)
	case minutes < 90:
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}
