package sqlserver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// preamble has what filtered indexes and computed columns need, and sqlcmd does not set.
var preamble = []string{"SET QUOTED_IDENTIFIER ON", "SET ANSI_NULLS ON", "SET ANSI_PADDING ON", "SET DATEFORMAT ymd"}

// designer makes one Design. Each step is one transaction, and its Done looks for what that makes.
type designer struct {
	dialect.Design
	from, to schema.Server
	// native says that the source is SQL Server too.
	native bool
	key    func(dialect.NameKind, string) string

	tables []*draft
	byName map[schema.TableName]*draft
	// taken has the key of each name of a table, a constraint or a sequence.
	taken     map[schema.TableName]bool
	schemas   map[string]bool
	sequences map[*sequence]schema.TableName
	// cascades has, for each table, those whose rows a change of its own may change.
	cascades map[*draft][]*draft
}

// draft is a table on its way to DDL. Its Definition is the designer's own copy.
type draft struct {
	schema.Definition
	source  schema.Server
	out     *dialect.TableDesign
	columns []*columnDraft
	// keys are the lists of columns that a foreign key may refer to.
	keys [][]string
	// inPlace is the primary key, if the table is made with it.
	inPlace string
}

func (s syntax) Design(wanted *schema.Catalogue, target schema.Server) *dialect.Design {
	return &s.draftAll(wanted, target).Design
}

func (s syntax) draftAll(wanted *schema.Catalogue, target schema.Server) *designer {
	d := &designer{
		Design: dialect.Design{Preamble: preamble, Tables: make([]dialect.TableDesign, len(wanted.Tables))},
		from:   wanted.Server, to: target, native: wanted.Server.Engine == engineName, key: s.Naming(target).Key,
		byName: map[schema.TableName]*draft{}, taken: map[schema.TableName]bool{}, schemas: map[string]bool{},
		sequences: map[*sequence]schema.TableName{}, cascades: map[*draft][]*draft{},
	}
	for i, table := range wanted.Tables {
		d.addDraft(table, &d.Tables[i])
	}
	for _, pass := range []func(*draft){d.chooseTypes, d.matchParents, d.designValues, d.designIndexes, d.designCreate, d.designKeys, d.designFinish} {
		for _, t := range d.tables {
			pass(t)
		}
	}
	for _, support := range wanted.Supports {
		if s, ours := support.Native.(*sequence); !ours {
			d.Notes = append(d.Notes, support.Unmade()...)
		} else if _, used := d.sequences[s]; !used && d.home(s.name.Schema) != "" {
			d.needSequence(s)
		}
	}
	return d
}

func (d *designer) addDraft(table *schema.Definition, out *dialect.TableDesign) {
	t := &draft{source: d.from, Definition: *table, out: out}
	t.Columns = slices.Clone(t.Columns)
	for i := range t.Columns {
		t.columns = append(t.columns, &columnDraft{ColumnDefinition: &t.Columns[i], native: nativeOf[nativeColumn](t.Columns[i].Native)})
	}
	d.tables, d.byName[t.Name] = append(d.tables, t), t
	d.claim(t.Name.Schema, t.Name.Name)
	for _, key := range t.ForeignKeys {
		d.claim(t.Name.Schema, key.Name)
	}
	for _, check := range t.Checks {
		d.claim(t.Name.Schema, check.Name)
	}
	d.needSchema(t.Name.Schema)
}

// nativeOf gives the zero value for what another dialect read.
func nativeOf[T any](native any) *T {
	if ours, ok := native.(*T); ok {
		return ours
	}
	return new(T)
}

// claim reports whether the name was free.
func (d *designer) claim(in, name string) bool {
	key := schema.TableName{Schema: d.key(dialect.SchemaName, in), Name: d.key(dialect.TableName, name)}
	free := !d.taken[key]
	d.taken[key] = true
	return free
}

// take gives an object the name that it wishes for, or else that with a number.
func (d *designer) take(in, wish string) string {
	name := fitName(dialect.TableName, wish, 0)
	for n := 2; !d.claim(in, name); n++ {
		suffix := "_" + strconv.Itoa(n)
		name = fitName(dialect.TableName, wish, len(suffix)) + suffix
	}
	return name
}

func (d *designer) needSchema(name string) {
	if name == "" || name == "dbo" || name == d.to.DefaultSchema || d.schemas[name] {
		return
	}
	d.schemas[name] = true
	d.Before = append(d.Before, newStep("schema "+name, "SELECT 1 FROM sys.schemas WHERE name = "+quoteText(name), ownBatch("CREATE SCHEMA "+quote(name))))
}

