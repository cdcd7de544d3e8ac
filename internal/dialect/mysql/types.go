package mysql

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// The largest DECIMAL that both servers have.
const (
	maxPrecision = 65
	maxScale     = 30
)

// charsetClause ends Type.SQL where the character set is not utf8mb4.
const charsetClause = " CHARACTER SET "

// columnType is Type.SQL taken apart.
type columnType struct {
	name string
	// arguments are the numbers in brackets, or the members of an ENUM or a SET.
	arguments []string
	unsigned  bool
	charset   string
}

var memberEscapes = map[byte]byte{'0': 0, 'n': '\n', 'r': '\r', 'Z': 0x1a}

func parseType(sql string) columnType {
	end := strings.IndexAny(sql+" ", "( ")
	t, rest := columnType{name: strings.ToLower(sql[:end])}, sql[end:]
	if strings.HasPrefix(rest, "(") {
		t.arguments, rest = cutArguments(rest[1:])
	}
	rest, t.charset, _ = strings.Cut(rest, charsetClause)
	t.unsigned = strings.Contains(rest, "unsigned")
	return t
}

func cutArguments(text string) (arguments []string, rest string) {
	var argument []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		c, last := text[i], i == len(text)-1
		switch {
		case quoted && !last && c == '\\':
			i++
			if c = text[i]; strings.IndexByte("0nrZ", c) >= 0 {
				c = memberEscapes[c]
			}
		case quoted && !last && c == '\'' && text[i+1] == '\'':
			i++
		case c == '\'':
			quoted = !quoted
			continue
		case !quoted && c == ',':
			arguments, argument = append(arguments, string(argument)), nil
			continue
		case !quoted && c == ')':
			return append(arguments, string(argument)), text[i+1:]
		}
		argument = append(argument, c)
	}
	return arguments, ""
}

// number returns the ith argument, or 0.
func (t columnType) number(i int) int {
	if i >= len(t.arguments) {
		return 0
	}
	n, _ := strconv.Atoi(t.arguments[i])
	return n
}

func (t columnType) isUTF8() bool { return t.charset == "" || strings.HasPrefix(t.charset, "utf8") }

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// describeType says what a column holds. The catalogue gives its size in bytes.
func describeType(sql string, size int64, s server) schema.Type {
	return describeShape(parseType(sql), sql, size, s)
}

func describeShape(parsed columnType, sql string, size int64, s server) schema.Type {
	t := schema.Type{Kind: record.String, SQL: sql}
	switch parsed.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		describeInteger(&t, integerBits[parsed.name], parsed.unsigned)
		t.Truth = sql == "tinyint(1)"
	case "bit":
		t.Bits = parsed.number(0)
		describeInteger(&t, t.Bits, true)
	case "year":
		if t.Kind, t.Max = record.Int, 2155; parsed.number(0) == 2 {
			t.Max = 99
		}
	case "decimal":
		t.Kind, t.Precision, t.Scale = record.Decimal, parsed.number(0), parsed.number(1)
	case "float":
		t.Kind, t.Finite = record.Float32, true
	case "double":
		t.Kind, t.Finite = record.Float64, true
	case "date", "time", "datetime", "timestamp":
		t.Kind, t.Scale = calendarKinds[parsed.name], parsed.number(0)
		describeCalendar(&t, s)
	case "char", "varchar":
		t.Length, t.Padded = int64(parsed.number(0)), parsed.name == "char"
	case "tinytext", "text", "mediumtext", "longtext":
		// In other character sets only the server knows how many bytes a text takes.
		if t.Length = size; parsed.isUTF8() {
			t.Length, t.MaxBytes = 0, size
		}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		t.Kind, t.Length, t.Padded = record.Bytes, size, parsed.name == "binary"
	case "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
		"geometrycollection", "geomcollection", "vector":
		t.Kind = record.Bytes
	case "uuid":
		t.Kind = record.UUID
	}
	return t
}

func describeInteger(t *schema.Type, bits int, unsigned bool) {
	switch t.Kind = record.Int; {
	case !unsigned:
		t.Min, t.Max = math.MinInt64>>(64-bits), math.MaxInt64>>(64-bits)
	case bits < 64:
		t.Max = math.MaxInt64 >> (63 - bits)
	default:
		t.Kind, t.Precision = record.Decimal, 20
	}
}

// The spellings of what the calendar lacks. Each captures the fraction.
var (
	oddDate      = regexp.MustCompile(`^\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])(?: 00:00:00(?:\.(0+))?)?$`)
	oddDatetime  = regexp.MustCompile(`^\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])(?: (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.(\d{1,6}))?)?$`)
	zeroDatetime = regexp.MustCompile(`^0000-00-00(?: 00:00:00(?:\.(0+))?)?$`)
	duration     = regexp.MustCompile(`^-?(?:[0-7]?\d?\d|8[0-2]\d|83[0-8]):[0-5]\d:[0-5]\d(?:\.(\d{1,6}))?$`)
)

func describeCalendar(t *schema.Type, s server) {
	firstDay, lastDay := value.Days(0, 1, 1), value.Days(9999, 12, 31)
	spelling := duration
	switch t.Kind {
	case record.Date:
		spelling, t.Min, t.Max = oddDate, firstDay, lastDay
	case record.Timestamp:
		spelling, t.Min, t.Max = oddDatetime, firstDay*value.Day, (lastDay+1)*value.Day-1
	case record.Instant:
		spelling, t.Min, t.Max = zeroDatetime, value.Second, (math.MaxInt32+1)*value.Second-1
		if s.mariaDB {
			t.Min = 1
			if s.major > 11 || s.major == 11 && s.minor >= 5 {
				t.Max = (math.MaxUint32+1)*value.Second - 1
			}
		}
	}
	scale := t.Scale
	t.Special = func(text []byte) bool {
		match := spelling.FindSubmatch(text)
		return match != nil && len(strings.TrimRight(string(match[1]), "0")) <= scale
	}
}
