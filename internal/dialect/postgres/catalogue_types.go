package postgres

import (
	"context"
	"fmt"

	"github.com/levada-flow/levada/internal/table/schema"
)

type typeKey struct{ oid, modifier string }

const noModifier = "-1"

// spellingsSQL is run on the user's search path too.
const spellingsSQL = `SELECT id, modifier, pg_catalog.format_type(id, modifier) AS sql FROM (
	SELECT atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attrelid >= ` + firstUserOID + ` AND attnum > 0 AND NOT attisdropped
	UNION SELECT typbasetype, typtypmod FROM pg_catalog.pg_type WHERE typtype = 'd'
	UNION SELECT rngsubtype, -1 FROM pg_catalog.pg_range
	UNION SELECT oid, -1 FROM pg_catalog.pg_type WHERE oid >= ` + firstUserOID + ` AND typtype <> 'c' AND typcategory <> 'A'
	UNION SELECT reltype, -1 FROM pg_catalog.pg_class WHERE relkind = 'c') AS used (id, modifier)`

func (r *catalogueReader) readSpellings(ctx context.Context) error {
	r.shown, r.spelled = map[typeKey]string{}, map[typeKey]string{}
	into := func(names map[typeKey]string) func(entry) {
		return func(e entry) { names[typeKey{e.text("id"), e.text("modifier")}] = e.text("sql") }
	}
	if err := r.link.each(ctx, spellingsSQL, into(r.shown)); err != nil {
		return err
	}
	return r.link.each(ctx, "SET LOCAL search_path = ''; "+spellingsSQL, into(r.spelled))
}

// typeReading is a row of pg_type, with those that belong to it.
type typeReading struct {
	entry
	name           schema.TableName
	users          bool
	checks, fields []entry
	span           entry
}

// typesSQL leaves out the types of tables' rows, and arrays of them, unless something refers to one.
const typesSQL = `WITH referred AS (SELECT unnest(ARRAY[t.oid, typelem]) AS id FROM pg_type t
	WHERE t.oid IN (SELECT refobjid FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND deptype = 'n'))
SELECT t.oid, typnamespace, typname, typtype, CASE WHEN typlen = -1 AND typtype = 'b' THEN typelem ELSE 0 END AS element,
	typbasetype, typtypmod, typnotnull, typcollation, typstorage, pg_get_expr(typdefaultbin, 0) AS fill, typrelid,
	typtype = 'c' AND (SELECT relkind <> 'c' FROM pg_class WHERE oid = typrelid) AS of_table
FROM pg_type t WHERE t.oid < ` + firstUserOID + ` OR t.oid IN (SELECT id FROM referred)
	OR typtype <> 'c' AND typcategory <> 'A' OR typtype = 'd' OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c')`

const (
	domainChecksSQL = `SELECT oid, contypid, conname, convalidated, pg_get_expr(conbin, 0) AS sql
		FROM pg_constraint WHERE contypid <> 0 AND contype = 'c' ORDER BY conname`
	fieldsSQL = `SELECT reltype, attname, atttypid, atttypmod, attcollation FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		WHERE attrelid = ANY (%s) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`
	rangesSQL = `SELECT rngtypid, rngsubtype, rngcollation, rngsubopc, opcdefault, opcnamespace, opcname,
		rngcanonical::oid, rngsubdiff::oid, rngsubdiff::text AS difference, %s FROM pg_range JOIN pg_opclass o ON o.oid = rngsubopc`
)

func (r *catalogueReader) readTypes(ctx context.Context) error {
	var relations []string
	err := r.link.each(ctx, typesSQL, func(e entry) {
		t := &typeReading{entry: e}
		t.name, t.users = r.name(e, "typnamespace", "typname")
		if r.types[e.text("oid")] = t; t.users && e.text("typtype") == "c" {
			relations = append(relations, e.text("typrelid"))
		}
	})
	if err != nil {
		return err
	}
	for _, part := range []struct {
		sql, owner string
		add        func(t *typeReading, e entry)
	}{
		{domainChecksSQL, "contypid", func(t *typeReading, e entry) { t.checks = append(t.checks, e) }},
		{fmt.Sprintf(fieldsSQL, oidList(relations)), "reltype", func(t *typeReading, e entry) { t.fields = append(t.fields, e) }},
		{fmt.Sprintf(rangesSQL, r.since(14, "rngmultitypid", "0")), "rngtypid", func(t *typeReading, e entry) {
			if t.span = e; r.types[e.text("rngmultitypid")] != nil {
				r.types[e.text("rngmultitypid")].span = e
			}
		}},
	} {
		err := r.link.each(ctx, part.sql, func(e entry) {
			if t := r.types[e.text(part.owner)]; t != nil {
				part.add(t, e)
			}
		})
		if err != nil {
			return err
		}
	}
	named := map[string]reference{}
	for oid, t := range r.types {
		if key := (typeKey{oid, noModifier}); t.users && r.shown[key] != "" && t.text("element") == "0" {
			named[r.shown[key]] = r.typeReference(key)
		}
	}
	nativeServerOf(r.catalogue.Server).types = named
	return nil
}

