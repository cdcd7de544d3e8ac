package database

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration/apply"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// begunKey has the stream for which the target's ledger has a run.
const begunKey = ".ledger.stream"

// applyAlone is ApplyChanges outside a migration. It alters and repairs nothing.
type applyAlone struct {
	config         flow.Config
	source, target *service
	applier        *apply.Applier
}

func (a *applyAlone) Trigger(ctx context.Context, session *flow.Session) error {
	taken, err := takeBatches(session, bytesPerApply)
	if err != nil || len(taken.files) == 0 {
		return err
	}
	stream, _ := taken.files[0].Attribute(change.StreamAttribute)
	begun := session.State()[begunKey]
	if begun != "" && begun != stream {
		return flow.Fatal(fmt.Errorf("it has been applying the stream %s, and this is %s; if the tables have been copied again: levada state reset %s",
			begun, stream, a.config.Name()))
	}
	if a.applier == nil {
		if a.applier, err = a.open(ctx, stream, begun != ""); err != nil {
			return stopUnlessTransient(err)
		}
	}
	batches := make([]apply.Batch, len(taken.batches))
	for i, batch := range taken.batches {
		batches[i] = batch.Batch
	}
	outcome, err := a.applier.Apply(ctx, batches, nil)
	if doubted := a.applier.Standing().Doubted; len(doubted) > 0 {
		return flow.Fatal(fmt.Errorf("the log does not tell all that happened to %s; copy that again, or use levada migrate --follow, which repairs it", strings.Join(doubted, ", ")))
	}
	_, halted := errors.AsType[*apply.Halt](err)
	switch {
	case errors.Is(err, apply.ErrStale):
		a.applier = nil
	case err == nil || outcome.Done > 0:
	case halted:
		return flow.Fatal(err)
	default:
		return stopUnlessTransient(err)
	}
	taken.dispose(outcome)
	session.SetState(begunKey, stream)
	return nil
}

func (a *applyAlone) open(ctx context.Context, stream string, begun bool) (*apply.Applier, error) {
	settings, err := followSettings(a.config, applyOptions())
	if err != nil {
		return nil, err
	}
	setup := apply.Setup{
		Source: a.source.Database, Target: a.target.Database, Log: a.source.log(), Begun: begun,
		Ledger: schema.TableName{Name: delivery.DefaultLedger}, Run: delivery.Digest(a.config.RunID(), a.config.Name(), stream),
	}
	if setup.Log != nil { // the plan refuses a source that has none
		if setup.Planned, err = setup.Log.Head(ctx); err != nil {
			return nil, err
		}
	}
	planned, err := plan.Make(ctx, settings, setup.Source, plan.Target{Database: setup.Target})
	if err != nil {
		return nil, err
	}
	for _, t := range planned.Tables {
		if t.Existing == nil {
			return nil, flow.Fatal(fmt.Errorf("the target has no table %s; make it, or leave it out with tables or exclude", t.Wanted.Name))
		}
		if err := planned.Adopt(t); err != nil {
			return nil, err
		}
		setup.Tables = append(setup.Tables, &apply.Table{Table: t, Target: t.Existing})
	}
	applier, err := apply.Open(ctx, setup)
	if _, halted := errors.AsType[*apply.Halt](err); halted {
		err = flow.Fatal(err)
	}
	return applier, err
}
