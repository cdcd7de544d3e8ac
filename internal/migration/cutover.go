package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/wait"
)

// Order is what levada cutover asks of a group that follows.
type Order struct {
	Prepare bool `json:"prepare,omitempty"`
	Abandon bool `json:"abandon,omitempty"`
	// Quiet is how long the source must have had no write, and Wait how long that is waited for.
	Quiet time.Duration `json:"quiet"`
	Wait  time.Duration `json:"wait"`
}

// Unsound is a target that is not what the source is: rows are set aside, a constraint does not hold, or a table differs.
type Unsound struct{ Problems []string }

func (u *Unsound) Error() string {
	const most = 20
	text := strings.Join(u.Problems[:min(len(u.Problems), most)], "\n")
	if len(u.Problems) > most {
		text += fmt.Sprintf("\nand %d more, which levada status lists", len(u.Problems)-most)
	}
	return text
}

// Obey carries out an order beside the running flow, and says what it is at. With ErrRestart the order
// must be given again, to the next run. After an order that ends the stream, that run cleans up.
//
//  1. Nothing is cut over that has not been compared: in full once, and then by the keys that changed.
//  2. No batch is captured from the beginning of the quiet spell until the stream has ended.
//  3. Until then a cut-over may fail or be killed, and the follower goes on.
func (g *Group) Obey(ctx context.Context, order Order, say func(string)) (err error) {
	if !g.follows() {
		return refuse("this migration does not follow its source, so there is nothing to cut over")
	}
	if err := g.takeOrder(ctx); err != nil {
		return err
	}
	defer func() {
		g.ordered.Store(false)
		g.locked(func() { g.orderer = nil })
		g.moved.fire()
	}()
	if order.Abandon {
		g.Abandon() // the start may be waiting for a target
	}
	g.ordered.Store(true)
	g.moved.fire()
	ctx, leave, err := g.desk.enter(ctx, &g.moved)
	if err != nil {
		return err
	}
	defer func() { err = leave(err) }()
	switch {
	case g.Ended():
		return nil
	case order.Abandon:
		return g.end(ctx, Abandoned)
	}
	// A person is waiting, so this outlasts a server's restart and no more.
	const mostTries = 3
	for try := 1; ; try++ {
		if err = g.carryOut(ctx, order, say); !mayPass(err) || try == mostTries || ctx.Err() != nil {
			return err
		}
		say("Will try again: " + redact.Passwords(brief(err)))
		_ = wait.For(ctx, retryPause)
	}
}

// mayPass is only for the errors of a database.
func mayPass(err error) bool {
	known, is := errors.AsType[*dialect.Error](err)
	_, stops := errors.AsType[Stop](err)
	return is && !stops && known.Cause == dialect.Transient
}

func (g *Group) carryOut(ctx context.Context, order Order, say func(string)) error {
	if _, err := g.replan(ctx); err != nil {
		return err
	}
	if order.Prepare {
		return g.eachFollower(ctx, say, (*follower).makeReady)
	}
	return g.cutOver(ctx, order, say)
}

// takeOrder waits while the work of a command that has gone is being wound up.
func (g *Group) takeOrder(ctx context.Context) error {
	return g.moved.until(ctx, func() (taken bool, err error) {
		g.locked(func() {
			if taken = g.orderer == nil; taken {
				g.orderer = ctx
			} else if g.orderer.Err() == nil {
				err = errors.New("another levada cutover is at work on this migration")
			}
		})
		return taken, err
	})
}