func (r *catalogueReader) typeReference(key typeKey) reference {
	return reference{r.spelled[key], r.resolve(address{inTypes, key.oid, "0"})}
}

// collationReference is empty for the collation that a type has anyway.
func (r *catalogueReader) collationReference(oid, typeOID string) reference {
	if t := r.types[typeOID]; t != nil && t.text("typcollation") == oid {
		return reference{}
	}
	return r.collations[oid].reference
}

// newTypes has the release that brought each built-in type that 12 lacks.
var newTypes = map[string]int{
	"xid8": 13, "pg_snapshot": 13, "regcollation": 13, "int4multirange": 14, "int8multirange": 14,
	"nummultirange": 14, "tsmultirange": 14, "tstzmultirange": 14, "datemultirange": 14,
}

func (r *catalogueReader) resolveType(oid string) *object {
	t := r.types[oid]
	switch {
	case t == nil:
		return nil
	case t.text("element") != "0":
		return r.resolve(address{inTypes, t.text("element"), "0"})
	case !t.users && newTypes[t.name.Name] > 0:
		return r.add(inTypes, oid, "type", t.name, newType{newTypes[t.name.Name]})
	case !t.users:
		return nil
	}
	o := r.add(inTypes, oid, "type", t.name, nil)
	switch t.text("typtype") {
	case "e":
		o.detail = enum{nativeServerOf(r.catalogue.Server).enums[t.name]}
	case "d":
		r.readDomain(o, t)
	case "c":
		r.readComposite(o, t)
	case "r":
		r.readRange(o, t)
	case "m":
		o.detail = multirange{}
		o.uses = []*object{r.resolve(address{inTypes, t.span.text("rngtypid"), "0"})}
	}
	if o.detail == nil {
		o.kind += " " + t.name.String()
	}
	return o
}

func (r *catalogueReader) readDomain(o *object, t *typeReading) {
	base := typeKey{t.text("typbasetype"), t.text("typtypmod")}
	d := &domain{notNull: t.is("typnotnull")}
	o.kind, o.detail = "domain", d
	d.base, d.collation = r.typeReference(base), r.collationReference(t.text("typcollation"), base.oid)
	o.uses = d.base.uses()
	if d.fill.sql = t.text("fill"); d.fill.sql != "" {
		d.fill.uses = r.uses(address{inTypes, t.text("oid"), "0"})
	}
	for _, e := range t.checks {
		uses := r.uses(address{inConstraints, e.text("oid"), "0"})
		d.checks = append(d.checks, domainCheck{clause{e.text("sql"), uses}, e.text("conname"), e.is("convalidated")})
	}
	for _, used := range o.everyUse() {
		if s, ok := used.detail.(*sequence); ok {
			s.shared = true
		}
	}
}

func (r *catalogueReader) readComposite(o *object, t *typeReading) {
	c := &composite{ofTable: t.is("of_table")}
	o.detail = c
	for _, e := range t.fields {
		key := typeKey{e.text("atttypid"), e.text("atttypmod")}
		f := field{e.text("attname"), r.typeReference(key), r.collationReference(e.text("attcollation"), key.oid)}
		c.fields, o.uses = append(c.fields, f), append(o.uses, f.typ.uses()...)
	}
}

func (r *catalogueReader) readRange(o *object, t *typeReading) {
	e := t.span
	if e.text("rngcanonical") != "0" { // such a function is written in C
		return
	}
	span := &rangeType{subtype: r.typeReference(typeKey{e.text("rngsubtype"), noModifier})}
	span.collation = r.collationReference(e.text("rngcollation"), e.text("rngsubtype"))
	if !e.is("opcdefault") {
		name, _ := r.name(e, "opcnamespace", "opcname")
		span.opclass = reference{quoteTable(name), r.resolve(address{inOpclasses, e.text("rngsubopc"), "0"})}
	}
	if e.text("rngsubdiff") != "0" {
		span.difference = reference{e.text("difference"), r.resolve(address{inRoutines, e.text("rngsubdiff"), "0"})}
	}
	if many := r.types[e.text("rngmultitypid")]; many != nil {
		span.multirange = many.name
	}
	o.detail, o.uses = span, append(span.subtype.uses(), span.opclass.uses()...)
}
