package migration

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/schema"
)

// mend makes the doubted tables what the source has now. From then on they skip the changes
// before that moment, as after a load. No change passes them by meanwhile.
func (f *follower) mend(ctx context.Context) error {
	return f.hold(ctx, "tables are being repaired", func() error {
		names := f.applier.Standing().Doubted
		tables := slices.DeleteFunc(slices.Clone(f.plan.Tables), func(t *plan.Table) bool { return !slices.Contains(names, t.Name) })
		if bound, err := f.boundByKeys(ctx, tables); bound || err != nil {
			if err != nil {
				return err
			}
			return f.restartToMend(ctx, tables)
		}
		if len(tables) > 0 {
			f.Log.Warn("the log does not tell all that happened to these tables, so they are compared and repaired", "tables", strings.Join(names, ", "))
			if err := f.repair(ctx, tables); err != nil {
				return err
			}
		}
		// A new applier, since the old one does not know what they skip.
		if err := f.open(ctx); err != nil {
			return err
		}
		for _, t := range tables {
			f.tables[t.Name].next.Followed.Doubtful = false
		}
		return f.applier.Trust(ctx, names)
	})
}

// boundByKeys reports a foreign key in force on the target, which a table that is ahead of the others might break.
func (f *follower) boundByKeys(ctx context.Context, tables []*plan.Table) (bool, error) {
	doubted := map[schema.TableName]bool{}
	for _, t := range tables {
		// The start has suspended the keys of those that it knew of.
		doubted[f.tables[t.Name].targetName()] = !f.tables[t.Name].next.Followed.Doubtful
	}
	for _, t := range f.tables {
		target, err := f.loadedTable(ctx, t.targetName())
		if err != nil || target == nil {
			return false, err
		}
		for _, key := range target.ForeignKeys {
			if suspend, _ := f.Target.Suspend(target, key); len(suspend.SQL) > 0 && (doubted[target.Name] || doubted[key.Parent]) {
				return true, nil
			}
		}
	}
	return false, nil
}

// restartToMend has the next start suspend those keys. It returns when this run ends.
func (f *follower) restartToMend(ctx context.Context, tables []*plan.Table) error {
	s, store := f.state.Load(), f.group.desk.store(ctx)
	for _, t := range tables {
		record := s.table(t.Name)
		record.Followed.Doubtful = true
		if s.saveTable(store, t.Name, record); store.pause() != nil {
			return context.Cause(ctx)
		}
	}
	if err := store.Flush(); err != nil {
		return err
	}
	f.group.desk.stop(ErrRestart)
	<-ctx.Done()
	return ctx.Err()
}

func (f *follower) repair(ctx context.Context, tables []*plan.Table) error {
	view, err := f.exactView(ctx, tables)
	if err != nil {
		return err
	}
	defer view.Close()
	// Or the progress would go on showing a comparison.
	defer func() {
		f.Migration.mutex.Lock()
		defer f.Migration.mutex.Unlock()
		for _, t := range tables {
			delete(f.compared, t.Name)
		}
	}()
	jobs, err := f.jobsFor(ctx, tables)
	if err != nil {
		return err
	}
	for i := range jobs {
		jobs[i].Repair = true
	}
	outcomes, err := f.checkerOn(view, nil).CompareAll(ctx, jobs, func(verify.Outcome) {})
	if err != nil {
		return err
	}
	s, store, snapshot := f.state.Load(), f.group.desk.store(ctx), view.(dialect.Placed).Snapshot()
	member := s.currentMember()
	member.Through = snapshot.Through
	s.saveMember(store, member)
	superseded := map[string][]string{}
	for _, outcome := range outcomes {
		name := outcome.Table.Name
		if outcome.Missing == 0 && f.hasSetAside(name) {
			superseded[name] = []string{""}
		}
		// The rows that were set aside are still missing, and a person knows of them.
		if outcome.Err != nil || outcome.Extra+outcome.Different > 0 || outcome.Fault != "" || outcome.Missing > s.counter(setAsideKey+name) {
			return Stop{fmt.Errorf("table %s could not be repaired: %s; add a --rule, or load it again with --reload %[1]s", name, whyUnclean(outcome))}
		}
		record := s.table(name)
		if record.Followed.Skip, record.Followed.Until = snapshot.Seen, ""; !outcome.Table.Source.Transactional {
			if record.Followed.Until, err = f.group.log.Head(ctx); err != nil {
				return err
			}
		}
		record.fallBack(Indexed)
		if s.saveTable(store, name, record); store.pause() != nil {
			return context.Cause(ctx)
		}
	}
	if err := store.Flush(); err != nil || len(superseded) == 0 {
		return err
	}
	return f.group.desk.commit(ctx, func(session StartStore) error { return f.supersede(session, superseded) })
}

func whyUnclean(outcome verify.Outcome) string {
	if outcome.Err != nil {
		return outcome.Err.Error()
	}
	return strings.TrimSuffix(outcome.String()+": "+outcome.Obstacle, ": ")
}
