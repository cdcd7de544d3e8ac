package avro

import (
	"fmt"
	"math"

	hamba "github.com/hamba/avro/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// op says how a node's bytes become a value.
type op uint8

const (
	opNull op = iota
	opBool
	opFloat
	opDouble

	// These are a variable-length integer.
	opLong
	opMillis
	opNanos
	opEnum

	// These are bytes: size of them if the node is fixed, else after a length.
	opBytes
	opFixed
	opParsed // text that must parse as the node's kind
	opDecimal
	opBigDecimal
	opRawUUID
	opDuration

	opUnion
	opRecord
	opArray
	opMap
)

// node is one type of a schema. A recursive schema makes a cycle of nodes.
type node struct {
	op   op
	kind record.Kind
	// orText says that a value which kind cannot hold comes as a String.
	orText bool
	// empty says that every value takes no bytes.
	empty bool
	fixed bool
	// min and max bound the integer as it is stored.
	min, max int64
	// children are branches, fields, or the one type of an array's or map's items.
	children []*node
	// labels are an enum's symbols, or a record's names as JSON keys.
	labels           [][]byte
	size             int64
	precision, scale int
}

// branches are those of a union, or the node alone.
func (n *node) branches() []*node {
	if n.op == opUnion {
		return n.children
	}
	return []*node{n}
}

func (n *node) nested() bool { return n.op > opUnion }

type compiler struct {
	// named makes the work follow the schema's text, however often a type is used.
	named map[string]*node
	// ours says that Levada wrote the file.
	ours bool
	err  error
}

func (c *compiler) compile(schema hamba.Schema) *node {
	if ref, ok := schema.(*hamba.RefSchema); ok {
		schema = ref.Schema()
	}
	n := &node{kind: record.String}
	if named, ok := schema.(hamba.NamedSchema); ok {
		if known := c.named[named.FullName()]; known != nil {
			return known
		}
		c.named[named.FullName()] = n
	}
	switch s := schema.(type) {
	case *hamba.NullSchema:
		*n = node{op: opNull, empty: true}
	case *hamba.PrimitiveSchema:
		*n = c.primitive(s)
	case *hamba.FixedSchema:
		*n = c.fixed(s)
	case *hamba.EnumSchema:
		n.op, n.max = opEnum, int64(len(s.Symbols())-1)
		for _, symbol := range s.Symbols() {
			n.labels = append(n.labels, value.Text(symbol).Bytes)
		}
		if s.Prop(formProperty) == formUnchanged {
			*n = node{op: opLong, kind: record.Unchanged}
		}
	case *hamba.ArraySchema:
		n.op, n.children = opArray, []*node{c.compile(s.Items())}
	case *hamba.MapSchema:
		n.op, n.children = opMap, []*node{c.compile(s.Values())}
	case *hamba.UnionSchema:
		n.op, n.max = opUnion, int64(len(s.Types())-1)
		for _, branch := range s.Types() {
			n.children = append(n.children, c.branch(branch))
		}
	case *hamba.RecordSchema:
		n.op = opRecord
		empty := true
		for _, field := range s.Fields() {
			child := c.compile(field.Type())
			n.children, empty = append(n.children, child), empty && child.empty
			n.labels = append(n.labels, append(appendJSONString(nil, []byte(field.Name())), ':'))
		}
		n.empty = empty
	}
	return n
}

// branch sees through the record that lets a union hold one type twice.
func (c *compiler) branch(schema hamba.Schema) *node {
	if s, ok := schema.(*hamba.RecordSchema); ok && s.Prop(formProperty) == formBranch && len(s.Fields()) == 1 {
		if inner, ok := s.Fields()[0].Type().(*hamba.PrimitiveSchema); ok {
			schema = inner
		}
	}
	return c.compile(schema)
}

// logicalType also names those that hamba does not know, and leaves as a property.
func logicalType(known hamba.LogicalSchema, of properties) string {
	if known != nil {
		return string(known.Type())
	}
	return textProperty(of, "logicalType", "")
}

func integer(op op, kind record.Kind, limit int64) node {
	return node{op: op, kind: kind, min: -limit - 1, max: limit, orText: op == opNanos}
}

var logicalTypes = map[[2]string]node{
	{"int", "date"}:                    integer(opLong, record.Date, math.MaxInt32),
	{"int", "time-millis"}:             {op: opMillis, kind: record.Time, max: value.Day/1000 - 1},
	{"long", "time-micros"}:            {op: opLong, kind: record.Time, max: value.Day - 1},
	{"long", "timestamp-millis"}:       integer(opMillis, record.Instant, math.MaxInt64/1000-1),
	{"long", "timestamp-micros"}:       integer(opLong, record.Instant, math.MaxInt64),
	{"long", "timestamp-nanos"}:        integer(opNanos, record.Instant, math.MaxInt64),
	{"long", "local-timestamp-millis"}: integer(opMillis, record.Timestamp, math.MaxInt64/1000-1),
	{"long", "local-timestamp-micros"}: integer(opLong, record.Timestamp, math.MaxInt64),
	{"long", "local-timestamp-nanos"}:  integer(opNanos, record.Timestamp, math.MaxInt64),
	{"bytes", "big-decimal"}:           {op: opBigDecimal, kind: record.Decimal},
}

var primitiveTypes = map[hamba.Type]node{
	hamba.Boolean: {op: opBool, kind: record.Bool},
	hamba.Int:     integer(opLong, record.Int, math.MaxInt32),
	hamba.Long:    integer(opLong, record.Int, math.MaxInt64),
	hamba.Float:   {op: opFloat, kind: record.Float32},
	hamba.Double:  {op: opDouble, kind: record.Float64},
	hamba.Bytes:   {op: opBytes, kind: record.Bytes},
	hamba.String:  {op: opBytes, kind: record.String},
}

func (c *compiler) primitive(s *hamba.PrimitiveSchema) node {
	logical := logicalType(s.Logical(), s)
	if n, ok := logicalTypes[[2]string{string(s.Type()), logical}]; ok {
		return n
	}
	switch {
	case s.Type() == hamba.Bytes && logical == "decimal":
		return c.decimal(s.Logical())
	case s.Type() == hamba.String && logical == "uuid":
		return node{op: opParsed, kind: record.UUID, orText: !c.ours}
	case s.Type() == hamba.String && s.Prop(formProperty) == formDecimal:
		precision, _ := s.Prop("precision").(float64)
		scale, _ := s.Prop("scale").(float64)
		return node{op: opParsed, kind: record.Decimal, precision: int(precision), scale: int(scale)}
	}
	return primitiveTypes[s.Type()]
}

func (c *compiler) fixed(s *hamba.FixedSchema) node {
	n := node{op: opFixed, kind: record.Bytes}
	switch logical := logicalType(s.Logical(), s); {
	case logical == "decimal":
		n = c.decimal(s.Logical())
	case logical == "uuid" && s.Size() == 16:
		n = node{op: opRawUUID, kind: record.UUID}
	case logical == "duration" && s.Size() == 12:
		n = node{op: opDuration, kind: record.String}
	}
	if s.Size() < 0 || s.Size() > value.MaxBytes {
		c.err = fmt.Errorf("%s has a size of %d bytes, and the limit is %d MiB", s.Name(), s.Size(), value.MaxBytes>>20)
	}
	n.fixed, n.size, n.empty = true, int64(s.Size()), s.Size() == 0
	return n
}

// decimal refuses an invalid one. To read it as bytes, as Avro allows, would
// turn numbers into garbage without a word.
func (c *compiler) decimal(logical hamba.LogicalSchema) node {
	d, ok := logical.(*hamba.DecimalLogicalSchema)
	if !ok || d.Precision() > maxDecimalDigits {
		c.err = fmt.Errorf("a decimal needs a precision from 1 to %d that its size holds, and a scale from 0 to that", maxDecimalDigits)
		return node{}
	}
	return node{op: opDecimal, kind: record.Decimal, precision: d.Precision(), scale: d.Scale()}
}
