package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Evolution is how a table of the source has changed, and what follows for its copy.
type Evolution struct {
	// Changes has a phrase for each difference that matters to the copy.
	Changes []string
	// Halt is empty if the copy can go on under Settings.OnSchemaChange. Otherwise it says what changed and the ways out.
	Halt string
	// Steps bring the existing table in line, in this order. They may be repeated, and there are none with a Halt.
	// The plan knows the table as it was before them, so it is to be made again.
	Steps []dialect.Step
	// Doubtful says that rows may have changed without a word in the log, so the copy must be compared and repaired.
	Doubtful bool
	// Shape is the earlier shape, with what the source's changes have done to it.
	Shape map[string]string
}

// evolver is one call of Evolve.
type evolver struct {
	Evolution
	*Plan
	t        *Table
	was, now Outline
	// onTarget is the table with the Pairs that lead to its Existing.
	onTarget Table
	// changes are what can be carried over, and hard says that something else has changed.
	changes []dialect.ColumnChange
	hard    bool
	// retyped are the source's columns whose new type is not carried over.
	retyped []string
	// obstacles say why the target cannot be given what could otherwise be carried over.
	obstacles []string
	// excludable are the flags that would leave out the new columns.
	excludable []string
}

// Evolve compares a table that has been loaded, and is still Existing, with its outline and shape of that time.
// It comes before Adopt. For a table of an export there is nothing to alter.
func (p *Plan) Evolve(t *Table, was Outline, shape map[string]string) Evolution {
	if was.Columns == nil {
		return Evolution{Shape: shape}
	}
	e := &evolver{Plan: p, t: t, was: was, now: t.Outline(), onTarget: *t}
	if t.Existing != nil {
		e.onTarget.Pairs, _ = t.PairWith(t.Existing)
	}
	e.Shape = t.reshape(shape, was, e.now)
	e.compareTables()
	e.compareColumns()
	if len(e.Changes) == 0 {
		return e.Evolution
	}
	e.spellSteps()
	accept := p.Settings.OnSchemaChange == "accept"
	if e.hard && accept {
		e.obstacles = append(e.obstacles, e.lacking()...)
	}
	if e.Doubtful = e.Doubtful || e.hard; len(e.obstacles) > 0 || e.hard && !accept || p.Settings.OnSchemaChange == "halt" {
		e.Halt, e.Steps, e.Doubtful = e.explain(), nil, false
	}
	return e.Evolution
}

func (e *evolver) carry(format string, args ...any) {
	e.Changes = append(e.Changes, spelling.Printable(fmt.Sprintf(format, args...)))
}

func (e *evolver) cannotCarry(format string, args ...any) {
	e.hard = true
	e.carry(format, args...)
}

func (e *evolver) remade() bool { return e.was.Stamp != e.now.Stamp }

func (e *evolver) compareTables() {
	if e.remade() {
		e.cannotCarry("it was dropped and made again, or another table has taken its name")
		return
	}
	lost := len(e.was.Parts)
	for _, feed := range e.t.feeds {
		name, known := e.was.Parts[feed.Stamp]
		if known {
			lost--
		}
		if name != e.now.Parts[feed.Stamp] { // it may have come with rows
			e.Doubtful = true
			e.carry("partition %s is new", spellTable(feed.Name, e.Source.Server.DefaultSchema))
		}
	}
	if lost > 0 {
		e.cannotCarry("it has lost %d of its partitions, which were dropped, detached or left out", lost)
	}
	if !sameSet(e.was.Key, e.now.Key) {
		e.cannotCarry("its rows were known by %s, and now by %s", describeKey(e.was.Key), describeKey(e.now.Key))
	}
}

func describeKey(key []string) string {
	if len(key) == 0 {
		return "no key"
	}
	return "the key (" + strings.Join(key, ", ") + ")"
}

// compareColumns passes over one that is left out then or now. If it is only once, Shape shows that.
func (e *evolver) compareColumns() {
	renamed := map[string]bool{}
	for _, old := range e.was.Columns {
		if old.LeftOut || e.now.column(old.Name) != nil {
			continue
		}
		at := slices.IndexFunc(e.t.Source.Columns, func(c schema.ColumnDefinition) bool { return c.Stamp == old.Stamp })
		if old.Stamp == "" || at < 0 || e.remade() {
			e.cannotCarry("column %s was dropped or renamed", old.Name)
			continue
		}
		name := e.t.Source.Columns[at].Name
		renamed[name] = true
		e.cannotCarry("column %s was renamed to %s", old.Name, name)
	}
	for place, wanted := range e.t.Wanted.Columns {
		change := dialect.ColumnChange{Column: place, Has: e.existing(wanted.Was)}
		switch old := e.was.column(wanted.Was); {
		case renamed[wanted.Was]:
		case old == nil:
			e.compareNew(change)
		case !old.LeftOut:
			e.compareOld(change, *old, *e.now.column(old.Name))
		}
	}
}

