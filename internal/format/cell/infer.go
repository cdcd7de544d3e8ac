package cell

import (
	"bytes"
	"errors"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// ErrChanged is for a value that does not suit what was inferred.
var ErrChanged = errors.New("the content is not the one whose schema was inferred")

// Kinds is a set of kinds.
type Kinds uint16

// The kinds that text may turn out to be: in JSON, which has numbers and booleans of its own, and in CSV.
const (
	StringKinds Kinds = 1<<record.Bytes | 1<<record.Date | 1<<record.Time | 1<<record.Timestamp | 1<<record.Instant
	TextKinds         = StringKinds | 1<<record.Bool | 1<<record.Int | 1<<record.Decimal
)

// Has reports that the kind is in the set.
func (k Kinds) Has(kind record.Kind) bool { return k&(1<<kind) != 0 }

// preferred has dates first, for a pattern such as yyyyMMdd reads what is also a number.
var preferred = [...]record.Kind{record.Date, record.Timestamp, record.Instant, record.Time, record.Bool, record.Int, record.Decimal, record.Bytes}

// Best is the kind to give a column whose values could all be any of these.
func (k Kinds) Best() record.Kind {
	for _, kind := range preferred {
		if k.Has(kind) {
			return kind
		}
	}
	return record.String
}

// Parser reads text as a kind only where writing the value would give that text again,
// or where the user's Spelling says how to read it. It serves one goroutine.
type Parser struct {
	Spelling
	scratch []byte
}

// Reset frees the bytes of the values read so far.
func (p *Parser) Reset() { p.scratch = p.scratch[:0] }

// Narrow keeps those of the kinds that can hold the text. It resets the Parser.
func (p *Parser) Narrow(kinds Kinds, text []byte) Kinds {
	for i := 0; kinds != 0 && i < len(preferred); i++ {
		if kind := preferred[i]; kinds.Has(kind) {
			p.Reset()
			if _, ok := p.Parse(kind, text); !ok {
				kinds &^= 1 << kind
			}
		}
	}
	return kinds
}

// Field describes a column of a kind that Narrow left.
func (p *Parser) Field(name string, kind record.Kind) record.Field {
	field := record.Field{Name: name, Kind: kind}
	if kind != record.Date && p.clock(kind) != nil {
		field.Also = []record.Kind{record.String} // nanoseconds
	}
	return field
}

// Parse gives a value that may share the memory of text, and is valid until Reset.
func (p *Parser) Parse(kind record.Kind, text []byte) (v record.Value, ok bool) {
	switch kind {
	case record.String:
		return record.Value{Kind: kind, Bytes: text}, true
	case record.Bool:
		truth := string(text) == "true"
		return value.Bool(truth), truth || string(text) == "false"
	case record.Int, record.Decimal:
		if text, p.scratch, ok = p.plainNumber(text, p.scratch); !ok || !IsPlainNumber(text) {
			return v, false
		}
		if kind == record.Int {
			return value.Parse(kind, text)
		}
		return record.Value{Kind: kind, Bytes: text}, true
	case record.Bytes:
		if LooksLikeBytes(text) {
			v, p.scratch, ok = parseBytes(text, p.scratch)
		}
		return v, ok
	}
	if clock := p.clock(kind); clock != nil {
		// Only a schema can say that a number is a date.
		if clock.pattern == nil || kind >= record.Timestamp && clock.zoned != (kind == record.Instant) {
			return v, false
		}
		v, p.scratch, ok = clock.parse(kind, text, p.scratch)
		return v, ok
	}
	var room [48]byte
	v, ok = value.Parse(kind, text)
	return v, ok && len(text) <= len(room) && bytes.Equal(value.AppendText(room[:0], v), text)
}

// IsPlainNumber reports a number that no one would respell: it has no plus sign,
// exponent or leading zero, and is not minus zero.
func IsPlainNumber(text []byte) bool {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	point, zero := -1, true
	for i, c := range digits {
		switch {
		case c == '.' && point < 0 && i > 0 && i < len(digits)-1:
			point = i
		case c < '0' || c > '9':
			return false
		case c != '0':
			zero = false
		}
	}
	return len(digits) > 0 && (digits[0] != '0' || len(digits) == 1 || point == 1) && (!negative || !zero)
}
