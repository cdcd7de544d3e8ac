package verify

import (
	"bytes"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// storage says what counts besides a value's meaning. A loose target holds one
// meaning in many ways, and a query that asks for one of them misses the others.
type storage struct {
	// blobs tells bytes from text.
	blobs bool
	// spelling tells two spellings apart.
	spelling bool
	// numbers tells a number from text, where a loose column could hold the number.
	numbers bool
}

// chooseStorage asks nothing of a loose source, which has no one way itself, nor
// of values that the target computes.
func chooseStorage(from, to column, shared meaning) storage {
	if from.loose || !to.loose || to.Generated {
		return storage{}
	}
	s := storage{blobs: (from.Type.Kind == record.Bytes) == (to.Family == schema.Binary)}
	isText := to.keeping == dialect.LooseText
	switch from.Type.Kind {
	case record.Bool, record.Int, record.Float32, record.Float64:
		s.numbers = !isText
	case record.Decimal:
		s.numbers, s.spelling = !isText && to.Family == schema.Integer, isText
	default:
		s.spelling = shared == asMoment || shared == asDuration || shared == asUUID
	}
	s.numbers = s.numbers && shared == asNumber
	return s
}

// storage writes what goes before a value's meaning.
func (e *encoder) storage(s storage, v *record.Value) {
	if s.blobs && v.Kind == record.Bytes || s.numbers && v.Kind == record.String && !needsText(v.Bytes) {
		e.out = append(e.out, tagStorage)
	}
	if s.spelling {
		e.bytes(tagSpelling, e.spelling(v))
	}
}

// needsText is true of NaN, and of the digits of a number beyond a signed 64-bit integer.
func needsText(text []byte) bool {
	const least = "9223372036854775808"
	if len(text) < len(least) {
		return string(text) == "NaN"
	}
	return len(bytes.TrimLeft(text, "0123456789")) == 0 && (len(text) > len(least) || string(text) >= least)
}
