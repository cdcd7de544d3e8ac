package oracle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// designer is one call of Design. Its passes run in this order, since each may
// change what the next one looks at:
//
//  1. Each column gets a type by itself.
//  2. The columns of unique keys get types that an index can hold.
//  3. A column of a foreign key gets its parent's type, where the server insists.
//  4. Counters, expressions and indexes are spelled for the types that came of that.
type designer struct {
	from, to  schema.Server
	native    bool
	charset   charset
	maxString int
	naming    dialect.Naming

	tables map[schema.TableName]*tableDraft
	// sequences gives the target's name for each of the source's.
	sequences map[schema.TableName]schema.TableName
	// taken has the names of indexes and constraints.
	taken map[schema.TableName]bool
}

// tableDraft is a table on its way to DDL.
type tableDraft struct {
	*designer
	wanted, asNumbers *schema.Definition
	columns           []*columnDraft
	// referred has the sorted columns of each key that a foreign key refers to, and constraints those that are made.
	referred, constraints [][]string
	out                   dialect.TableDesign
}

func (s syntax) Design(wanted *schema.Catalogue, target schema.Server) *dialect.Design {
	design, _ := s.draftAll(wanted, target)
	return design
}

func (s syntax) draftAll(wanted *schema.Catalogue, target schema.Server) (*dialect.Design, []*tableDraft) {
	d := &designer{
		from: wanted.Server, to: target, native: wanted.Server.Engine == engineName,
		charset: charsetOf(target), maxString: maxStringOf(target), naming: s.Naming(target),
		tables: map[schema.TableName]*tableDraft{}, sequences: map[schema.TableName]schema.TableName{}, taken: map[schema.TableName]bool{},
	}
	design := &dialect.Design{Preamble: []string{"SET DEFINE OFF", "SET SQLBLANKLINES ON", pinZone}}
	d.designSequences(wanted, design)
	drafts := make([]*tableDraft, len(wanted.Tables))
	for i, table := range wanted.Tables {
		drafts[i] = d.startTable(table)
	}
	for _, pass := range []func(*tableDraft){(*tableDraft).boundKeys, (*tableDraft).alignKeys, (*tableDraft).designTable, (*tableDraft).designForeignKeys} {
		for _, t := range drafts {
			pass(t)
		}
	}
	for _, t := range drafts {
		design.Tables = append(design.Tables, t.out)
	}
	return design, drafts
}

func (d *designer) startTable(wanted *schema.Definition) *tableDraft {
	t := &tableDraft{designer: d, wanted: wanted, asNumbers: withNumbersForBooleans(wanted)}
	for i := range wanted.Columns {
		t.columns = append(t.columns, t.startColumn(&wanted.Columns[i]))
	}
	take := func(name string) { d.taken[schema.TableName{Schema: wanted.Name.Schema, Name: name}] = true }
	for _, index := range wanted.Indexes {
		take(index.Name)
	}
	for _, key := range wanted.ForeignKeys {
		take(key.Name)
	}
	for _, check := range wanted.Checks {
		take(check.Name)
	}
	d.tables[wanted.Name] = t
	return t
}

// serversName is one that the source made up, and that the target may make up too.
var serversName = regexp.MustCompile(`^SYS_C\d+$`)

// nameFor keeps a name, unless there is none to keep.
func (t *tableDraft) nameFor(name, ending string) string {
	if name == "" || serversName.MatchString(name) {
		return t.invent(t.wanted.Name, ending)
	}
	return name
}

func (t *tableDraft) note(kind schema.NoteKind, subject, text string) {
	t.out.Notes = append(t.out.Notes, schema.Note{Kind: kind, Subject: strings.TrimSpace(subject), Text: text})
}

func (t *tableDraft) find(match func(*columnDraft) bool) *columnDraft {
	if i := slices.IndexFunc(t.columns, match); i >= 0 {
		return t.columns[i]
	}
	return nil
}

func (t *tableDraft) column(name string) *columnDraft {
	return t.find(func(c *columnDraft) bool { return c.Name == name })
}

func (t *tableDraft) columnThatWas(was string) *columnDraft {
	return t.find(func(c *columnDraft) bool { return c.Was == was })
}

