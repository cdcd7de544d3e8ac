package expression

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Zones must work on machines that have no zone files.
)

func format(args []operand) (step, error) {
	return withPattern(args, func(subject value, pattern *datePattern, zone *time.Location) (value, error) {
		moment, err := asDate(subject)
		if err != nil {
			return null, err
		}
		return text(pattern.format(time.UnixMilli(moment.whole).In(zone))), nil
	})
}

func toDate(args []operand) (step, error) {
	if len(args) == 0 {
		return func(_ FlowFile, subject value) (value, error) { return asDate(subject) }, nil
	}
	return withPattern(args, func(subject value, pattern *datePattern, zone *time.Location) (value, error) {
		if subject.kind == dateKind {
			return subject, nil
		}
		moment, err := pattern.parse(trim(subject.String()), zone)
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
func withPattern(args []operand, apply func(value, *datePattern, *time.Location) (value, error)) (step, error) {
	if len(args) == 1 {
		args = append(args, operand{literal: text("Local")})
	}
	patternFor, errPattern := prepared(args[0], compileDatePattern)
	zoneFor, errZone := prepared(args[1], loadZone)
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

func loadZone(name string) (*time.Location, error) {
	if zone, ok := fixedZone(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("unknown time zone %.40q; write one such as UTC, Europe/Lisbon or +02:00", name)
	}
	return zone, nil
}

// fixedZone reads Z, UTC, GMT and offsets such as +02, -0330 and GMT+2:00.
func fixedZone(name string) (*time.Location, bool) {
	if name == "Z" || name == "UTC" {
		return time.UTC, true
	}
	if name == "GMT" {
		return time.FixedZone(name, 0), true
	}
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")
	if len(offset) == 2 || strings.IndexByte(offset, ':') == 2 {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if moment, err := time.Parse(layout, offset); err == nil {
			_, seconds := moment.Zone()
			return time.FixedZone(name, seconds), true
		}
	}
	return nil, false
}
