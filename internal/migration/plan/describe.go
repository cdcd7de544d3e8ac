package plan

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Describe writes the plan of these tables for people.
func (p *Plan) Describe(w io.Writer, tables []*Table) error {
	var text strings.Builder
	var rows, bytes int64
	grid := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(grid, "From %s to %s\n\nTABLE\tROWS\tSIZE\tTARGET\tSTRATEGY\n", describeServer(p.Source.Server), describeServer(p.Target.Server))
	for _, t := range tables {
		count, size := humanize.Comma(t.Source.Rows), describeSize(t.Source.Bytes)
		if t.Hollow || t.Source.Form == schema.View && t.Source.Bytes == 0 {
			count, size = "-", "-"
		} else {
			rows, bytes = rows+t.Source.Rows, bytes+t.Source.Bytes
		}
		target := spellTable(t.Wanted.Name, p.Target.Server.DefaultSchema)
		if t.Existing != nil {
			target += " (exists)"
		}
		fmt.Fprintf(grid, "%s\t%s\t%s\t%s\t%s\n", spelling.Printable(t.Name), count, size, spelling.Printable(target), spelling.Printable(p.describeStrategy(t)))
	}
	if err := grid.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(&text, "\nTables: %s. Estimated rows: %s, in %s, before any filter. Disk for the repository: up to %s.\n",
		humanize.Comma(int64(len(tables))), humanize.Comma(rows), describeSize(bytes), describeSize(p.Spool(tables)))
	if _, err := io.WriteString(w, text.String()); err != nil {
		return err
	}
	return writeNotes(w, p.AllNotes(tables))
}

// describeStrategy says in a phrase how a table is read.
func (p *Plan) describeStrategy(t *Table) string {
	if t.Hollow {
		return "no rows of its own"
	}
	phrase := "chunk by " + strings.Join(t.Key, ", ")
	if t.Split {
		phrase = "split after one query"
	}
	if t.ChunkRows > 0 {
		phrase += "; rows in a chunk: " + humanize.Comma(t.ChunkRows)
	}
	if t.Filter != "" {
		phrase += "; filtered"
	}
	if t.Watermark != "" {
		phrase += "; upsert past " + t.Watermark
	} else if p.Settings.Incremental {
		phrase += "; reloaded in every run"
	}
	return phrase
}

// writeNotes writes each note on a line, with a heading wherever the kind changes.
func writeNotes(w io.Writer, notes []schema.Note) error {
	var text strings.Builder
	var kind schema.NoteKind
	for _, note := range notes {
		if note.Kind != kind {
			kind = note.Kind
			fmt.Fprintf(&text, "\n%s%s:\n", strings.ToUpper(string(kind[:1])), kind[1:])
		}
		line := note.Subject + ": " + note.Text
		if note.Table != "" {
			line = note.Table + ": " + line
		}
		if note.Fix != "" {
			line += " (" + note.Fix + ")"
		}
		fmt.Fprintf(&text, "  %s\n", spelling.Printable(line))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func describeServer(server schema.Server) string {
	text := strings.TrimSpace(server.Product + " " + server.Version)
	if server.Database != "" {
		text += " (" + server.Database + ")"
	}
	return spelling.Printable(text)
}

func describeSize(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
