package oracle

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	// The releases that brought a type.
	firstWithJSON    = 21
	firstWithBoolean = 23
	// maxList is the most members of an IN.
	maxList = 1000
)

// keepType keeps Oracle's own type, where the target has it and it holds the same there.
func (t *tableDraft) keepType(c *columnDraft) bool {
	s := parseShape(c.Type.SQL)
	switch {
	case s.isLong():
		t.translateString(c, 0)
		c.change("it is " + c.shape.name + ", since a " + s.name + " can be neither moved in bulk nor used in most SQL")
		return true
	case !s.isKnown(), s.name == typeJSON && t.to.Major < firstWithJSON, s.name == typeBoolean && t.to.Major < firstWithBoolean:
		return false
	case (s.name == typeChar || s.name == typeVarchar) && t.charset != charsetOf(t.from):
		return false
	case s.name == typeRaw && s.size > t.maxRaw(), s.family() == schema.Text && t.maxString < maxStringOf(t.from) && s.bytes(t.charset, extendedString) > t.maxString:
		return false
	case s.name == typeClob && !t.holdsAllText():
		return false
	}
	c.shape, c.kept = s, true
	return true
}

func (t *tableDraft) maxRaw() int {
	if t.maxString == extendedString {
		return extendedString
	}
	return maxCharBytes
}

func (t *tableDraft) holdsAllText() bool {
	return t.charset.isUnicode() || t.native && t.charset == charsetOf(t.from)
}

// translateType gives a column of another engine the type that holds most of its values.
func (t *tableDraft) translateType(c *columnDraft) {
	from := &c.Type
	switch c.Family {
	case schema.Boolean:
		if c.shape = (shape{name: typeBoolean}); t.to.Major < firstWithBoolean {
			c.shape, c.allowed = shape{name: typeNumber, size: 1}, []string{"0", "1"}
		}
	case schema.Integer, schema.Decimal:
		t.translateNumber(c)
	case schema.Float32:
		c.shape = shape{name: typeFloat32}
	case schema.Float64:
		c.shape = shape{name: typeFloat64}
	case schema.Date, schema.Time, schema.Duration, schema.Timestamp, schema.Instant:
		t.translateCalendar(c)
	case schema.Text, schema.Binary:
		t.translateString(c, int(min(cmp.Or(from.Length, from.MaxBytes), math.MaxInt32)))
	case schema.UUID:
		c.shape = shape{name: typeRaw, size: 16}
	case schema.Bits:
		if from.Kind != record.String {
			c.shape = shape{name: typeNumber, size: len(strconv.FormatUint(math.MaxUint64>>(64-min(max(from.Bits, 1), 64)), 10))}
		} else if c.shape = (shape{name: typeClob}); 0 < from.Bits && from.Bits <= t.maxString {
			c.shape = shape{name: typeVarchar, size: from.Bits}
		}
		c.change("it is " + c.shape.String() + ", since Oracle has no bit strings")
	case schema.Enum, schema.Set:
		t.translateMembers(c)
	case schema.JSON, schema.XML:
		t.translateString(c, 0)
		c.change("it is " + c.shape.String() + " with each document as it is written; Oracle's own type would respell it")
	case schema.Untyped:
		c.shape = shape{name: typeClob}
		c.risk("it has no type, so numbers become text, and bytes that are not UTF-8 do not fit", t.typeFlag(c, typeBlob))
	default:
		t.translateString(c, 0)
		c.change(fmt.Sprintf("Oracle has no %s, so it is %s with the source's spelling of each value", cmp.Or(from.SQL, "such type"), c.shape))
	}
}

func (t *tableDraft) translateNumber(c *columnDraft) {
	const leastScale, mostScale = -84, 127
	from := &c.Type
	c.shape = shape{name: typeNumber}
	switch {
	case from.Kind != record.Decimal:
		low, high := from.Min, from.Max
		if low == 0 && high == 0 {
			high = math.MaxInt64
		}
		c.shape.size = max(len(strings.TrimPrefix(strconv.FormatInt(low, 10), "-")), len(strconv.FormatInt(high, 10)))
	case 0 < from.Precision && from.Precision <= maxPrecision && leastScale <= from.Scale && from.Scale <= mostScale:
		c.shape.size, c.shape.scale = from.Precision, from.Scale
		if from.Special != nil && from.Special([]byte("NaN")) {
			c.risk("NaN does not fit "+c.shape.String(), "--rule nan=null")
		}
	default:
		c.risk("NUMBER holds only finite numbers of up to 39 significant digits, from 1e-130 to below 1e126", t.typeFlag(c, "VARCHAR2(4000)"))
	}
}