// existing returns the target's column for one of the source's, or nil.
func (e *evolver) existing(column string) *schema.ColumnDefinition {
	if pair := e.onTarget.pairOf(column); pair != nil && e.t.Existing != nil {
		return e.t.Existing.Column(pair.To.Name)
	}
	return nil
}

// rewritten reports that the rows were written anew, as by a statement that computes them and logs none.
func (e *evolver) rewritten() bool { return e.was.Files != e.now.Files }

func (e *evolver) compareNew(change dialect.ColumnChange) {
	from := e.t.Source.Column(e.t.Wanted.Columns[change.Column].Was)
	e.excludable = append(e.excludable, e.t.excludeFlag(from.Name))
	if from.NotNull {
		e.retyped = append(e.retyped, from.Name)
		e.cannotCarry("column %s (%s) is new and NOT NULL", from.Name, abridged(from.Type.SQL))
		return
	}
	e.carry("column %s (%s) is new", from.Name, abridged(from.Type.SQL))
	filled := from.Default != nil || from.Counter != nil || from.Generated || e.rewritten() ||
		slices.ContainsFunc(e.t.feeds, func(feed *schema.Definition) bool { return feed.Column(from.Name).Backfilled })
	if has := change.Has; has == nil {
		e.changes = append(e.changes, change)
	} else { // it has been added meanwhile, or is left over with old values
		filled = filled || has.Default != nil || has.Counter != nil || has.NotNull || slices.Contains(e.was.Spare, has.Name)
	}
	e.Doubtful = e.Doubtful || filled
}

func (e *evolver) compareOld(change dialect.ColumnChange, old, now outlinedColumn) {
	from := e.t.Source.Column(now.Name)
	wider := !old.sameType(now) && widens(old, from)
	switch {
	case old.Stamp != now.Stamp && !e.remade():
		e.retyped = append(e.retyped, now.Name)
		e.cannotCarry("column %s was dropped and made again, or another has taken its name", now.Name)
	case old.Computed != now.Computed:
		e.cannotCarry("column %s is not generated as it was", now.Name)
	case old.Folds != now.Folds && slices.Contains(e.now.Key, now.Name):
		e.cannotCarry("column %s, of its key, has a collation that takes other texts for equal", now.Name)
	case now.NotNull && !old.NotNull:
		e.cannotCarry("column %s has become NOT NULL", now.Name)
	}
	switch {
	case old.sameType(now):
	case old.SQL == now.SQL && wider:
		e.carry("column %s has more members", now.Name)
	case old.SQL == now.SQL && old.Family == now.Family:
		e.cannotCarry("the members of column %s have changed, and not by new ones at the end", now.Name)
	case wider:
		e.carry("column %s has grown from %s to %s", now.Name, old.SQL, now.SQL)
	default:
		e.retyped = append(e.retyped, now.Name)
		e.cannotCarry("column %s has changed from %s to %s", now.Name, old.SQL, now.SQL)
	}
	if old.NotNull && !now.NotNull {
		e.carry("column %s takes NULL now", now.Name)
		change.Nullable = change.Has != nil && change.Has.NotNull
	}
	if wider && change.Has != nil {
		e.widen(&change, old, now)
	}
	if change.Widen || change.Nullable || change.HadMembers > 0 {
		change.Related = e.isRelated(change.Has.Name)
		e.changes = append(e.changes, change)
	}
}

func (e *evolver) widen(change *dialect.ColumnChange, old, now outlinedColumn) {
	wanted, designed := &e.t.Wanted.Columns[change.Column], e.t.designed[change.Column].Type
	switch fitOf(change.Has, wanted, designed, old.Charset != now.Charset) {
	case narrow:
		change.Widen = true
	case unfit:
		e.hard, e.retyped = true, append(e.retyped, now.Name)
		e.carry("the target has it as %s, of which %s would not keep every value", change.Has.Type.SQL, designed.SQL)
	case enough:
	}
	if now.Members > old.Members && wanted.Override == "" {
		change.HadMembers = old.Members
	}
	e.Doubtful = e.Doubtful || e.rewritten() && old.SQL != now.SQL || respelled(old, e.t.Source.Column(now.Name).Type, change.Has, designed)
}

func (e *evolver) isRelated(column string) bool {
	existing := e.t.Existing
	return slices.ContainsFunc(e.Target.Tables, func(table *schema.Definition) bool {
		return slices.ContainsFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			return table == existing && slices.Contains(key.Columns, column) || key.Parent == existing.Name && slices.Contains(key.ParentColumns, column)
		})
	})
}
