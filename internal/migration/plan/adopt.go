package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Adopt changes a table's plan to use its Existing table as it stands: Pairs and
// Rules follow that table, Design keeps only Finish, Later is empty, and Notes say what it lacks.
// The error is a *Refusal with the differences of a table that cannot take the rows.
func (p *Plan) Adopt(table *Table) error {
	adopted, existing := *table, table.Existing
	name := spellTable(table.Wanted.Name, p.Target.Server.DefaultSchema)
	if existing == nil {
		return &Refusal{[]string{spelling.Printable("the target has no table " + name + "; make it, or run without --data-only")}}
	}
	var missing []string
	adopted.Pairs, missing = table.PairWith(existing)
	differences := adopted.differences(missing, p.looseSource)
	if p.Settings.Follow && len(differences) == 0 {
		differences = p.adoptToFollow(&adopted)
	}
	if len(differences) > 0 {
		refusal := &Refusal{}
		for _, difference := range differences {
			refusal.Reasons = append(refusal.Reasons, spelling.Printable("the target's table "+name+" "+difference))
		}
		return refusal
	}
	if adopted.Watermark != "" {
		adopted.Identity = adopted.upsertKey(existing)
	}
	adopted.Rules = slices.Clone(table.wantedRules)
	for i, rule := range adopted.Rules {
		if rule.Column != "" {
			adopted.Rules[i].Column = adopted.nameInExisting(rule.Column)
		}
	}
	next := map[string]int64{}
	for _, pair := range adopted.Pairs {
		if pair.From.Counter != nil {
			next[pair.To.Name] = pair.From.Counter.Next
		}
	}
	adopted.Design = dialect.TableDesign{Finish: p.designer.Finish(existing, next, p.Target.Server)}
	adopted.noteExisting()
	*table = adopted
	return nil
}

// PairWith matches the columns to those of a table of the target, without judging them.
// Missing are the wanted columns that it lacks.
func (t *Table) PairWith(target *schema.Definition) (pairs []Pair, missing []string) {
	// A name matches exactly or else in any letter case, if that leaves no doubt on either side.
	alike := func(table, other *schema.Definition, name string) []string {
		return those(columnNames(table), func(candidate string) bool {
			return strings.EqualFold(candidate, name) && other.Column(candidate) == nil
		})
	}
	for _, wanted := range t.Wanted.Columns {
		to := target.Column(wanted.Name)
		if to == nil {
			if names := alike(target, t.Wanted, wanted.Name); len(names) == 1 && len(alike(t.Wanted, target, wanted.Name)) == 1 {
				to = target.Column(names[0])
			}
		}
		if to == nil {
			missing = append(missing, wanted.Name)
		} else {
			pairs = append(pairs, Pair{From: t.Source.Column(wanted.Was), To: to.Column})
		}
	}
	return pairs, missing
}

// nameInExisting takes the name of a wanted column, once all are paired.
func (t *Table) nameInExisting(wanted string) string {
	if column := t.Wanted.Column(wanted); column != nil {
		return t.pairOf(column.Was).To.Name
	}
	return ""
}

// differences are phrases about the existing table, to which the Pairs lead.
func (t *Table) differences(missing []string, looseSource bool) (found []string) {
	const orReplace = "or use --on-existing replace"
	add := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	existing := t.Existing
	if existing.Form == schema.View {
		add("is a view; drop it, or use %s", spelling.Flag("rename-table", t.Name+"=NEW"))
		return found
	}
	if !existing.Transactional {
		add("is not transactional, so a crash could load rows twice; convert it, %s", orReplace)
	}
	unpaired := those(columnNames(existing), func(name string) bool {
		return !slices.ContainsFunc(t.Pairs, func(pair Pair) bool { return pair.To.Name == name })
	})
	for _, name := range missing {
		column := t.Name + "." + spelling.Name(t.Wanted.Column(name).Was)
		if closest := closestOf(name, unpaired); closest != "" {
			add("has no column %s; if that is %s, use %s", name, closest, spelling.Flag("rename-column", column+"="+spelling.Name(closest)))
		} else {
			add("has no column %s; add it, or use %s, %s", name, spelling.Flag("exclude-columns", column), orReplace)
		}
	}
	for _, name := range unpaired {
		if c := existing.Column(name); c.NotNull && !c.HasDefault && !c.Generated && c.Counter == nil {
			add("has a column %s that is NOT NULL with no default, and the source has none for it; give it a default, %s", name, orReplace)
		}
	}
	for i, wanted := range t.Wanted.Columns {
		switch pair, column := t.pairOf(wanted.Was), t.Name+"."+spelling.Name(wanted.Was); {
		case pair == nil:
		case pair.To.Generated && !pair.From.Generated:
			add("generates column %s, so it cannot take the source's values; use %s, %s", pair.To.Name, spelling.Flag("exclude-columns", column), orReplace)
		case looseSource && pair.From.Type.Kind == record.String && slices.Contains(calendarKinds, pair.To.Type.Kind):
		case wanted.Override == "" && pair.To.Type.Kind != t.designed[i].Type.Kind &&
			!takes(existing.Column(pair.To.Name), pair.From.Type) && !takes(existing.Column(pair.To.Name), wanted.Type):
			add("has column %s as %s, and the source has %s; change it, or convert value by value with %s, %s",
				pair.To.Name, pair.To.Type.SQL, pair.From.Type.SQL, spelling.Flag("type", column+"="+pair.To.Type.SQL), orReplace)
		}
	}
	if t.Watermark != "" && len(missing) == 0 && t.upsertKey(existing) == nil {
		add("has no unique key on %s, NOT NULL, for --incremental to upsert by; add one, %s", strings.Join(t.Identity, ", "), orReplace)
	}
	return found
}

var calendarKinds = []record.Kind{record.Date, record.Time, record.Timestamp, record.Instant}

// takes reports that a column is for the same sort of values as a type, though it may hold fewer.
func takes(column *schema.ColumnDefinition, from schema.Type) bool {
	to := column.Type
	both := func(kinds ...record.Kind) bool {
		return slices.Contains(kinds, to.Kind) && slices.Contains(kinds, from.Kind)
	}
	switch {
	case to.Kind == from.Kind || to.Kind == record.Null || from.Kind == record.Null || to.Bits != 0 && from.Bits != 0:
		return true
	case to.Kind == record.String:
		ownSyntax := slices.Contains([]schema.Family{schema.Other, schema.Array, schema.Spatial, schema.XML}, column.Family)
		return from.Kind != record.Bytes && !ownSyntax
	}
	return both(record.Bool, record.Int, record.Decimal, record.Float32, record.Float64) ||
		both(record.Date, record.Timestamp, record.Instant) || both(record.String, record.Bytes, record.UUID)
}
