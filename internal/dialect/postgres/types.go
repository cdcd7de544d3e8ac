package postgres

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// codec is how a type crosses the wire.
type codec uint8

const (
	// opaque types have no binary form of ours. They travel as their text.
	opaque codec = iota
	// verbatim types have their text as their binary form.
	verbatim
	padded
	jsonb
	bytea
	boolean
	int2
	int4
	int8
	float4
	float8
	numeric
	money
	date
	clock
	timestamp
	instant
	uuid
)

// codecs gives the kind of each codec, and its size where that is fixed.
var codecs = [...]struct {
	kind record.Kind
	size int
}{
	opaque: {record.String, 0}, verbatim: {record.String, 0}, padded: {record.String, 0}, jsonb: {record.String, 0},
	bytea: {record.Bytes, 0}, boolean: {record.Bool, 1}, uuid: {record.UUID, 16},
	int2: {record.Int, 2}, int4: {record.Int, 4}, int8: {record.Int, 8},
	float4: {record.Float32, 4}, float8: {record.Float64, 8}, numeric: {record.Decimal, 0}, money: {record.Decimal, 8},
	date: {record.Date, 4}, clock: {record.Time, 8}, timestamp: {record.Timestamp, 8}, instant: {record.Instant, 8},
}

var builtIn = map[uint32]codec{
	pgtype.TextOID: verbatim, pgtype.VarcharOID: verbatim, pgtype.JSONOID: verbatim, pgtype.JSONBOID: jsonb,
	pgtype.BPCharOID: padded, pgtype.ByteaOID: bytea, pgtype.BoolOID: boolean, pgtype.UUIDOID: uuid,
	pgtype.Int2OID: int2, pgtype.Int4OID: int4, pgtype.Int8OID: int8,
	pgtype.Float4OID: float4, pgtype.Float8OID: float8, pgtype.NumericOID: numeric, moneyOID: money,
	pgtype.DateOID: date, pgtype.TimeOID: clock, pgtype.TimestampOID: timestamp, pgtype.TimestamptzOID: instant,
}

const (
	// modifierBias is added to the modifiers of numeric, char and varchar.
	modifierBias = 4
	maxNameBytes = 63
	// microDigits is the precision of a time that declares none.
	microDigits = 6
)

// typeID is a type that is not a domain, with its modifier, or -1 for none.
type typeID struct {
	oid      uint32
	modifier int32
}

func (l *link) typeID(oid uint32, modifier int32) typeID {
	if oid == moneyOID {
		modifier = int32(l.moneyScale)
	}
	return typeID{oid, modifier}
}

// typeInfo is what the catalogue adds to a typeID.
type typeInfo struct {
	typeID
	sql   string
	codec codec
	// element is the type of an array's elements, and otherwise oid.
	element uint32
	// bare is sql with no modifier.
	bare string
}

// knownTypes returns the type of each field, or false if one is not cached.
func (d *database) knownTypes(fields []pgproto3.FieldDescription) ([]typeInfo, bool) {
	types := make([]typeInfo, len(fields))
	for i, field := range fields {
		info, ok := d.types.Load(typeID{field.DataTypeOID, field.TypeModifier})
		if !ok {
			return nil, false
		}
		types[i] = info.(typeInfo)
	}
	return types, true
}

// learnTypes reads the type of each field from the catalogue, and caches it.
func (c *conn) learnTypes(ctx context.Context, fields []pgproto3.FieldDescription) error {
	wanted := make([]string, len(fields))
	for i, field := range fields {
		wanted[i] = fmt.Sprintf("(%d, %d::oid, %d)", i, field.DataTypeOID, field.TypeModifier)
	}
	found, err := c.link.script(ctx, `SELECT pg_catalog.format_type(id, modifier), typtype = 'e', CASE typcategory WHEN 'A' THEN typelem ELSE id END,
		pg_catalog.format_type(id, -1)
		FROM (VALUES `+strings.Join(wanted, ", ")+`) AS wanted (place, id, modifier) LEFT JOIN pg_catalog.pg_type ON oid = id ORDER BY place`)
	if err != nil {
		return err
	}
	for i, row := range found.rows {
		id := typeID{fields[i].DataTypeOID, fields[i].TypeModifier}
		info := typeInfo{typeID: c.link.typeID(id.oid, id.modifier), sql: row[0], codec: builtIn[id.oid], element: uint32(number(row[2])), bare: row[3]}
		if row[1] == "t" {
			info.codec = verbatim
		}
		c.db.types.Store(id, info)
	}
	return nil
}

