package assess

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// section is a part of a report in words, for the text and the page alike.
type section struct {
	Title, Remark string
	Columns       []column
	Rows          [][]string
	// Entry, if set, says a row in one phrase, since it is too wide for a terminal's table.
	Entry              func(row []string) string
	Headless, Alarming bool
	// Whole says that text does not cut it, and Alike that rows which end in the same two cells are said together.
	Whole, Alike bool
}

type column struct{ Title, Style string }

// The styles of column. They are classes in the page.
const (
	styleNumber = "number"
	styleValue  = "value"
	styleFlags  = "flags"
)

func (s *section) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = spelling.Printable(cell)
	}
	s.Rows = append(s.Rows, cells)
}

func counted(title string, n int) string { return fmt.Sprintf("%s (%s)", title, count(n)) }

// joined leaves out what is empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func (r *Report) title() string {
	return fmt.Sprintf("Assessment of %s: %s to %s", spelling.Printable(r.Source.Database), r.Source.Product, r.Target.Product)
}

// sections begins with the summary.
func (r *Report) sections() []section {
	return slices.Concat(
		[]section{r.summary(), r.servers()}, r.scanSections(), r.findingSections(), []section{r.strategies()},
		r.bucketSections(), r.traitSections(), r.indexSections(), []section{r.capture()},
		withRows(serverSettings("source", r.Source.Server), serverSettings("target", r.Target.Server)))
}

func (r *Report) summary() section {
	s := section{Title: "Summary", Columns: make([]column, 3), Headless: true}
	s.add("Selected", plural(r.Selected.Tables, "table"), fmt.Sprintf("about %s in %s", plural(r.Selected.Rows, "row"), size(r.Selected.Bytes)))
	s.add("Compatibility score", fmt.Sprintf("%d of 100", r.Score), plural(len(r.Findings), "finding"))
	switch refused := len(r.findingsOf(Refused)); {
	case refused > 0:
		s.add("Ready to migrate", "no", plural(refused, "refusal")+" to settle first")
	case r.Scan != nil && r.Scan.SetAside > 0:
		s.add("Ready to migrate", "in part", "some rows would not arrive")
	default:
		s.add("Ready to migrate", "yes", "")
	}
	if r.Scan == nil {
		s.add("Rows to be set aside", "not counted", "--scan reads the values")
	} else {
		s.add("Rows to be set aside", when(len(r.Scan.Unread) > 0, "at least ")+count(r.Scan.SetAside), "of "+plural(r.Scan.Rows, "row")+" scanned")
	}
	s.add("Estimated duration", duration(r.Estimate.Seconds), "with no verification")
	s.add("Estimated workers", count(r.Estimate.Workers), "that can be kept busy")
	s.add("Estimated disk", size(r.Estimate.DiskBytes), "for the repository")
	s.add("Estimated target size", size(r.Estimate.TargetBytes), "with indexes")
	return s
}

func (r *Report) servers() section {
	s := section{Title: "Servers", Columns: []column{{}, {Title: "Source"}, {Title: "Target"}}}
	from, to := r.Source, r.Target
	if to.Assumed {
		s.Remark = "The target is assumed: a recent, empty server with default settings."
	}
	s.add("Server", joined(" ", from.Product, from.Version), joined(" ", to.Product, to.Version))
	s.add("Database", from.Database, to.Database)
	s.add("Character set", from.Charset, to.Charset)
	s.add("Collation", from.Collation, to.Collation)
	s.add("Tables", count(from.Size.Tables), when(!to.Assumed, count(to.Size.Tables)))
	s.add("Size of rows", size(from.Size.Bytes), when(!to.Assumed, size(to.Size.Bytes)))
	s.add("Size of indexes", size(from.Size.IndexBytes), when(!to.Assumed, size(to.Size.IndexBytes)))
	return s
}

func serverSettings(side string, server schema.Server) section {
	s := section{Title: "Settings of the " + side, Columns: make([]column, 2), Headless: true}
	for _, name := range slices.Sorted(maps.Keys(server.Settings)) {
		s.add(name, server.Settings[name])
	}
	return s
}

func (r *Report) findingsOf(kind schema.NoteKind) []schema.Note {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(note schema.Note) bool { return note.Kind != kind })
}

func (r *Report) findingSections() (sections []section) {
	for _, kind := range kinds {
		notes := r.findingsOf(kind.kind)
		if len(notes) == 0 {
			continue
		}
		s := section{
			Title: counted(kind.title, len(notes)), Remark: kind.remark, Alarming: kind.kind == Refused, Whole: true, Alike: true,
			Columns: []column{{Title: "Table"}, {Title: "Subject"}, {Title: "Finding"}, {"Settled by", styleFlags}},
			Entry:   func(row []string) string { return joined(": ", row[:len(row)-1]...) },
		}
		for _, note := range notes {
			s.add(note.Table, note.Subject, note.Text, note.Fix)
		}
		sections = append(sections, s)
	}
	return sections
}

