// Package ui is what an operator has of a running flow: alerts, the JSON API,
// metrics and the canvas.
//
//  1. The flow never waits for it. It takes looks at the engine, and a client
//     that is slow misses some.
//  2. What a look costs does not depend on the number of clients.
//  3. With no client and an idle flow, it sleeps.
package ui

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/alert"
	"github.com/levada-flow/levada/internal/engine/control"
)

const (
	watchedPace   = 200 * time.Millisecond
	unwatchedPace = time.Second
)

// Setup is what a console has for the length of a command.
type Setup struct {
	Log      *slog.Logger
	Registry flow.Registry
	// Webhook takes the place of the flow's.
	Webhook string
}

// Run is a flow that is about to be opened.
type Run struct {
	Definition *flow.Definition
	// File is nil unless the flow can be read again.
	File *File
	// Migrations gives one for each target, and none for a flow that is no migration.
	Migrations func(control.Status) []*Migration
	// Stays says that the engine runs on when the work is done.
	Stays bool
}

// Console outlasts the engines of a command, of which it has one at a time.
type Console struct {
	Setup
	alerts *alert.Book
	hub    *hub
	api    http.Handler
	wake   chan struct{}
	stop   func()
	ended  chan struct{}
	edits  editor

	// looking is held through a look, and guards what follows it.
	looking   sync.Mutex
	meter     meter
	latest    Live
	status    control.Status
	migration migrationCache
	// working says that the latest look found work to do, and toldOfEnd that there
	// has been none since an alert said so.
	working, toldOfEnd bool

	// mu is never held for long.
	mu sync.Mutex
	attachment
}

type attachment struct {
	Run
	// desk is nil between engines, and engine also while a repository is at rest.
	desk   *control.Desk
	engine *flow.Engine
	// outcome is empty until the command's work is over.
	outcome string
}

// New must be closed.
func New(setup Setup) *Console {
	c := &Console{Setup: setup, alerts: alert.NewBook(setup.Log), hub: newHub(), wake: make(chan struct{}, 1), ended: make(chan struct{})}
	c.alerts.Address("", setup.Webhook)
	c.latest.Flow = Flow{State: "starting", Processors: []Processor{}, Queues: []Queue{}}
	c.api = c.newAPI()
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	go c.watch(ctx)
	return c
}

func (c *Console) attached() attachment {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.attachment
}

func (c *Console) update(change func(*attachment)) {
	c.mu.Lock()
	change(&c.attachment)
	if d := c.Definition; d != nil {
		c.alerts.Address(d.Name, cmp.Or(c.Webhook, d.Alerts.Webhook))
	}
	c.mu.Unlock()
	c.stir()
}

func (c *Console) stir() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Expect comes before the engine is opened, so that a failure of that reaches the flow's webhook.
func (c *Console) Expect(run Run) { c.update(func(a *attachment) { a.Run = run }) }

// Attach watches an engine. Call detach before closing it.
func (c *Console) Attach(engine *flow.Engine) (detach func()) {
	return c.attach(control.DeskOf(engine), engine)
}

// AttachAtRest shows the repository after its run. Call detach before closing the desk.
func (c *Console) AttachAtRest(desk *control.Desk) (detach func()) { return c.attach(desk, nil) }

func (c *Console) attach(desk *control.Desk, engine *flow.Engine) (detach func()) {
	c.looking.Lock()
	// A run that is over before the first look has still had work.
	c.working = engine != nil
	c.update(func(a *attachment) { a.desk, a.engine = desk, engine })
	c.looking.Unlock()
	desk.SetFront(c.api)
	return func() {
		c.look(true)
		c.update(func(a *attachment) { a.desk, a.engine = nil, nil })
	}
}

// endings are the alerts for the outcomes of a run.
var endings = map[string]alert.Alert{
	"complete":   {Kind: alert.Finished, Message: "the run is complete"},
	"held":       {Kind: alert.Finished, Level: slog.LevelWarn, Message: "the run has finished, and needs a person"},
	"unfinished": {Kind: alert.Failed, Level: slog.LevelWarn, Message: "the run was stopped before its end"},
	"failed":     {Kind: alert.Failed, Level: slog.LevelError, Message: "the run has failed"},
}

// Conclude takes the outcome of the command, as its summary names it, and what explains it.
func (c *Console) Conclude(outcome, detail string) {
	c.looking.Lock()
	defer c.looking.Unlock()
	c.update(func(a *attachment) { a.outcome = outcome })
	if ending, told := endings[outcome]; told && (ending.Kind == alert.Failed || !c.toldOfEnd) {
		// With no run there is no log: the command's error is all that it prints.
		ending.Detail, ending.Unlogged = detail, len(c.status.Processors) == 0
		c.alerts.Announce(ending)
	}
}

// Notice puts a remark among the alerts.
func (c *Console) Notice(message string) {
	c.alerts.Announce(alert.Alert{Kind: alert.Notice, Message: message})
}

// Close sends its clients a last look, and the webhook what is left. No engine may be attached.
func (c *Console) Close() {
	c.stop()
	<-c.ended
	last := c.look(false)
	if views := c.migrationsNow(); len(views) > 0 {
		last.Migration, last.OtherMigrations = views[0], views[1:]
	}
	c.hub.publish(last, time.Now())
	c.hub.close()
	c.alerts.Close()
}

func (c *Console) watch(ctx context.Context) {
	defer close(c.ended)
	for ctx.Err() == nil {
		watched := c.hub.watched()
		live := c.look(false)
		pace := unwatchedPace
		if watched {
			pace = watchedPace
			c.hub.publish(live, time.Now())
		}
		// A stir of the engine ends a sleep, but never hastens the pace.
		var stirred <-chan struct{}
		var tick <-chan time.Time
		// Lag grows while nothing stirs.
		lagging := live.Flow.Running && live.Progress != nil && slices.ContainsFunc(live.Progress.Targets, Target.follows)
		if desk := c.attached().desk; watched || lagging || live.Flow.State == running || live.Flow.State == stopped && live.Flow.Queued > 0 {
			tick = time.After(pace)
		} else if desk != nil {
			stirred = desk.Stirred()
		}
		select {
		case <-tick:
		case <-c.wake:
		case <-ctx.Done():
		case <-stirred:
			select {
			case <-time.After(watchedPace):
			case <-ctx.Done():
			}
		}
	}
}
