package oracle

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The built-in types, without their sizes.
const (
	typeNumber    = "NUMBER"
	typeFloat     = "FLOAT"
	typeFloat32   = "BINARY_FLOAT"
	typeFloat64   = "BINARY_DOUBLE"
	typeBoolean   = "BOOLEAN"
	typeDate      = "DATE"
	typeTimestamp = "TIMESTAMP"
	typeZoned     = "TIMESTAMP WITH TIME ZONE"
	typeLocal     = "TIMESTAMP WITH LOCAL TIME ZONE"
	typeMonths    = "INTERVAL YEAR TO MONTH"
	typeSeconds   = "INTERVAL DAY TO SECOND"
	typeChar      = "CHAR"
	typeVarchar   = "VARCHAR2"
	typeNChar     = "NCHAR"
	typeNVarchar  = "NVARCHAR2"
	typeRaw       = "RAW"
	typeLong      = "LONG"
	typeLongRaw   = "LONG RAW"
	typeClob      = "CLOB"
	typeNClob     = "NCLOB"
	typeBlob      = "BLOB"
	typeRowID     = "ROWID"
	typeURowID    = "UROWID"
	typeXML       = "XMLTYPE"
	typeJSON      = "JSON"
)

const (
	maxPrecision = 38
	// maxIntDigits always fit an Int.
	maxIntDigits   = 18
	maxFloatBits   = 126
	maxClockDigits = 9
	maxCharBytes   = 2000
	// The most bytes of a VARCHAR2, by MAX_STRING_SIZE.
	standardString = 4000
	extendedString = 32767
)

var families = map[string]schema.Family{
	typeNumber: schema.Decimal, typeFloat: schema.Decimal, typeFloat32: schema.Float32, typeFloat64: schema.Float64, typeBoolean: schema.Boolean,
	typeDate: schema.Timestamp, typeTimestamp: schema.Timestamp, typeZoned: schema.Instant, typeLocal: schema.Instant,
	typeMonths: schema.Other, typeSeconds: schema.Duration,
	typeChar: schema.Text, typeVarchar: schema.Text, typeNChar: schema.Text, typeNVarchar: schema.Text,
	typeLong: schema.Text, typeClob: schema.Text, typeNClob: schema.Text,
	typeRaw: schema.Binary, typeLongRaw: schema.Binary, typeBlob: schema.Binary,
	typeRowID: schema.Other, typeURowID: schema.Other, typeXML: schema.XML, typeJSON: schema.JSON,
}

// shape is a type taken apart.
type shape struct {
	// name is one of the constants, or else the spelling of a type that cannot be moved.
	name string
	// size is the precision of a number, the length of a string or the leading digits of an interval.
	size int
	// scale is that of a number or of seconds.
	scale int
	// inChars says that the size of a CHAR or a VARCHAR2 does not count bytes.
	inChars bool
}

var (
	typeSizes = regexp.MustCompile(`\s*\(\s*(\*|\d+)\s*(?:,\s*(-?\d+)|(BYTE|CHAR))?\s*\)`)
	// typeAliases are the standard's names, as the server reads them.
	typeAliases = map[string]shape{
		"INT": {name: typeNumber, size: maxPrecision}, "INTEGER": {name: typeNumber, size: maxPrecision}, "SMALLINT": {name: typeNumber, size: maxPrecision},
		"DECIMAL": {name: typeNumber, size: maxPrecision}, "NUMERIC": {name: typeNumber, size: maxPrecision}, "DEC": {name: typeNumber, size: maxPrecision},
		"REAL": {name: typeFloat, size: 63}, "DOUBLE PRECISION": {name: typeFloat, size: maxFloatBits}, typeFloat: {name: typeFloat, size: maxFloatBits},
		"VARCHAR": {name: typeVarchar}, "CHARACTER VARYING": {name: typeVarchar}, "CHARACTER": {name: typeChar, size: 1},
		typeChar: {name: typeChar, size: 1}, typeNChar: {name: typeNChar, size: 1}, "BOOL": {name: typeBoolean}, "SYS.XMLTYPE": {name: typeXML},
		typeTimestamp: {name: typeTimestamp, scale: 6}, typeZoned: {name: typeZoned, scale: 6}, typeLocal: {name: typeLocal, scale: 6},
		typeMonths: {name: typeMonths, size: 2}, typeSeconds: {name: typeSeconds, size: 2, scale: 6},
	}
)

// parseShape reads a type as the catalogue or a user spells it.
func parseShape(sql string) shape {
	upper := strings.ToUpper(sql)
	name := strings.Join(strings.Fields(typeSizes.ReplaceAllString(upper, " ")), " ")
	s := cmp.Or(typeAliases[name], shape{name: name})
	if !s.isKnown() {
		return shape{name: sql}
	}
	for _, at := range typeSizes.FindAllStringSubmatchIndex(upper, -1) {
		sizes := typeSizes.FindStringSubmatch(upper[at[0]:at[1]])
		switch n := toInt(sizes[1]); {
		case s.isTimestamp() || strings.HasSuffix(upper[:at[0]], "SECOND"):
			s.scale = n
		case sizes[1] == "*" && sizes[2] != "":
			s.size, s.scale = maxPrecision, toInt(sizes[2])
		default:
			s.size, s.scale, s.inChars = n, cmp.Or(toInt(sizes[2]), s.scale), sizes[3] == "CHAR"
		}
	}
	return s
}

