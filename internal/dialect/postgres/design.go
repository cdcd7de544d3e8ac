package postgres

import (
	"errors"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/sqlexpr/translate"
)

// preamble has a script's session read constants as the source's session wrote them.
var preamble = []string{
	"SET client_encoding = 'UTF8'", "SET standard_conforming_strings = on", "SET DateStyle = 'ISO'", "SET IntervalStyle = 'postgres'",
	"SET TimeZone = 'UTC'", "SET lc_monetary = 'C'", "SET xmloption = 'content'", "SET statement_timeout = 0",
}

// designer makes one Design.
//
//  1. Each step is one transaction, and its Done looks for what that makes.
//  2. No step depends on a table's size, so that a second run designs the same.
//  3. No step is a SET or a DO, after which a connection would be closed.
type designer struct {
	dialect.Design
	from, to schema.Server
	target   *nativeServer
	// native says that the source is PostgreSQL too.
	native bool

	tables []*draft
	// byName goes by the target's names, and byWas by the source's.
	byName, byWas map[schema.TableName]*draft
	// taken has the names of tables, indexes, sequences and types.
	taken map[schema.TableName]bool
	// homes has the schema to which all the tables of a schema go, or "" if they part.
	homes map[string]string

	schemas map[string]bool
	names   map[*object]schema.TableName
	made    map[*object]bool
}

// draft is a table on its way to DDL. Its Definition is the designer's own copy.
type draft struct {
	schema.Definition
	source  schema.Server
	native  *nativeTable
	out     *dialect.TableDesign
	columns []*columnDraft
	parents []*draft
	// partitioning is its PARTITION BY, if it gets one.
	partitioning string
	hasHeirs     bool
	// checks are the names of those that it gets, and whether each is there from the start.
	checks map[string]bool
	// keys are the sets of columns that a foreign key may refer to.
	keys [][]string
}

func (syntax) Design(wanted *schema.Catalogue, target schema.Server) *dialect.Design {
	return &draftAll(wanted, target).Design
}

func draftAll(wanted *schema.Catalogue, target schema.Server) *designer {
	d := &designer{
		Design: dialect.Design{Preamble: preamble, Tables: make([]dialect.TableDesign, len(wanted.Tables))},
		from:   wanted.Server, to: target, target: nativeServerOf(target), native: wanted.Server.Engine == "postgres",
		byName: map[schema.TableName]*draft{}, byWas: map[schema.TableName]*draft{}, taken: map[schema.TableName]bool{}, homes: map[string]string{},
		schemas: map[string]bool{}, names: map[*object]schema.TableName{}, made: map[*object]bool{},
	}
	for i, table := range wanted.Tables {
		d.addDraft(table, &d.Tables[i])
	}
	d.reserveSupports(wanted.Supports)
	for _, pass := range []func(*draft){d.designColumns, d.designFamily, d.designCreate, d.designIndexes, d.designKeys, d.designFinish} {
		for _, t := range d.tables {
			pass(t)
		}
	}
	d.designUnused(wanted.Supports)
	d.noteDatabase()
	return d
}

func (d *designer) addDraft(table *schema.Definition, out *dialect.TableDesign) {
	t := &draft{source: d.from, Definition: *table, native: nativeOf[nativeTable](table.Native), out: out, checks: map[string]bool{}}
	t.Columns = slices.Clone(t.Columns)
	for i := range t.Columns {
		t.columns = append(t.columns, &columnDraft{ColumnDefinition: &t.Columns[i], native: nativeOf[nativeColumn](t.Columns[i].Native)})
	}
	d.tables, d.byName[t.Name], d.byWas[t.Was], d.taken[t.Name] = append(d.tables, t), t, t, true
	for _, index := range t.Indexes {
		d.taken[schema.TableName{Schema: t.Name.Schema, Name: index.Name}] = true
	}
	if home, seen := d.homes[t.Was.Schema]; !seen {
		d.homes[t.Was.Schema] = t.Name.Schema
	} else if home != t.Name.Schema {
		d.homes[t.Was.Schema] = ""
	}
	d.needSchema(t.Name.Schema, t.Was.Schema)
}

