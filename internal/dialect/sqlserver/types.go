package sqlserver

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	maxPrecision = 38
	finestScale  = 7
	// maxInRow is the most bytes of a type that is not MAX.
	maxInRow = 8000
	// unbounded is the size of a MAX type.
	unbounded = -1
)

// columnType is Type.SQL taken apart.
type columnType struct {
	name string
	// size is the length in characters or bytes, or the precision.
	size, scale int
	collation   string
}

// shape is what follows the name of a type.
type shape uint8

const (
	bare shape = iota
	withLength
	withDigits
	withScale
)

type builtIn struct {
	kind   record.Kind
	family schema.Family
	shape  shape
	// bytes is what a value takes, at most; for a type with a length, each unit of that.
	bytes int
}

// builtIns lack the types that users make in .NET, which travel as bytes.
var builtIns = map[string]builtIn{
	"bit":     {record.Bool, schema.Boolean, bare, 1},
	"tinyint": {record.Int, schema.Integer, bare, 1}, "smallint": {record.Int, schema.Integer, bare, 2},
	"int": {record.Int, schema.Integer, bare, 4}, "bigint": {record.Int, schema.Integer, bare, 8},
	"decimal": {record.Decimal, schema.Decimal, withDigits, 17}, "numeric": {record.Decimal, schema.Decimal, withDigits, 17},
	"money": {record.Decimal, schema.Decimal, bare, 8}, "smallmoney": {record.Decimal, schema.Decimal, bare, 4},
	"real": {record.Float32, schema.Float32, bare, 4}, "float": {record.Float64, schema.Float64, bare, 8},
	"date": {record.Date, schema.Date, bare, 3}, "time": {record.Time, schema.Time, withScale, 5},
	"smalldatetime": {record.Timestamp, schema.Timestamp, bare, 4}, "datetime": {record.Timestamp, schema.Timestamp, bare, 8},
	"datetime2": {record.Timestamp, schema.Timestamp, withScale, 8}, "datetimeoffset": {record.Instant, schema.Instant, withScale, 10},
	"char": {record.String, schema.Text, withLength, 1}, "varchar": {record.String, schema.Text, withLength, 1},
	"nchar": {record.String, schema.Text, withLength, 2}, "nvarchar": {record.String, schema.Text, withLength, 2},
	"text": {record.String, schema.Text, bare, unbounded}, "ntext": {record.String, schema.Text, bare, unbounded},
	"binary": {record.Bytes, schema.Binary, withLength, 1}, "varbinary": {record.Bytes, schema.Binary, withLength, 1},
	"image": {record.Bytes, schema.Binary, bare, unbounded}, "rowversion": {record.Bytes, schema.Binary, bare, 8},
	"uniqueidentifier": {record.UUID, schema.UUID, bare, 16},
	"xml":              {record.String, schema.XML, bare, unbounded}, "json": {record.String, schema.JSON, bare, unbounded},
	"vector": {record.String, schema.Other, withLength, unbounded}, "sql_variant": {record.String, schema.Other, bare, maxInRow},
	"hierarchyid": {record.Bytes, schema.Other, bare, 892},
	"geometry":    {record.Bytes, schema.Spatial, bare, unbounded}, "geography": {record.Bytes, schema.Spatial, bare, unbounded},
}

var typeSynonyms = map[string]string{
	"integer": "int", "dec": "decimal", "double precision": "float", "timestamp": "rowversion", "character": "char",
	"character varying": "varchar", "char varying": "varchar", "binary varying": "varbinary",
}

var typeForm = regexp.MustCompile(`(?i)^\s*\[?([a-z_][a-z0-9_]*(?: precision| varying)?)\]?\s*(?:\(\s*(\d+|max)\s*(?:,\s*(\d+)\s*)?\))?(?:\s+COLLATE\s+(\w+))?\s*$`)

// parseType fills in the sizes that the server assumes. What it cannot read is all name.
func parseType(sql string) columnType {
	match := typeForm.FindStringSubmatch(sql)
	if match == nil {
		return columnType{name: sql}
	}
	name := strings.ToLower(match[1])
	t := columnType{name: cmp.Or(typeSynonyms[name], name), collation: match[4]}
	number, _ := strconv.Atoi(match[2])
	switch shape := builtIns[t.name].shape; {
	case t.name == "sysname":
		t.name, t.size = "nvarchar", maxNameLength
	case t.name == "float" && 0 < number && number <= 24:
		t.name = "real"
	case strings.EqualFold(match[2], "max"):
		t.size = unbounded
	case shape == withLength:
		t.size = max(number, 1)
	case shape == withDigits:
		t.size = cmp.Or(number, 18)
		t.scale, _ = strconv.Atoi(match[3])
	case shape == withScale && match[2] == "":
		t.scale = finestScale
	case shape == withScale:
		t.scale = number
	}
	return t
}

// sized is a type of varying length that holds so much, which may be unbounded.
func sized(name string, size int) columnType {
	if size < 0 || size*builtIns[name].bytes > maxInRow {
		return columnType{name: name, size: unbounded}
	}
	return columnType{name: name, size: max(size, 1)}
}

