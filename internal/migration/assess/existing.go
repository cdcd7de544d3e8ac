package assess

import (
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

const replaceFlag = "--on-existing replace"

// meeting is what a first run of migrate would do about the tables that the target has.
type meeting struct {
	plan   *plan.Plan
	target dialect.Database
	notes  []schema.Note
	// adopted are the tables whose rows would go into the existing one. The others
	// keep the plan by which they would be made.
	adopted map[*plan.Table]bool
}

func meetExisting(ctx context.Context, p *plan.Plan, target dialect.Database) (*meeting, error) {
	m := &meeting{plan: p, target: target, adopted: map[*plan.Table]bool{}}
	// A part is made again with its parent, which comes before it.
	remade := map[*plan.Table]bool{}
	for _, t := range p.Tables {
		switch {
		case t.Existing != nil && t.Existing.Form == schema.View:
			m.note(t, Refused, "is a view; drop it, or give the table another name",
				spelling.Flag("rename-table", t.Name+"="+spelling.Name(t.Wanted.Name.Name+"_copy")))
		case t.Existing != nil && p.Settings.OnExisting != "replace" && !remade[t]:
			if err := m.adopt(ctx, t); err != nil {
				return nil, fmt.Errorf("look at the target's table %s: %w", t.Existing.Name, err)
			}
		default:
			if t.Existing != nil {
				m.note(t, schema.Caution, "would be dropped, with any rows, and made again", "")
			}
			for _, part := range t.Parts {
				remade[part] = true
			}
		}
	}
	return m, nil
}

func (m *meeting) note(t *plan.Table, kind schema.NoteKind, text, fix string) {
	m.notes = append(m.notes, schema.Note{Table: t.Name, Subject: "the target's table", Kind: kind, Text: text, Fix: fix})
}

func (m *meeting) adopt(ctx context.Context, t *plan.Table) error {
	err := m.plan.Adopt(t)
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		for _, reason := range refusal.Reasons {
			m.notes = append(m.notes, schema.Note{
				Table: t.Name, Subject: "incompatible table", Kind: Refused, Text: reason, Fix: replaceFlag,
			})
		}
		return nil
	}
	if m.adopted[t] = true; err != nil || t.Hollow {
		return err
	}
	for i, note := range t.Notes {
		if note.Kind == schema.AtRisk && note.Fix == "" {
			t.Notes[i].Fix = replaceFlag
		}
	}
	occupied := false
	query := dialect.Select{Columns: []string{"1"}, Table: t.Existing.Name, Only: len(t.Parts) > 0, Limit: 1}
	err = dialect.EachRow(ctx, m.target.Reader, tag+m.target.Select(query), func(record.Row) { occupied = true })
	switch action := m.plan.Settings.OnExisting; {
	case dialect.CauseOf(err) == dialect.Denied:
		m.note(t, Refused, "cannot be read by this user: "+err.Error(), "")
		return nil
	case !occupied:
	case action == "truncate":
		m.note(t, schema.Caution, "has rows, which would be removed", "")
	case action == "append":
		m.note(t, schema.Caution, "has rows, which would stay; a new row with the key of one would be set aside", "")
	default:
		m.note(t, Refused, "has rows; keep them with --on-existing append, or remove them with truncate or replace", spelling.Flag("on-existing", "truncate"))
	}
	return err
}