func (t *tableDraft) designTable() {
	name := t.wanted.Name
	counted := t.chooseCounter()
	var lines []string
	for _, c := range t.columns {
		t.completeColumn(c)
		line := t.spellColumn(c)
		lines, t.out.Columns = append(lines, line), append(t.out.Columns, t.described(c))
		t.out.Add = append(t.out.Add, "ALTER TABLE "+quoteTable(name)+" ADD ("+line+")")
	}
	checks, late := t.checks()
	create := func(lines ...[]string) dialect.Step {
		return oneStep("table "+name.Name, "CREATE TABLE "+quoteTable(name)+" (\n  "+strings.Join(slices.Concat(lines...), ",\n  ")+"\n)", tableExists(name))
	}
	t.out.Create = create(lines, checks)
	if key := t.wanted.PrimaryKey(); key != nil {
		var columns []string
		for _, part := range key.Parts {
			columns = append(columns, quoteName(part.Column))
		}
		t.out.Keyed = create(lines, checks, []string{"PRIMARY KEY (" + strings.Join(columns, ", ") + ")"})
	}
	t.designIndexes()
	for _, step := range late {
		t.out.Index = append(t.out.Index, []dialect.Step{step})
	}
	if t.wanted.Partitioned {
		t.note(schema.NotCarried, "partitioning", "the table is made in one piece, since Oracle's partitioning is a licensed option")
	}
	t.comment("the table's comment", "TABLE "+quoteTable(name), t.wanted.Comment)
	for _, c := range t.columns {
		t.comment(c.subject()+": its comment", "COLUMN "+quoteTable(name)+"."+quoteName(c.Name), c.Comment)
	}
	if counted != nil {
		t.out.Finish = append(t.out.Finish, raiseIdentity(name, counted.Name, counted.generation(), *counted.Counter))
	}
	for _, c := range t.columns {
		// The snapshot is later than the catalogue, and may have rows beyond the sequence.
		if sequence, made := t.sequences[c.native.sequence]; made && c.Counter != nil && c.shape.name == typeNumber {
			t.out.Finish = append(t.out.Finish, raiseSequence(sequence, fmt.Sprint(c.Counter.Next), c.Counter.Step, pastRows(name, c.Name, c.Counter.Step)))
		}
	}
	t.out.Finish = append(t.out.Finish, gatherStatistics(name))
}

// checks returns those that are made with the table, and the steps for those that rows may break.
func (t *tableDraft) checks() (lines []string, late []dialect.Step) {
	for _, check := range t.wanted.Checks {
		sql, err := t.spell(check.Condition, sqlexpr.AsCheck, nil)
		switch {
		case err != nil:
			t.note(schema.NotCarried, words("check", check.Name, "("+check.Condition.SQL+")"), err.Error())
		case check.Unvalidated:
			name := t.nameFor(check.Name, "_CK")
			late = append(late, oneStep("check "+name, addConstraint(t.wanted.Name, name)+"CHECK ("+sql+") ENABLE NOVALIDATE", constraintExists(t.wanted.Name, name)))
		default:
			lines = append(lines, dialect.When(check.Name != "", "CONSTRAINT "+quoteName(check.Name)+" ")+"CHECK ("+sql+")")
		}
	}
	for _, c := range t.columns {
		if check := c.allowing(c.Name); check != "" {
			lines = append(lines, check)
		}
	}
	return lines, late
}

// comment follows the load, for it is a statement of its own.
func (t *tableDraft) comment(subject, object, text string) {
	if text == "" {
		return
	}
	var kept strings.Builder
	size := 0
	for _, r := range text {
		width, held := t.charset.measure(string(r))
		if r == 0 || !held {
			r, width = '?', 1
		}
		if size += width; size > standardString {
			break
		}
		kept.WriteRune(r)
	}
	if kept.String() != text {
		t.note(schema.Changed, subject, fmt.Sprintf("the server keeps up to %d bytes, in %s", standardString, t.charset))
	}
	t.out.Finish = append(t.out.Finish, oneStep(subject, "COMMENT ON "+object+" IS "+quoteText(kept.String()), ""))
}

// designSequences makes Oracle's own, each where the tables of its schema go.
func (d *designer) designSequences(wanted *schema.Catalogue, design *dialect.Design) {
	homes, tables := map[string]string{}, map[schema.TableName]bool{}
	for _, table := range slices.Backward(wanted.Tables) {
		homes[table.Was.Schema], tables[table.Name] = table.Name.Schema, true
	}
	for _, support := range wanted.Supports {
		s, ours := support.Native.(*sequence)
		home, found := "", false
		if ours {
			home, found = homes[s.was.Schema]
		}
		name := schema.TableName{Schema: home, Name: d.naming.Fit(dialect.TableName, support.Name.Name, 0)}
		if !found || tables[name] {
			design.Notes = append(design.Notes, support.Unmade()...)
			continue
		}
		d.sequences[s.was], tables[name] = name, true
		cache := cmp.Or(dialect.When(toInt64(s.cache) > 1, "CACHE "+s.cache), "NOCACHE")
		create := words("CREATE SEQUENCE", quoteTable(name), "START WITH", s.start(), "INCREMENT BY", s.step, "MINVALUE", s.min, "MAXVALUE", s.max, cache, dialect.When(s.cycles, "CYCLE"))
		design.Before = append(design.Before, oneStep("sequence "+name.Name, create, "SELECT 1 FROM all_sequences"+whereSequence(name)))
		if !s.cycles {
			design.After = append(design.After, raiseSequence(name, s.start(), toInt64(s.step)))
		}
	}
}
