package mysql

import (
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// decoder turns the driver's values of one column into ours.
type decoder struct {
	kind record.Kind
	// size is from fixedSizes, and scale is the digits of a time's fraction.
	size, scale int
	unsigned    bool
	// digits holds the spelling of an unsigned number, or of a date that is none.
	digits [32]byte
	bit    bitColumn
}

func describeResult(result driverRows) ([]record.Field, []decoder) {
	names := result.Columns()
	fields, decoders := make([]record.Field, len(names)), make([]decoder, len(names))
	for i, name := range names {
		precision, scale, _ := result.ColumnTypePrecisionScale(i)
		sqlType, unsigned := strings.CutPrefix(strings.ToLower(result.ColumnTypeDatabaseTypeName(i)), "unsigned ")
		fields[i] = resultField(sqlType, unsigned, int(precision), int(scale))
		fields[i].Name = name
		decoders[i] = decoder{kind: fields[i].Kind, size: fixedSizes[sqlType], scale: int(scale), unsigned: unsigned}
		if fields[i].SQLType == "bit" {
			decoders[i].bit = describeBit(result, i)
		}
	}
	return fields, decoders
}

var calendarKinds = map[string]record.Kind{
	"date": record.Date, "time": record.Time, "datetime": record.Timestamp, "timestamp": record.Instant,
}

func resultField(name string, unsigned bool, precision, scale int) record.Field {
	field := record.Field{Kind: record.String, SQLType: name}
	switch name {
	case "tinyint", "smallint", "mediumint", "year":
		field.Kind, field.Bits = record.Int, 32
	case "int":
		if field.Kind = record.Int; !unsigned {
			field.Bits = 32
		}
	case "bigint":
		if field.Kind = record.Int; unsigned {
			field.Kind, field.Precision = record.Decimal, 20
		}
	case "bit":
		field.Kind, field.Also = record.Int, []record.Kind{record.String}
	case "decimal":
		// The bounds of a computed number can be ones that no column has.
		if field.Kind = record.Decimal; precision <= maxPrecision && scale <= min(precision, maxScale) {
			field.Precision, field.Scale = precision, scale
			field.SQLType = fmt.Sprintf("decimal(%d,%d)", precision, scale)
		}
	case "float":
		field.Kind = record.Float32
	case "double":
		field.Kind = record.Float64
	case "date", "time", "datetime", "timestamp":
		field.Kind, field.Also = calendarKinds[name], []record.Kind{record.String}
		if 0 < scale && scale <= 6 {
			field.SQLType = fmt.Sprintf("%s(%d)", name, scale)
		}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "geometry", "vector":
		field.Kind = record.Bytes
	}
	if unsigned {
		field.SQLType += " unsigned"
	}
	return field
}

// decode takes a value of a statement that could not be prepared.
func (d *decoder) decode(cell driver.Value) record.Value {
	switch cell := cell.(type) {
	case []byte:
		return d.fromBytes(cell)
	case int64:
		if d.kind == record.Decimal {
			return record.Value{Kind: d.kind, Bytes: strconv.AppendInt(d.digits[:0], cell, 10)}
		}
		return value.Int(cell)
	case float64:
		return value.Float64(cell)
	}
	return record.Value{}
}

func (d *decoder) fromBytes(cell []byte) record.Value {
	switch d.kind {
	case record.Decimal:
		for len(cell) > 1 && cell[0] == '0' && cell[1] != '.' { // ZEROFILL
			cell = cell[1:]
		}
		return record.Value{Kind: record.Decimal, Bytes: cell}
	case record.Int:
		return d.fromBits(cell)
	case record.Instant: // the session's zone is UTC
		if v, ok := value.Parse(record.Timestamp, cell); ok {
			return record.Value{Kind: record.Instant, Int: v.Int}
		}
	default:
		if v, ok := value.Parse(d.kind, cell); ok {
			return v
		}
	}
	return record.Value{Kind: record.String, Bytes: cell}
}

func tooLargeToMove(column string) error {
	return fmt.Errorf("column %s holds a value of more than %d MiB, the most that Levada moves", column, dialect.MaxValueBytes>>20)
}
