package plan

import (
	"io"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// The comments that part a script. Each part can be run by itself.
const (
	beforeMark = "===== BEFORE THE LOAD ====="
	afterMark  = "===== AFTER THE LOAD ====="
	laterMark  = "===== AT CUT-OVER ====="
)

// WriteScript writes the DDL of these tables as SQL that the target's own client
// runs, with comments for the plan and for where the rows are loaded.
func (p *Plan) WriteScript(w io.Writer, tables []*Table) error {
	var head strings.Builder
	if err := p.Describe(&head, tables); err != nil {
		return err
	}
	var s script
	for line := range strings.Lines(head.String()) {
		s.comment(strings.TrimSuffix(line, "\n"))
	}

	s.section(beforeMark, p.Preamble)
	s.steps(p.Before...)
	for _, t := range tables {
		s.steps(t.Design.Create)
	}
	s.WriteString("\n")
	s.comment("The rows are loaded here. To do that after running the part above, use levada migrate with --data-only.")

	s.section(afterMark, p.Preamble)
	ordered := partitionsFirst(tables)
	for _, t := range ordered {
		s.steps(slices.Concat(t.Design.Index...)...)
	}
	if p.Settings.Follow {
		s.WriteString("\n")
		s.comment("The source's changes are applied from here on. The rest is run by levada cutover.")
		s.section(laterMark, p.Preamble)
		for _, t := range ordered {
			s.steps(slices.Concat(t.Later...)...)
		}
	}
	for _, t := range tables {
		for _, key := range t.Design.ForeignKeys {
			s.steps(key.Add, key.Validate)
		}
	}
	for _, t := range ordered {
		s.steps(t.Design.Finish...)
	}
	s.steps(p.After...)
	_, err := io.WriteString(w, s.String())
	return err
}

// partitionsFirst puts each table with no rows of its own after all its parts.
func partitionsFirst(tables []*Table) []*Table {
	hollow := those(tables, func(t *Table) bool { return t.Hollow })
	slices.Reverse(hollow)
	return append(those(tables, func(t *Table) bool { return !t.Hollow }), hollow...)
}

type script struct{ strings.Builder }

// comment cannot be ended by anything in its text.
func (s *script) comment(text string) {
	s.WriteString(strings.TrimRight("-- "+spelling.Printable(text), " ") + "\n")
}

func (s *script) section(mark string, preamble []string) {
	s.WriteString("\n")
	s.comment(mark)
	s.steps(dialect.Step{SQL: preamble})
}

func (s *script) steps(steps ...dialect.Step) {
	for _, step := range steps {
		if len(step.SQL) > 0 {
			s.WriteString("\n")
		}
		for _, sql := range step.SQL {
			if strings.HasSuffix(sql, "END;") { // a block, whose semicolons end nothing
				s.WriteString(sql + "\n/\n")
			} else {
				s.WriteString(sql + ";\n")
			}
		}
	}
}
