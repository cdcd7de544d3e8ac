package apply

import (
	"context"
	"errors"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// pass is one transaction on the target.
type pass struct {
	*Applier
	ctx  context.Context
	conn dialect.Conn
	// entry is what the ledger is to have, and claimed what it was given first.
	entry   entry
	claimed string
	// careful sets savepoints, so that steps which are refused can be tried in other runs.
	careful bool
	// untangling writes the rows of a table that swaps unique values by deleting them first.
	untangling bool
	// carried are steps that may do with those of the next window.
	carried []step
	notes   notes
	net     net
	arena   arena
	values  record.Row
}

var errNeedsCare = errors.New("the changes were refused together")

// consume writes each window while the next is read.
func (p *pass) consume(in *intake, batches []Batch) error {
	var writing background
	defer func() { _ = writing.wait() }()
	in.full = func(w *window) error {
		if err := writing.wait(); err != nil {
			return err
		}
		writing.start(func() error { return p.writeWindow(w) })
		return nil
	}
	err := in.read(batches)
	if failure := writing.wait(); failure != nil {
		return failure
	}
	if err != nil || !in.from.before(in.reached) {
		return err
	}
	if p.entry.next = in.reached; in.finished != nil {
		p.entry.Batch = in.finished.Number
	}
	if err := p.writeWindow(in.window); err != nil {
		return err
	}
	if p.entry.Refetched != "" && in.finished != nil && p.setup.Log.Reached(in.finished.Position, p.entry.Refetched) {
		p.entry.Refetched = ""
	}
	return nil
}

// begin claims the run, unless it has.
func (p *pass) begin() (err error) {
	if p.conn != nil {
		return nil
	}
	if p.conn, err = p.setup.Target.Writer(p.ctx); err != nil {
		return err
	}
	p.claimed = p.entry.String()
	claimed, err := p.cursor.Claim(p.ctx, p.conn, p.version, p.claimed)
	if err == nil && !claimed {
		p.unsure, err = true, errOvertaken
	}
	return err
}

func (p *pass) release() {
	if p.conn != nil {
		p.conn.Release()
		p.conn = nil
	}
}

func (p *pass) exec(sql string) error {
	_, err := p.conn.Exec(p.ctx, sql)
	return err
}

func (p *pass) writeWindow(w *window) error {
	if err := p.begin(); err != nil {
		return err
	}
	steps := w.steps
	if len(p.carried) > 0 {
		steps, p.carried = slices.Concat(p.carried, steps), nil
	}
	if len(steps) == 0 {
		return nil
	}
	if p.careful {
		if err := p.settle(steps); err != nil {
			return err
		}
	} else if err := p.writeChecked(steps); isRefusal(err) {
		return errNeedsCare
	} else if err != nil {
		return err
	}
	return p.noteSteps(w.steps)
}

// writeChecked lets constraints wait until a transaction of the source ends.
func (p *pass) writeChecked(steps []step) error {
	if !p.defers {
		return p.writeRun(steps)
	}
	err := p.exec(dialect.DeferConstraints)
	if err == nil {
		err = p.writeRun(steps)
	}
	if err == nil && steps[len(steps)-1].is(closing) {
		err = p.exec(dialect.CheckConstraints)
	}
	return err
}

func (p *pass) doubted(t *table) bool { return len(p.entry.Doubted) > 0 && p.entry.doubts(t.Name) }

func (p *pass) doubt(tables ...*table) {
	for _, t := range tables {
		p.entry.doubt(t.Name)
	}
}

// background runs one function at a time. A panic comes back to whoever waits.
type background struct {
	done     chan struct{}
	err      error
	panicked any
}

func (b *background) start(work func() error) {
	b.done = make(chan struct{})
	go func() {
		defer close(b.done)
		defer func() { b.panicked = recover() }()
		b.err = work()
	}()
}

func (b *background) wait() error {
	if b.done != nil {
		<-b.done
		if b.done = nil; b.panicked != nil {
			panic(b.panicked)
		}
	}
	return b.err
}
