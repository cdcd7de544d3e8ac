package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// reserveSupports names the supports before anything else can take their names.
func (d *designer) reserveSupports(supports []schema.Support) {
	for _, support := range supports {
		if o, ours := support.Native.(*object); ours {
			d.nameOf(o)
		}
	}
}

// nameOf returns an object's name on the target. It follows the tables of its
// schema, but an extension stays where the users' search paths look for it.
func (d *designer) nameOf(o *object) schema.TableName {
	if name, known := d.names[o]; known {
		return name
	}
	name, home := o.was, cmp.Or(d.homes[o.was.Schema], o.was.Schema)
	switch detail := o.detail.(type) {
	case nil, newType, systemCollation:
	case extension:
		name.Schema = cmp.Or(d.target.extensions[o.was.Name], o.was.Schema)
	case collation:
		name.Schema = home
	case *sequence:
		name = d.nameSequence(o, detail, home)
	case *composite:
		name = d.take(home, o.was.Name, dialect.When(detail.ofTable, "_row"))
	case multirange:
		name = d.nameOf(o.uses[0])
		name.Name = o.was.Name
	default:
		name = d.take(home, o.was.Name, "")
	}
	d.names[o] = name
	return name
}

// lacking says why the target cannot have one of the objects, or is nil.
func (d *designer) lacking(uses []*object) error {
	for _, o := range uses {
		has := true
		switch detail := o.detail.(type) {
		case nil:
			return fmt.Errorf("it needs %s, which the target does not get", o)
		case extension:
			_, available := d.target.extensions[o.was.Name]
			has = available || d.target.extensions == nil
		case systemCollation:
			has = d.target.collations[o.was.Name] || d.target.collations == nil
		case collation:
			has = d.to.Major >= detail.since && (detail.provider != "icu" || d.target.collations["und-x-icu"] || d.target.collations == nil)
		case newType:
			has = d.to.Major >= detail.since
		case multirange:
			has = d.to.Major >= 14
		}
		if !has {
			return fmt.Errorf("it needs %s, which the target's server cannot give", o)
		}
		if err := d.lacking(o.uses); err != nil {
			return err
		}
	}
	return nil
}

// carry has the objects of a clause made, and spells it with their names on the target.
func (d *designer) carry(c clause) (string, error) {
	if err := d.lacking(c.uses); err != nil {
		return "", err
	}
	moved := false
	for _, o := range c.uses {
		d.need(o)
		moved = moved || d.nameOf(o) != o.was
	}
	if !moved {
		return c.sql, nil
	}
	return replaceTokens(c.sql, func(tokens []sqlexpr.Token) (string, int) {
		if len(tokens) < 3 || tokens[0].Kind != sqlexpr.TextToken || !tokens[1].Is("::") || !tokens[2].Is("regclass") {
			return d.move(tokens, c.uses)
		}
		inside, _ := sqlexpr.Lexicon{}.Tokens(tokens[0].Text)
		if name, count := d.move(inside, c.uses); count == len(inside) && count > 0 {
			return quoteText(name), 1
		}
		return "", 0
	}), nil
}

// move respells the name that tokens start with, if it is that of an object or of a part of an extension.
func (d *designer) move(tokens []sqlexpr.Token, uses []*object) (string, int) {
	was, ok := qualifiedName(tokens)
	if !ok {
		return "", 0
	}
	in := ""
	for _, o := range uses {
		switch isExtension := o.detail == (extension{}); {
		case !isExtension && o.was == was:
			return quoteTable(d.nameOf(o)), 3
		case isExtension && o.was.Schema == was.Schema:
			in = d.nameOf(o).Schema
		}
	}
	if in == "" {
		return "", 0
	}
	return quote(in), 1
}

func (d *designer) refer(r reference) (string, error) { return d.carry(clause{r.sql, r.uses()}) }

// shown spells a type as the target's catalogue will.
func (d *designer) shown(typ reference) string {
	tokens, _ := sqlexpr.Lexicon{}.Tokens(typ.sql)
	was, qualified := qualifiedName(tokens)
	if typ.object == nil || !qualified {
		return typ.sql
	}
	name, rest := d.nameOf(typ.object), typ.sql[tokens[2].Start:]
	if typ.object.was == was && name.Name != was.Name {
		rest = quoteIfNeeded(name.Name) + typ.sql[tokens[2].End:]
	}
	return d.shownSchema(name.Schema) + rest
}

func (d *designer) shownSchema(name string) string {
	return dialect.When(name != "" && !slices.Contains(d.target.path, name), quoteIfNeeded(name)+".")
}

// collate spells a COLLATE clause, or says why there is none.
func (d *designer) collate(collation reference, report func(kind schema.NoteKind, subject, text string), subject string) string {
	if collation.sql == "" {
		return ""
	}
	sql, err := d.refer(collation)
	if err != nil {
		report(schema.NotCarried, "collation of "+subject, err.Error())
		return ""
	}
	return "COLLATE " + sql
}

