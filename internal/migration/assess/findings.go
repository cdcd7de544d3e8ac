package assess

import (
	"cmp"
	"slices"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Refused is the kind of finding for which migrate would not start, or would fail.
const Refused schema.NoteKind = "refused"

type findingKind struct {
	kind          schema.NoteKind
	title, remark string
	// halves is how many halves of an object such a finding costs the score.
	halves int
}

// kinds are in the order in which findings are listed.
var kinds = []findingKind{
	{Refused, "Refused", "migrate cannot finish until these are settled.", 0},
	{schema.AtRisk, "Values at risk", "A row with such a value would be set aside. --scan counts them.", 1},
	{schema.NotCarried, "Not carried over", "The target would lack these. Where there is no flag, make them by hand.", 2},
	{schema.Changed, "Changed", "The target would have these under another name or in another form.", 0},
	{schema.Caution, "Cautions", "", 0},
}

func placeOf(kind schema.NoteKind) int {
	return slices.IndexFunc(kinds, func(k findingKind) bool { return k.kind == kind })
}

func findings(p *plan.Plan, more []schema.Note) []schema.Note {
	all := append(append([]schema.Note{}, more...), p.AllNotes(p.Tables)...)
	for _, table := range p.Tables {
		all = append(all, hazardsOf(table)...)
	}
	sortFindings(all)
	return all
}

func sortFindings(notes []schema.Note) {
	slices.SortStableFunc(notes, func(a, b schema.Note) int { return cmp.Compare(placeOf(a.Kind), placeOf(b.Kind)) })
}

// score is the share of the source's objects that the target gets, in hundredths
// and rounded down. It counts in halves of an object.
func score(tables []*plan.Table, notes []schema.Note) int {
	var all, lost int
	lostIn, refused := map[string]int{}, map[string]bool{}
	for _, note := range notes {
		cost := kinds[placeOf(note.Kind)].halves
		if note.Table == "" {
			all, lost = all+2*min(cost, 1), lost+cost
		}
		lostIn[note.Table] += cost
		refused[note.Table] = refused[note.Table] || note.Kind == Refused
	}
	for _, t := range tables {
		d := t.Source
		halves := 2 * (1 + len(t.Pairs) + len(d.Indexes) + len(d.ForeignKeys) + len(d.Checks) + len(d.Triggers))
		if all += halves; refused[t.Name] {
			lost += halves
		} else {
			lost += min(lostIn[t.Name], halves)
		}
	}
	return 100 * (all - lost) / max(all, 1)
}
