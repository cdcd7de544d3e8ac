package postgres

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	maxPrecision = 1000
	// longText is a length that no one chose: it is the bound of a type for long text.
	longText = 1<<16 - 1
	// allIntervalFields is the upper half of the modifier of an interval that cuts off no field.
	allIntervalFields = 0x7fff << 16
)

// columnType is a type of the target.
type columnType struct {
	// sql is for DDL.
	sql   string
	holds schema.Type
	// family says what it compares with. It is Other for an override that we cannot read.
	family schema.Family
}

func (d *designer) builtInType(oid uint32, modifier int, sql string) columnType {
	return columnType{sql, typeID{oid, int32(modifier)}.describeIn(d.to.Charset, sql), families[oid]}
}

func (d *designer) textType() columnType { return d.builtInType(pgtype.TextOID, -1, "text") }

var unsizedTypes = map[schema.Family]struct {
	oid uint32
	sql string
}{
	schema.Boolean: {pgtype.BoolOID, "boolean"}, schema.Float32: {pgtype.Float4OID, "real"}, schema.Float64: {pgtype.Float8OID, "double precision"},
	schema.Binary: {pgtype.ByteaOID, "bytea"}, schema.Date: {pgtype.DateOID, "date"}, schema.UUID: {pgtype.UUIDOID, "uuid"},
	// jsonb would reorder keys, drop repeated ones and refuse \u0000.
	schema.JSON: {pgtype.JSONOID, "json"}, schema.XML: {pgtype.XMLOID, "xml"},
}

var clockTypes = map[schema.Family]struct {
	oid        uint32
	name, zone string
}{
	schema.Time: {pgtype.TimeOID, "time", "without time zone"}, schema.Duration: {pgtype.IntervalOID, "interval", ""},
	schema.Timestamp: {pgtype.TimestampOID, "timestamp", "without time zone"}, schema.Instant: {pgtype.TimestamptzOID, "timestamp", "with time zone"},
}

// neutralType chooses the type that holds every value of a column of any engine.
func (d *designer) neutralType(t *draft, c *columnDraft) columnType {
	from, subject := c.Type, "column "+c.Was
	if (c.Family == schema.JSON || c.Family == schema.XML) && t.isKeyed(c.Name) {
		t.noteType(schema.Changed, subject, "is text, since "+unsizedTypes[c.Family].sql+" cannot be in an index or a key", c)
		return d.textType()
	}
	if unsized, ok := unsizedTypes[c.Family]; ok {
		return d.builtInType(unsized.oid, -1, unsized.sql)
	}
	if _, ok := clockTypes[c.Family]; ok {
		return d.clockType(t, c)
	}
	switch c.Family {
	case schema.Integer:
		return d.integerType(from)
	case schema.Decimal:
		return d.numericType(from.Precision, from.Scale)
	case schema.Text:
		return d.sizedTextType(from)
	case schema.Bits:
		if from.Bits > 0 {
			return d.builtInType(pgtype.BitOID, from.Bits, fmt.Sprintf("bit(%d)", from.Bits))
		}
		return d.builtInType(pgtype.VarbitOID, -1, "bit varying")
	case schema.Enum:
		return d.enumType(t, c)
	case schema.Set:
		c.check = "pg_catalog.string_to_array(" + quote(c.Name) + ", ',') <@ ARRAY[" + dialect.JoinWith(storable(c.Members), ", ", quoteText) + "]::text[]"
		t.noteType(schema.Changed, subject, "is text with a check of its members, since PostgreSQL has no sets", c)
		return d.textType()
	case schema.Untyped:
		t.noteType(schema.AtRisk, subject, "has no type, and becomes text: numbers are spelled out, and bytes that are not text are set aside", c)
		return d.textType()
	}
	typ := d.textType()
	if from.Kind == record.Bytes {
		typ = d.builtInType(pgtype.ByteaOID, -1, "bytea")
	}
	t.noteType(schema.Changed, subject, "is "+typ.sql+" that holds each value as the source gives it, since PostgreSQL has no "+cmp.Or(from.SQL, "such type"), c)
	return typ
}

