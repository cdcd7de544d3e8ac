package verify

import (
	"cmp"
	"context"

	"github.com/levada-flow/levada/internal/dialect"
)

const (
	// A list that is refused whole is tried in batches of so many rows, and those in halves.
	batchRows = 1000
	// mostRounds bounds the tries of a row that waits for another.
	mostRounds = 32
)

// mend applies the spool's differences, and counts those that are left.
//
// A row may need another to go or to come first, so refused rows are tried again
// while any succeeds. Rounds change direction, which undoes a chain of references
// whichever way it runs.
func (r *repairer) mend(ctx context.Context, from *spool) (left int64, err error) {
	r.spool, r.obstacle = from, ""
	var lists [kinds]*worklist
	for k := range lists {
		lists[k] = r.newWorklist()
	}
	defer func() {
		for _, list := range lists {
			list.close()
		}
	}()
	unfit, err := r.listWork(ctx, lists)
	if err != nil {
		return 0, err
	}
	unfitReason := r.obstacle
	waiting := func() int64 { return lists[extra].len() + lists[different].len() + lists[missing].len() }
	for round := 0; round < mostRounds && waiting() > 0; round++ {
		before := waiting()
		r.obstacle = unfitReason
		for k, list := range lists {
			lists[k] = r.newWorklist()
			err := cmp.Or(r.isolate(ctx, kind(k), list.all(round > 0), lists[k]), lists[k].flush())
			if list.close(); err != nil {
				return 0, err
			}
		}
		if waiting() < before {
			continue
		}
		if replaced, err := r.replace(ctx, lists[different].all(false)); err != nil || !replaced {
			return unfit + waiting(), err
		}
		lists[different].close()
		lists[different], r.obstacle = r.newWorklist(), unfitReason
	}
	return unfit + waiting(), nil
}

func (r *repairer) newWorklist() *worklist { return &worklist{scratchFile{dir: r.checker.Scratch}} }

// listWork leaves out the rows that the target's types cannot hold, and counts them.
func (r *repairer) listWork(ctx context.Context, lists [kinds]*worklist) (unfit int64, err error) {
	ordered := newSorter(r.checker.Scratch, r.checker.limits)
	defer ordered.file.close()
	if err := r.spool.differences(ctx, func(d difference) error { return ordered.add(d.asEntry()) }); err != nil {
		return 0, err
	}
	err = ordered.each(ctx, func(e entry) error {
		d := e.asDifference()
		source, target, err := r.spool.rows(d)
		if err != nil {
			return err
		}
		if _, refusal := r.changes[d.kind].row(source, target); refusal != nil {
			unfit++
			return r.blame(d, refusal)
		}
		lists[d.kind].add(d)
		return nil
	})
	return unfit, cmp.Or(err, lists[extra].flush(), lists[different].flush(), lists[missing].flush())
}

// blame keeps the first reason.
func (r *repairer) blame(d difference, refusal error) error {
	if r.obstacle != "" {
		return nil
	}
	source, target, err := r.spool.rows(d)
	if err == nil {
		r.obstacle = r.example(d.kind, source, target).Row + ": " + refusal.Error()
	}
	return err
}

// isolate applies what it can of a batch, and adds the rest to refused.
func (r *repairer) isolate(ctx context.Context, k kind, b batch, refused *worklist) error {
	if b.len() == 0 {
		return nil
	}
	refusal := r.conn.Attempt(ctx, func() error { return r.apply(ctx, k, b) })
	if refusal == nil {
		r.inexact, r.inserted = r.inexact || !r.changes[k].exact, r.inserted || k == missing
	}
	if !isRefusal(refusal) {
		return refusal
	}
	if b.len() == 1 {
		d, err := b.next()
		d.kind = k
		refused.add(d)
		return cmp.Or(err, r.blame(d, refusal))
	}
	for size := min(batchRows, (b.len()+1)/2); b.len() > 0; {
		if err := r.isolate(ctx, k, b.cut(size), refused); err != nil {
			return err
		}
	}
	return nil
}

func isRefusal(err error) bool { return hasCause(err, dialect.BadData, dialect.Duplicate) }

func (r *repairer) apply(ctx context.Context, k kind, b batch) (err error) {
	if k == different && r.overreached {
		return r.rewrite(ctx, b)
	}
	c := r.changes[k]
	if err := r.checkGuards(ctx, c, b); err != nil {
		return err
	}
	if c.Statement == dialect.Delete && len(c.Keys) == 0 {
		_, err = r.conn.Exec(ctx, "DELETE FROM "+r.checker.Target.QuoteTable(c.Table))
	} else {
		_, err = r.conn.Load(ctx, c.Load, &changedRows{c, r.spool, b})
	}
	return err
}

// rewrite deletes different rows and inserts them again.
func (r *repairer) rewrite(ctx context.Context, b batch) error {
	if err := r.apply(ctx, extra, b); err != nil {
		return err
	}
	return r.apply(ctx, missing, b)
}

// replace rewrites all the rows or none. Rows that have traded
// the values of a unique column cannot be updated in any order.
func (r *repairer) replace(ctx context.Context, b batch) (bool, error) {
	if b.len() < 2 || r.ownColumns || !r.changes[extra].exact {
		return false, nil
	}
	err := r.conn.Attempt(ctx, func() error { return r.rewrite(ctx, b) })
	if isRefusal(err) {
		return false, nil
	}
	return err == nil, err
}
