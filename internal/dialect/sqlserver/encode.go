package sqlserver

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// encoder readies the values of one column for the driver's bulk copy, which would wrap an
// integer or an amount, clamp a date, cut a fraction and garble text, all without an error.
// What it spells lasts until its next value.
type encoder struct {
	typ     columnType
	holds   schema.Type
	notNull bool
	// page is the column's, if we know it. Wide text travels as UTF-16 all the same.
	page    codePage
	wide    bool
	scratch []byte
}

func newEncoder(t columnType, pageNumber int) *encoder {
	e := &encoder{typ: t, holds: t.holds(""), wide: true, scratch: make([]byte, 0, 64)}
	if t.isNarrow() {
		e.page = codePages()[pageNumber]
	}
	return e
}

var (
	errNull       = errors.New("NULL does not fit a NOT NULL column")
	errNotFinite  = errors.New("SQL Server has no NaN and no infinity")
	errOutOfRange = errors.New("it is out of range")
	errRounded    = errors.New("it would be rounded")
	errOffset     = errors.New("its zone is not an offset of whole minutes, within 14 hours")
	errTooLong    = errors.New("it is too long")
	errKind       = errors.New("it is of another kind")
)

func (e *encoder) encode(v record.Value) (any, error) {
	if v.Kind == record.Null {
		if e.notNull {
			return nil, errNull
		}
		return nil, nil
	}
	cell, why := e.convert(v)
	if why != nil {
		return nil, fmt.Errorf("%s %.40q does not fit %s: %w", v.Kind, value.AppendText(nil, v), e.typ, why)
	}
	return cell, nil
}

func (e *encoder) convert(v record.Value) (any, error) {
	h := &e.holds
	switch {
	case record.Time <= h.Kind && h.Kind <= record.Instant:
		return e.moment(v)
	case v.Kind != h.Kind:
		return nil, errKind
	case len(v.Bytes) > dialect.MaxValueBytes:
		return nil, errTooLarge
	}
	switch h.Kind {
	case record.Bool:
		return v.Int != 0, nil
	case record.Int:
		return v.Int, e.within(v.Int)
	case record.Date:
		return time.Unix(v.Int*(value.Day/value.Second), 0).UTC(), e.within(v.Int)
	case record.Float32, record.Float64:
		if x := value.Float(v); math.Abs(x) <= math.MaxFloat64 {
			return x, nil
		}
		return nil, errNotFinite
	case record.Decimal:
		return string(v.Bytes), e.checkDecimal(v.Bytes)
	case record.UUID:
		if _, ok := value.Parse(record.UUID, v.Bytes); !ok {
			return nil, errKind
		}
		e.scratch = value.AppendUUIDBytes(e.scratch[:0], v.Bytes)
		swapGUID(e.scratch)
		return e.scratch, nil
	case record.String:
		return e.text(v.Bytes)
	}
	if size := int64(len(v.Bytes)); h.Length > 0 && size > h.Length || h.Padded && size < h.Length {
		return nil, fmt.Errorf("it has %d bytes", size)
	}
	if v.Bytes == nil { // which is NULL to the driver
		return []byte{}, nil
	}
	return v.Bytes, nil
}

func (e *encoder) within(n int64) error {
	if n < e.holds.Min || n > e.holds.Max {
		return errOutOfRange
	}
	return nil
}

func (e *encoder) checkDecimal(text []byte) error {
	n, ok := value.ParseNumber(text)
	h, whole := &e.holds, bytes.TrimLeft(n.Whole, "0")
	switch {
	case !ok || n.Exponent != 0:
		return errKind
	case len(n.Fraction) > h.Scale:
		return errRounded
	case len(whole) > h.Precision-h.Scale:
		return errOutOfRange
	case e.typ.size > 0:
		return nil
	}
	// An amount is an integer of ten-thousandths.
	var units uint64
	for _, c := range whole {
		units = units*10 + uint64(c-'0')
	}
	for i := range h.Scale {
		if units *= 10; i < len(n.Fraction) {
			units += uint64(n.Fraction[i] - '0')
		}
	}
	if limit := uint64(1) << (8*e.typ.bytes() - 1); units > limit || units == limit && !n.Negative {
		return errOutOfRange
	}
	return nil
}

const widestOffset = 14 * 60 * 60

func (e *encoder) moment(v record.Value) (any, error) {
	h := &e.holds
	m, ok := value.MomentOf(h.Kind, v)
	local := m.Micros + int64(m.Offset)*value.Second
	switch {
	case !ok || m.Zoned() && h.Zones == schema.NoZones:
		return nil, errKind
	case m.Region != "" || m.Offset%60 != 0 || max(m.Offset, -m.Offset) > widestOffset:
		return nil, errOffset
	case h.Kind == record.Time && (m.Micros < 0 || m.Micros >= value.Day),
		h.Kind != record.Time && (e.within(m.Micros) != nil || e.within(local) != nil):
		return nil, errOutOfRange
	case m.Digits() > h.Scale:
		return nil, errRounded
	}
	if h.Steps != nil {
		if below, _ := h.Steps(m.Micros); below != m.Micros {
			return nil, errRounded
		}
	}
	at := time.UnixMicro(m.Micros).Add(time.Duration(m.Nanos))
	if m.Offset != 0 {
		return at.In(time.FixedZone("", m.Offset)), nil
	}
	return at.UTC(), nil
}

// text gives bytes, which the driver sends as they are.
func (e *encoder) text(text []byte) (_ any, err error) {
	if e.holds.Padded {
		text = bytes.TrimRight(text, " ")
	}
	if e.page != nil {
		if e.scratch, err = e.page.append(e.scratch[:0], text); err != nil {
			return nil, err
		}
	}
	length := len(e.scratch)
	if e.wide {
		if e.scratch, err = appendUTF16(slices.Grow(e.scratch[:0], 2*len(text)), text); err != nil {
			return nil, err
		}
		length = len(e.scratch) / 2
	}
	if limit := e.holds.Length; limit > 0 && int64(length) > limit || e.typ.name == "sql_variant" && len(e.scratch) > maxInRow {
		return nil, errTooLong
	}
	return e.scratch, nil
}
