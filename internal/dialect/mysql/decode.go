package mysql

import (
	"database/sql/driver"
	"fmt"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/value"
)

// decoder turns the driver's values of one column into ours.
type decoder struct {
	kind record.Kind
	// digits holds the spelling of an unsigned number.
	digits [20]byte
	bit    bitColumn
}

func describeResult(result driverRows) ([]record.Field, []decoder) {
	names := result.Columns()
	fields, decoders := make([]record.Field, len(names)), make([]decoder, len(names))
	for i, name := range names {
		precision, scale, _ := result.ColumnTypePrecisionScale(i)
		fields[i] = resultField(result.ColumnTypeDatabaseTypeName(i), int(precision), int(scale))
		fields[i].Name, decoders[i].kind = name, fields[i].Kind
		if fields[i].SQLType == "bit" {
			decoders[i].bit = describeBit(result, i)
		}
	}
	return fields, decoders
}

var calendarKinds = map[string]record.Kind{
	"date": record.Date, "time": record.Time, "datetime": record.Timestamp, "timestamp": record.Instant,
}

func resultField(driverType string, precision, scale int) record.Field {
	name, unsigned := strings.CutPrefix(strings.ToLower(driverType), "unsigned ")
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

// decode reports false for a value that is too large to move.
func (d *decoder) decode(cell driver.Value, v *record.Value) bool {
	switch cell := cell.(type) {
	case []byte:
		if d.kind == record.String || d.kind == record.Bytes {
			v.Kind, v.Int, v.Bytes = d.kind, 0, cell
			return len(cell) <= dialect.MaxValueBytes
		}
		*v = d.fromBytes(cell)
	case int64:
		if d.kind == record.Decimal {
			v.Kind, v.Int, v.Bytes = d.kind, 0, strconv.AppendInt(d.digits[:0], cell, 10)
		} else {
			v.Kind, v.Int, v.Bytes = record.Int, cell, nil
		}
	case float64:
		*v = value.Float64(cell)
	case float32:
		*v = value.Float32(cell)
	default:
		*v = record.Value{}
	}
	return true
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
