package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// attributesSQL gives pg_get_expr no table for a default, which spares the server opening it.
const attributesSQL = `SELECT attrelid, attnum, attname, atttypid, atttypmod, attcollation, attnotnull, attidentity, attgenerated, attislocal,
	atthasmissing, attstorage, nullif(attstattarget, -1) AS statistics, to_json(attoptions) AS options, %s, d.oid AS fill_oid,
	pg_get_expr(adbin, CASE attgenerated WHEN '' THEN 0 ELSE adrelid END) AS fill
FROM pg_attribute LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
WHERE attrelid IN (SELECT oid FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND oid >= ` + firstUserOID + `)
	AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`

var (
	storages     = map[string]string{"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}
	compressions = map[string]string{"p": "pglz", "l": "lz4"}
)

func (r *catalogueReader) readColumns(ctx context.Context) error {
	owned := map[address][]*object{}
	for oid, o := range r.sequences {
		if tie, ok := r.ties[oid]; ok {
			owned[tie.column] = append(owned[tie.column], o)
		}
	}
	return r.link.each(ctx, fmt.Sprintf(attributesSQL, r.since(14, "attcompression", "''")), func(e entry) {
		t := r.tables[e.text("attrelid")]
		if t == nil {
			return
		}
		at, name := address{inRelations, t.oid, e.text("attnum")}, e.text("attname")
		native := &nativeColumn{
			owns: owned[at], notNull: e.is("attnotnull"), hasDefault: e.text("fill_oid") != "", identity: e.text("attidentity") != "",
			local: e.is("attislocal"), compression: compressions[e.text("attcompression")], options: usersOptions(decoded[[]string](e, "options")),
			statistics: e.text("statistics"),
		}
		column := schema.ColumnDefinition{
			Column: schema.Column{Name: name}, Was: name, Comment: r.comments[at], Stamp: at.part, Backfilled: e.is("atthasmissing"), Native: native,
		}
		r.readType(t, &column, e)
		column.NotNull = native.notNull || native.domainNotNull
		column.HasDefault = native.hasDefault || native.identity || native.domainDefault
		if native.hasDefault {
			native.uses = r.uses(address{inDefaults, e.text("fill_oid"), "0"})
			column.Default = unparsed(e.text("fill"))
			if o := r.sequenceNamedIn(e.text("fill"), t.Name.Schema); o != nil {
				native.uses, column.Default = []*object{o}, unparsed("nextval("+quoteText(quoteTable(o.was))+"::regclass)")
			}
		}
		if generated := e.text("attgenerated"); generated != "" {
			column.Generated, column.Virtual, column.Computed, column.Default = true, generated == "v", column.Default, nil
			if r.catalogue.Server.Major < 15 { // which keeps them with the column
				native.uses = r.uses(at)
			}
		}
		r.linkSequences(t, &column, e.text("attidentity") == "a")
		collation := e.text("attcollation")
		t.collated = t.collated || collation != "0" && collation != defaultCollationOID
		t.names[at.part], t.collations[at.part], t.Columns = name, collation, append(t.Columns, column)
	})
}

// usersOptions drops what some builds of the server keep among a column's options for
// themselves, such as pg_attver, and other builds refuse.
func usersOptions(options []string) []string {
	return slices.DeleteFunc(options, func(option string) bool { return strings.HasPrefix(option, "pg_") })
}

// readType follows the declared type down to its base. For other engines, what
// its domains add becomes the column's own.
func (r *catalogueReader) readType(t *tableReading, column *schema.ColumnDefinition, e entry) {
	native, key := column.Native.(*nativeColumn), typeKey{e.text("atttypid"), e.text("atttypmod")}
	native.declared, native.collation = r.typeReference(key), r.collationReference(e.text("attcollation"), key.oid)
	typ := r.types[key.oid]
	if typ != nil && typ.text("typstorage") != e.text("attstorage") {
		native.storage = storages[e.text("attstorage")]
	}
	for ; typ != nil && typ.text("typtype") == "d"; typ = r.types[key.oid] {
		native.domainNotNull = native.domainNotNull || typ.is("typnotnull")
		if fill := typ.text("fill"); fill != "" && !native.domainDefault {
			native.domainDefault, column.Default = true, unparsed(fill)
			native.uses = r.uses(address{inTypes, typ.text("oid"), "0"})
		}
		for _, check := range typ.checks {
			t.Checks = append(t.Checks, schema.Check{
				Condition: unparsed(replaceValue(check.text("sql"), quote(column.Name))), Unvalidated: !check.is("convalidated"),
				Native: &nativeCheck{ofDomain: true, uses: r.uses(address{inConstraints, check.text("oid"), "0"})},
			})
		}
		key = typeKey{typ.text("typbasetype"), typ.text("typtypmod")}
	}
	native.base = r.typeReference(key)
	id := r.link.typeID(uint32(number(key.oid)), int32(number(key.modifier)))
	column.Type, column.Family = id.describeIn(r.catalogue.Server.Charset, r.shown[key]), families[id.oid]
	column.Folds = r.collations[e.text("attcollation")].folds
	switch {
	case typ == nil:
	case typ.text("element") != "0" && strings.HasSuffix(column.Type.SQL, "[]"):
		column.Family = schema.Array
	case typ.text("typtype") == "e":
		column.Family, column.Members = schema.Enum, nativeServerOf(r.catalogue.Server).enums[typ.name]
	case typ.text("typtype") == "b" && typ.name.Name == "citext":
		column.Family, column.Folds = schema.Text, true
	case typ.text("typtype") == "b" && slices.Contains(spatialTypes, typ.name.Name):
		column.Family = schema.Spatial
	}
}

// replaceValue puts a column where a domain's check has VALUE.
func replaceValue(sql, column string) string {
	return replaceTokens(sql, func(tokens []sqlexpr.Token) (string, int) {
		if tokens[0].Kind == sqlexpr.WordToken && tokens[0].Text == "VALUE" {
			return column, 1
		}
		return "", 0
	})
}

var families = map[uint32]schema.Family{
	pgtype.BoolOID: schema.Boolean, pgtype.Int2OID: schema.Integer, pgtype.Int4OID: schema.Integer, pgtype.Int8OID: schema.Integer,
	pgtype.NumericOID: schema.Decimal, moneyOID: schema.Decimal, pgtype.Float4OID: schema.Float32, pgtype.Float8OID: schema.Float64,
	pgtype.TextOID: schema.Text, pgtype.VarcharOID: schema.Text, pgtype.BPCharOID: schema.Text, pgtype.NameOID: schema.Text,
	pgtype.ByteaOID: schema.Binary, pgtype.BitOID: schema.Bits, pgtype.VarbitOID: schema.Bits,
	pgtype.DateOID: schema.Date, pgtype.TimeOID: schema.Time, pgtype.TimestampOID: schema.Timestamp, pgtype.TimestamptzOID: schema.Instant,
	pgtype.UUIDOID: schema.UUID, pgtype.JSONOID: schema.JSON, pgtype.JSONBOID: schema.JSON, pgtype.XMLOID: schema.XML,
}

var spatialTypes = []string{"point", "line", "lseg", "box", "path", "polygon", "circle", "geometry", "geography", "raster"}

func (r *catalogueReader) completeColumns(t *tableReading) {
	for i := range t.Columns {
		column := &t.Columns[i]
		native := column.Native.(*nativeColumn)
		column.Default, column.Computed = r.parse(column.Default, t, native.uses), r.parse(column.Computed, t, native.uses)
		if native.counter == nil {
			continue
		}
		lackIf := func(has bool, what string, carried bool) {
			if has {
				t.Lacks = append(t.Lacks, schema.Lack{Subject: "column " + column.Name + ": " + what, Column: column.Name, Native: carried})
			}
		}
		s := native.counter.detail.(*sequence)
		lackIf(s.unread && !t.Partition, "the next value of "+native.counter.String()+", on which the user has no SELECT", false)
		lackIf(s.users-s.partitions > 1, "sharing "+native.counter.String()+" with other columns", true)
		lackIf(s.cycles, "the cycling of "+native.counter.String(), true)
	}
}
