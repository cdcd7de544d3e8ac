// Package cell is what the text formats share: how a value is spelled, what type
// a column of text has, and how rows are fitted to a schema that the user gave.
package cell

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/javatime"
	"github.com/levada-flow/levada/internal/table/value"
)

// Spelling says how dates and numbers are written. The zero Spelling is value.AppendText's.
type Spelling struct {
	Date, Time, Timestamp *Clock
	// Point and Thousands are the marks in numbers, or 0 if the user has not said.
	Point, Thousands byte
}

// EpochMillis, in place of a pattern, counts milliseconds from 1970.
const EpochMillis = "epoch_millis"

// Clock is a pattern for dates, times or timestamps.
type Clock struct {
	// pattern is nil for EpochMillis.
	pattern *javatime.Pattern
	zoned   bool
}

// NewClock compiles a Java pattern, or EpochMillis. Empty text gives nil.
func NewClock(source string) (*Clock, error) {
	switch source {
	case "":
		return nil, nil
	case EpochMillis:
		return &Clock{}, nil
	}
	pattern, err := javatime.Compile(source)
	if err != nil {
		return nil, err
	}
	return &Clock{pattern: pattern, zoned: pattern.HasZone()}, nil
}

// CheckReadable says why no text could be read by it. A nil Clock reads ISO text.
func (c *Clock) CheckReadable() error {
	if c == nil || c.pattern == nil {
		return nil
	}
	return c.pattern.CheckReadable()
}

func (s *Spelling) clock(kind record.Kind) *Clock {
	switch kind {
	case record.Date:
		return s.Date
	case record.Time:
		return s.Time
	case record.Timestamp, record.Instant:
		return s.Timestamp
	}
	return nil
}

// IsNumber reports that values of a kind are written as numbers.
func (s *Spelling) IsNumber(kind record.Kind) bool {
	clock := s.clock(kind)
	return isNumeric(kind) || clock != nil && clock.pattern == nil
}

func isNumeric(kind record.Kind) bool { return record.Int <= kind && kind <= record.Decimal }

// parse reads a value of a kind, or a String if it is finer than the kind. That is appended to scratch.
func (c *Clock) parse(kind record.Kind, text, scratch []byte) (record.Value, []byte, bool) {
	var moment time.Time
	if c.pattern == nil {
		millis, ok := value.Parse(record.Int, text)
		if !ok {
			return record.Value{}, scratch, false
		}
		moment = time.UnixMilli(millis.Int)
	} else {
		var err error
		if moment, err = c.pattern.Parse(string(text), time.UTC); err != nil {
			return record.Value{}, scratch, false
		}
	}
	micros := moment.UnixMicro()
	days, clock := value.SplitDay(micros)
	switch {
	case time.UnixMicro(micros).Unix() != moment.Unix():
		return record.Value{}, scratch, false
	case kind == record.Date:
		return record.Value{Kind: kind, Int: days}, scratch, clock == 0
	case kind == record.Time && days != 0 && !c.zoned:
		return record.Value{}, scratch, false
	case kind == record.Time:
		micros = clock
	}
	v, scratch := value.Moment{Kind: kind, Micros: micros, Nanos: moment.Nanosecond() % 1000}.Value(scratch)
	return v, scratch, true
}

var errUnchanged = errors.New("the change record does not carry the value, and the format cannot say so")

// Append appends the text of a value, other than NULL, of a field of some kind.
func (s *Spelling) Append(dst []byte, v record.Value, field record.Kind) ([]byte, error) {
	switch v.Kind {
	case record.Unchanged:
		return dst, errUnchanged
	case record.Bytes:
		return hex.AppendEncode(append(dst, bytesPrefix...), v.Bytes), nil
	case record.String:
		if clock := s.clock(field); clock != nil && field != record.Date {
			if moment, ok := value.MomentOf(field, v); ok {
				return clock.append(dst, moment)
			}
		}
	case record.Date:
		if s.Date != nil {
			micros, ok := value.JoinDay(v.Int, 0)
			if !ok {
				return dst, fmt.Errorf("%q is too far off for date_format", value.AppendText(nil, v))
			}
			return s.Date.append(dst, value.Moment{Micros: micros})
		}
	case record.Time, record.Timestamp, record.Instant:
		if clock := s.clock(v.Kind); clock != nil {
			return clock.append(dst, value.Moment{Micros: v.Int})
		}
	case record.Decimal, record.Float32, record.Float64:
		if s.Point == ',' {
			from := len(dst)
			dst = value.AppendText(dst, v)
			if at := bytes.IndexByte(dst[from:], '.'); at >= 0 {
				dst[from+at] = ','
			}
			return dst, nil
		}
	}
	return value.AppendText(dst, v), nil
}

func (c *Clock) append(dst []byte, m value.Moment) ([]byte, error) {
	moment := time.UnixMicro(m.Micros).Add(time.Duration(m.Nanos)).UTC()
	if c.pattern == nil {
		return strconv.AppendInt(dst, moment.UnixMilli(), 10), nil
	}
	if moment.Year() < 1 {
		return dst, errors.New("a year before 1 would be misread in a pattern; leave the format unset")
	}
	if c.zoned && m.Offset != 0 {
		moment = moment.In(time.FixedZone("", m.Offset))
	}
	return append(dst, c.pattern.Format(moment)...), nil
}

const bytesPrefix = `\x`

// LooksLikeBytes reports that text is the spelling of bytes, so that a writer must mark it as text.
func LooksLikeBytes(text []byte) bool {
	digits, ok := bytes.CutPrefix(text, []byte(bytesPrefix))
	return ok && len(digits)%2 == 0 && len(bytes.TrimLeft(digits, "0123456789abcdef")) == 0
}

func parseBytes(text, scratch []byte) (record.Value, []byte, bool) {
	digits, ok := bytes.CutPrefix(text, []byte(bytesPrefix))
	if !ok {
		return record.Value{}, scratch, false
	}
	from := len(scratch)
	scratch, err := hex.AppendDecode(scratch, digits)
	if len(digits) == 0 {
		return record.Value{Kind: record.Bytes, Bytes: digits}, scratch, true // not nil, which drivers take for NULL
	}
	return record.Value{Kind: record.Bytes, Bytes: scratch[from:len(scratch):len(scratch)]}, scratch, err == nil
}

// plainNumber rewrites a number with a point and no thousands marks, in scratch.
// It reports false for marks that are out of place.
func (s *Spelling) plainNumber(text, scratch []byte) (plain, _ []byte, ok bool) {
	if s.Point != ',' && s.Thousands == 0 {
		return text, scratch, true
	}
	from, point := len(scratch), byte('.')
	if s.Point != 0 {
		point = s.Point
	}
	digits, grouped, whole := 0, false, true
	for _, c := range text {
		switch {
		case c == s.Thousands && c != 0:
			if !whole || digits == 0 || digits > 3 || grouped && digits != 3 || !grouped && scratch[len(scratch)-digits] == '0' {
				return nil, scratch[:from], false
			}
			digits, grouped = 0, true
			continue
		case c == point:
			c, whole = '.', false
		case c == '.':
			return nil, scratch[:from], false
		case whole && '0' <= c && c <= '9':
			digits++
		}
		scratch = append(scratch, c)
	}
	return scratch[from:len(scratch):len(scratch)], scratch, !grouped || digits == 3
}
