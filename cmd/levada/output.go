package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/width"
)

// table prints aligned columns to standard output.
type table struct{ *tabwriter.Writer }

func newTable(header ...string) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	t.row(header...)
	return t
}

// row shows control characters as spaces: a cell may hold anyone's text.
func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = harmless(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// harmless makes spaces of what would steer a terminal, or reorder its line.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return ' '
		}
		return r
	}, text)
}

// harmlessLines keeps the ends of lines.
func harmlessLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = harmless(line)
	}
	return strings.Join(lines, "\n")
}

// runeWidth is the number of a terminal's columns that a character takes.
func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

func textWidth(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

// clip keeps as much of the text as fits in so many columns.
func clip(text string, columns int) string {
	for i, r := range text {
		if columns -= runeWidth(r); columns < 0 {
			return text[:i]
		}
	}
	return text
}

// align makes lines of rows of cells. Sides has an l or an r for each column.
func align(sides string, rows [][]string) (lines []string) {
	widths := make([]int, len(sides))
	for _, row := range rows {
		for i := range row {
			row[i] = harmless(row[i])
			widths[i] = max(widths[i], textWidth(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			switch gap := strings.Repeat(" ", widths[i]-textWidth(cell)); {
			case widths[i] == 0:
			case sides[i] == 'r':
				line.WriteString(gap + cell + "  ")
			default:
				line.WriteString(cell + gap + "  ")
			}
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

func printJSON(value any) error { return writeJSON(os.Stdout, value) }

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func count(n int64) string { return humanize.Comma(n) }

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// span spells a length of time in at most two units.
func span(d time.Duration) string {
	switch whole := int64(d.Round(time.Second).Seconds()); {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	default:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole/60%60)
	}
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}
