package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
)

// ErrLost marks a halt from which the same command cannot go on.
var ErrLost = errors.New("changes are lost")

func explainPurge(err error) error {
	return Stop{fmt.Errorf("%s; %w, so the copy must begin again: run levada cutover --abandon, and then levada migrate with --follow --reload '*'", err.Error(), ErrLost)}
}

// haltAll has levada status say why the run has ended.
func (g *Group) haltAll(store Store, halt error) {
	for _, m := range g.members {
		s := m.state.Load()
		var standing FollowReport
		s.locked(func() { standing = s.standing })
		standing.Stage, standing.Reason = Halted, brief(halt)
		if standing.Stream != "" {
			s.saveStanding(store, standing)
		}
	}
}

// haltStart takes an error of the start, and leaves it as it is unless it is dialect.ErrPurged.
func (g *Group) haltStart(store *batch, outsets map[*Migration]*outset, err error) error {
	if !errors.Is(err, dialect.ErrPurged) {
		return err
	}
	for m, o := range outsets {
		m.state.Store(o.state)
	}
	halt := explainPurge(err)
	g.haltAll(store, halt)
	return cmp.Or(store.Flush(), halt)
}

// HaltCapture is haltStart for an error of the capture.
func (g *Group) HaltCapture(ctx context.Context, err error) error {
	if !errors.Is(err, dialect.ErrPurged) {
		return err
	}
	halt := explainPurge(err)
	g.locked(func() { g.lost = true })
	recorded := g.desk.commit(ctx, func(session StartStore) error {
		g.haltAll(session, halt)
		return nil
	})
	return cmp.Or(recorded, halt)
}
