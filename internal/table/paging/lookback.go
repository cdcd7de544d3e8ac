package paging

import (
	"math"
	"math/big"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// LookBack is how far below the mark a firing starts, in the first tracked
// column. Zero fetches again the rows that tie with the mark.
type LookBack struct {
	// Amount is for numbers. If it is nil, Duration is for dates and timestamps.
	Amount   *big.Rat
	Duration time.Duration
}

// Check refuses a look-back that cannot be taken from a kind of value.
func (l *LookBack) Check(column string, kind record.Kind) error {
	if l.isZero() {
		return nil
	}
	switch kind {
	case record.Int, record.Decimal, record.Float32, record.Float64:
		if l.Amount == nil {
			return refuse("column %s holds numbers, so look_back must be a number", column)
		}
	case record.Date, record.Timestamp, record.Instant:
		if l.Amount != nil {
			return refuse("column %s holds dates, so look_back must be a duration, such as 5m", column)
		}
	case record.Null, record.String:
		// Only the mark can tell: SQLite keeps dates as text.
	default:
		return refuse("column %s holds %s values, and look_back needs numbers, dates or timestamps", column, kind)
	}
	return nil
}

func (l *LookBack) isZero() bool {
	return l.Duration == 0 && (l.Amount == nil || l.Amount.Sign() == 0)
}

// from returns the least value of the window, or nothing if that is below all
// that the column holds.
func (l *LookBack) from(column schema.Column, mark Key) (Key, error) {
	if len(mark) == 0 {
		return nil, nil
	}
	if l.isZero() {
		return mark[:1], nil
	}
	v, err := valueOf(column, mark[0])
	if err != nil {
		return nil, err
	}
	if kind := column.Type.Kind; kind == record.Timestamp || kind == record.Instant {
		if at, ok := value.MomentOf(kind, v); ok {
			v = record.Value{Kind: kind, Int: at.Micros}
		}
	}
	if v.Kind == record.String {
		since, ok := l.fromText(string(v.Bytes))
		if !ok {
			return nil, refuse("look_back cannot be taken from %s, the mark of column %s; remove look_back or set another mark",
				mark[0], column.Name)
		}
		return Key{spell(column, value.Text(since))}, nil
	}
	if err := l.Check(column.Name, v.Kind); err != nil {
		return nil, err
	}
	since, ok := l.subtract(v)
	if bounds := column.Type; !ok || v.Kind == bounds.Kind && bounds.Min != bounds.Max && since.Int < bounds.Min {
		return nil, nil
	}
	return Key{spell(column, since)}, nil
}

func (l *LookBack) subtract(v record.Value) (since record.Value, ok bool) {
	switch v.Kind {
	case record.Float32, record.Float64:
		amount, _ := l.Amount.Float64()
		if since = value.Float64(value.Float(v) - amount); v.Kind == record.Float32 {
			since = value.Float32(float32(value.Float(since)))
		}
		return since, !math.IsInf(value.Float(since), -1)
	case record.Decimal:
		number, _ := new(big.Rat).SetString(string(v.Bytes))
		digits, _ := number.Sub(number, l.Amount).FloatPrec()
		return record.Value{Kind: record.Decimal, Bytes: []byte(number.FloatString(digits))}, true
	}
	step := big.NewInt(l.Duration.Microseconds())
	switch v.Kind {
	case record.Int:
		step.Quo(l.Amount.Num(), l.Amount.Denom())
	case record.Date:
		step.SetInt64((l.Duration.Microseconds() + value.Day - 1) / value.Day)
	}
	step.Sub(big.NewInt(v.Int), step)
	return record.Value{Kind: v.Kind, Int: step.Int64()}, step.IsInt64()
}

// fromText looks back from an ISO date kept as text. It keeps the mark's layout
// and drops what follows the seconds, so that the result sorts among such texts.
func (l *LookBack) fromText(mark string) (string, bool) {
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, mark[:min(len(mark), len(layout))]); err == nil && l.Amount == nil {
			return at.Add(-l.Duration).Format(layout), true
		}
	}
	return "", false
}
