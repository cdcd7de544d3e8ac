package migration

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// replan makes each member's plan again. DDL that no change has followed shows only so.
func (g *Group) replan(ctx context.Context) (map[*Migration]*plan.Plan, error) {
	if now, err := g.log.Fingerprint(ctx, g.captured()); err != nil {
		return nil, err
	} else if now != g.fingerprint {
		return nil, g.restart()
	}
	plans := map[*Migration]*plan.Plan{}
	for _, m := range g.members {
		if m.absence != nil {
			// It may have come back since the last look.
			if mayPass(m.absence) && m.answers(ctx) {
				g.desk.stop(ErrRestart)
				return nil, ErrRestart
			}
			return nil, fmt.Errorf("%w\nA cut-over is of every target; mend that one, or leave it out of levada migrate", m.absence)
		}
		fresh, err := m.makePlan(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(fresh.Tables, m.plan.Tables, func(a, b *plan.Table) bool {
			return a.Name == b.Name && definitionOf(a) == definitionOf(b) && constraintsOf(a) == m.tables[b.Name].constraints
		}) {
			return nil, g.restart()
		}
		plans[m] = fresh
	}
	return plans, nil
}

func (g *Group) restart() error {
	g.lead().Log.Info("the source's schema has changed, so the migration is planned again")
	g.desk.stop(ErrRestart)
	return ErrRestart
}

// definitionOf leaves out the files, which TRUNCATE and VACUUM FULL replace too.
func definitionOf(t *plan.Table) string {
	outline := t.Outline()
	outline.Files = ""
	return encode(outline)
}

// constraintsOf is for a table that has not been adopted.
func constraintsOf(t *plan.Table) string {
	return delivery.Digest(encode([]any{t.Design.Index, t.Later, t.Design.ForeignKeys}))
}
