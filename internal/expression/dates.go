package expression

import (
	"cmp"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/javatime"
)

func format(args []operand) (step, error) {
	return withPattern(args, func(subject value, pattern *javatime.Pattern, zone *time.Location) (value, error) {
		moment, err := asDate(subject)
		if err != nil {
			return null, err
		}
		return text(pattern.Format(time.UnixMilli(moment.whole).In(zone))), nil
	})
}

func toDate(args []operand) (step, error) {
	if len(args) == 0 {
		return func(_ FlowFile, subject value) (value, error) { return asDate(subject) }, nil
	}
	return withPattern(args, func(subject value, pattern *javatime.Pattern, zone *time.Location) (value, error) {
		if subject.kind == dateKind {
			return subject, nil
		}
		moment, err := pattern.Parse(trim(subject.String()), zone)
		return date(moment), err
	})
}

func asDate(subject value) (value, error) {
	milliseconds, err := subject.truncated()
	switch {
	case subject.isNull() || err != nil:
		return null, err
	case milliseconds.isNull():
		return null, fmt.Errorf("%.40q is not a date or milliseconds since 1970; read it with toDate(pattern)", subject)
	}
	return value{kind: dateKind, whole: milliseconds.whole}, nil
}

// withPattern binds a function whose arguments are a pattern and perhaps a zone.
func withPattern(args []operand, apply func(value, *javatime.Pattern, *time.Location) (value, error)) (step, error) {
	if len(args) == 1 {
		args = append(args, operand{literal: text("Local")})
	}
	patternFor, errPattern := prepared(args[0], javatime.Compile)
	zoneFor, errZone := prepared(args[1], javatime.Zone)
	return func(file FlowFile, subject value) (value, error) {
		if subject.isNull() {
			return null, nil
		}
		pattern, errPattern := patternFor(file)
		zone, errZone := zoneFor(file)
		if err := cmp.Or(errPattern, errZone); err != nil {
			return null, err
		}
		return apply(subject, pattern, zone)
	}, cmp.Or(errPattern, errZone)
}
