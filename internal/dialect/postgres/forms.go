package postgres

import (
	"regexp"

	"github.com/jackc/pgx/v5/pgtype"
)

// The server reads these types loosely: it drops the date from a timestamp
// offered as a time, and guesses an interval's unit.
var (
	timetzForm   = regexp.MustCompile(`^\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[+-][\d:]+|Z)?$`)
	intervalForm = regexp.MustCompile(`\d *[A-Za-z]|\d:\d|infinity`)
)

// coarseIntervals has the form of each interval that cuts off what is finer
// than one field, finest first. A field is a bit in the modifier's upper half.
var coarseIntervals = []struct {
	field int
	form  *regexp.Regexp
}{
	{12, intervalForm},
	{11, spelledInterval("year|mon|month|day", `\d+:\d\d`)},
	{10, spelledInterval("year|mon|month|day", `\d+:00`)},
	{3, spelledInterval("year|mon|month|day", "00:00")},
	{1, spelledInterval("year|mon|month", "00:00")},
	{2, spelledInterval("year", "00:00")},
}

func spelledInterval(units, clock string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:[+-]?\d+ (?:` + units + `)s? ?)*(?:[+-]?` + clock + `:00(?:\.0+)?|-?infinity)?$`)
}

// form returns what text must match to be stored whole, or nil for any.
func (id typeID) form() *regexp.Regexp {
	switch id.oid {
	case pgtype.TimetzOID:
		return timetzForm
	case pgtype.IntervalOID:
		for _, c := range coarseIntervals {
			if id.modifier>>(16+c.field)&1 != 0 {
				return c.form
			}
		}
	}
	return nil
}
