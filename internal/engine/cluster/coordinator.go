package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

const (
	defaultDeadline  = 5 * time.Second
	shortestDeadline = 50 * time.Millisecond
)

// Settings are a coordinator's.
type Settings struct {
	// Version must be that of the workers.
	Version string
	// Deadline is how long a worker may be silent, and is five seconds unless set. The workers are told.
	Deadline time.Duration
	Log      *slog.Logger
}

// Coordinator is a loan.Exchange.
type Coordinator struct {
	settings Settings
	link     *link

	mu sync.Mutex
	// rounds has the latest of each repository.
	rounds map[string]*round
}

// Connect fails if the broker cannot be used now. After that, it reconnects for ever.
func Connect(ctx context.Context, access Access, settings Settings) (*Coordinator, error) {
	settings.Deadline = cmp.Or(settings.Deadline, defaultDeadline)
	settings.Log = cmp.Or(settings.Log, slog.New(slog.DiscardHandler))
	if settings.Deadline < shortestDeadline {
		return nil, usagef("the workers' deadline is %s, and must be at least %s", settings.Deadline, shortestDeadline)
	}
	route, err := access.resolve()
	if err != nil {
		return nil, err
	}
	c := &Coordinator{settings: settings, rounds: map[string]*round{}}
	c.link, err = route.dial(ctx, "levada coordinator", settings.Log, func(up bool) {
		for _, r := range c.latestRounds() {
			r.linkChanged(up)
		}
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Begin implements loan.Exchange. The round outlives the context.
func (c *Coordinator) Begin(ctx context.Context, repositoryID, flow string, briefing []byte) (loan.Round, error) {
	if !isToken(repositoryID) {
		return nil, fmt.Errorf("the repository's id %q cannot name a stream", repositoryID)
	}
	if len(briefing) > maxMessage {
		return nil, usagef("the workers' part of the flow takes %d bytes, and at most %d cross the broker; make it smaller, or run without NATS",
			len(briefing), maxMessage)
	}
	r := newRound(c.link, c.settings, repositoryID, flow, briefing)
	c.mu.Lock()
	earlier := c.rounds[repositoryID]
	c.rounds[repositoryID] = r
	c.mu.Unlock()
	if earlier != nil {
		earlier.End()
	}
	if err := r.begin(ctx); err != nil {
		r.End()
		return nil, err
	}
	return r, nil
}

// Close ends the rounds that are left, and the connection.
func (c *Coordinator) Close() {
	for _, r := range c.latestRounds() {
		r.End()
	}
	c.link.close()
}

func (c *Coordinator) latestRounds() []*round {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.rounds))
}
