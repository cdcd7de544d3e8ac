package expression

import (
	"cmp"
	"fmt"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/javatime"
	cells "github.com/levada-flow/levada/internal/table/value"
)

// formatting makes format, which is lenient, and formatInstant.
func formatting(lenient bool) function {
	return function{1, 2, func(args []operand) (step, error) {
		return withPattern(args, javatime.Compile, lenient, func(file FlowFile, subject value, pattern *javatime.Pattern, zone *time.Location) (value, error) {
			moment, err := asDate(inRow(file), subject)
			if moment.isNull() {
				return null, err
			}
			if inRow(file) && (moment.form == record.Date || moment.form == record.Time) {
				// A date or a time of day is no moment, so no zone moves it.
				zone = time.UTC
			}
			return text(pattern.Format(moment.time().In(zone))), nil
		})
	}}
}

// toMoment makes toDate, which outside a row keeps only milliseconds, and toInstant.
func toMoment(instant bool) function {
	return function{0, 2, func(args []operand) (step, error) {
		form := dateForm(args)
		finish := func(file FlowFile, moment value, err error) (value, error) {
			switch {
			case moment.isNull() || err != nil:
				return null, err
			case instant:
				moment.text = isoInstant.Format(moment.time())
			case !inRow(file):
				moment.nanos, moment.text = 0, ""
			}
			if moment.form, moment.cell = form, nil; inRow(file) {
				moment.text = string(cells.AppendText(nil, moment.asCell()))
			}
			return moment, nil
		}
		if len(args) == 0 {
			return func(file FlowFile, subject value) (value, error) {
				moment, err := asDate(inRow(file), subject)
				return finish(file, moment, err)
			}, nil
		}
		return withPattern(args, readablePattern, !instant, func(file FlowFile, subject value, pattern *javatime.Pattern, zone *time.Location) (value, error) {
			if subject.kind == dateKind {
				subject.cell = nil
				return subject, nil
			}
			moment, err := pattern.Parse(trim(subject.String()), zone)
			return finish(file, date(moment), err)
		})
	}}
}

var isoInstant, _ = javatime.Compile("ISO_INSTANT")

func readablePattern(source string) (*javatime.Pattern, error) {
	pattern, err := javatime.Compile(source)
	if err != nil {
		return nil, err
	}
	return pattern, pattern.CheckReadable()
}

func literalPattern(args []operand) *javatime.Pattern {
	if len(args) == 0 || args[0].compute != nil {
		return nil
	}
	pattern, _ := javatime.Compile(args[0].literal.String())
	return pattern
}

// dateForm is the kind of value that toDate with these arguments puts into a row.
func dateForm(args []operand) record.Kind {
	switch pattern := literalPattern(args); {
	case pattern == nil || pattern.HasZone() || len(args) > 1:
		return record.Instant
	case !pattern.HasTime():
		return record.Date
	case !pattern.HasDate():
		return record.Time
	}
	return record.Timestamp
}

func isValidDate(args []operand) (step, error) {
	check, err := withPattern(args, readablePattern, true, func(_ FlowFile, subject value, pattern *javatime.Pattern, zone *time.Location) (value, error) {
		_, err := pattern.Parse(trim(subject.String()), zone)
		return boolean(err == nil), nil
	})
	return func(file FlowFile, subject value) (value, error) {
		valid, err := check(file, subject)
		return boolean(valid.isTrue()), err
	}, err
}

// sinceEpoch counts in units of which a millisecond has so many.
func sinceEpoch(units int64) function {
	return function{0, 0, func([]operand) (step, error) {
		return func(file FlowFile, subject value) (value, error) {
			moment, err := asDate(inRow(file), subject)
			if moment.isNull() {
				return null, err
			}
			count, err := integerArithmetic('*', moment.whole, units)
			if err != nil {
				return null, err
			}
			return integerArithmetic('+', count.whole, int64(moment.nanos)*units/1e6)
		}, nil
	}}
}

func asDate(inARow bool, subject value) (value, error) {
	if subject.kind == dateKind || subject.isNull() {
		return subject, nil
	}
	if moment, ok := spelledDate(subject); ok && inARow {
		return moment, nil
	}
	milliseconds, err := subject.truncated()
	switch {
	case err != nil:
		return null, err
	case milliseconds.isNull():
		return null, fmt.Errorf("%.40q %w", subject, reason("is not a date or milliseconds since 1970; read it with toDate(pattern)"))
	}
	return value{kind: dateKind, form: record.Instant, whole: milliseconds.whole}, nil
}

// withPattern binds a function whose arguments are a pattern and perhaps a zone.
// A lenient function is so only outside a row.
func withPattern(
	args []operand, strict func(string) (*javatime.Pattern, error), lenient bool,
	apply func(FlowFile, value, *javatime.Pattern, *time.Location) (value, error),
) (step, error) {
	strictFor, errPattern := prepared(args[0], strict)
	lenientFor := strictFor
	if lenient {
		lenientFor, errPattern = prepared(args[0], javatime.CompileLenient)
	}
	zoneFor, errZone := defaultZone, error(nil)
	if len(args) > 1 {
		zoneFor, errZone = prepared(args[1], javatime.Zone)
	}
	return func(file FlowFile, subject value) (value, error) {
		if subject.isNull() {
			return null, nil
		}
		patternFor := lenientFor
		if inRow(file) {
			patternFor = strictFor
		}
		pattern, errPattern := patternFor(file)
		zone, errZone := zoneFor(file)
		if err := cmp.Or(errPattern, errZone); err != nil {
			return null, err
		}
		return apply(file, subject, pattern, zone)
	}, cmp.Or(errPattern, errZone)
}

// defaultZone does not let the machine's zone shift the dates of a row.
func defaultZone(file FlowFile) (*time.Location, error) {
	if inRow(file) {
		return time.UTC, nil
	}
	return time.Local, nil
}
