package parquet

import (
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// leaf says what the values of a Parquet column mean.
type leaf struct {
	physical format.Type
	// size is that of a value, or 0 where it varies.
	size  int
	field record.Field

	unsigned, interval bool
	// nanosPerUnit is set for times and timestamps.
	nanosPerUnit int64
	// infinities says that the extreme numbers stand for them, as in DuckDB.
	infinities bool
	buffer     []byte
	digits     []byte
}

var physicalTypes = [...]struct {
	size    int
	kind    record.Kind
	decoded pq.Type
}{
	format.Boolean: {1, record.Bool, pq.BooleanType}, format.Int96: {12, record.Timestamp, pq.Int96Type},
	format.Int32: {4, record.Int, pq.Int32Type}, format.Int64: {8, record.Int, pq.Int64Type},
	format.Float: {4, record.Float32, pq.FloatType}, format.Double: {8, record.Float64, pq.DoubleType},
	format.ByteArray: {0, record.Bytes, pq.ByteArrayType}, format.FixedLenByteArray: {0, record.Bytes, nil},
}

func newLeaf(e *format.SchemaElement, byDuckDB bool) (leaf, error) {
	l := leaf{physical: e.Type.V}
	if !e.Type.Valid || l.physical < 0 || int(l.physical) >= len(physicalTypes) || l.physical == format.FixedLenByteArray && e.TypeLength.V <= 0 {
		return l, malformed("column %s has no valid type", e.Name)
	}
	l.size, l.field = physicalTypes[l.physical].size, record.Field{Name: e.Name, Kind: physicalTypes[l.physical].kind}
	switch l.physical {
	case format.FixedLenByteArray:
		l.size = int(e.TypeLength.V)
	case format.Int32:
		l.field.Bits = 32
	}
	l.interval = e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval && l.size == 12
	if l.interval {
		l.field.Kind = record.String
	}
	if logical := logicalType(e); !l.annotate(logical) {
		return l, malformed("column %s: %s is not a valid type for %s", e.Name, logical, l.physical)
	}
	kind := l.field.Kind
	l.infinities = byDuckDB && (kind == record.Date || kind == record.Timestamp || kind == record.Instant)
	if l.infinities || kind == record.Time || l.nanosPerUnit == 1 || l.physical == format.Int96 {
		l.field.Also = []record.Kind{record.String}
	}
	return l, nil
}

// annotate applies a logical type, and reports whether the physical one can have it.
func (l *leaf) annotate(logical format.LogicalTypeValue) bool {
	become := func(kind record.Kind, physical ...format.Type) bool {
		l.field.Kind, l.field.Bits = kind, 0
		return slices.Contains(physical, l.physical)
	}
	clock := func(unit format.TimeUnit) bool {
		if unit.Value != nil {
			l.nanosPerUnit = unit.Value.Duration().Nanoseconds()
		}
		return unit.Value != nil
	}
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType:
		return become(record.String, format.ByteArray, format.FixedLenByteArray)
	case *format.JsonType:
		l.field.SQLType = rowfile.JSONType
		return become(record.String, format.ByteArray)
	case *format.UUIDType:
		return become(record.UUID, format.FixedLenByteArray) && l.size == 16
	case *format.Float16Type:
		return become(record.Float32, format.FixedLenByteArray) && l.size == 2
	case *format.DateType:
		return become(record.Date, format.Int32)
	case *format.TimeType:
		return become(record.Time, format.Int32, format.Int64) && clock(t.Unit)
	case *format.TimestampType:
		if t.IsAdjustedToUTC {
			return become(record.Instant, format.Int64) && clock(t.Unit)
		}
		return become(record.Timestamp, format.Int64) && clock(t.Unit)
	case *format.DecimalType:
		l.field.Precision, l.field.Scale = int(t.Precision), int(t.Scale)
		return become(record.Decimal, format.Int32, format.Int64, format.ByteArray, format.FixedLenByteArray) &&
			0 < t.Precision && t.Precision <= maxDecimalDigits && 0 <= t.Scale && t.Scale <= t.Precision
	case *format.IntType:
		if l.unsigned = !t.IsSigned; l.unsigned && l.physical == format.Int64 {
			l.field.Precision = 20
			return become(record.Decimal, format.Int64)
		}
		if l.unsigned && t.BitWidth >= 32 {
			l.field.Bits = 0
		}
		return l.field.Kind == record.Int
	}
	return true
}

// logicalType reads the old annotation where the new one is missing.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return &format.StringType{}
	case deprecated.Json:
		return &format.JsonType{}
	case deprecated.List:
		return &format.ListType{}
	case deprecated.Map, deprecated.MapKeyValue:
		return &format.MapType{}
	case deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16:
		return &format.IntType{BitWidth: 16}
	case deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 32}
	}
	return nil
}
