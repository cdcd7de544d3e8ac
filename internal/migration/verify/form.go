package verify

import (
	"cmp"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// form says how one side's values of a column become canonical. Two values mean
// the same if their canonical bytes are equal. A form overlooks only differences
// that one of the two types cannot keep.
type form struct {
	meaning meaning
	storage storage
	// trim drops trailing spaces.
	trim bool

	// floatBits is the width of the narrower floating point side, or 0 if there is none.
	floatBits int
	// scaled tells 1.50 from 1.5, and signedZero -0 from 0.
	scaled, signedZero bool
	// truth takes words such as "true" for 1 and 0.
	truth bool
	// plain refuses a spelling such as 007, which no number is written as.
	plain bool
	// bits is the length of text that is binary digits, or schema.AnyBits, or 0.
	bits int
}

type meaning uint8

const (
	// asText takes text and bytes alike, and anything else by its spelling.
	asText meaning = iota
	// asStored tells every kind from every other.
	asStored
	asNumber
	asMoment
	asDuration
	asUUID
	asSet
	asJSON
)

var meanings = map[schema.Family]meaning{
	schema.Boolean: asNumber, schema.Integer: asNumber, schema.Decimal: asNumber,
	schema.Float32: asNumber, schema.Float64: asNumber, schema.Bits: asNumber,
	schema.Date: asMoment, schema.Timestamp: asMoment, schema.Instant: asMoment,
	schema.Time: asDuration, schema.Duration: asDuration, schema.UUID: asUUID,
}

// column is one side of a pair.
type column struct {
	*schema.ColumnDefinition
	keeping dialect.Keeping
	loose   bool
}

func columnOf(syntax dialect.Syntax, definition *schema.ColumnDefinition) column {
	keeping := syntax.Keeping(definition.Type)
	return column{definition, keeping, keeping == dialect.Loose || keeping == dialect.LooseText}
}

func chooseForms(from, to column) (source, target form) {
	shared := form{
		meaning:    sharedMeaning(from, to),
		floatBits:  cmp.Or(min(from.floatBits(), to.floatBits()), from.floatBits(), to.floatBits()),
		scaled:     from.keepsScale() && to.keepsScale(),
		signedZero: from.keepsZeroSign() && to.keepsZeroSign(),
		truth:      from.Family == schema.Boolean || to.Family == schema.Boolean || to.Type.Truth,
	}
	shared.storage = chooseStorage(from, to, shared.meaning)
	if shared.meaning == asJSON {
		shared = form{meaning: asJSON, storage: shared.storage, scaled: from.keeping != dialect.ParsedJSON && to.keeping != dialect.ParsedJSON}
		return shared, shared
	}
	source, target = shared, shared
	source.trim, target.trim = from.pads() || to.pads(), to.pads()
	source.bits, target.bits = from.binaryDigits(to), to.binaryDigits(from)
	target.plain = true
	return source, target
}

func sharedMeaning(from, to column) meaning {
	switch {
	case from.keeping == dialect.SteadyJSON && to.keeping == dialect.SteadyJSON:
		return asText
	case from.parsesJSON() || to.parsesJSON():
		return asJSON
	case from.loose && to.loose && strings.EqualFold(from.Type.SQL, to.Type.SQL):
		return asStored
	case !from.loose && to.loose && from.Family == to.Family && (to.Family == schema.Text || to.Family == schema.Binary):
		return asStored
	case to.Family == schema.Set && !to.loose:
		return asSet
	case !to.loose && to.meaning() != asText, from.spellsBits() && to.meaning() == asNumber:
		return to.meaning()
	case !from.loose || from.meaning() == asNumber || from.meaning() == asUUID && !to.loose || to.Family == schema.Other:
		return from.meaning()
	}
	// The text of a loose column arrives in a text column as it is written, whatever it stands for.
	return asText
}

func (c column) meaning() meaning {
	if c.spellsBits() {
		return asText
	}
	return meanings[c.Family]
}

func (c column) spellsBits() bool { return c.Family == schema.Bits && c.Type.Kind == record.String }

func (c column) parsesJSON() bool {
	return c.keeping == dialect.ParsedJSON || c.keeping == dialect.SteadyJSON
}

func (c column) pads() bool { return c.Type.Padded && c.Type.Kind == record.String && !c.loose }

func (c column) floatBits() int {
	switch {
	case c.Family == schema.Float32 && !c.loose:
		return 32
	case c.Family == schema.Float32 || c.Family == schema.Float64:
		return 64
	}
	return 0
}

func (c column) keepsScale() bool {
	return c.Family == schema.Text || c.Type.Kind == record.Decimal && c.Type.Precision == 0 && c.keeping == dialect.Typed
}

func (c column) keepsZeroSign() bool { return c.floatBits() > 0 || c.meaning() != asNumber }

func (c column) binaryDigits(other column) int {
	switch {
	case c.spellsBits():
		return schema.AnyBits
	case c.meaning() == asText && other.Family == schema.Bits:
		return other.Type.Bits
	}
	return 0
}
