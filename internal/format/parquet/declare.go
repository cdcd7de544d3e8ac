package parquet

import (
	"reflect"
	"strconv"
	"strings"

	pq "github.com/parquet-go/parquet-go"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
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
	field record.Field
	name  string
	node  pq.Node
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
		c.name, c.node = names[i], c.declare()
	}
	return layouts
}

func (c *layout) declare() pq.Node {
	switch precision := c.field.Precision; {
	case c.stored == record.Int && c.field.Bits == 32:
		return pq.Int(32)
	case c.stored == record.Decimal && precision <= 9:
		return pq.Decimal(c.field.Scale, precision, pq.Int32Type)
	case c.stored == record.Decimal && precision <= 18:
		return pq.Decimal(c.field.Scale, precision, pq.Int64Type)
	case c.stored == record.Decimal:
		return pq.Decimal(c.field.Scale, precision, pq.FixedLenByteArrayType(decimalSize(precision)))
	case c.stored == record.String && c.holdsJSON():
		return pq.JSON()
	}
	return nodeOfKind[c.stored]
}

var nodeOfKind = map[record.Kind]pq.Node{
	record.Bool: pq.Leaf(pq.BooleanType), record.Int: pq.Int(64), record.Float32: pq.Leaf(pq.FloatType), record.Float64: pq.Leaf(pq.DoubleType),
	record.String: pq.String(), record.Bytes: pq.Leaf(pq.ByteArrayType), record.UUID: pq.UUID(),
	record.Date: pq.Date(), record.Time: pq.TimeAdjusted(pq.Microsecond, false),
	record.Timestamp: pq.TimestampAdjusted(pq.Microsecond, false), record.Instant: pq.TimestampAdjusted(pq.Microsecond, true),
}

func (c *layout) holdsJSON() bool { return !c.text && rowfile.HoldsJSON(c.field) }

// matches reports whether a file's column is the one that we would write.
func (c *layout) matches(n *node) bool {
	want, logical := c.node.Type(), logicalType(n.SchemaElement)
	if annotation := want.LogicalType(); annotation == nil && logical != nil || annotation != nil && !reflect.DeepEqual(annotation.Value, logical) {
		return false
	}
	return n.flat() && n.Name == c.name && n.Type.V == *want.PhysicalType()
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