// String leaves out the collation.
func (t columnType) String() string {
	switch shape := builtIns[t.name].shape; {
	case t.size == unbounded:
		return t.name + "(max)"
	case shape == withLength:
		return fmt.Sprintf("%s(%d)", t.name, t.size)
	case shape == withDigits:
		return fmt.Sprintf("%s(%d,%d)", t.name, t.size, t.scale)
	case shape == withScale:
		return fmt.Sprintf("%s(%d)", t.name, t.scale)
	}
	return t.name
}

func collate(collation string) string { return dialect.When(collation != "", "COLLATE "+collation) }

func (t columnType) family() schema.Family { return builtIns[t.name].family }

// isNarrow says that it keeps text in a code page.
func (t columnType) isNarrow() bool {
	return t.name == "char" || t.name == "varchar" || t.name == "text"
}

func (t columnType) isPadded() bool {
	return t.name == "char" || t.name == "nchar" || t.name == "binary" || t.name == "rowversion"
}

// bytes is the most that a value takes, or unbounded.
func (t columnType) bytes() int {
	known, ok := builtIns[t.name]
	switch {
	case !ok || t.size == unbounded || known.bytes == unbounded:
		return unbounded
	case known.shape == withLength:
		return t.size * known.bytes
	}
	return known.bytes
}

var (
	firstDay, lastDay = value.Days(1, 1, 1), value.Days(9999, 12, 31)

	integerRanges = map[string][2]int64{
		"tinyint": {0, math.MaxUint8}, "smallint": {math.MinInt16, math.MaxInt16},
		"int": {math.MinInt32, math.MaxInt32}, "bigint": {math.MinInt64, math.MaxInt64},
	}
)

const millisecond, minute = 1000, 60 * value.Second

// holds says what a column of the type holds in a database of a collation. Its SQL
// names a collation only where that may change the code page.
func (t columnType) holds(usualCollation string) schema.Type {
	known, ok := builtIns[t.name]
	h := schema.Type{Kind: known.kind, SQL: t.String(), Padded: t.isPadded()}
	if !ok {
		h.Kind = record.Bytes
	}
	if t.isNarrow() && t.collation != usualCollation {
		h.SQL = words(h.SQL, collate(t.collation))
	}
	switch t.name {
	case "tinyint", "smallint", "int", "bigint":
		h.Min, h.Max = integerRanges[t.name][0], integerRanges[t.name][1]
	case "decimal", "numeric":
		h.Precision, h.Scale = t.size, t.scale
	case "money":
		h.Precision, h.Scale = 19, 4
	case "smallmoney":
		h.Precision, h.Scale = 10, 4
	case "real", "float":
		h.Finite = true
	case "date":
		h.Min, h.Max = firstDay, lastDay
	case "smalldatetime":
		h.Min, h.Max, h.Steps = value.Days(1900, 1, 1)*value.Day, value.Days(2079, 6, 7)*value.Day-minute, minuteSteps
	case "datetime":
		h.Min, h.Max, h.Scale, h.Steps = value.Days(1753, 1, 1)*value.Day, (lastDay+1)*value.Day-3*millisecond, 3, datetimeSteps
	case "time", "datetime2", "datetimeoffset":
		describeClock(&h, t.scale)
	case "char", "varchar":
		if h.Length = int64(max(t.size, 0)); isUTF8(cmp.Or(t.collation, usualCollation)) {
			h.MaxBytes = h.Length
		}
	case "nchar", "nvarchar":
		h.Length, h.UTF16 = int64(max(t.size, 0)), t.size > 0
	case "binary", "varbinary":
		h.Length = int64(max(t.size, 0))
	case "rowversion":
		h.Length = 8
	}
	return h
}

func isUTF8(collation string) bool { return strings.HasSuffix(strings.ToUpper(collation), "_UTF8") }

func describeClock(h *schema.Type, scale int) {
	if h.Scale = scale; h.Kind != record.Time {
		h.Min, h.Max = firstDay*value.Day, (lastDay+1)*value.Day-1
	}
	if h.Kind == record.Instant {
		h.Zones = schema.Offsets
	}
	if scale == finestScale || h.Kind == record.Instant {
		h.Special = schema.Moments(*h)
	}
}

func floorTo(n, step int64) int64 { return n - (n%step+step)%step }

func minuteSteps(micros int64) (below, above int64) {
	below = floorTo(micros, minute)
	return below, below + minute
}

// datetimeSteps are three hundredths of a second, which show as .000, .003 and .007.
func datetimeSteps(micros int64) (below, above int64) {
	start := floorTo(micros, 10*millisecond)
	switch rest := micros - start; {
	case rest < 3*millisecond:
		return start, start + 3*millisecond
	case rest < 7*millisecond:
		return start + 3*millisecond, start + 7*millisecond
	}
	return start + 7*millisecond, start + 10*millisecond
}
