package parquet

import (
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/rowfile"
)

// description is the schema of the rows, as the file's metadata keeps it.
type description struct {
	Name    string      `json:"name"`
	Columns []described `json:"columns"`
}

type described struct {
	Name      string   `json:"sqlName"`
	SQLType   string   `json:"sqlType,omitempty"`
	Kind      string   `json:"kind"`
	Also      []string `json:"also,omitempty"`
	Bits      int      `json:"bits,omitempty"`
	Precision int      `json:"precision,omitempty"`
	Scale     int      `json:"scale,omitempty"`
	Text      bool     `json:"text,omitempty"`
}

func describe(c layout) described {
	f := c.field
	d := described{Name: f.Name, SQLType: f.SQLType, Kind: f.Kind.String(), Bits: f.Bits, Precision: f.Precision, Scale: f.Scale, Text: c.text}
	for _, kind := range f.Also {
		d.Also = append(d.Also, kind.String())
	}
	return d
}

func (d described) field() record.Field {
	f := record.Field{Name: d.Name, SQLType: d.SQLType, Kind: kindNamed(d.Kind), Bits: d.Bits, Precision: d.Precision, Scale: d.Scale}
	for _, name := range d.Also {
		f.Also = append(f.Also, kindNamed(name))
	}
	return f
}

func kindNamed(name string) record.Kind {
	for kind := range record.UUID + 1 {
		if kind.String() == name {
			return kind
		}
	}
	return record.Null
}

// layout is how a field is stored. It depends on no value, so every file of a result has the same.
type layout struct {
	field   record.Field
	element format.SchemaElement
	// stored is the kind that the Parquet type holds.
	stored record.Kind
	// text says that values of any kind are spelled out.
	text bool
}

// layOut gives each field a column; those for which asText is true hold text.
func layOut(fields []record.Field, asText func(i int) bool) []layout {
	layouts, names := make([]layout, len(fields)), columnNames(fields)
	for i, field := range fields {
		c := &layouts[i]
		c.field, c.stored = field, field.Kind
		precision, scale := field.Precision, field.Scale
		sized := 0 < precision && precision <= maxDecimalDigits && 0 <= scale && scale <= precision
		c.text = asText(i) || c.stored == record.Decimal && !sized
		if c.text || c.stored <= record.Unchanged {
			c.stored = record.String
		}
		c.element = c.declare()
		c.element.Name, c.element.RepetitionType = names[i], thrift.New(format.Optional)
	}
	return layouts
}

func (c *layout) declare() format.SchemaElement {
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch c.stored {
	case record.Bool:
		return plain(format.Boolean)
	case record.Int:
		if c.field.Bits == 32 {
			return plain(format.Int32)
		}
		return plain(format.Int64)
	case record.Float32:
		return plain(format.Float)
	case record.Float64:
		return plain(format.Double)
	case record.Decimal:
		precision, scale := c.field.Precision, c.field.Scale
		e := annotated(format.Int32, &format.DecimalType{Precision: int32(precision), Scale: int32(scale)}, deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(int32(precision)), thrift.New(int32(scale))
		if precision > 18 {
			e.Type, e.TypeLength = thrift.New(format.FixedLenByteArray), thrift.New(int32(decimalSize(precision)))
		} else if precision > 9 {
			e.Type = thrift.New(format.Int64)
		}
		return e
	case record.Bytes:
		return plain(format.ByteArray)
	case record.Date:
		return annotated(format.Int32, &format.DateType{}, deprecated.Date)
	case record.Time:
		return annotated(format.Int64, &format.TimeType{Unit: micros}, deprecated.TimeMicros)
	case record.Timestamp, record.Instant:
		return annotated(format.Int64, &format.TimestampType{IsAdjustedToUTC: c.stored == record.Instant, Unit: micros}, deprecated.TimestampMicros)
	case record.UUID:
		e := plain(format.FixedLenByteArray)
		e.TypeLength, e.LogicalType.Value = thrift.New[int32](16), &format.UUIDType{}
		return e
	}
	if c.holdsJSON() {
		return annotated(format.ByteArray, &format.JsonType{}, deprecated.Json)
	}
	return annotated(format.ByteArray, &format.StringType{}, deprecated.UTF8)
}

func (c *layout) holdsJSON() bool { return !c.text && rowfile.HoldsJSON(c.field) }

func plain(physical format.Type) format.SchemaElement {
	return format.SchemaElement{Type: thrift.New(physical)}
}

// annotated states the type in the old way too, as the specification asks.
func annotated(physical format.Type, logical format.LogicalTypeValue, old deprecated.ConvertedType) format.SchemaElement {
	return format.SchemaElement{Type: thrift.New(physical), LogicalType: format.LogicalType{Value: logical}, ConvertedType: thrift.New(old)}
}

// columnNames keeps each name unless it is empty or repeats an earlier one.
// Most readers take no notice of case.
func columnNames(fields []record.Field) []string {
	names, taken := make([]string, len(fields)), map[string]bool{"": true}
	for i, field := range fields {
		if name := strings.ToValidUTF8(field.Name, "_"); !taken[strings.ToLower(name)] {
			names[i], taken[strings.ToLower(name)] = name, true
		}
	}
	for i, field := range fields {
		if names[i] != "" {
			continue
		}
		name := strings.ToValidUTF8(field.Name, "_")
		for taken[strings.ToLower(name)] {
			name += "_" + strconv.Itoa(i+1)
		}
		names[i], taken[strings.ToLower(name)] = name, true
	}
	return names
}
