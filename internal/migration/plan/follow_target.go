package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func (e *evolver) spellSteps() {
	if len(e.changes) == 0 || e.t.Existing == nil {
		return
	}
	alteration := dialect.Alteration{Table: slices.Index(e.Tables, e.t), Existing: e.t.Existing, Columns: e.changes}
	var err error
	if e.Steps, err = e.designer.Alter(e.wanted, e.Target.Server, alteration); err != nil {
		e.obstacles = append(e.obstacles, "cannot be altered by Levada, since "+err.Error())
	}
}

// lacking has a phrase for all that would keep the existing table from taking the rows, after the Steps.
func (e *evolver) lacking() (found []string) {
	t, existing := e.t, e.t.Existing
	if existing == nil {
		return nil
	}
	add := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	paired := map[string]bool{}
	for place, wanted := range t.Wanted.Columns {
		from, has := t.Source.Column(wanted.Was), e.existing(wanted.Was)
		if has == nil {
			if !slices.ContainsFunc(e.changes, func(change dialect.ColumnChange) bool { return change.Column == place }) {
				add("has no column %s", wanted.Name)
			}
			continue
		}
		switch paired[has.Name] = true; {
		case has.Generated && !from.Generated:
			add("generates column %s", has.Name)
		case slices.Contains(e.retyped, from.Name) && wanted.Override == "" && !strings.EqualFold(has.Type.SQL, t.designed[place].Type.SQL) &&
			has.Type.Kind != t.designed[place].Type.Kind && !takes(has, from.Type) && !takes(has, wanted.Type):
			add("has column %s as %s, which is not for values of %s", has.Name, has.Type.SQL, from.Type.SQL)
		}
	}
	for _, c := range existing.Columns {
		if !paired[c.Name] && c.NotNull && !c.HasDefault && !c.Generated && c.Counter == nil {
			add("still has column %s, NOT NULL with no default", c.Name)
		}
	}
	if !t.Hollow && !t.history {
		found = append(found, e.lackingKeys()...)
	}
	return found
}

func (e *evolver) lackingKeys() (found []string) {
	t, existing, same := &e.onTarget, e.t.Existing, sameSet(e.was.Key, e.now.Key)
	has := func(columns []string) bool { return columns != nil && hasKey(existing, columns) }
	// A table that the user made may always have gone by another.
	if len(e.now.Key) > 0 && !has(t.loadedAs(e.now.Key)) && (!same || t.firstKey(has).columns == nil) {
		found = append(found, t.lacksKey(e.now.Key))
	}
	stillUnique := slices.ContainsFunc(t.Source.Indexes, func(index schema.Index) bool {
		return index.Unique && index.Where == nil && !slices.ContainsFunc(partColumns(index), func(name string) bool { return !slices.Contains(e.was.Key, name) })
	})
	if old := t.loadedAs(e.was.Key); !same && !stillUnique && has(old) {
		found = append(found, "still has a unique key on "+strings.Join(old, ", ")+", which the source's rows may break")
	}
	return found
}

// mostPhrases keeps the halt of a table that was made anew readable.
const mostPhrases = 10

func somePhrases(phrases []string) string {
	if more := len(phrases) - mostPhrases; more > 0 {
		phrases = append(slices.Clip(phrases[:mostPhrases]), fmt.Sprintf("and %d more", more))
	}
	return strings.Join(phrases, "; ")
}

func (e *evolver) explain() string {
	text := "table " + e.t.Name + " has changed in the source: " + somePhrases(e.Changes) + ". "
	if len(e.obstacles) > 0 {
		text += "The target's table " + spellTable(e.t.Wanted.Name, e.Target.Server.DefaultSchema) + " " + somePhrases(e.obstacles) + ". "
	}
	text += "Alter the target likewise and run again with --on-schema-change accept, or copy the table again with " + spelling.Flag("reload", e.t.Name)
	if len(e.excludable) == len(e.Changes) {
		text += ", or leave out what is new with " + strings.Join(e.excludable[:min(len(e.excludable), mostPhrases)], " ")
	}
	return spelling.Printable(text)
}
