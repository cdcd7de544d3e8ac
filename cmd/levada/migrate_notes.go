package main

import (
	"fmt"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// mostNames bounds a list of names in one line.
	mostNames = 12
	// mostSubjects bounds the things that one note names.
	mostSubjects = 200
	// mostTexts bounds the different notes on one sort of thing, such as indexes.
	mostTexts = 50
)

var noteSections = []struct {
	kind  schema.NoteKind
	title string
}{
	{schema.Changed, "Renamed or changed"},
	{schema.AtRisk, "Columns that cannot hold every value of their source's type"},
	{schema.NotCarried, "Not carried over"},
	{schema.Caution, "Cautions"},
}

func writeNotes(p *page, notes []schema.Note) {
	byKind := groupBy(notes, func(note schema.Note) string { return string(note.Kind) })
	for _, section := range noteSections {
		for _, group := range byKind {
			if group[0].Kind == section.kind {
				p.section(section.title, foldNotes(group))
			}
		}
	}
}

// foldNotes says once what is said of many things. Each sort of thing has its own
// bound, so that a thousand renamed indexes do not hide one renamed table.
func foldNotes(notes []schema.Note) (lines []string) {
	for _, sort := range groupBy(notes, sortOf) {
		left := len(sort)
		for i, alike := range groupBy(sort, func(note schema.Note) string { return note.Text }) {
			if i == mostTexts {
				lines = append(lines, fmt.Sprintf("and %s more of this sort (%s), which --json lists", count(int64(left)), sortOf(alike[0])))
				break
			}
			lines, left = append(lines, sayOnce(alike)...), left-len(alike)
		}
	}
	return lines
}

// sortOf is the first word of a subject.
func sortOf(note schema.Note) string {
	word, _, _ := strings.Cut(note.Subject, " ")
	return word
}

// sayOnce takes notes with the same text.
func sayOnce(alike []schema.Note) []string {
	first := alike[0]
	var subjects []string
	fix := first.Fix
	for _, note := range alike {
		subjects = append(subjects, subjectOf(note))
		if note.Fix != first.Fix && fix != "" {
			fix = "such as " + first.Fix
		}
	}
	if fix != "" {
		fix = " (" + fix + ")"
	}
	if len(alike) == 1 {
		return []string{subjects[0] + ": " + first.Text + fix}
	}
	if more := len(subjects) - mostSubjects; more > 0 {
		subjects = append(subjects[:mostSubjects], fmt.Sprintf("and %s more, which --json lists", count(int64(more))))
	}
	lines := wrapList(subjects)
	lines[len(lines)-1] += ":"
	return append(lines, "  "+first.Text+fix)
}

func subjectOf(note schema.Note) string {
	if note.Table == "" || strings.HasSuffix(note.Subject, " "+note.Table) && sortOf(note) != "column" {
		return note.Subject
	}
	return note.Table + " " + note.Subject
}

// groupBy keeps the order in which keys first come.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		place, known := places[key(item)]
		if !known {
			place, groups = len(groups), append(groups, nil)
			places[key(item)] = place
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

func listSome(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:most], ", "), count(int64(len(names)-most)))
}
