package verify

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// Each canonical value begins with a tag that decides its length, so values
// cannot run together.
const (
	tagNull byte = iota
	tagText
	tagBytes
	tagInteger
	tagFloat
	tagDecimal
	tagScale
	tagMoment
	tagOddDate
	tagDuration
	tagSet
	tagFolded
	tagWord
	tagArray
	tagArrayEnd
	tagObject
	tagStorage
	tagSpelling
)

// longText is the length from which bytes are hashed where they lie. It fits one byte.
const longText = 255

// encoder writes values in their canonical forms, on one goroutine. It reads
// numbers, dates and JSON with code of its own: a fault in the code that loads
// them would otherwise be on both sides of the comparison.
type encoder struct {
	out                      []byte
	digits, scratch, spelled []byte
	// members are those of the JSON objects that are open.
	members []member
}

// row returns the digests of the first keys values and of all that have a form.
// With no key the two are the same.
func (e *encoder) row(forms []form, keys int, values record.Row) (key, whole digest) {
	e.out = e.out[:0]
	keyEnd := 0
	for i := range forms {
		e.value(&forms[i], &values[i])
		if i < keys {
			keyEnd = len(e.out)
		}
	}
	if whole = digestOf(e.out); keys == 0 {
		return whole, whole
	}
	return digestOf(e.out[:keyEnd]), whole
}

func (e *encoder) same(sourceForm, targetForm *form, source, target *record.Value) bool {
	e.out = e.out[:0]
	e.value(sourceForm, source)
	middle := len(e.out)
	e.value(targetForm, target)
	return bytes.Equal(e.out[:middle], e.out[middle:])
}

// value takes what does not have its form's meaning for text.
func (e *encoder) value(f *form, v *record.Value) {
	if v.Kind == record.Null {
		e.out = append(e.out, tagNull)
		return
	}
	if f.storage != (storage{}) {
		e.storage(f.storage, v)
	}
	done := false
	switch f.meaning {
	case asStored:
		done = e.stored(v)
	case asNumber:
		done = e.number(f, v)
	case asMoment:
		done = e.moment(v)
	case asDuration:
		done = e.duration(v)
	case asUUID:
		done = e.uuid(v)
	case asSet:
		e.set(e.spelling(v))
		return
	case asJSON:
		done = e.json(f, e.spelling(v))
	}
	if done {
		return
	}
	text := e.spelling(v)
	if f.trim {
		text = bytes.TrimRight(text, " ")
	}
	e.bytes(tagText, text)
}

func (e *encoder) spelling(v *record.Value) []byte {
	if value.HasBytes(v.Kind) {
		return v.Bytes
	}
	e.spelled = value.AppendText(e.spelled[:0], *v)
	return e.spelled
}

func (e *encoder) word(tag byte, n uint64) {
	e.out = binary.LittleEndian.AppendUint64(append(e.out, tag), n)
}

func (e *encoder) words(tag byte, first, second uint64) {
	e.word(tag, first)
	e.out = binary.LittleEndian.AppendUint64(e.out, second)
}

func (e *encoder) digest(tag byte, d digest) { e.words(tag, d.hi, d.lo) }

func (e *encoder) bytes(tag byte, data []byte) {
	if len(data) < longText {
		e.out = append(append(e.out, tag, byte(len(data))), data...)
		return
	}
	e.out = append(e.out, tag)
	e.digest(longText, digestOf(data))
}

func (e *encoder) stored(v *record.Value) bool {
	switch v.Kind {
	case record.Int:
		e.word(tagInteger, uint64(v.Int))
	case record.Float64:
		e.word(tagFloat, uint64(v.Int))
	case record.Bytes:
		e.bytes(tagBytes, v.Bytes)
	default:
		return false
	}
	return true
}

// uuid writes the other spellings as the text that a value of kind UUID has.
func (e *encoder) uuid(v *record.Value) bool {
	const size, hyphenated = 16, 36
	text, spelled := v.Bytes, e.scratch[:0]
	switch {
	case v.Kind != record.String && v.Kind != record.Bytes:
		return false
	case v.Kind == record.Bytes && len(text) == size:
		e.digits = hex.AppendEncode(e.digits[:0], text)
		text = e.digits
	case len(text) != 2*size && len(text) != hyphenated:
		return false
	}
	for _, c := range text {
		if at := len(spelled); len(text) < hyphenated && (at == 8 || at == 13 || at == 18 || at == 23) {
			spelled = append(spelled, '-')
		}
		if 'A' <= c && c <= 'F' {
			c += 'a' - 'A'
		}
		spelled = append(spelled, c)
	}
	e.scratch = spelled
	e.bytes(tagText, spelled)
	return true
}

func (e *encoder) set(text []byte) {
	var sum digest
	for more := true; more; {
		var one []byte
		one, text, more = bytes.Cut(text, []byte{','})
		sum.add(digestOf(one))
	}
	e.digest(tagSet, sum)
}
