package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
)

const rowsToAdmit = 1000

// sift takes the rows that fail the filter for gone, and marks those that lack what it needs.
func (p *pass) sift(n *tableNet, effects []*effect) error {
	t := n.table
	if t.Filter == "" {
		return nil
	}
	for chunk := range slices.Chunk(effects, rowsToAdmit) {
		var asked []*effect
		var rows []record.Row
		for _, e := range chunk {
			p.values = e.row.values(p.values)
			switch {
			case !lacksAny(p.values, t.filtered):
				asked, rows = append(asked, e), append(rows, pick(p.values, t.filtered))
			case t.keyless:
				p.doubt(t)
				e.copies = 0
			default:
				e.fetch = true
			}
		}
		admitted, err := p.admit(p.ctx, t, rows)
		if err != nil {
			return err
		}
		var leaving []*effect
		for i, e := range asked {
			if !admitted[i] {
				e.row, e.copies, leaving = nil, 0, append(leaving, e)
			}
		}
		if err := p.spareChildren(t, leaving); err != nil {
			return err
		}
	}
	return nil
}

// spareChildren is for rows that the source keeps, and whose delete would fire the target's actions.
func (p *pass) spareChildren(t *table, leaving []*effect) error {
	if len(t.endangered) == 0 || t.keyless {
		return nil
	}
	missing, err := p.missing(t, leaving)
	if err == nil && len(missing) < len(leaving) {
		p.doubt(t.endangered...)
	}
	return err
}

func (a *Applier) admit(ctx context.Context, t *table, rows []record.Row) ([]bool, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	names := make([]string, len(t.filtered))
	for i, at := range t.filtered {
		names[i] = t.columns[at].from.Name
	}
	admitted, err := a.setup.Log.Admit(ctx, t.Source, t.Filter, names, rows)
	if err != nil {
		return nil, fmt.Errorf("apply the filter on %w: %w", ErrSource, err)
	}
	return admitted, nil
}