// describe says which values the type holds exactly.
func (id typeID) describe(sql string) schema.Type {
	codec := builtIn[id.oid]
	t := schema.Type{Kind: codecs[codec].kind, SQL: sql, Form: id.form()}
	t.NoNUL = t.Kind == record.String
	switch codec {
	case int2:
		t.Min, t.Max = math.MinInt16, math.MaxInt16
	case int4:
		t.Min, t.Max = math.MinInt32, math.MaxInt32
	case int8:
		t.Min, t.Max = math.MinInt64, math.MaxInt64
	case numeric:
		t.Precision, t.Scale = numericBounds(id.modifier)
	case money:
		t.Precision, t.Scale = moneyDigits, int(id.modifier)
	case date:
		t.Min, t.Max = firstDay, lastDay
	case clock:
		t.Scale = secondDigits(id.modifier)
	case timestamp, instant:
		t.Min, t.Max, t.Scale = firstMicro, math.MaxInt64, secondDigits(id.modifier)
	}
	switch id.oid {
	case pgtype.VarcharOID, pgtype.BPCharOID:
		t.Length, t.Padded = max(int64(id.modifier)-modifierBias, 0), codec == padded
	case pgtype.BitOID:
		t.Bits = int(id.modifier)
	case pgtype.VarbitOID:
		t.Bits = schema.AnyBits
	case pgtype.NameOID:
		t.MaxBytes = maxNameBytes
	case pgtype.QCharOID:
		t.MaxBytes = 1
	}
	if codec.hasSpecials() || codec == money {
		t.Special = func(text []byte) bool {
			_, ok := appendSpecial(nil, codec, id.modifier, text)
			return ok
		}
	}
	return t
}

// describeIn is describe for a database with this encoding.
func (id typeID) describeIn(encoding, sql string) schema.Type {
	t := id.describe(sql)
	if t.Length > 0 && encoding == "SQL_ASCII" {
		t.MaxBytes = t.Length // there each byte is a character
	}
	return t
}

// hasSpecials reports whether the type has values that its kind cannot hold.
func (c codec) hasSpecials() bool {
	return c == numeric || c == date || c == clock || c == timestamp || c == instant
}

func (t typeInfo) field(name string) record.Field {
	field := record.Field{Name: name, Kind: codecs[t.codec].kind, SQLType: t.sql}
	if t.codec.hasSpecials() {
		field.Also = []record.Kind{record.String}
	}
	switch t.codec {
	case int2, int4:
		field.Bits = 32
	case money:
		field.Precision, field.Scale = moneyDigits, int(t.modifier)
	case numeric:
		// numeric(2,-3) fits (5,0) and numeric(2,5) fits (5,5), which others can spell.
		precision, scale := numericBounds(t.modifier)
		field.Precision, field.Scale = max(precision, precision-scale, scale), max(scale, 0)
	}
	return field
}

func numericModifier(precision, scale int) int { return (precision<<16 | scale&0x7ff) + modifierBias }

func numericBounds(modifier int32) (precision, scale int) {
	if modifier < modifierBias {
		return 0, 0
	}
	packed := int(modifier - modifierBias)
	// The scale is a signed number of eleven bits.
	return packed >> 16, (packed&0x7ff ^ 0x400) - 0x400
}

func secondDigits(modifier int32) int {
	if modifier < 0 {
		return microDigits
	}
	// An interval keeps its fields in the upper half.
	return min(int(modifier&0xffff), microDigits)
}

var parameterTypes = map[record.Kind]uint32{
	record.Bool: pgtype.BoolOID, record.Int: pgtype.Int8OID, record.Decimal: pgtype.NumericOID,
	record.Float32: pgtype.Float4OID, record.Float64: pgtype.Float8OID,
	record.Bytes: pgtype.ByteaOID, record.UUID: pgtype.UUIDOID, record.Date: pgtype.DateOID, record.Time: pgtype.TimeOID,
	record.Timestamp: pgtype.TimestampOID, record.Instant: pgtype.TimestamptzOID,
}

// parameterType types an argument as the server would type its literal. Text
// and NULL get 0, and so whatever type their place calls for.
func parameterType(arg record.Value) uint32 {
	if arg.Kind == record.Int && arg.Int == int64(int32(arg.Int)) {
		return pgtype.Int4OID
	}
	return parameterTypes[arg.Kind]
}