// need has an object made, after all that it uses. None of those is lacking.
func (d *designer) need(o *object) {
	if d.made[o] {
		return
	}
	d.made[o] = true
	for _, used := range o.uses {
		d.need(used)
	}
	name := d.nameOf(o)
	quoted, keyword, done := quoteTable(name), "TYPE", existsIn(inTypes, "typ", name)
	var sql string
	switch detail := o.detail.(type) {
	case extension:
		keyword, quoted = "EXTENSION", "IF NOT EXISTS "+quote(name.Name)
		sql, done = "WITH SCHEMA "+quote(name.Schema), "SELECT oid FROM pg_catalog.pg_extension WHERE extname = "+quoteText(name.Name)
	case collation:
		keyword, sql, done = "COLLATION", "(provider = "+detail.provider+", "+detail.options+")", existsIn(inCollations, "coll", name)
	case enum:
		sql = spellEnum(detail.labels)
		if found, exists := d.target.enums[name]; exists && !slices.Equal(found, detail.labels) {
			d.note(schema.AtRisk, o.String(), "the target has an enum of that name with other labels, which is used as it is")
		}
	case *domain:
		keyword, sql = "DOMAIN", d.spellDomain(o, detail)
	case *composite:
		sql = d.spellComposite(o, detail)
	case *rangeType:
		sql = d.spellRange(o, detail)
	case *sequence:
		if d.setLater(o, detail); d.comesWithOwner(detail) {
			return
		}
		keyword, sql, done = "SEQUENCE", detail.spell(detail.typ), existsIn(inRelations, "rel", name)+" AND relkind = 'S'"
	default:
		return
	}
	d.needSchema(name.Schema, o.was.Schema)
	create := append([]string{words("CREATE", keyword, quoted, sql)}, commentOn(keyword+" "+quoted, o.comment)...)
	d.Before = append(d.Before, newStep(o.kind+" "+name.Name, done, create...))
	if name.Name != o.was.Name && keyword != "SEQUENCE" {
		d.note(schema.Changed, o.String(), "is named "+name.Name+", apart from the table that has its name")
	}
}

func spellEnum(labels []string) string {
	return "AS ENUM (" + dialect.JoinWith(labels, ", ", quoteText) + ")"
}

// mustRefer is refer for one of an object's uses, which are known not to be lacking.
func (d *designer) mustRefer(r reference) string {
	sql, _ := d.refer(r)
	return sql
}

func (d *designer) spellDomain(o *object, detail *domain) string {
	parts := []string{"AS", d.mustRefer(detail.base), d.collate(detail.collation, d.note, o.String()), dialect.When(detail.notNull, "NOT NULL")}
	if fill, err := d.carry(detail.fill); err != nil {
		d.note(schema.NotCarried, "default of "+o.String(), err.Error())
	} else if fill != "" {
		parts = append(parts, "DEFAULT "+fill)
	}
	for _, check := range detail.checks {
		sql, err := d.carry(check.clause)
		what, constraint := "check "+check.name+" of "+o.String(), "CONSTRAINT "+quote(check.name)+" CHECK ("+sql+")"
		switch name := d.nameOf(o); {
		case err != nil:
			d.note(schema.NotCarried, what, err.Error())
		case check.validated:
			parts = append(parts, constraint)
		default:
			done := "SELECT oid FROM pg_catalog.pg_constraint WHERE contypid = (" + existsIn(inTypes, "typ", name) + ") AND conname = " + quoteText(check.name)
			d.After = append(d.After, newStep(what, doneOrGone(done, existsIn(inTypes, "typ", name)), "ALTER DOMAIN "+quoteTable(name)+" ADD "+constraint+" NOT VALID"))
		}
	}
	return words(parts...)
}

// doneOrGone lets a step of Design.After pass over what a target that was made by hand does not have.
func doneOrGone(done, exists string) string {
	return "SELECT 1 WHERE EXISTS (" + done + ") OR NOT EXISTS (" + exists + ")"
}

func (d *designer) spellComposite(o *object, detail *composite) string {
	return "AS (" + dialect.JoinWith(detail.fields, ", ", func(f field) string {
		return words(quote(f.name), d.mustRefer(f.typ), d.collate(f.collation, d.note, o.String()))
	}) +
		")"
}

func (d *designer) spellRange(o *object, detail *rangeType) string {
	options := []string{"subtype = " + d.mustRefer(detail.subtype)}
	if detail.opclass.sql != "" {
		options = append(options, "subtype_opclass = "+d.mustRefer(detail.opclass))
	}
	if collation, ok := strings.CutPrefix(d.collate(detail.collation, d.note, o.String()), "COLLATE "); ok {
		options = append(options, "collation = "+collation)
	}
	if difference, err := d.refer(detail.difference); err != nil {
		d.note(schema.NotCarried, "subtype_diff of "+o.String(), err.Error())
	} else if difference != "" {
		options = append(options, "subtype_diff = "+difference)
	}
	if many := detail.multirange.Name; many != "" && d.to.Major >= 14 {
		options = append(options, "multirange_type_name = "+quoteTable(schema.TableName{Schema: d.nameOf(o).Schema, Name: many}))
	}
	return "AS RANGE (" + strings.Join(options, ", ") + ")"
}

// designUnused makes what no table of the source needs, such as a sequence that
// programs call, if its schema or the whole database is wanted. An extension may
// need a superuser, so it is made only for a table's sake.
func (d *designer) designUnused(supports []schema.Support) {
	tables, neighbours := 0, 0
	for _, t := range d.tables {
		if neighbours = max(neighbours, t.native.neighbours); t.Form != schema.View {
			tables++
		}
	}
	for _, support := range supports {
		o, ours := support.Native.(*object)
		if !ours {
			d.Notes = append(d.Notes, support.Unmade()...)
			continue
		}
		_, homed := d.homes[o.was.Schema]
		switch err := d.lacking([]*object{o}); {
		case d.made[o] || !o.unused && tables < neighbours:
		case o.detail == (extension{}):
			if d.target.extensions[o.was.Name] == "" {
				d.note(schema.NotCarried, o.String(), "no table that is copied needs it")
			}
		case err != nil:
			d.note(schema.NotCarried, o.String(), err.Error())
		case homed || tables == neighbours:
			d.need(o)
		default:
			d.note(schema.NotCarried, o.String(), "no table of its schema is copied")
		}
	}
}