func toInt(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// toInt64 saturates.
func toInt64(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func (s shape) String() string {
	switch {
	case s.isTimestamp():
		return fmt.Sprintf("%s(%d)%s", typeTimestamp, s.scale, strings.TrimPrefix(s.name, typeTimestamp))
	case s.name == typeMonths:
		return fmt.Sprintf("INTERVAL YEAR(%d) TO MONTH", s.size)
	case s.name == typeSeconds:
		return fmt.Sprintf("INTERVAL DAY(%d) TO SECOND(%d)", s.size, s.scale)
	case s.size == 0:
		return s.name
	case s.inChars:
		return fmt.Sprintf("%s(%d CHAR)", s.name, s.size)
	case s.name == typeChar || s.name == typeVarchar:
		return fmt.Sprintf("%s(%d BYTE)", s.name, s.size)
	case s.scale != 0:
		return fmt.Sprintf("%s(%d,%d)", s.name, s.size, s.scale)
	}
	return fmt.Sprintf("%s(%d)", s.name, s.size)
}

func (s shape) isKnown() bool {
	_, known := families[s.name]
	return known
}

func (s shape) isTimestamp() bool {
	return s.name == typeTimestamp || s.name == typeZoned || s.name == typeLocal
}
func (s shape) isLob() bool      { return s.name == typeClob || s.name == typeNClob || s.name == typeBlob }
func (s shape) isLong() bool     { return s.name == typeLong || s.name == typeLongRaw }
func (s shape) isDocument() bool { return s.name == typeXML || s.name == typeJSON }
func (s shape) isPadded() bool   { return s.name == typeChar || s.name == typeNChar }
func (s shape) isNational() bool {
	return s.name == typeNChar || s.name == typeNVarchar || s.name == typeNClob
}

// isLarge types can be neither compared nor indexed.
func (s shape) isLarge() bool { return s.isLob() || s.isLong() || s.isDocument() }

func (s shape) family() schema.Family {
	switch {
	case s.name == typeNumber && s.size > 0 && s.scale == 0:
		return schema.Integer
	case strings.HasSuffix(s.name, "SDO_GEOMETRY"):
		return schema.Spatial
	}
	return families[s.name]
}

var familyKinds = map[schema.Family]record.Kind{
	schema.Boolean: record.Bool, schema.Integer: record.Decimal, schema.Decimal: record.Decimal, schema.Float32: record.Float32,
	schema.Float64: record.Float64, schema.Binary: record.Bytes, schema.Duration: record.Time,
	schema.Timestamp: record.Timestamp, schema.Instant: record.Instant,
}

func (s shape) kind() record.Kind {
	if s.family() == schema.Integer && s.size <= maxIntDigits {
		return record.Int
	}
	return cmp.Or(familyKinds[s.family()], record.String)
}

// bytes is the most that a string takes in a database whose VARCHAR2 has at most maxString.
func (s shape) bytes(set charset, maxString int) int {
	if s.isPadded() {
		maxString = maxCharBytes
	}
	switch {
	case s.isNational():
		return 2 * s.size
	case s.inChars:
		return min(s.size*set.width(), maxString)
	}
	return s.size
}

// describe takes the most bytes of a string.
func (s shape) describe(set charset, bytes int) schema.Type {
	t := schema.Type{Kind: s.kind(), SQL: s.String()}
	switch s.name {
	case typeNumber:
		if t.Kind == record.Int {
			t.Max, t.Truth = int64(math.Pow10(s.size))-1, s.size == 1
			t.Min = -t.Max
		} else {
			t.Precision, t.Scale = s.size, s.scale
		}
	case typeDate, typeTimestamp, typeZoned, typeLocal:
		s.describeClock(&t)
	case typeSeconds:
		t.Scale = s.scale
		t.Special = func(text []byte) bool {
			_, err := s.spellDuration(record.Value{Kind: record.String, Bytes: text})
			return err == nil
		}
	case typeMonths:
		t.Form = monthsForm
	case typeChar, typeVarchar, typeNChar, typeNVarchar, typeRaw:
		t.Length, t.Padded, t.NoEmpty = int64(s.size), s.isPadded(), !s.isPadded()
		t.UTF16 = s.isNational() || s.inChars && set == oldUTF8
		if set.isUnicode() && (s.name == typeChar || s.name == typeVarchar) {
			t.MaxBytes = int64(bytes)
		}
	case typeLong, typeLongRaw, typeRowID, typeURowID, typeXML, typeJSON:
		t.NoEmpty = true
	}
	return t
}

var monthsForm = regexp.MustCompile(`^[+-]?\d{1,9}-(?:0?\d|1[01])$`)

// errUnmovable is for a type that is not known.
func errUnmovable(column string, s shape) error {
	return fmt.Errorf("column %s is of type %s, which Levada cannot move; leave it out with --exclude-columns, "+
		"or turn it into text or a LOB in a --query", column, s.name)
}