func (g *Group) cutOver(ctx context.Context, order Order, say func(string)) error {
	say("Waiting for the source to be quiet.")
	last, err := g.awaitQuiet(ctx, order)
	if err != nil {
		return err
	}
	err = g.eachFollower(ctx, say, func(f *follower, ctx context.Context, say func(string)) error {
		say("Waiting for the target to catch up.")
		if err := f.await(ctx, func() bool { return f.consistent() && f.appliedBatch() >= last }); err != nil {
			return err
		}
		return f.refuseSetAside(ctx)
	})
	if err == nil {
		err = g.eachFollower(ctx, say, (*follower).makeReady)
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(g.members, func(m *Migration) bool { return !m.Settings.History }) {
		say("Setting the sequences.")
	}
	plans, err := g.replan(ctx)
	if err == nil {
		err = g.eachFollower(ctx, say, func(f *follower, ctx context.Context, _ func(string)) error { return f.finish(ctx, plans[f.Migration]) })
	}
	if err != nil {
		return err
	}
	if still, err := g.stillQuiet(ctx, last); err != nil || !still {
		return cmp.Or(err, errors.New("the source was written to during the cut-over, so it was not cut over; stop every writer, and run this again"))
	}
	return g.end(ctx, CutOver)
}

// eachFollower gathers the problems of all targets. Any other error ends the work on all.
func (g *Group) eachFollower(ctx context.Context, say func(string), work func(*follower, context.Context, func(string)) error) error {
	group, ctx := errgroup.WithContext(ctx)
	problems := make([][]string, len(g.members))
	for i, m := range g.members {
		label := ""
		if len(g.members) > 1 {
			label = fmt.Sprintf("Target %d: ", m.Number)
		}
		group.Go(func() error {
			err := work(m.follower, ctx, func(text string) { say(label + text) })
			if unsound, is := errors.AsType[*Unsound](err); is {
				for _, problem := range unsound.Problems {
					problems[i] = append(problems[i], label+problem)
				}
			} else if err != nil {
				return fmt.Errorf("%s%w", label, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return unsoundIf(slices.Concat(problems...))
}

func unsoundIf(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return &Unsound{problems}
}

// await gives up when the target halts.
func (f *follower) await(ctx context.Context, holds func() bool) error {
	return f.group.moved.until(ctx, func() (done bool, halt error) {
		f.locked(func() { halt = f.halt })
		return holds(), halt
	})
}

func (m *Migration) appliedBatch() (batch int64) {
	s := m.state.Load()
	s.locked(func() { batch = s.applied.Batch })
	return batch
}

func (f *follower) refuseSetAside(ctx context.Context) error {
	var rows int64
	err := f.group.desk.commit(ctx, func(session StartStore) (err error) {
		rows, err = f.sweepSetAside(session)
		return err
	})
	if err != nil || rows == 0 {
		return err
	}
	return &Unsound{[]string{fmt.Sprintf("rows are still set aside: %s; `levada queue list` gives the reasons. Correct or delete them on the source, "+
		"or start the follower with a --rule and `levada queue retry` them", humanize.Comma(rows))}}
}

// finish sets the counters to what the source has now.
func (f *follower) finish(ctx context.Context, fresh *plan.Plan) error {
	if f.Settings.History {
		return nil
	}
	steps := make([][]dialect.Step, len(fresh.Tables))
	for i, t := range fresh.Tables {
		if !f.state.Load().table(t.Name).Owned {
			if err := fresh.Adopt(t); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(t.Pairs, func(pair plan.Pair) bool {
			return pair.From.Counter != nil || pair.From.Default != nil || pair.To.HasDefault
		}) {
			steps[i] = t.Design.Finish
		}
	}
	problems, err := f.attemptAll(ctx, steps)
	if err != nil {
		return err
	}
	after, err := f.attemptAll(ctx, [][]dialect.Step{fresh.After})
	return cmp.Or(err, unsoundIf(append(problems, after...)))
}

// attemptAll runs the lists side by side, and the steps of each in order.
func (m *Migration) attemptAll(ctx context.Context, lists [][]dialect.Step) ([]string, error) {
	problems := make([][]string, len(lists))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(m.Settings.Workers)
	for i, steps := range lists {
		group.Go(func() error {
			for _, step := range steps {
				problem, err := m.attempt(ctx, step, true)
				if err != nil {
					return err
				}
				problems[i] = appendProblems(problems[i], problem)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(problems...), err
}

// end has the flow start again, to clean up.
func (g *Group) end(ctx context.Context, how Stage) error {
	return g.desk.commit(ctx, func(session StartStore) error {
		session.SetShared(endKey, string(how))
		// Also if whoever gave the order has left meanwhile.
		session.OnCommit(func() { g.desk.stop(ErrCleanUp) })
		return nil
	})
}