// home is the schema that the first table of a source's schema goes to, or empty.
func (d *designer) home(was string) string {
	if at := slices.IndexFunc(d.tables, func(t *draft) bool { return t.Was.Schema == was }); at >= 0 {
		return cmp.Or(d.tables[at].Name.Schema, d.to.DefaultSchema)
	}
	return ""
}

func newStep(what, done string, sql ...string) dialect.Step {
	return dialect.Step{What: what, SQL: sql, Done: done}
}

func objectExists(name schema.TableName) string {
	return "SELECT 1 FROM sys.objects WHERE object_id = " + objectID(name)
}

// existsIn looks in a catalogue view for a named thing of a table.
func existsIn(view, owner string, table schema.TableName, name string) string {
	return "SELECT 1 FROM sys." + view + " WHERE " + owner + " = " + objectID(table) + " AND name = " + quoteText(name)
}

func alter(table schema.TableName) string { return "ALTER TABLE " + quoteTable(table) }

func (t *draft) note(kind schema.NoteKind, subject, text string) {
	t.out.Notes = append(t.out.Notes, schema.Note{Kind: kind, Subject: subject, Text: text})
}

// noteType is a note that a type of the user's choice for a column may settle.
func (t *draft) noteType(kind schema.NoteKind, subject, text string, c *columnDraft) {
	t.note(kind, subject, text)
	t.out.Notes[len(t.out.Notes)-1].Fix = dialect.TypeFlag(t.source, t.Was, c.Was, "TYPE")
}

func (t *draft) column(name string) *columnDraft {
	if at := slices.IndexFunc(t.columns, func(c *columnDraft) bool { return c.Name == name }); at >= 0 {
		return t.columns[at]
	}
	return nil
}

func (d *designer) designCreate(t *draft) {
	var lines []string
	comments := d.describeIn(t, "", t.Comment)
	for _, c := range t.columns {
		line := d.spellColumn(c)
		lines, t.out.Add = append(lines, line), append(t.out.Add, alter(t.Name)+" ADD "+line)
		comments = append(comments, d.describeIn(t, c.Name, c.Comment)...)
		t.out.Columns = append(t.out.Columns, d.describe(c))
	}
	if t.inPlace != "" {
		lines = append(lines, t.inPlace)
	}
	create := "CREATE TABLE " + quoteTable(t.Name) + " (\n  " + strings.Join(append(lines, d.designChecks(t)...), ",\n  ") + "\n)"
	t.out.Create = newStep("table "+t.Name.Name, objectExists(t.Name), append([]string{create}, comments...)...)
}

// designChecks returns the lines of those that hold from the start. One that old rows may break follows the load.
func (d *designer) designChecks(t *draft) (lines []string) {
	for _, check := range t.Checks {
		subject := words("check", check.Name)
		sql, err := d.spell(check.Condition, sqlexpr.AsCheck, t, nil)
		if err != nil {
			t.note(schema.NotCarried, subject, err.Error())
			continue
		}
		if check.Name == "" {
			check.Name = d.take(t.Name.Schema, "CK_"+t.Name.Name)
		}
		constraint := "CONSTRAINT " + quote(check.Name) + " CHECK (" + sql + ")"
		if !check.Unvalidated {
			lines = append(lines, constraint)
			continue
		}
		add := newStep(subject, existsIn("check_constraints", "parent_object_id", t.Name, check.Name), alter(t.Name)+" WITH NOCHECK ADD "+constraint)
		if nativeOf[nativeConstraint](check.Native).disabled {
			add.SQL = append(add.SQL, alter(t.Name)+" NOCHECK CONSTRAINT "+quote(check.Name))
		}
		t.out.Index = append(t.out.Index, []dialect.Step{add})
	}
	for _, c := range t.columns {
		if c.check != "" {
			lines = append(lines, "CHECK ("+c.check+")")
		}
	}
	return lines
}

// longestComment is what an extended property holds, counted as UTF-16 does.
const longestComment = 3750

// describeIn gives a comment to a table, or to a column of it.
func (d *designer) describeIn(t *draft, column, comment string) []string {
	if comment == "" {
		return nil
	}
	if units := utf16.Encode([]rune(comment)); len(units) > longestComment {
		comment = string(utf16.Decode(units[:longestComment]))
		t.note(schema.Changed, words("comment of", cmp.Or(dialect.When(column != "", "column "+column), "the table")), "is cut to 3,750 characters")
	}
	return []string{"EXEC sys.sp_addextendedproperty N'MS_Description', " + quotePlainly(comment) +
		", N'SCHEMA', " + quotePlainly(cmp.Or(t.Name.Schema, d.to.DefaultSchema)) + ", N'TABLE', " + quotePlainly(t.Name.Name) +
		dialect.When(column != "", ", N'COLUMN', "+quotePlainly(column))}
}