func (r *Report) scanSections() []section {
	if r.Scan == nil {
		return nil
	}
	refusals := section{
		Title: counted("Values that would be set aside", len(r.Scan.Refusals)), Alarming: r.Scan.SetAside > 0, Whole: true,
		Remark: fmt.Sprintf("%s of %s would be set aside, in %s of %s with columns at risk.", count(r.Scan.SetAside),
			plural(r.Scan.Rows, "row"), count(r.Scan.tablesHit()), plural(len(r.Scan.Tables), "table")),
		Columns: []column{
			{Title: "Table"}, {Title: "Column"}, {"Rows", styleNumber}, {Title: "Reason"}, {"Example", styleValue}, {"Settled by", styleFlags},
		},
		Entry: func(row []string) string {
			return fmt.Sprintf("%s.%s: %s row%s: %s (%s)", row[0], row[1], row[2], when(row[2] != "1", "s"), row[3], row[4])
		},
	}
	for _, f := range r.Scan.Refusals {
		refusals.add(f.Table, f.Column, count(f.Rows), f.Reason, joined(": ", f.Key, f.Value), f.Fix)
	}
	changes := section{
		Title:   counted("Values that rules would change", len(r.Scan.Changes)),
		Columns: []column{{Title: "Table"}, {Title: "Column"}, {Title: "Rule"}, {"Rows", styleNumber}},
	}
	for _, c := range r.Scan.Changes {
		changes.add(c.Table, c.Column, c.Rule, count(c.Rows))
	}
	unread := section{
		Title: counted("Tables that could not be scanned", len(r.Scan.Unread)), Alarming: true,
		Columns: []column{{Title: "Table"}, {Title: "Error"}}, Entry: func(row []string) string { return joined(": ", row...) },
	}
	for _, u := range r.Scan.Unread {
		unread.add(u.Table, u.Error)
	}
	return append([]section{refusals}, withRows(changes, unread)...)
}

func withRows(sections ...section) []section {
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.Rows) == 0 })
}

func (r *Report) strategies() section {
	s := section{
		Title: counted("Strategy for each table", len(r.Tables)), Remark: "Largest first. Every figure is an estimate.",
		Columns: []column{
			{Title: "Table"}, {"Rows", styleNumber}, {"Size", styleNumber}, {Title: "Strategy"}, {"Chunks", styleNumber},
			{"Disk", styleNumber}, {"Target size", styleNumber}, {"Workers", styleNumber}, {"Duration", styleNumber},
		},
	}
	for _, t := range r.Tables {
		s.add(t.Name, count(t.Rows), size(t.Bytes), joined(" by ", t.Strategy, strings.Join(t.Key, ", ")), count(t.Chunks),
			size(t.Estimate.DiskBytes), size(t.Estimate.TargetBytes), count(t.Estimate.Workers), duration(t.Estimate.Seconds))
	}
	return s
}

func (r *Report) bucketSections() []section {
	s := section{
		Title: counted("Buckets", len(r.Buckets)), Remark: "Related tables stay together. Sizes and durations are estimates.", Whole: true,
		Columns: []column{
			{"Bucket", styleNumber}, {"Tables", styleNumber}, {"Rows", styleNumber}, {"Size", styleNumber},
			{"Workers", styleNumber}, {"Duration", styleNumber}, {"Flags for migrate", styleFlags},
		},
		Entry: func(row []string) string {
			return fmt.Sprintf("Bucket %s: tables %s, rows %s, size %s, workers %s, duration %s", row[0], row[1], row[2], row[3], row[4], row[5])
		},
	}
	for _, b := range r.Buckets {
		s.add(count(b.Number), count(len(b.Tables)), count(b.Rows), size(b.Bytes), count(b.Estimate.Workers), duration(b.Estimate.Seconds), b.Flags)
	}
	return withRows(s)
}

func (r *Report) traitSections() []section {
	sections := []section{{Title: "Tables to look at", Columns: []column{{Title: "With"}, {"Tables", styleNumber}}}}
	for _, trait := range r.Traits {
		sections[0].add(trait.Title, count(len(trait.Tables)))
		s := section{Title: counted(trait.Title, len(trait.Tables)), Columns: make([]column, 2), Headless: true}
		for _, bearer := range trait.Tables {
			s.add(bearer.Table, bearer.Detail)
		}
		sections = append(sections, s)
	}
	return withRows(sections...)
}

func (r *Report) indexSections() []section {
	s := section{Title: "Largest indexes", Columns: []column{{Title: "Table"}, {Title: "Index"}, {"Size", styleNumber}}}
	for _, index := range r.LargestIndexes {
		s.add(index.Table, index.Name, size(index.Bytes))
	}
	if len(s.Rows) == 0 {
		s.Remark = "The catalogue gives a size for none."
	}
	return []section{s}
}

func (r *Report) capture() section {
	s := section{
		Title:   "Change capture: " + when(!r.Capture.Ready, "not ") + "ready",
		Columns: []column{{Title: "State"}, {Title: "Requirement"}, {Title: "What to do"}},
		Entry:   func(row []string) string { return joined(": ", row...) },
	}
	for _, requirement := range r.Capture.Requirements {
		s.add(when(!requirement.Met, "not ")+"met", requirement.What, when(!requirement.Met, requirement.Fix))
	}
	return s
}