func (t *draft) isKeyed(column string) bool {
	return slices.ContainsFunc(t.Indexes, func(index schema.Index) bool {
		return isOrdered(index) && slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column })
	}) || slices.ContainsFunc(t.ForeignKeys, func(key schema.ForeignKey) bool { return slices.Contains(key.Columns, column) })
}

func (d *designer) integerType(from schema.Type) columnType {
	within := func(most int64) bool {
		return (from.Min != 0 || from.Max != 0) && -most-1 <= from.Min && from.Max <= most
	}
	switch {
	case from.Kind == record.Decimal:
		return d.numericType(from.Precision, 0)
	case within(math.MaxInt16):
		return d.builtInType(pgtype.Int2OID, -1, "smallint")
	case within(math.MaxInt32):
		return d.builtInType(pgtype.Int4OID, -1, "integer")
	}
	return d.builtInType(pgtype.Int8OID, -1, "bigint")
}

func (d *designer) numericType(precision, scale int) columnType {
	if precision > 0 && d.to.Major < 15 { // which has no scale outside the precision
		precision, scale = max(precision, precision-scale, scale), max(scale, 0)
	}
	if precision == 0 || max(precision, scale, -scale) > maxPrecision {
		return d.builtInType(pgtype.NumericOID, -1, "numeric")
	}
	return d.builtInType(pgtype.NumericOID, numericModifier(precision, scale), fmt.Sprintf("numeric(%d,%d)", precision, scale))
}

func (d *designer) sizedTextType(from schema.Type) columnType {
	length := int(from.Length)
	switch {
	case length == 0 || from.Length >= longText || d.to.Charset == "SQL_ASCII": // where a length counts bytes
		return d.textType()
	case from.Padded:
		return d.builtInType(pgtype.BPCharOID, length+modifierBias, fmt.Sprintf("character(%d)", length))
	}
	return d.builtInType(pgtype.VarcharOID, length+modifierBias, fmt.Sprintf("character varying(%d)", length))
}

func (d *designer) clockType(t *draft, c *columnDraft) columnType {
	clock, scale := clockTypes[c.Family], max(c.Type.Scale, 0)
	if scale > microDigits {
		t.note(schema.AtRisk, "column "+c.Was, "keeps six fractional digits of a second, so values with more are set aside")
		t.out.Notes[len(t.out.Notes)-1].Fix = "--rule seconds=round"
	}
	if scale >= microDigits {
		return d.builtInType(clock.oid, -1, words(clock.name, clock.zone))
	}
	modifier := scale
	if c.Family == schema.Duration {
		modifier |= allIntervalFields
	}
	return d.builtInType(clock.oid, modifier, words(fmt.Sprintf("%s(%d)", clock.name, scale), clock.zone))
}

// storable drops the texts that no value on the target can equal.
func storable(members []string) []string {
	return slices.DeleteFunc(slices.Clone(members), func(member string) bool {
		return strings.Contains(member, "\x00") || member != strings.ToValidUTF8(member, "")
	})
}

// enumType has a type made for the column. One that an earlier run left serves if its labels are the same.
func (d *designer) enumType(t *draft, c *columnDraft) columnType {
	var labels []string
	for _, member := range storable(c.Members) {
		if !slices.Contains(labels, member) {
			labels = append(labels, member)
		}
	}
	if slices.ContainsFunc(labels, func(label string) bool { return len(label) > maxNameBytes }) {
		c.check = quote(c.Name) + " IN (" + dialect.JoinWith(labels, ", ", quoteText) + ")"
		t.noteType(schema.Changed, "column "+c.Was, "is text with a check of its members, since one is too long for an enum", c)
		return d.textType()
	}
	name := invent(t.Name.Schema, t.Name.Name+"_"+c.Name, "_enum", func(name schema.TableName) bool {
		found, exists := d.target.enums[name]
		return !d.taken[name] && (!exists || slices.Equal(found, labels))
	})
	d.taken[name] = true
	d.Before = append(d.Before, newStep("type "+name.Name, existsIn(inTypes, "typ", name), "CREATE TYPE "+quoteTable(name)+" "+spellEnum(labels)))
	return columnType{quoteTable(name), typeID{}.describe(d.shownSchema(name.Schema) + quoteIfNeeded(name.Name)), schema.Enum}
}

