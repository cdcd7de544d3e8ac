package rules

import (
	"bytes"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

var replacement = []byte("\uFFFD")

func isText(t *schema.Type) bool { return t.Kind == record.String && t.Bits == 0 }

func refusesNUL(t *schema.Type) bool { return isText(t) && t.NoNUL }

func refusesEmpty(t *schema.Type) bool { return t.NoEmpty }

func isBoundedText(t *schema.Type) bool { return isText(t) && (t.Length > 0 || t.MaxBytes > 0) }

// isTextual leaves out numbers and dates, which would be other values once cut.
func isTextual(v record.Value) bool { return v.Kind == record.String || v.Kind == record.Bytes }

func mendUTF8(_ *Mender, _ string, v record.Value) (record.Value, bool) {
	if !isTextual(v) || utf8.Valid(v.Bytes) {
		return v, false
	}
	v.Bytes = bytes.ToValidUTF8(v.Bytes, replacement)
	return v, true
}

// isUnicode keeps the other rules from hiding bytes that only bad-utf8 may change.
func isUnicode(v record.Value) bool { return isTextual(v) && utf8.Valid(v.Bytes) }

func mendNUL(_ *Mender, action string, v record.Value) (record.Value, bool) {
	if !isUnicode(v) || bytes.IndexByte(v.Bytes, 0) < 0 {
		return v, false
	}
	var with []byte
	if action == "replace" {
		with = replacement
	}
	v.Bytes = bytes.ReplaceAll(v.Bytes, []byte{0}, with)
	return v, true
}

func mendEmpty(_ *Mender, action string, v record.Value) (record.Value, bool) {
	switch {
	case !isTextual(v) || len(v.Bytes) > 0:
		return v, false
	case action == toNull:
		return record.Value{}, true
	}
	return record.Value{Kind: v.Kind, Bytes: []byte{' '}}, true
}

func mendLength(m *Mender, _ string, v record.Value) (record.Value, bool) {
	if !isUnicode(v) {
		return v, false
	}
	t, end := &m.target, 0
	for characters := int64(0); end < len(v.Bytes) && (t.Length == 0 || characters < t.Length); characters++ {
		_, size := utf8.DecodeRune(v.Bytes[end:])
		if t.UTF16 && size == utf8.UTFMax {
			characters++
		}
		if t.MaxBytes > 0 && int64(end+size) > t.MaxBytes || t.Length > 0 && characters >= t.Length {
			break
		}
		end += size
	}
	return record.Value{Kind: v.Kind, Bytes: v.Bytes[:end:end]}, end < len(v.Bytes)
}
