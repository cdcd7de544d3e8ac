package postgres

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// address is how the catalogue refers to anything: a system table, a row of it,
// and the number of a column or "0".
type address struct{ class, oid, part string }

// The classes of address.
const (
	inRelations   = "pg_class"
	inTypes       = "pg_type"
	inDefaults    = "pg_attrdef"
	inConstraints = "pg_constraint"
	inCollations  = "pg_collation"
	inExtensions  = "pg_extension"
	inRoutines    = "pg_proc"
	inOpclasses   = "pg_opclass"
)

// dependencies is what pg_depend and pg_description say of the user's things.
type dependencies struct {
	refers map[address][]address
	// owners has the extension, or the range type, that a thing comes with.
	owners map[address]address
	// ties has the column that a relation goes with.
	ties         map[string]tie
	descriptions map[address]string
	comments     map[address]string
	objects      map[address]*object
}

type tie struct {
	column   address
	internal bool
}

// dependenciesSQL takes for a use what a generated column goes with, which is how older releases record it.
const dependenciesSQL = `SELECT classid::regclass AS class, objid, objsubid, refclassid::regclass AS refclass, refobjid, refobjsubid, deptype,
	CASE WHEN deptype = 'n' AND refobjsubid = 0 AND (refclassid <> 'pg_class'::regclass OR classid <> refclassid)
		THEN pg_describe_object(refclassid, refobjid, 0) END AS description
FROM (SELECT classid, objid, objsubid, refclassid, refobjid, refobjsubid,
	CASE WHEN deptype = 'a' AND objsubid > 0 THEN 'n' ELSE deptype END AS deptype FROM pg_depend) d
WHERE refobjid >= ` + firstUserOID + ` AND refclassid <> 'pg_namespace'::regclass AND (deptype = 'e'
	OR deptype = 'n' AND refobjsubid = 0 AND classid = ANY ('{pg_class, pg_type, pg_attrdef, pg_constraint}'::regclass[])
		AND (classid <> 'pg_constraint'::regclass OR objid IN (SELECT oid FROM pg_constraint WHERE contype = 'c'))
	OR deptype = 'i' AND classid = 'pg_proc'::regclass
	OR deptype IN ('a', 'i') AND classid = 'pg_class'::regclass AND refobjsubid > 0)`

func (r *catalogueReader) readDependencies(ctx context.Context) error {
	r.dependencies = dependencies{
		refers: map[address][]address{}, owners: map[address]address{}, ties: map[string]tie{},
		descriptions: map[address]string{}, comments: map[address]string{}, objects: map[address]*object{},
	}
	err := r.link.each(ctx, dependenciesSQL, func(e entry) {
		from := address{e.text("class"), e.text("objid"), e.text("objsubid")}
		to := address{e.text("refclass"), e.text("refobjid"), e.text("refobjsubid")}
		switch how := e.text("deptype"); {
		case how == "n":
			r.refers[from] = append(r.refers[from], to)
			r.descriptions[to] = cmp.Or(e.text("description"), r.descriptions[to])
		case how == "e" || from.class == inRoutines:
			r.owners[from] = to
		default:
			r.ties[from.oid] = tie{to, how == "i"}
		}
	})
	if err != nil {
		return err
	}
	return r.link.each(ctx, "SELECT classoid::regclass AS class, objoid, objsubid, description FROM pg_description WHERE objoid >= "+firstUserOID,
		func(e entry) {
			r.comments[address{e.text("class"), e.text("objoid"), e.text("objsubid")}] = e.text("description")
		})
}

// resolve returns what a target needs in order to have a thing, or nil for nothing.
func (r *catalogueReader) resolve(at address) *object {
	if owner, ok := r.owners[at]; ok {
		return r.resolve(owner)
	}
	if known, ok := r.objects[at]; ok {
		return known
	}
	switch {
	case at.class == inTypes:
		return r.resolveType(at.oid)
	case at.class == inCollations:
		return r.collations[at.oid].object
	case number(at.oid) < number(firstUserOID):
		return nil
	}
	r.objects[at] = &object{kind: cmp.Or(r.descriptions[at], "a routine")}
	return r.objects[at]
}

// uses resolves all that something refers to, but for things of the given classes.
func (r *catalogueReader) uses(from address, except ...string) (uses []*object) {
	for _, to := range r.refers[from] {
		if slices.Contains(except, to.class) {
			continue
		}
		if o := r.resolve(to); o != nil && !slices.Contains(uses, o) {
			uses = append(uses, o)
		}
	}
	return uses
}

// firstUncarried finds something that no target gets.
func firstUncarried(uses []*object) *object {
	for _, o := range uses {
		if o.detail == nil {
			return o
		}
		if deeper := firstUncarried(o.uses); deeper != nil {
			return deeper
		}
	}
	return nil
}

func (r *catalogueReader) add(class, oid, kind string, name schema.TableName, detail any) *object {
	at := address{class, oid, "0"}
	r.objects[at] = &object{kind: kind, was: name, comment: r.comments[at], detail: detail}
	return r.objects[at]
}

