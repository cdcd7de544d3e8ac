package rowquery

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

var typeNames = map[string]record.Kind{
	"BOOLEAN": record.Bool, "TINYINT": record.Int, "SMALLINT": record.Int, "INT": record.Int, "INTEGER": record.Int, "BIGINT": record.Int,
	"REAL": record.Float32, "FLOAT": record.Float64, "DOUBLE": record.Float64, "DECIMAL": record.Decimal, "NUMERIC": record.Decimal,
	"CHAR": record.String, "VARCHAR": record.String, "TEXT": record.String, "VARBINARY": record.Bytes,
	"DATE": record.Date, "TIME": record.Time, "TIMESTAMP": record.Timestamp, "UUID": record.UUID,
}

// castCall reads what follows "CAST(".
func (c *compiler) castCall() expr {
	e := c.value()
	c.expect("AS")
	name := c.peek().key
	to := record.Field{Kind: typeNames[name]}
	if to.Kind == record.Null {
		c.expected("a type, such as VARCHAR, BIGINT, DECIMAL(10,2), DOUBLE, DATE or TIMESTAMP")
	}
	c.next()
	switch {
	case to.Kind == record.Int && name != "BIGINT":
		to.Bits = 32
	case name == "DOUBLE":
		c.accept("PRECISION")
	case name == "TIMESTAMP" && (c.accept("WITH", "TIME", "ZONE") || c.accept("WITH", "LOCAL", "TIME", "ZONE")):
		to.Kind = record.Instant
	case to.Kind == record.String && c.accept("("):
		length := c.count()
		return c.closed(c.apply(fmt.Sprint("at most ", length), to, func(in []record.Value) (record.Value, error) {
			if utf8.RuneCount(in[0].Bytes) > length {
				return in[0], fmt.Errorf("%.60q is longer than %d characters; cut it with SUBSTRING", in[0].Bytes, length)
			}
			return in[0], nil
		}, c.cast(e, to)))
	case to.Kind == record.Decimal && c.accept("("):
		if to.Precision = c.count(); c.accept(",") {
			to.Scale = c.count()
		}
		if to.Precision < max(to.Scale, 1) || to.Precision > maxDigits {
			c.fail("a DECIMAL has from 1 to %d digits, and no fewer than its scale", maxDigits)
		}
		c.expect(")")
	}
	return c.cast(e, to)
}

// cast fails rather than change a value, but for what the type itself says:
// the scale of a decimal, the nearest float, the date or the time of a timestamp.
func (c *compiler) cast(e expr, to record.Field) expr {
	from, into := families[e.field.Kind], families[to.Kind]
	if from != into && !e.textual() && !e.untyped() && into != texts && (from != moments || into != clocks) {
		c.fail("%s cannot be cast to %s", e.field.Kind, to.Kind)
	}
	if (into == moments || into == clocks) && (e.textual() || len(e.field.Also) > 0) {
		to.Also = []record.Kind{record.String}
	}
	k := &caster{to: to, from: e.field.Kind}
	return c.apply("cast "+k.from.String(), to, k.convert, e)
}

type caster struct {
	to     record.Field
	from   record.Kind
	number number
	buffer []byte
}

func (k *caster) convert(in []record.Value) (v record.Value, err error) {
	switch v = in[0]; k.to.Kind {
	case record.Float32:
		f, err := floatOf(v, 32)
		if err == nil && !math.IsInf(f, 0) && math.IsInf(float64(float32(f)), 0) {
			err = notA(v, "REAL")
		}
		return value.Float32(float32(f)), err
	case record.Float64:
		f, err := floatOf(v, 64)
		return value.Float64(f), err
	case record.Int, record.Decimal:
		return k.exact(v)
	case record.Date, record.Time, record.Timestamp, record.Instant:
		return k.moment(v)
	}
	if v.Kind == record.Decimal && bytes.IndexByte(v.Bytes, '/') >= 0 {
		return v, endless(v)
	}
	k.buffer = value.AppendText(k.buffer[:0], v)
	result, ok := value.Parse(k.to.Kind, k.buffer)
	if !ok || v.Kind == record.Unchanged || v.Kind == record.Bytes && k.to.Kind == record.String && !utf8.Valid(v.Bytes) {
		return v, notA(v, k.to.Kind)
	}
	return result, nil
}

func (k *caster) exact(v record.Value) (result record.Value, err error) {
	if err := k.number.set(v); err != nil {
		return v, err
	}
	if k.to.Kind == record.Int {
		if result, err = k.number.integer(); err == nil && k.to.Bits == 32 && result.Int != int64(int32(result.Int)) {
			err = fmt.Errorf("%d does not fit an INTEGER; use BIGINT", result.Int)
		}
		return result, err
	}
	if k.to.Precision == 0 {
		return k.number.decimal()
	}
	k.number.round(k.to.Scale, halfAway)
	result, err = k.number.decimal()
	if whole, _, _ := bytes.Cut(bytes.TrimLeft(result.Bytes, "-0"), []byte(".")); len(whole) > k.to.Precision-k.to.Scale {
		err = fmt.Errorf("%.60s does not fit DECIMAL(%d,%d)", result.Bytes, k.to.Precision, k.to.Scale)
	}
	return result, err
}

func (k *caster) moment(v record.Value) (record.Value, error) {
	kind, as := k.to.Kind, k.to.Kind
	if families[k.from] == moments {
		as = k.from
	}
	at, err := instantOf(v, as)
	switch {
	case err != nil:
		return v, err
	case kind == record.Time && as != record.Time && !at.finite():
		return v, notA(v, kind)
	case !at.finite() || as == record.Time && at.days != 0:
		return v, nil
	}
	v, k.buffer, err = at.value(kind, k.buffer)
	return v, err
}

// value is text, in buffer, if it has nanoseconds.
func (i instant) value(kind record.Kind, buffer []byte) (record.Value, []byte, error) {
	switch kind {
	case record.Date:
		return record.Value{Kind: kind, Int: i.days}, buffer, nil
	case record.Time:
		i.days = 0
	}
	micros, ok := value.JoinDay(i.days, i.nanos/1000)
	if !ok {
		return record.Value{}, buffer, fmt.Errorf("a %s is out of range", kind)
	}
	v, buffer := value.Moment{Kind: kind, Micros: micros, Nanos: int(i.nanos % 1000)}.Value(buffer[:0])
	return v, buffer, nil
}
