package migration

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/wait"
)

// capturedUpToNow returns the last batch, once every transaction that has committed is in one.
func (g *Group) capturedUpToNow(ctx context.Context) (batch int64, err error) {
	head, err := g.log.Head(ctx)
	if err != nil {
		return 0, err
	}
	err = g.moved.until(ctx, func() (bool, error) {
		stream := g.currentStream()
		batch = stream.Batch
		return g.log.Reached(stream.Position, head), g.anyHalt()
	})
	return batch, err
}

func (g *Group) anyHalt() (halt error) {
	for _, m := range g.present() {
		m.follower.locked(func() { halt = cmp.Or(halt, m.follower.halt) })
	}
	return halt
}

// stillQuiet looks for open transactions first, since one may commit between the two looks.
func (g *Group) stillQuiet(ctx context.Context, last int64) (bool, error) {
	if writing, err := g.log.Writing(ctx, g.feeds); writing || err != nil {
		return false, err
	}
	batch, err := g.capturedUpToNow(ctx)
	return batch == last, err
}

// awaitQuiet returns the last batch.
func (g *Group) awaitQuiet(ctx context.Context, order Order) (int64, error) {
	var deadline time.Time
	for {
		last, err := g.capturedUpToNow(ctx)
		if err != nil {
			return 0, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(order.Wait)
		}
		_ = wait.For(ctx, max(order.Quiet, busyPace))
		if still, err := g.stillQuiet(ctx, last); still || err != nil {
			return last, err
		}
		if time.Now().After(deadline) {
			return 0, fmt.Errorf("writes to the source go on, or a transaction that has written is still open: it was not quiet for %s in %s. "+
				"Nothing was cut over; stop every writer, and run this again", order.Quiet, order.Wait)
		}
	}
}