func (d *designer) needSchema(name, was string) {
	if name == "" || name == "pg_catalog" || d.schemas[name] || slices.Contains(d.target.path, name) {
		return
	}
	d.schemas[name] = true
	comment := nativeServerOf(d.from).schemaComments[was]
	create := append([]string{"CREATE SCHEMA IF NOT EXISTS " + quote(name)}, commentOn("SCHEMA "+quote(name), comment)...)
	d.Before = append(d.Before, newStep("schema "+name, schemaExists(name), create...))
}

func newStep(what, done string, sql ...string) dialect.Step {
	return dialect.Step{What: what, SQL: sql, Done: done}
}

// take invents a name for a relation or a type.
func (d *designer) take(in, stem, ending string) schema.TableName {
	name := invent(in, stem, ending, func(name schema.TableName) bool { return !d.taken[name] })
	d.taken[name] = true
	return name
}

func (d *designer) note(kind schema.NoteKind, subject, text string) {
	d.Notes = append(d.Notes, schema.Note{Kind: kind, Subject: subject, Text: text})
}

func (t *draft) note(kind schema.NoteKind, subject, text string) {
	t.out.Notes = append(t.out.Notes, schema.Note{Kind: kind, Subject: subject, Text: text})
}

// noteType is a note that a type of the user's choice for a column may settle.
func (t *draft) noteType(kind schema.NoteKind, subject, text string, column *columnDraft) {
	t.note(kind, subject, text)
	t.out.Notes[len(t.out.Notes)-1].Fix = dialect.TypeFlag(t.source, t.Was, column.Was, "TYPE")
}

func (t *draft) column(name string) *columnDraft {
	if i := slices.IndexFunc(t.columns, func(c *columnDraft) bool { return c.Name == name }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// renamed gives the target's names of columns, and the source's of those that are left out.
func (t *draft) renamed(was []string) (names, gone []string) {
	for _, name := range was {
		if i := slices.IndexFunc(t.columns, func(c *columnDraft) bool { return c.Was == name }); i >= 0 {
			names = append(names, t.columns[i].Name)
		} else {
			gone = append(gone, name)
		}
	}
	return names, gone
}

func (t *draft) alter(change string) string {
	return "ALTER TABLE " + quoteTable(t.Name) + " " + change
}

// spell spells an expression with the target's names, and has all made that it uses.
func (d *designer) spell(e *schema.Expression, uses []*object, use sqlexpr.Use, t *draft, column *schema.ColumnDefinition) (string, error) {
	for _, c := range t.columns {
		if d.native && c.isUnlikeSource() && slices.Contains(e.Columns, c.Was) {
			return "", errors.New("it is written for the type that column " + c.Was + " has in the source")
		}
	}
	site := translate.At(use, &t.Definition, column, d.from, d.to)
	if column != nil {
		site.Given = bitStringType(column.Override)
	}
	sql, err := spellExpression(e, site)
	if err != nil {
		return "", err
	}
	return d.carry(clause{sql, uses})
}

// noteDatabase reports the settings in which the two databases differ, and which no table can make up for.
func (d *designer) noteDatabase() {
	const subject = "the target database"
	switch charset := d.to.Charset; {
	case charset == "" || charset == "UTF8" || charset == "SQL_ASCII" || d.native && charset == d.from.Charset:
	default:
		d.note(schema.AtRisk, subject, "its encoding is "+charset+", so text with other characters is set aside; create it with ENCODING 'UTF8'")
	}
	if d.native && d.from.Collation != d.to.Collation && d.from.Collation != "" && d.to.Collation != "" {
		d.note(schema.Changed, subject, "its collation is "+d.to.Collation+" and the source's is "+d.from.Collation+", so text may sort otherwise")
	}
}
