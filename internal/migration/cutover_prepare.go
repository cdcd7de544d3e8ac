package migration

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
)

// makeReady adds the constraints that the target lacks, and compares what has not been. It may be repeated.
func (f *follower) makeReady(ctx context.Context, say func(string)) error {
	if !f.consistent() {
		say("Waiting for the copy, and for the changes that came during it.")
	}
	if err := f.await(ctx, f.consistent); err != nil {
		return err
	}
	if f.Settings.History {
		return cmp.Or(f.checkHistory(ctx, say), f.group.publish(ctx, dialect.Gauge{}))
	}
	problems, err := f.constrain(ctx, say)
	if err != nil {
		return err
	}
	differences, err := f.check(ctx, say)
	if err != nil {
		return err
	}
	return cmp.Or(f.group.publish(ctx, dialect.Gauge{}), unsoundIf(append(problems, differences...)))
}

// constrain keeps changes from the target while it adds constraints, but not while it validates them.
func (f *follower) constrain(ctx context.Context, say func(string)) (problems []string, err error) {
	s, store := f.state.Load(), f.group.desk.store(ctx)
	due := slices.DeleteFunc(slices.Clone(f.plan.Tables), func(t *plan.Table) bool {
		return s.table(t.Name).Followed.Constraints == f.tables[t.Name].constraints
	})
	f.Migration.mutex.Lock()
	clear(f.tried)
	f.Migration.mutex.Unlock()
	tasks := slices.DeleteFunc(f.linkTasks(), func(task Task) bool { return task.Table == "" })
	if len(due)+len(tasks) == 0 {
		return nil, nil
	}
	say("Adding the unique keys and the foreign keys.")
	err = f.hold(ctx, "constraints are being added", func() error {
		err := f.addConstraints(ctx, store, due, &problems)
		// Whatever became of that, the applier must know what the target has.
		if opened := f.open(f.group.desk.flow); opened != nil {
			f.group.desk.stop(ErrRestart)
			f.locked(func() { f.stopped = true })
			return cmp.Or(err, opened)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(f.Settings.Workers)
	for _, task := range tasks {
		group.Go(func() error {
			store := f.group.desk.store(ctx)
			broken, err := f.Link(ctx, store, attributeMap(f.Attributes(task)))
			mutex.Lock()
			problems = append(problems, about(task.Table, broken)...)
			mutex.Unlock()
			return cmp.Or(err, store.Flush())
		})
	}
	err = group.Wait()
	return problems, err
}

func about(table string, problems []string) (named []string) {
	for _, problem := range problems {
		named = append(named, "table "+table+": "+problem)
	}
	return named
}

// addConstraints takes the tables with parts last. Indexes that the source has got since the copy are built too.
func (f *follower) addConstraints(ctx context.Context, store *batch, due []*plan.Table, problems *[]string) error {
	s, unbuilt := f.state.Load(), make([][]string, len(due))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(f.Settings.Workers)
	build := func(ctx context.Context, i int) (err error) {
		unbuilt[i], err = f.attemptAll(ctx, [][]dialect.Step{slices.Concat(slices.Concat(due[i].Design.Index, due[i].Later)...)})
		return err
	}
	for i, t := range due {
		if !t.Hollow {
			group.Go(func() error { return build(groupCtx, i) })
		}
	}
	err := group.Wait()
	for i, t := range slices.Backward(due) {
		if err == nil && t.Hollow {
			err = build(ctx, i)
		}
		if err != nil {
			return err
		}
		record := s.table(t.Name)
		if record.Unbuilt = unbuilt[i]; len(record.Unbuilt) == 0 {
			record.Followed.Constraints = f.tables[t.Name].constraints
		}
		*problems = append(*problems, about(t.Name, record.Unbuilt)...)
		s.saveTable(store, t.Name, record)
		err = store.pause()
	}
	for _, links := range f.links {
		for _, id := range slices.Sorted(maps.Keys(links)) {
			if err == nil {
				_, err = f.attempt(ctx, links[id].Add, true) // Link meets a refusal again, and explains it
			}
		}
	}
	return cmp.Or(err, store.Flush())
}
