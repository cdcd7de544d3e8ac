package sqlite

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// storer turns values into the storage class in which one column keeps them.
//
//  1. What it yields, the column's affinity leaves equal in value. SQLite never
//     gets to round a number or to parse text.
//  2. Text becomes a number only if that number is spelled the same: '7', but
//     not '007' or '1.10'.
//  3. A value that a column of the same affinity holds passes unchanged.
type storer struct {
	name, declared string
	affinity       affinity
	// rowid marks a column in which NULL would become a new key.
	rowid bool
	// spillsToText marks a column of ours that keeps as text what no number holds.
	spillsToText bool
	// utf16 marks a file whose text SQLite converts.
	utf16 bool
	// numeric asks SQLite whether it would take text for a number.
	numeric func(text record.Value) (bool, error)
	scratch []byte
}

func newStorer(name, declared string, strict bool) storer {
	s := storer{name: name, declared: declared, spillsToText: spillsToText(declared)}
	if !strict || !strings.EqualFold(declared, "ANY") {
		s.affinity, _ = declare(declared)
	}
	return s
}

func (s *storer) store(v *record.Value) (err error) {
	switch v.Kind {
	case record.Null:
		if s.rowid {
			return refuse(s.name, "NULL in an INTEGER PRIMARY KEY would become a new key; give the row a key, or leave the column out of the load")
		}
		return nil
	case record.Bytes:
		return nil
	case record.String:
		return s.storeText(v)
	case record.Unchanged:
		return refuse(s.name, "the row does not carry its value")
	case record.Bool, record.Int, record.Float32, record.Float64, record.Decimal:
		if s.keepsAsNumber(*v) {
			return s.storeNumber(v)
		}
	}
	s.scratch = value.AppendText(s.scratch[:0], *v)
	*v = record.Value{Kind: record.String, Bytes: s.scratch}
	return nil
}

func (s *storer) keepsAsNumber(v record.Value) bool {
	switch {
	case s.affinity != anyAffinity:
		return s.affinity != textAffinity
	case v.Kind == record.Decimal:
		_, whole := value.Parse(record.Int, v.Bytes)
		return s.spillsToText && whole
	case value.IsFloat(v.Kind):
		return !s.spillsToText || !math.IsNaN(value.Float(v))
	}
	return true
}

func (s *storer) storeNumber(v *record.Value) error {
	switch v.Kind {
	case record.Decimal:
		number, ok := numberOf(v.Bytes, s.affinity == realAffinity)
		if !ok {
			return s.inexact(*v, "would be rounded")
		}
		*v = number
	case record.Bool, record.Int:
		if s.affinity == realAffinity && !fitsFloat(v.Int) {
			return s.inexact(*v, "would be rounded")
		}
		v.Kind = record.Int
	default:
		f := value.Float(*v)
		if math.IsNaN(f) {
			return s.inexact(*v, "would become NULL")
		}
		if f == 0 && math.Signbit(f) && s.affinity != anyAffinity {
			return s.inexact(*v, "would lose its sign")
		}
		*v = value.Float64(f)
	}
	return nil
}

func (s *storer) storeText(v *record.Value) error {
	if s.utf16 && (!utf8.Valid(v.Bytes) || bytes.ContainsAny(v.Bytes, "\ufffe\uffff")) {
		return refuse(s.name, "the text would change in a UTF-16 file, since it is not valid Unicode; load it into a UTF-8 file")
	}
	if s.affinity < numericAffinity || !mayBeNumber(v.Bytes) {
		return nil
	}
	if number, ok := numberOf(v.Bytes, s.affinity == realAffinity); ok {
		if s.scratch = value.AppendText(s.scratch[:0], number); bytes.Equal(s.scratch, v.Bytes) {
			*v = number
			return nil
		}
	}
	converts, err := s.numeric(*v)
	if converts {
		return s.inexact(*v, "would become a number that is spelled otherwise")
	}
	return err
}

func (s *storer) inexact(v record.Value, fate string) error {
	shown := fmt.Sprintf("%.80s", value.AppendText(nil, v))
	if v.Kind == record.String {
		shown = "the text " + strconv.Quote(shown)
	}
	column := strings.TrimSpace(s.declared + " column")
	return refuse(s.name, "%s %s in this SQLite %s; declare the column TEXT to keep it", shown, fate, column)
}

func fitsFloat(n int64) bool {
	f := float64(n)
	return f < math.MaxInt64 && int64(f) == n
}

// numberOf returns the integer, or else the floating point number, that reads
// back with the digits of a decimal.
func numberOf(decimal []byte, floatOnly bool) (record.Value, bool) {
	if n, ok := value.Parse(record.Int, trimFraction(decimal)); ok {
		return n, !floatOnly || fitsFloat(n.Int)
	}
	f, ok := value.Parse(record.Float64, decimal)
	if !ok {
		return f, false
	}
	var buffer [32]byte
	want, _ := value.ParseNumber(decimal)
	got, _ := value.ParseNumber(strconv.AppendFloat(buffer[:0], value.Float(f), 'e', -1, 64))
	// The float is a correct rounding, so as many digits are the same digits.
	return f, digits(&want) == digits(&got)
}

func trimFraction(decimal []byte) []byte {
	if bytes.IndexByte(decimal, '.') < 0 || bytes.ContainsAny(decimal, "eE") {
		return decimal
	}
	return bytes.TrimSuffix(bytes.TrimRight(decimal, "0"), []byte("."))
}

func digits(n *value.Number) int {
	head, tail, _ := n.Significant()
	return len(head) + len(tail)
}

// mayBeNumber is true of all text that SQLite takes for a number, and false of
// most other text, dates included. SQLite may stop reading at a NUL.
func mayBeNumber(text []byte) bool {
	digit, signFits := false, true
	for _, c := range text {
		switch {
		case '0' <= c && c <= '9':
			digit, signFits = true, false
		case c == '+' || c == '-':
			if !signFits {
				return false
			}
		case c == 'e' || c == 'E':
			signFits = true
		case c == 0:
			return digit
		case c != '.' && c > ' ':
			return false
		}
	}
	return digit
}

// arguments gives each parameter the storage class that it would have as a
// literal, so a decimal is a number where one is exact.
func arguments(args []record.Value) ([]record.Value, error) {
	values := make([]record.Value, len(args))
	for i, v := range args {
		if v.Kind == record.Decimal {
			if number, ok := numberOf(v.Bytes, false); ok {
				v = number
			}
		}
		if (&storer{}).store(&v) != nil {
			return nil, dialect.Errorf(dialect.BadData, "parameter %d: SQLite has no %s value %s", i+1, v.Kind, value.AppendText(nil, v))
		}
		values[i] = v
	}
	return values, nil
}
