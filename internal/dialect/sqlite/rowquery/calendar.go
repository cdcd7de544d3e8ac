package rowquery

import (
	"cmp"
	"errors"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	secondNanos = 1_000_000_000
	daySeconds  = 86_400
)

var calendarParts = map[string]func(instant) int{
	"YEAR":       func(at instant) int { year, _, _ := value.Civil(at.days); return year },
	"QUARTER":    func(at instant) int { _, month, _ := value.Civil(at.days); return (month + 2) / 3 },
	"MONTH":      func(at instant) int { _, month, _ := value.Civil(at.days); return month },
	"DAY":        dayOfMonth,
	"DAYOFMONTH": dayOfMonth,
	"DAYOFWEEK":  func(at instant) int { return int(((at.days+4)%7+7)%7) + 1 },
	"HOUR":       func(at instant) int { return int(at.nanos / secondNanos / 3600) },
	"MINUTE":     func(at instant) int { return int(at.nanos / secondNanos / 60 % 60) },
	"SECOND":     func(at instant) int { return int(at.nanos / secondNanos % 60) },
}

func dayOfMonth(at instant) int {
	_, _, day := value.Civil(at.days)
	return day
}

// momentKind is the kind that e is read as.
func (c *compiler) momentKind(what string, e expr, orClock bool) record.Kind {
	switch f := families[e.field.Kind]; {
	case f == moments || f == clocks && orClock:
		return e.field.Kind
	case !e.textual() && !e.untyped():
		c.fail("%s takes a date or a timestamp, not %s", what, e.field.Kind)
	}
	return record.Timestamp
}

func finiteInstant(v record.Value, kind record.Kind) (instant, error) {
	at, err := instantOf(v, kind)
	if err == nil && (!at.finite() || kind == record.Time && at.days != 0) {
		err = notA(v, kind.String()+" to compute with")
	}
	return at, err
}

func (c *compiler) extractCall() expr {
	part := c.peek().key
	if calendarParts[part] == nil {
		c.expected("YEAR, QUARTER, MONTH, DAY, HOUR, MINUTE or SECOND")
	}
	c.next()
	c.expect("FROM")
	return c.extract(part, c.value())
}

func (c *compiler) extract(part string, e expr) expr {
	kind, take := c.momentKind(part, e, unitSeconds[part] != 0 && part != "DAY"), calendarParts[part]
	return c.apply(part+kind.String(), record.Field{Kind: record.Int}, func(in []record.Value) (record.Value, error) {
		at, err := finiteInstant(in[0], kind)
		if err != nil {
			return record.Value{}, err
		}
		return value.Int(int64(take(at))), nil
	}, e)
}

// unitSeconds has the units whose length never varies.
var unitSeconds = map[string]int64{"SECOND": 1, "MINUTE": 60, "HOUR": 3600, "DAY": daySeconds, "WEEK": 7 * daySeconds}

func (c *compiler) unitAndPair(at token) (unit string, pair []expr) {
	if unit = c.peek().key; unitSeconds[unit] == 0 {
		c.expected("SECOND, MINUTE, HOUR, DAY or WEEK")
	}
	c.next()
	c.expect(",")
	return unit, c.operands(at, 2, 2)
}

func (c *compiler) timestampAdd(at token) expr {
	unit, pair := c.unitAndPair(at)
	field, seconds := record.Field{Kind: c.momentKind(at.key, pair[1], false)}, unitSeconds[unit]
	if field.Kind == record.Date && seconds < daySeconds {
		field.Kind = record.Timestamp
	}
	if pair[1].textual() || len(pair[1].field.Also) > 0 {
		field.Also = []record.Kind{record.String}
	}
	var buffer []byte
	return c.apply(at.key+unit, field, func(in []record.Value) (v record.Value, err error) {
		moment, err := finiteInstant(in[1], field.Kind)
		if limit := 1 << 46 / seconds; err == nil && (in[0].Int < -limit || in[0].Int > limit) {
			err = errors.New("the result of TIMESTAMPADD is out of range")
		}
		if err != nil {
			return v, err
		}
		total := in[0].Int * seconds
		days, clock := value.SplitDay(total%daySeconds*value.Second + moment.nanos/1000)
		v, buffer, err = instant{moment.days + total/daySeconds + days, clock*1000 + moment.nanos%1000}.value(field.Kind, buffer)
		return v, err
	}, c.cast(pair[0], record.Field{Kind: record.Int}), pair[1])
}

// timestampDiff counts whole units.
func (c *compiler) timestampDiff(at token) expr {
	unit, pair := c.unitAndPair(at)
	c.momentKind(at.key, pair[0], false)
	c.momentKind(at.key, pair[1], false)
	return c.apply(at.key+unit, record.Field{Kind: record.Int}, func(in []record.Value) (record.Value, error) {
		from, errFrom := finiteInstant(in[0], record.Timestamp)
		to, errTo := finiteInstant(in[1], record.Timestamp)
		nanos := to.nanos - from.nanos
		seconds, rest := (to.days-from.days)*daySeconds+nanos/secondNanos, nanos%secondNanos
		if seconds > 0 && rest < 0 {
			seconds--
		} else if seconds < 0 && rest > 0 {
			seconds++
		}
		return value.Int(seconds / unitSeconds[unit]), cmp.Or(errFrom, errTo)
	}, pair...)
}
