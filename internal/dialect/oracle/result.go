package oracle

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	goora "github.com/sijms/go-ora/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// resultColumn is a column of a query, as the server describes it.
type resultColumn struct {
	shape
	column string
	kind   record.Kind
	// width is the most bytes of a value, or 0 if that is not known.
	width int
	// nullFlag is the index of the cell that tells an empty LOB from NULL.
	nullFlag int
	// mayBeJSON marks a BLOB that has a check for JSON, or is how the driver sees that type.
	mayBeJSON bool
}

var wireTypes = map[goora.TNSType]string{
	goora.NUMBER: typeNumber, goora.IBFloat: typeFloat32, goora.IBDouble: typeFloat64, goora.Boolean: typeBoolean,
	goora.DATE: typeDate, goora.TimeStampDTY: typeTimestamp, goora.TIMESTAMP: typeTimestamp,
	goora.TimeStampTZ_DTY: typeZoned, goora.TIMESTAMPTZ: typeZoned, goora.TimeStampLTZ_DTY: typeLocal, goora.TimeStampeLTZ: typeLocal,
	goora.IntervalYM_DTY: typeMonths, goora.IntervalDS_DTY: typeSeconds,
	goora.CHAR: typeChar, goora.NCHAR: typeVarchar, goora.RAW: typeRaw, goora.LONG: typeLong, goora.LongRaw: typeLongRaw,
	goora.OCIClobLocator: typeClob, goora.OCIBlobLocator: typeBlob, goora.ROWID: typeRowID, goora.UROWID: typeURowID, goora.JSON: typeJSON,
	goora.OCIFileLocator: "BFILE", goora.VECTOR: "VECTOR", goora.REFCURSOR: "CURSOR",
}

var nationalTypes = map[string]string{typeChar: typeNChar, typeVarchar: typeNVarchar, typeClob: typeNClob}

const (
	nationalForm = 2
	// anyScale is the driver's mark for a NUMBER with no scale. It also stands for the scale -1.
	anyScale = 0xff
	// smallWidth covers a number or a time, as text.
	smallWidth = 80
)

func describeColumn(info *goora.ParameterInfo) resultColumn {
	s := shape{name: cmp.Or(wireTypes[info.DataType], info.TypeName, "number "+strconv.Itoa(int(info.DataType)))}
	if info.CharsetForm == nationalForm {
		s.name = cmp.Or(nationalTypes[s.name], s.name)
	}
	width := smallWidth
	switch s.name {
	case typeNumber:
		if info.Precision > 0 && info.Scale != anyScale {
			s.size, s.scale = int(info.Precision), int(int8(info.Scale))
		}
	case typeTimestamp, typeZoned, typeLocal:
		s.scale = min(int(info.Scale), maxClockDigits)
	case typeMonths:
		s.size = int(info.Precision)
	case typeSeconds:
		s.size, s.scale = int(info.Precision), min(int(info.Scale), maxClockDigits)
	case typeChar, typeVarchar, typeNChar, typeNVarchar:
		s.size, s.inChars, width = max(info.MaxCharLen, 1), !s.isNational(), max(info.MaxLen, 1)
	case typeRaw, typeURowID:
		s.size, width = max(info.MaxLen, 1), max(info.MaxLen, 1)
	}
	if s.isLarge() {
		width = 0
	}
	return resultColumn{shape: s, column: info.Name, kind: s.kind(), width: width, mayBeJSON: s.name == typeBlob && info.IsJson}
}