func (r *catalogueReader) readExtensions(ctx context.Context) error {
	err := r.link.each(ctx, "SELECT oid, extname, extnamespace FROM pg_extension WHERE extname <> 'plpgsql'", func(e entry) {
		name, _ := r.name(e, "extnamespace", "extname")
		r.add(inExtensions, e.text("oid"), "extension", name, extension{}).comment = ""
	})
	if err != nil {
		return err
	}
	const required = "SELECT objid, refobjid FROM pg_depend WHERE classid = 'pg_extension'::regclass AND refclassid = classid ORDER BY refobjid"
	return r.link.each(ctx, required, func(e entry) {
		from, to := r.objects[address{inExtensions, e.text("objid"), "0"}], r.objects[address{inExtensions, e.text("refobjid"), "0"}]
		if from != nil && to != nil {
			from.uses = append(from.uses, to)
		}
	})
}

type collationReading struct {
	reference
	folds bool
}

// collationsSQL goes by JSON because the fields of a locale differ among releases.
const collationsSQL = `SELECT oid, collnamespace, collname, collprovider, collisdeterministic, collcollate, collctype,
	coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', collcollate::text) AS locale, to_jsonb(c) ->> 'collicurules' AS rules
FROM pg_collation c`

func (r *catalogueReader) readCollations(ctx context.Context) error {
	return r.link.each(ctx, collationsSQL, func(e entry) {
		name, users := r.name(e, "collnamespace", "collname")
		at := address{inCollations, e.text("oid"), "0"}
		read := collationReading{reference{sql: quoteTable(name)}, !e.is("collisdeterministic")}
		if owner, member := r.owners[at]; member {
			read.object = r.resolve(owner)
		} else if users {
			read.object = r.add(inCollations, at.oid, "collation", name, collationOf(e))
		} else {
			read.sql, read.object = quote(name.Name), &object{kind: "collation", was: name, detail: systemCollation{}}
		}
		r.collations[at.oid] = read
	})
}

func collationOf(e entry) collation {
	c := collation{provider: "icu", options: "locale = " + quoteText(e.text("locale"))}
	switch e.text("collprovider") {
	case "c":
		c.provider, c.options = "libc", "lc_collate = "+quoteText(e.text("collcollate"))+", lc_ctype = "+quoteText(e.text("collctype"))
	case "b":
		c.provider, c.since = "builtin", 17
	}
	if !e.is("collisdeterministic") {
		c.options += ", deterministic = false"
	}
	if rules := e.text("rules"); rules != "" {
		c.options, c.since = c.options+", rules = "+quoteText(rules), 16
	}
	return c
}

// everyUse is all that an object refers to, also in parts that it can do without.
func (o *object) everyUse() []*object {
	uses := o.uses
	switch detail := o.detail.(type) {
	case *domain:
		uses = slices.Concat(uses, detail.collation.uses(), detail.fill.uses)
		for _, check := range detail.checks {
			uses = append(uses, check.uses...)
		}
	case *rangeType:
		uses = slices.Concat(uses, detail.collation.uses(), detail.difference.uses())
	case *composite:
		for _, f := range detail.fields {
			uses = slices.Concat(uses, f.collation.uses())
		}
	}
	return uses
}

// listSupports leaves out a sequence that is merely the counter of one column.
func (r *catalogueReader) listSupports() {
	used := map[*object]bool{}
	var use func(uses []*object)
	use = func(uses []*object) {
		for _, o := range uses {
			if !used[o] {
				used[o] = true
				use(o.everyUse())
			}
		}
	}
	listed := map[*object]bool{}
	for _, t := range r.tables {
		use(t.native.keyUses)
		for _, column := range t.Columns {
			native := column.Native.(*nativeColumn)
			use(slices.Concat(native.declared.uses(), native.collation.uses(), native.uses, native.owns))
			if native.counter != nil {
				s := native.counter.detail.(*sequence)
				listed[native.counter] = s.users-s.partitions <= 1
			}
		}
		for _, index := range t.Indexes {
			use(index.Native.(*nativeIndex).uses)
		}
		for _, check := range t.Checks {
			use(check.Native.(*nativeCheck).uses)
		}
	}
	var list func(o *object)
	list = func(o *object) {
		if listed[o] {
			return
		}
		listed[o] = true
		for _, needed := range o.everyUse() {
			list(needed)
		}
		switch o.detail.(type) {
		case nil, newType, systemCollation, multirange:
		default:
			o.unused = !used[o]
			r.catalogue.Supports = append(r.catalogue.Supports, schema.Support{
				Object: schema.Object{Kind: o.kind, Name: o.was}, InColumns: used[o] && o.isEnumOrDomain(), Native: o,
			})
		}
	}
	objects := slices.Collect(maps.Values(r.objects))
	slices.SortFunc(objects, func(a, b *object) int { return cmp.Or(compareNames(a.was, b.was), strings.Compare(a.kind, b.kind)) })
	for _, o := range objects {
		list(o)
	}
}
