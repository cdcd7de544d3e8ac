package schema

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

var (
	errNUL     = errors.New("it holds the character U+0000")
	errNotUTF8 = errors.New("it is not valid UTF-8")
	errForm    = errors.New("the server would keep only a part of it, or guess at its meaning")
	errEmpty   = errors.New("the server would make NULL of an empty value")
	errNotUUID = errors.New("it is not a UUID")
)

// firstOfFour is the least byte that starts a character beyond U+FFFF.
const firstOfFour = 0xf0

func isContinuation(c byte) bool { return !utf8.RuneStart(c) }

func (f *Fitter) hasForbiddenNUL(text []byte) bool {
	return f.column.Type.NoNUL && bytes.IndexByte(text, 0) >= 0
}

func (f *Fitter) toString(v record.Value) (record.Value, error) {
	t := &f.column.Type
	text := f.spell(v)
	if v.Kind == record.Bytes && !utf8.Valid(text) {
		return v, errNotUTF8
	}
	if f.hasForbiddenNUL(text) {
		return v, errNUL
	}
	if t.Form != nil && !t.Form.Match(text) {
		return v, errForm
	}
	if t.Padded && int64(len(text)) > f.short {
		text = bytes.TrimRight(text, " ")
	}
	if t.Length > 0 && int64(len(text)) > t.Length {
		var characters int64
		for _, c := range text {
			if !isContinuation(c) {
				characters++
			}
			if t.UTF16 && c >= firstOfFour {
				characters++
			}
		}
		if characters > t.Length && t.UTF16 {
			return v, fmt.Errorf("it has %d units of UTF-16, and the limit is %d", characters, t.Length)
		} else if characters > t.Length {
			return v, fmt.Errorf("it has %d characters, and the limit is %d", characters, t.Length)
		}
	}
	if t.MaxBytes > 0 && int64(len(text)) > t.MaxBytes {
		return v, tooManyBytes(len(text), t.MaxBytes)
	}
	return record.Value{Kind: record.String, Bytes: text}, nil
}

func tooManyBytes(size int, limit int64) error {
	return fmt.Errorf("it has %d bytes, and the limit is %d", size, limit)
}

func (f *Fitter) toBytes(v record.Value) (record.Value, error) {
	raw := v.Bytes
	switch v.Kind {
	case record.Bytes, record.String:
	case record.UUID:
		f.scratch = value.AppendUUIDBytes(f.scratch[:0], v.Bytes)
		raw = f.scratch
	default:
		return v, errKind
	}
	if int64(len(raw)) > f.short {
		return v, tooManyBytes(len(raw), f.short)
	}
	if t := &f.column.Type; t.Padded && int64(len(raw)) < t.Length {
		return v, fmt.Errorf("it has %d bytes, and would be padded to %d", len(raw), t.Length)
	}
	return record.Value{Kind: record.Bytes, Bytes: raw}, nil
}

func (f *Fitter) toUUID(v record.Value) (record.Value, error) {
	var decoded [16]byte
	raw := v.Bytes
	switch {
	case v.Kind != record.String && v.Kind != record.Bytes:
		return v, errKind
	case v.Kind == record.Bytes && len(raw) == len(decoded):
	case v.Kind == record.String && len(raw) == 2*len(decoded):
		if _, err := hex.Decode(decoded[:], raw); err != nil {
			return v, errNotUUID
		}
		raw = decoded[:]
	default:
		if uuid, ok := value.Parse(record.UUID, v.Bytes); ok {
			return uuid, nil
		}
		return v, errNotUUID
	}
	f.scratch = value.AppendUUID(f.scratch[:0], raw)
	return record.Value{Kind: record.UUID, Bytes: f.scratch}, nil
}