// nativeType keeps the source's own type, or else gives text, in which any value can travel.
func (d *designer) nativeType(t *draft, c *columnDraft) columnType {
	declared, base := c.native.declared, c.native.base
	if declared.sql == "" {
		declared = d.resultType(c.Type.SQL)
		base = declared
	}
	sql, err := d.refer(declared)
	if err != nil {
		t.noteType(schema.Changed, "column "+c.Was, "is text and not "+declared.sql+", since "+err.Error(), c)
		c.Family, c.retyped = schema.Other, true
		return d.textType()
	}
	typ := columnType{sql, c.Type, c.Family}
	switch odd := c.Type.Scale < 0 || c.Type.Scale > c.Type.Precision; {
	case c.Type.SQL == "money":
		typ.holds = typeID{moneyOID, int32(d.target.moneyScale)}.describe("money")
	case c.Family == schema.Decimal && odd && d.to.Major < 15:
		c.retyped = true
		return d.numericType(c.Type.Precision, c.Type.Scale)
	case c.Type.Length > 0 && d.to.Charset == "SQL_ASCII":
		typ.holds.MaxBytes = c.Type.Length
	case c.Type.Length > 0:
		typ.holds.MaxBytes = 0
	}
	typ.holds.SQL = d.shown(base)
	return typ
}

// resultType finds a type by the name that a query's result gives it.
func (d *designer) resultType(shown string) reference {
	named := nativeServerOf(d.from).types
	for end := len(shown); end > 0; end = strings.LastIndexAny(shown[:end], "([") {
		if known, ok := named[shown[:end]]; ok {
			return reference{known.sql + shown[end:], known.object}
		}
	}
	return reference{sql: shown}
}

var overrideFamilies = map[string]schema.Family{
	"smallint": schema.Integer, "int2": schema.Integer, "integer": schema.Integer, "int": schema.Integer, "int4": schema.Integer,
	"bigint": schema.Integer, "int8": schema.Integer, "numeric": schema.Decimal, "decimal": schema.Decimal,
	"real": schema.Float32, "float4": schema.Float32, "double precision": schema.Float64, "float8": schema.Float64, "float": schema.Float64,
	"text": schema.Text, "varchar": schema.Text, "character varying": schema.Text, "char": schema.Text, "character": schema.Text,
	"boolean": schema.Boolean, "bool": schema.Boolean, "uuid": schema.UUID, "bytea": schema.Binary,
	"date": schema.Date, "timestamp": schema.Timestamp, "timestamp without time zone": schema.Timestamp,
	"timestamptz": schema.Instant, "timestamp with time zone": schema.Instant,
}

func overrideType(sql string) columnType {
	name, _, _ := strings.Cut(strings.ToLower(sql), "(")
	family := overrideFamilies[strings.TrimSpace(name)]
	if strings.HasSuffix(sql, "]") {
		family = schema.Array
	}
	return columnType{sql, schema.Type{SQL: sql}, family}
}

var bitStringName = regexp.MustCompile(`(?i)^\s*(?:(varbit|bit\s+varying)|bit)\s*(?:\(\s*(\d+)\s*\))?\s*$`)

// bitStringType is zero for a type that is no bit string.
func bitStringType(sql string) schema.Type {
	match := bitStringName.FindStringSubmatch(sql)
	switch {
	case match == nil:
		return schema.Type{}
	case match[1] != "":
		return schema.Type{Kind: record.String, SQL: sql, Bits: schema.AnyBits}
	}
	return schema.Type{Kind: record.String, SQL: sql, Bits: max(int(number(match[2])), 1)}
}

// widening has the place of each family of numbers: one converts by itself to those after it.
var widening = map[schema.Family]int{schema.Integer: 1, schema.Decimal: 2, schema.Float32: 3, schema.Float64: 3}

// canRefer reports whether a foreign key can go from one type to another.
func canRefer(from, to columnType) bool {
	moments := []schema.Family{schema.Date, schema.Timestamp, schema.Instant}
	switch {
	case from.family == schema.Other || to.family == schema.Other:
		return true // for the server to judge
	case widening[from.family] > 0:
		return widening[from.family] <= widening[to.family]
	case from.family == schema.Enum:
		return from.sql == to.sql
	}
	return from.family == to.family || slices.Contains(moments, from.family) && slices.Contains(moments, to.family)
}
