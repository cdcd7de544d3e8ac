package postgres

import (
	"bytes"
	"encoding/hex"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// escapes gives the letter that follows a backslash in place of a byte.
var escapes = [256]byte{'\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

func (e *encoder) encodeText(row record.Row) error {
	out := e.out
	for i := range e.plan {
		s := &e.plan[i]
		v := &row[s.column]
		switch {
		case v.Kind == record.Null:
			out, s.sawNull = append(out, `\N`...), true
		case s.codec == money:
			var fits bool
			if out, fits = appendMoneyText(out, *v, int(e.target.types[s.column].modifier)); !fits {
				return e.refuse(s, v)
			}
		case v.Kind != s.kind:
			if _, ok := e.appendSpecial(nil, s, v); !ok {
				return e.refuse(s, v)
			}
			out = appendEscaped(out, v.Bytes)
		case len(v.Bytes) > dialect.MaxValueBytes, s.fraction >= 0 && hasMoreDigits(v.Bytes, s.fraction):
			return e.refuse(s, v)
		case v.Kind == record.String:
			out = e.appendPieces(out, v.Bytes, appendEscaped)
		case v.Kind == record.Bytes:
			out = e.appendPieces(append(out, `\\x`...), v.Bytes, hex.AppendEncode)
		default:
			out = appendText(out, *v)
		}
		out = append(out, '\t')
	}
	if e.ordinal != "" {
		out = append(strconv.AppendInt(out, e.rows, 10), '\t')
	}
	out[len(out)-1] = '\n'
	e.out = out
	return nil
}

func appendEscaped(out, text []byte) []byte {
	start := 0
	for i, b := range text {
		if letter := escapes[b]; letter != 0 {
			out = append(append(out, text[start:i]...), '\\', letter)
			start = i + 1
		}
	}
	return append(out, text[start:]...)
}

// keptDigits returns how many digits after a point the server keeps when it
// parses an opaque type, rounding off the rest without a word; or else -1.
func (t typeInfo) keptDigits() int {
	if t.codec != opaque {
		return -1
	}
	switch t.element {
	case moneyOID:
		return plainMoneyScale
	case pgtype.NumericOID:
		if precision, scale := numericBounds(t.modifier); precision > 0 {
			return max(scale, 0)
		}
	case pgtype.IntervalOID, pgtype.TimeOID, pgtype.TimetzOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return secondDigits(t.modifier)
	}
	return -1
}

// hasMoreDigits reports whether a digit other than 0 stands more than kept
// places after any point in text.
func hasMoreDigits(text []byte, kept int) bool {
	for {
		point := bytes.IndexByte(text, '.')
		if point < 0 {
			return false
		}
		text = text[point+1:]
		for i := 0; i < len(text) && text[i]-'0' <= 9; i++ {
			if i >= kept && text[i] != '0' {
				return true
			}
		}
	}
}