func (t *tableDraft) translateCalendar(c *columnDraft) {
	from := &c.Type
	scale := min(max(from.Scale, 0), maxClockDigits)
	first, last := firstMicro, lastMicro
	switch c.Family {
	case schema.Time:
		// One digit of days lets 24:00:00 in.
		c.shape = shape{name: typeSeconds, size: 1, scale: scale}
		c.change("it is " + c.shape.String() + " from midnight, since Oracle has no time of day")
		return
	case schema.Duration:
		c.shape = shape{name: typeSeconds, size: maxClockDigits, scale: scale}
		return
	case schema.Date:
		c.shape, first, last = shape{name: typeDate}, first/value.Day, last/value.Day
	case schema.Timestamp:
		c.shape = shape{name: typeTimestamp, scale: scale}
	default:
		c.shape = shape{name: typeZoned, scale: scale}
	}
	if from.Min < first || from.Max > last {
		c.risk("infinities and years beyond 4712 BC to 9999 do not fit "+c.shape.String(), "--rule infinity=clamp --rule out-of-range=null")
	}
}

// translateString takes the most characters or bytes, or 0.
func (t *tableDraft) translateString(c *columnDraft, length int) {
	if c.Type.Kind == record.Bytes {
		if c.shape = (shape{name: typeBlob}); 0 < length && length <= t.maxRaw() {
			c.shape = shape{name: typeRaw, size: length}
		}
		return
	}
	// A source that counts bytes of UTF-8, or units of UTF-16, has fewer of the widest characters.
	bytes := length * t.charset.width()
	if c.Type.UTF16 && t.charset == standardUTF8 {
		bytes = length * 3
	}
	if c.Type.MaxBytes > 0 && t.charset == standardUTF8 && (!t.native || charsetOf(t.from).isUnicode()) {
		bytes = min(bytes, int(c.Type.MaxBytes))
	}
	switch {
	case length == 0 || length > t.maxString:
		if c.shape = (shape{name: typeClob}); length > 0 && length < math.MaxUint16 {
			c.change("it is CLOB, which does not limit its length")
		}
	case c.Type.Padded && length*t.charset.width() <= maxCharBytes:
		c.shape = shape{name: typeChar, size: length, inChars: true}
	default:
		if c.shape = (shape{name: typeVarchar, size: length, inChars: true}); bytes > t.maxString {
			c.risk(fmt.Sprintf("%s holds at most %d bytes, which may be fewer characters", c.shape, t.maxString), t.typeFlag(c, typeClob))
		}
	}
	if !t.holdsAllText() {
		national := shape{name: typeNClob}
		if 0 < length && 2*length <= t.maxString {
			national = shape{name: typeNVarchar, size: length}
		}
		c.risk(fmt.Sprintf("characters that %s lacks do not fit %s", t.charset, c.shape), t.typeFlag(c, national.String()))
	}
}

func (t *tableDraft) translateMembers(c *columnDraft) {
	longest, all := 1, 0
	for _, member := range c.Members {
		longest, all = max(longest, utf8.RuneCountInString(member)), all+utf8.RuneCountInString(member)+1
	}
	if c.Family == schema.Set {
		t.translateString(c, max(all, 1))
		c.change("it is " + c.shape.String() + " and takes any text, since Oracle has no sets")
		return
	}
	t.translateString(c, longest)
	// The rules for an empty member make NULL or a space of it, and a check must let those in.
	unspellable := func(member string) bool {
		_, held := t.charset.measure(member)
		return member == "" || !held
	}
	if len(c.Members) > maxList || c.shape.isLarge() || slices.ContainsFunc(c.Members, unspellable) {
		c.change("it is " + c.shape.String() + " and takes any text, since no check can list its members")
		return
	}
	for _, member := range c.Members {
		c.allowed = append(c.allowed, c.shape.textLiteral(member))
	}
}
