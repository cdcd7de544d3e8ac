package schema

import (
	"errors"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/value"
)

var (
	errNotTime      = errors.New("it is not a time of day in whole microseconds")
	errNotDate      = errors.New("it is not a valid date")
	errNotTimestamp = errors.New("it is not a valid date and time in whole microseconds")
	errNotMidnight  = errors.New("its time of day would be lost")
)

func (f *Fitter) toTime(v record.Value) (record.Value, error) {
	switch v.Kind {
	case record.Time:
		return f.bounded(v.Int)
	case record.String:
		if clock, ok := value.Parse(record.Time, v.Bytes); ok {
			return f.bounded(clock.Int)
		}
		return f.special(v.Bytes, errNotTime)
	}
	return v, errKind
}

// toCalendar converts among Date, Timestamp and Instant. A date stands for its
// midnight, and a clock with no zone is read as UTC.
func (f *Fitter) toCalendar(v record.Value) (record.Value, error) {
	wantDate := f.column.Type.Kind == record.Date
	switch v.Kind {
	case record.Date:
		if wantDate {
			return f.bounded(v.Int)
		}
		micros, ok := value.JoinDay(v.Int, 0)
		if !ok {
			return v, f.outOfRange()
		}
		return f.bounded(micros)
	case record.Timestamp, record.Instant:
		if !wantDate {
			return f.bounded(v.Int)
		}
		days, clock := value.SplitDay(v.Int)
		if clock != 0 {
			return v, errNotMidnight
		}
		return f.bounded(days)
	case record.String:
		for _, kind := range [...]record.Kind{record.Timestamp, record.Date, record.Instant} {
			if parsed, ok := value.Parse(kind, v.Bytes); ok {
				return f.toCalendar(parsed)
			}
		}
		if wantDate {
			return f.special(v.Bytes, errNotDate)
		}
		return f.special(v.Bytes, errNotTimestamp)
	}
	return v, errKind
}
