package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Outcome is the end of one Job.
type Outcome struct {
	Job
	Result
	// Before is what was found before a repair that changed anything, or nil.
	Before *Result
	// Err is a fault of this table alone, such as a missing privilege.
	Err error
}

// CompareAll compares the largest tables first, and tells compared of each, on any
// goroutine. It then repairs those that differ and ask for it, in an order that
// foreign keys allow. The outcomes are in the order of the jobs.
func (c *Checker) CompareAll(ctx context.Context, jobs []Job, compared func(Outcome)) ([]Outcome, error) {
	outcomes := make([]Outcome, len(jobs))
	all := make([]*Outcome, len(jobs))
	for i, job := range jobs {
		outcomes[i].Job, all[i] = job, &outcomes[i]
	}
	slices.SortStableFunc(all, func(a, b *Outcome) int { return cmp.Compare(b.Table.Source.Bytes, a.Table.Source.Bytes) })
	if err := c.compareEach(ctx, all, compared); err != nil {
		return nil, err
	}
	triggered, err := c.repairEach(ctx, all)
	if err == nil && triggered {
		// A trigger may have written to a table that was right.
		err = c.compareEach(ctx, all, func(Outcome) {})
	}
	return outcomes, err
}

func (c *Checker) compareEach(ctx context.Context, all []*Outcome, compared func(Outcome)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(c.Workers, 1))
	for _, o := range all {
		if o.Err != nil {
			continue
		}
		group.Go(func() error {
			err := c.update(ctx, o, false)
			if err == nil {
				compared(*o)
			}
			return err
		})
	}
	return group.Wait()
}

// update returns only an error that the other tables would meet too.
func (c *Checker) update(ctx context.Context, o *Outcome, repair bool) error {
	job := o.Job
	job.Repair = repair
	result, err := c.Compare(ctx, job)
	switch {
	case hasCause(err, dialect.BadData, dialect.BadStatement, dialect.Denied, dialect.Missing):
		o.Err = err
	case err != nil:
		return fmt.Errorf("%s: %w", o.Table.Name, err)
	default:
		if result.Repaired += o.Repaired; !repair && !result.Clean() {
			result.Obstacle = o.Obstacle
		}
		if before := o.Result; o.Before == nil && result.Repaired > 0 {
			o.Before = &before
		}
		o.Result = result
	}
	return nil
}

// repairEach goes from parents to children, which suits missing rows, and back,
// which suits extra ones, while that mends any. It reports whether a trigger may have fired.
func (c *Checker) repairEach(ctx context.Context, all []*Outcome) (triggered bool, err error) {
	settled := func(o *Outcome) bool { return !o.Repair || o.Err != nil || o.Clean() || o.Fault != "" }
	waiting := parentsFirst(slices.DeleteFunc(slices.Clone(all), settled))
	// A table is tried again only if another has been mended since.
	mended, triedAt := 1, map[*Outcome]int{}
	for before, round := 0, 0; before < mended && round < mostRounds; round++ {
		before = mended
		for _, o := range waiting {
			if settled(o) || triedAt[o] == mended {
				continue
			}
			repaired := o.Repaired
			if err := c.update(ctx, o, true); err != nil {
				return false, err
			}
			if o.Repaired > repaired {
				mended++
			}
			triedAt[o] = mended
			triggered = triggered || slices.ContainsFunc(o.Target.Triggers, func(t schema.Trigger) bool { return t.Enabled })
		}
		slices.Reverse(waiting)
	}
	return triggered, nil
}

func parentsFirst(tables []*Outcome) (ordered []*Outcome) {
	unvisited := map[schema.TableName]*Outcome{}
	for _, o := range tables {
		unvisited[o.Target.Name] = o
	}
	var visit func(name schema.TableName)
	visit = func(name schema.TableName) {
		if o := unvisited[name]; o != nil {
			delete(unvisited, name)
			for _, key := range o.Target.ForeignKeys {
				visit(key.Parent)
			}
			ordered = append(ordered, o)
		}
	}
	for _, o := range tables {
		visit(o.Target.Name)
	}
	return ordered
}