// reading spells a column so that the driver passes on all of it. By itself the driver
//
//   - reads a NUMBER below 1e-128 as 0,
//   - moves a Julian February 29 to March,
//   - misplaces a region that it does not know, and ignores the database's zone,
//   - cuts an interval to microseconds,
//   - garbles a logical rowid, and knows few forms of XML and none of JSON.
func (s shape) reading(column string) string {
	inUTC := "TO_CHAR(SYS_EXTRACT_UTC(" + column + "), " + clockFormat + ")"
	switch s.name {
	case typeNumber:
		if s.size == 0 {
			return "TO_CHAR(" + column + ", 'TM9')"
		}
	case typeBoolean:
		return "CASE WHEN " + column + " THEN 1 WHEN NOT " + column + " THEN 0 END"
	case typeDate:
		return "TO_CHAR(" + column + ", " + dateFormat + ")"
	case typeTimestamp:
		return "TO_CHAR(" + column + ", " + clockFormat + ")"
	case typeLocal:
		return inUTC
	case typeZoned:
		return "CASE WHEN " + column + " IS NOT NULL THEN " + inUTC + " || ' ' || TO_CHAR(" + column + ", 'TZH:TZM') || ' ' || " +
			"EXTRACT(TIMEZONE_REGION FROM " + column + ") END"
	case typeSeconds:
		return "TO_CHAR(" + column + ")"
	case typeURowID:
		return "CAST(" + column + " AS VARCHAR2(4000))"
	case typeXML:
		return "XMLSERIALIZE(CONTENT " + column + " AS CLOB)"
	case typeJSON:
		return "JSON_SERIALIZE(" + column + " RETURNING CLOB)"
	}
	return column
}

// needsHelp reports that the column cannot be read as it is. The driver gives NULL for an empty LOB.
func (c resultColumn) needsHelp() bool { return c.isLob() || c.reading("") != "" }

func (c resultColumn) field() record.Field {
	field := record.Field{Name: c.column, Kind: c.kind, SQLType: c.String()}
	switch c.kind {
	case record.Int:
		if c.size <= 9 {
			field.Bits = 32
		}
	case record.Decimal:
		field.Precision, field.Scale, field.Also = c.size, c.scale, []record.Kind{record.String}
	case record.Time, record.Timestamp, record.Instant:
		field.Also = []record.Kind{record.String}
	}
	return field
}

// decode returns the column's value. What it respells is appended to buffer, which is returned.
func (c *resultColumn) decode(cells []driver.Value, i int, buffer []byte) (v record.Value, _ []byte, err error) {
	ok := true
	switch cell := cells[i].(type) {
	case nil:
	case string:
		v, buffer, ok = c.decodeText(cell, buffer)
	case []byte:
		if ok = c.kind == record.Bytes; len(cell) > 0 {
			v = record.Value{Kind: record.Bytes, Bytes: cell}
		}
	case float32:
		v, ok = value.Float32(cell), c.kind == record.Float32
	case float64:
		v, ok = value.Float64(cell), c.kind == record.Float64
	default:
		ok = false
	}
	switch {
	case !ok && c.kind == record.String:
		err = fmt.Errorf("column %s holds bytes that are no text in its character set; mend the value, or read it with UTL_RAW.CAST_TO_RAW in a --query", c.column)
	case !ok:
		err = fmt.Errorf("column %s: the driver gave %.60q, which is no %s", c.column, fmt.Sprint(cells[i]), c.shape)
	case len(v.Bytes) > dialect.MaxValueBytes:
		err = fmt.Errorf("a value of column %s: %w", c.column, errTooLarge)
	case v.Kind == record.Null && c.nullFlag > 0 && cells[c.nullFlag] != nil:
		v = record.Value{Kind: c.kind, Bytes: []byte{}}
	}
	return v, buffer, err
}

func (c *resultColumn) decodeText(text string, buffer []byte) (v record.Value, _ []byte, ok bool) {
	switch c.kind {
	case record.Int, record.Bool:
		n, err := strconv.ParseInt(text, 10, 64)
		return record.Value{Kind: c.kind, Int: n}, buffer, err == nil
	case record.Decimal:
		v, buffer, ok = readNumber(text, buffer)
		// The server does not hold NUMBER(*,0) to the 38 digits that it tells.
		if whole, _, _ := strings.Cut(strings.TrimLeft(text, "-0"), "."); c.size > 0 && len(whole) > max(c.size-c.scale, 0) {
			v.Kind = record.String
		}
		return v, buffer, ok
	case record.Time:
		return readDuration(text, buffer)
	case record.Timestamp, record.Instant:
		return readMoment(c.kind, text, buffer)
	}
	if c.isPadded() {
		text = strings.TrimRight(text, " ")
	}
	return value.Text(text), buffer, c.kind == record.String && utf8.ValidString(text)
}
