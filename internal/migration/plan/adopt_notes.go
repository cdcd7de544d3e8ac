package plan

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// noteExisting replaces the notes on the table that Design would have made.
func (t *Table) noteExisting() {
	t.Notes = slices.Clone(t.lasting)
	for i := range t.Notes {
		t.Notes[i].Table = t.Name
	}
	for _, trigger := range t.Existing.Triggers {
		if trigger.Enabled {
			t.note(schema.Caution, "trigger "+trigger.Name+" on the target", "is enabled, and may change the rows that are loaded; disable it unless that is meant")
		}
	}
	for i, pair := range t.Pairs {
		from, to, subject := pair.From.Type, pair.To.Type, "column "+pair.From.Name
		switch {
		case pair.To.Generated:
		case !strings.EqualFold(to.SQL, t.designed[i].Type.SQL) && narrower(to, from) && narrower(to, t.designed[i].Type):
			t.note(schema.AtRisk, subject, "is "+to.SQL+" on the target and "+from.SQL+" in the source; a row that does not fit is set aside")
		case pair.To.NotNull && !pair.From.NotNull:
			t.note(schema.AtRisk, subject, "is NOT NULL only on the target; a row with NULL is set aside")
		}
		if override := t.Wanted.Columns[i].Override; override != "" && !strings.EqualFold(to.SQL, override) {
			t.note(schema.Caution, subject, "stays "+to.SQL+" whatever --type says, since the target's table is used as it is")
		}
		if from.Kind == record.Timestamp && to.Kind == record.Instant || from.Kind == record.Instant && to.Kind == record.Timestamp {
			t.note(schema.Changed, subject, "has a time zone on one side only; the other side's clock is taken for UTC")
		}
	}
	t.noteZones()
	t.noteStricterKeys()
	t.noteLacking()
}

// noteStricterKeys reports the unique keys under which the target may find duplicates that the source has not.
func (t *Table) noteStricterKeys() {
	for _, index := range those(t.Existing.Indexes, func(index schema.Index) bool { return index.Unique }) {
		var sources []string
		folds := false
		for _, pair := range t.Pairs {
			if slices.Contains(partColumns(index), pair.To.Name) {
				sources, folds = append(sources, pair.From.Name), folds || t.Existing.Column(pair.To.Name).Folds && !pair.From.Folds
			}
		}
		subject := indexNoun(index) + " on " + strings.Join(partColumns(index), ", ") + " on the target"
		switch {
		case len(sources) < len(index.Parts):
		case !slices.ContainsFunc(t.Source.Indexes, func(has schema.Index) bool {
			return has.Unique && len(those(partColumns(has), func(name string) bool { return !slices.Contains(sources, name) })) == 0
		}):
			t.note(schema.Caution, subject, "is not unique in the source; a duplicate is set aside")
		case folds:
			t.note(schema.Caution, subject, "takes some different texts for equal, as the source does not; a duplicate is set aside")
		}
	}
}

func (t *Table) noteLacking() {
	const text = "the target's table is used as it is, and has none like it"
	inExisting := func(wanted []string) []string {
		names := make([]string, len(wanted))
		for i, name := range wanted {
			names[i] = t.nameInExisting(name)
		}
		return names
	}
	for _, index := range t.Wanted.Indexes {
		columns := inExisting(partColumns(index))
		if !slices.ContainsFunc(t.Existing.Indexes, func(has schema.Index) bool {
			return has.Name == index.Name || (has.Unique || !index.Unique) && slices.Equal(partColumns(has), columns)
		}) {
			t.note(schema.NotCarried, indexNoun(index)+" "+index.Name, text)
		}
	}
	for _, key := range t.Wanted.ForeignKeys {
		columns := inExisting(key.Columns)
		if !slices.ContainsFunc(t.Existing.ForeignKeys, func(has schema.ForeignKey) bool { return slices.Equal(has.Columns, columns) }) {
			t.note(schema.NotCarried, "foreign key "+key.Name, text)
		}
	}
	for _, lack := range t.Wanted.Lacks {
		if !slices.ContainsFunc(t.Existing.Lacks, func(has schema.Lack) bool { return has.Subject == lack.Subject }) {
			t.note(schema.NotCarried, lack.Subject, text)
		}
	}
	// Conditions cannot be compared across engines, so as many checks are taken for the same.
	for _, check := range t.Wanted.Checks {
		if len(t.Existing.Checks) < len(t.Wanted.Checks) &&
			!slices.ContainsFunc(t.Existing.Checks, func(has schema.Check) bool { return has.Name == check.Name }) {
			t.note(schema.NotCarried, "check "+check.Name, text)
		}
	}
}

// narrower reports that a type is plainly smaller than another, or of another kind.
func narrower(to, from schema.Type) bool {
	shorter := func(to, from int64) bool { return to > 0 && (from == 0 || to < from) }
	switch {
	case to.Kind == record.Null:
		return false
	case to.Kind != from.Kind:
		return to.Kind != record.String || to.Length > 0
	case to.Kind == record.Decimal:
		return to.Precision > 0 && (from.Precision == 0 || to.Scale < from.Scale || to.Precision-to.Scale < from.Precision-from.Scale)
	}
	return to.Scale < from.Scale || to.Min != to.Max && (from.Min == from.Max || to.Min > from.Min || to.Max < from.Max) ||
		shorter(to.Length, from.Length) || shorter(to.MaxBytes, max(from.MaxBytes, from.Length))
}
