package schema

import (
	"errors"
	"fmt"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

var (
	errNotTime      = errors.New("it is not a time of day in whole microseconds")
	errNotDate      = errors.New("it is not a valid date")
	errNotTimestamp = errors.New("it is not a valid date and time in whole microseconds")
	errBetweenSteps = errors.New("its seconds would be rounded to a step of the type's clock")
	errZone         = errors.New("its time zone would be lost")
	errRegion       = errors.New("the name of its time zone would be lost")
	errNotMidnight  = errors.New("its time of day would be lost")
)

// Moments returns the Special of a clock that keeps more than microseconds, or zones.
// It needs the type's Kind, Min, Max, Scale and Zones.
func Moments(t Type) func(text []byte) bool {
	return func(text []byte) bool {
		m, ok := value.MomentOf(t.Kind, record.Value{Kind: record.String, Bytes: text})
		bounded := t.Kind != record.Time && (t.Min != 0 || t.Max != 0)
		local := m.Micros + int64(m.Offset)*value.Second
		return ok && m.Digits() <= t.Scale && zonesOf(m) <= t.Zones &&
			(!bounded || t.Min <= min(m.Micros, local) && max(m.Micros, local) <= t.Max)
	}
}

func zonesOf(m value.Moment) Zones {
	switch {
	case m.Region != "":
		return Regions
	case m.Offset != 0:
		return Offsets
	}
	return NoZones
}

// toMoment is for text that is no value of the column's kind.
func (f *Fitter) toMoment(v record.Value, otherwise error) (record.Value, error) {
	t := &f.column.Type
	m, ok := value.MomentOf(t.Kind, v)
	switch {
	case !ok:
		return f.special(v.Bytes, otherwise)
	case zonesOf(m) > t.Zones && t.Zones == Offsets:
		return v, errRegion
	case zonesOf(m) > t.Zones:
		return v, errZone
	case m.Digits() > t.Scale:
		return v, f.rounded()
	}
	// The one spelling lets verification compare it.
	if v, f.scratch = m.Value(f.scratch[:0]); v.Kind != record.String {
		return f.bounded(v.Int)
	}
	if t.Special == nil || !t.Special(v.Bytes) {
		return v, f.outOfRange()
	}
	return v, nil
}

func (f *Fitter) rounded() error {
	return fmt.Errorf("its seconds would be rounded to %d fractional digits", f.column.Type.Scale)
}

func (f *Fitter) toTime(v record.Value) (record.Value, error) {
	switch v.Kind {
	case record.Time:
		return f.bounded(v.Int)
	case record.String:
		if clock, ok := value.Parse(record.Time, v.Bytes); ok {
			return f.bounded(clock.Int)
		}
		return f.toMoment(v, errNotTime)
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
		return f.toMoment(v, errNotTimestamp)
	}
	return v, errKind
}
