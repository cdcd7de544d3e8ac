package sqlite

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Types of our own. The last word gives each the affinity that keeps its values:
// REAL would lose the sign of a zero, and NUMERIC would make floats of decimals.
const (
	doubleType   = "DOUBLE_BLOB"
	floatType    = "FLOAT_BLOB"
	unsignedType = "UNSIGNED_BLOB"
	decimalType  = "DECIMAL_TEXT"
	jsonType     = "JSON_TEXT"
	xmlType      = "XML_TEXT"
	paddedType   = "PADDED_CHAR"
)

// spillsToText is true of the types that keep NaN, or an integer of 2^63 or more, as text.
func spillsToText(declared string) bool {
	return declared == doubleType || declared == floatType || declared == unsignedType
}

var namedFamilies = map[string]schema.Family{
	"BOOL": schema.Boolean, "BOOLEAN": schema.Boolean,
	"NUMERIC": schema.Decimal, "DECIMAL": schema.Decimal, "DEC": schema.Decimal, "NUMBER": schema.Decimal, decimalType: schema.Decimal,
	"MONEY": schema.Decimal, "CURRENCY": schema.Decimal, "DECIMAL UNSIGNED": schema.Decimal,
	doubleType: schema.Float64, floatType: schema.Float32, "FLOATING POINT": schema.Float64,
	"DATE": schema.Date, "TIME": schema.Time, "DURATION": schema.Duration,
	"DATETIME": schema.Timestamp, "TIMESTAMP": schema.Timestamp, "TIMESTAMP WITHOUT TIME ZONE": schema.Timestamp,
	"TIMESTAMPTZ": schema.Instant, "TIMESTAMP WITH TIME ZONE": schema.Instant,
	"UUID": schema.UUID, "JSON": schema.JSON, "JSONB": schema.JSON, jsonType: schema.JSON, xmlType: schema.XML,
	"STRING": schema.Text, "BINARY": schema.Binary, "VARBINARY": schema.Binary, "BYTEA": schema.Binary, "IMAGE": schema.Binary,
}

// integerBits has the names that promise less than 64 bits. INT does not: real
// files keep milliseconds in it.
var integerBits = map[string]int{"TINYINT": 16, "SMALLINT": 16, "INT2": 16, "MEDIUMINT": 32, "INT4": 32}

var (
	typeSizes    = regexp.MustCompile(`\(\s*([+-]?\d+)\s*(?:,\s*([+-]?\d+)\s*)?\)`)
	integerName  = regexp.MustCompile(`^(?:UNSIGNED )?(?:(?:TINY|SMALL|MEDIUM|BIG|LONG) ?)?U?(?:INT(?:EGER)?\d*|SERIAL|LONG|YEAR)(?: UNSIGNED)?(?: AUTO_INCREMENT| IDENTITY)?$`)
	durationForm = regexp.MustCompile(`^-?\d{2,3}:[0-5]\d:[0-5]\d(?:\.\d{1,6})?$`)
)

// The sizes beyond which a declared one is taken for none.
const (
	longestText    = 10 << 20
	longestDecimal = 1000
	microDigits    = 6
)

// intent says what a declared type is meant to hold. SQLite holds no column to that.
func intent(declared string) (schema.Family, schema.Type) {
	size, scale := -1, 0
	if sizes := typeSizes.FindStringSubmatch(declared); sizes != nil {
		size, _ = strconv.Atoi(sizes[1])
		scale, _ = strconv.Atoi(sizes[2])
	}
	name := strings.Join(strings.Fields(strings.ToUpper(typeSizes.ReplaceAllString(declared, " "))), " ")
	family, t := familyOf(name), schema.Type{SQL: declared}
	t.Kind = familyKinds[family]
	switch family {
	case schema.Integer:
		bits := 64
		if signed := strings.TrimSuffix(name, " UNSIGNED"); integerBits[signed] > 0 {
			if bits = integerBits[signed]; signed != name {
				bits *= 2
			}
		}
		if t.Min, t.Max = math.MinInt64>>(64-bits), math.MaxInt64>>(64-bits); name == unsignedType {
			t = schema.Type{Kind: record.Decimal, SQL: declared, Precision: 20}
		}
	case schema.Decimal:
		if 0 < size && size <= longestDecimal && (0 <= scale && scale <= size || name == decimalType) {
			t.Precision, t.Scale = size, scale
		}
	case schema.Text, schema.Binary:
		if 0 < size && size <= longestText {
			t.Length, t.Padded = int64(size), name == paddedType
		}
	case schema.Date, schema.Time, schema.Duration, schema.Timestamp, schema.Instant:
		describeCalendar(&t, size)
		if family == schema.Duration {
			t.Special = durationForm.Match
		}
	}
	return family, t
}

func familyOf(name string) schema.Family {
	if family, named := namedFamilies[name]; named {
		return family
	}
	switch affinity, kind := declare(name); {
	case name == unsignedType || integerName.MatchString(name):
		return schema.Integer
	case affinity == textAffinity:
		return schema.Text
	case affinity == realAffinity:
		return schema.Float64
	case kind == record.Bytes:
		return schema.Binary
	}
	return schema.Untyped
}

var familyKinds = map[schema.Family]record.Kind{
	schema.Boolean: record.Bool, schema.Integer: record.Int, schema.Decimal: record.Decimal,
	schema.Float32: record.Float32, schema.Float64: record.Float64, schema.Text: record.String, schema.Binary: record.Bytes,
	schema.Date: record.Date, schema.Time: record.Time, schema.Duration: record.Time, schema.Timestamp: record.Timestamp,
	schema.Instant: record.Instant, schema.UUID: record.UUID, schema.JSON: record.String, schema.XML: record.String,
}

// describeCalendar gives the years that SQLite's own functions know.
func describeCalendar(t *schema.Type, digits int) {
	first, last := value.Days(0, 1, 1), value.Days(9999, 12, 31)
	if t.Kind == record.Date {
		t.Min, t.Max = first, last
		return
	}
	if t.Scale = microDigits; 0 <= digits && digits < microDigits {
		t.Scale = digits
	}
	if t.Kind != record.Time {
		t.Min, t.Max = first*value.Day, (last+1)*value.Day-1
	}
}
