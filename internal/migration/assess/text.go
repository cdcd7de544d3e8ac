package assess

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// What text shows of a list, and of some flags.
const (
	rowsShown  = 50
	flagsShown = 2000
)

const seeWhole = "see --json or --html"

// WriteText writes the report for a terminal, with long lists cut.
func (r *Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, r.title())
	for _, s := range r.sections() {
		fmt.Fprintf(out, "\n%s\n", s.Title)
		if s.Remark != "" {
			fmt.Fprintf(out, "  %s\n", s.Remark)
		}
		switch {
		case s.Alike:
			writeAlike(out, s)
		case s.Whole:
			writeEntries(out, s, s.Rows)
		case s.Entry != nil:
			writeCut(out, "  ", s.Rows, func(rows [][]string) { writeEntries(out, s, rows) })
		case len(s.Rows) > 0:
			writeCut(out, "  ", s.Rows, func(rows [][]string) { writeTable(out, s, rows) })
		}
	}
	return out.Flush()
}

func writeCut(out io.Writer, indent string, rows [][]string, write func(rows [][]string)) {
	write(rows[:min(len(rows), rowsShown)])
	if cut := len(rows) - rowsShown; cut > 0 {
		fmt.Fprintf(out, "%s... and %s more; %s\n", indent, count(cut), seeWhole)
	}
}

// writeAlike says once what holds for several subjects, and lists them under it.
func writeAlike(out io.Writer, s section) {
	type ending struct{ text, flags string }
	subjectEnd := len(s.Columns) - 2
	var endings []ending
	alike := map[ending][][]string{}
	for _, row := range s.Rows {
		e := ending{row[subjectEnd], row[subjectEnd+1]}
		if alike[e] = append(alike[e], row); len(alike[e]) == 1 {
			endings = append(endings, e)
		}
	}
	for _, e := range endings {
		if len(alike[e]) == 1 {
			writeEntries(out, s, alike[e])
			continue
		}
		fmt.Fprintf(out, "  %s:\n", e.text)
		writeCut(out, "    ", alike[e], func(rows [][]string) {
			for _, row := range rows {
				fmt.Fprintf(out, "    %s\n", joined(": ", row[:subjectEnd]...))
			}
		})
		writeFlags(out, e.flags)
	}
}

func writeEntries(out io.Writer, s section, rows [][]string) {
	for _, row := range rows {
		fmt.Fprintf(out, "  %s\n", s.Entry(row))
		if last := len(row) - 1; s.Columns[last].Style == styleFlags {
			writeFlags(out, row[last])
		}
	}
}

// writeFlags puts them on a line of their own, whole or not at all.
func writeFlags(out io.Writer, flags string) {
	if len(flags) > flagsShown {
		flags = "(the flags are long; " + seeWhole + ")"
	}
	if flags != "" {
		fmt.Fprintf(out, "      %s\n", flags)
	}
}

func writeTable(out io.Writer, s section, rows [][]string) {
	if !s.Headless {
		header := make([]string, len(s.Columns))
		for i, column := range s.Columns {
			header[i] = strings.ToUpper(column.Title)
		}
		rows = slices.Concat([][]string{header}, rows)
	}
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "  %s\n", strings.Join(row, "\t"))
	}
	_ = table.Flush() // a Builder never fails
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
}
