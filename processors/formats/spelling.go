package formats

import (
	"errors"
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/cell"
)

// clockProperties are those of CSV and JSON, both ways.
var clockProperties = []flow.Property{
	{Name: "date_format", Description: "A Java pattern for dates, such as dd/MM/yyyy, or epoch_millis. Without it, they are as in 2024-01-31."},
	{Name: "time_format", Description: "The same for times of day. Without it, they are as in 13:45:00.25."},
	{Name: "timestamp_format", Description: "The same for timestamps, in UTC. Without it, they are as in 2024-01-31 13:45:00.25, with +00:00 if they have a zone."},
}

var maxRowProperty = flow.Property{
	Name: "max_row_size", Type: flow.Size, Default: "16MiB", Description: "The largest row that is read. Memory use is a few times the largest row.",
}

const (
	datesWrittenDiffer = "Without a format, dates and times are written as ISO text, not as epoch milliseconds; set the formats to epoch_millis for those."
	datesReadDiffer    = "A number is read as a date or a time only where the format is epoch_millis, and patterns with no zone are in UTC."
	inferenceDiffers   = "Inference never changes a value: 007 stays text, and 1.50 is a decimal, not a float."
	fittingDiffers     = "A value that does not fit a given schema exactly, or is missing from a field that is not nullable, is an error."
)

// settingError is a fault of one property.
type settingError struct {
	property string
	cause    error
}

func (e settingError) Error() string { return e.property + ": " + e.cause.Error() }

func badSetting(property, format string, args ...any) error {
	return settingError{property, fmt.Errorf(format, args...)}
}

// findingsOf has the settingError, if there is one, and the faults of schema access.
func findingsOf(config flow.Config, err error) []flow.Finding {
	if fault, ok := errors.AsType[settingError](err); ok {
		return append(checkAccess(config), flow.Finding{Property: fault.property, Message: fault.cause.Error()})
	}
	return checkAccess(config)
}

func clocksOf(config flow.Config) (s cell.Spelling, err error) {
	for i, clock := range []**cell.Clock{&s.Date, &s.Time, &s.Timestamp} {
		name := clockProperties[i].Name
		if *clock, err = cell.NewClock(config.Text(name)); err != nil {
			return s, settingError{name, err}
		}
	}
	return s, nil
}

// checkReadable refuses a pattern that serves only for writing.
func checkReadable(s cell.Spelling) error {
	for i, clock := range []*cell.Clock{s.Date, s.Time, s.Timestamp} {
		if err := clock.CheckReadable(); err != nil {
			return settingError{clockProperties[i].Name, err}
		}
	}
	return nil
}
