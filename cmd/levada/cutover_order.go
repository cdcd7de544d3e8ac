package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/processors"
	"github.com/levada-flow/levada/repository"
)

// An order goes to the follower through its control socket. If none runs, levada cutover runs one for as long as that takes.

// orderResult is the follower's answer.
type orderResult struct {
	// Again says that the flow is being opened again, and that the order is for that run.
	Again  bool   `json:"again,omitempty"`
	Status int    `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
}

// group gives nil for a flow that is no migration.
func (w *migrationWatch) group() (group *migration.Group) {
	for _, service := range w.services.Range {
		group = service.(interface{ Group() *migration.Group }).Group()
	}
	return group
}

// restarts takes the error of a run.
func (w *migrationWatch) restarts(err error, log *slog.Logger) bool {
	group := w.group()
	if group == nil || !group.Restarts(err) {
		return false
	}
	if !errors.Is(err, migration.ErrRestart) {
		log.Warn("the source's snapshot was lost, so the copy goes on in a new one")
	}
	return true
}

func takeOrders(engine *flow.Engine, watch *migrationWatch) {
	if watch.group() == nil {
		return
	}
	control.TakeJobs(control.DeskOf(engine), func(ctx context.Context, order migration.Order, say func(string)) orderResult {
		err := watch.group().Obey(ctx, order, say)
		_, unsound := errors.AsType[*migration.Unsound](err)
		_, refused := errors.AsType[*plan.Refusal](err)
		switch {
		case err == nil:
			return orderResult{}
		case watch.group().Restarts(err):
			return orderResult{Again: true}
		case unsound:
			return orderResult{Status: exitSetAside, Error: err.Error()}
		case refused:
			return orderResult{Status: exitUsage, Error: err.Error()}
		}
		return orderResult{Status: exitFailed, Error: redact.Passwords(err.Error())}
	})
}

const (
	askPause = 50 * time.Millisecond
	// restartPatience is how long a follower that has been there may take to open its flow again.
	restartPatience = 3 * time.Second
)

// carryOut calls ready before it runs a follower of its own.
func (j *cutoverJob) carryOut(ctx context.Context, request migrate.Request, ready func() error) error {
	var seen time.Time
	for obeyed := false; ; {
		if control.Running(j.repo) {
			var err error
			if !obeyed {
				obeyed, err = j.give(ctx)
			}
			if seen = time.Now(); err != nil || obeyed && j.order.Prepare {
				return err
			}
		}
		if obeyed && j.isCleanedUp(ctx) && !j.hasLeftALedger(ctx) {
			return nil
		}
		if time.Since(seen) > restartPatience {
			if err := ready(); err != nil {
				return err
			}
			// A follower may have been started just now.
			if err := j.follow(ctx, request); !errors.Is(err, repository.ErrLocked) {
				return err
			}
		}
		select {
		case <-time.After(2 * askPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// give reports false, with no error, if the order has to be given again.
func (j *cutoverJob) give(ctx context.Context) (obeyed bool, err error) {
	client := control.Dial(j.repo)
	defer client.Close()
	answer, err := control.RunJob[orderResult](ctx, client, j.order, func(text string) { say("%s", harmless(text)) })
	switch {
	case errors.Is(err, control.ErrCutShort):
		return false, context.Cause(ctx)
	case err != nil:
		return false, err
	case answer.Error != "":
		return false, exitError{answer.Status, errors.New(answer.Error)}
	}
	return !answer.Again, nil
}

// isCleanedUp is true once the run that follows the end of the stream has ended.
func (j *cutoverJob) isCleanedUp(ctx context.Context) bool {
	client, err := control.Connect(j.repo, false)
	if err != nil {
		return false
	}
	defer client.Close()
	shared, _ := client.Shared(ctx) // an engine that is closing answers the next time
	roster, _ := migration.RosterOf(shared.Values)
	status, err := client.Status(ctx)
	return roster.Cleaned && err == nil && !status.Unfinished
}

// hasLeftALedger asks the writers, which leave theirs as the flow ends, and only warn if they cannot.
func (j *cutoverJob) hasLeftALedger(ctx context.Context) (left bool) {
	if j.order.Prepare || j.order.Abandon {
		return false
	}
	client, err := control.Connect(j.repo, false)
	if err != nil {
		return false
	}
	defer client.Close()
	state, _ := client.State(ctx) // the report that follows meets the same fault
	for _, values := range state {
		left = left || values[delivery.NonceKey] != ""
	}
	return left
}

// follow runs the flow until the order has been carried out.
func (j *cutoverJob) follow(ctx context.Context, request migrate.Request) error {
	definition, err := request.Definition(processors.Registry())
	if err != nil {
		return err
	}
	// A person is waiting, so it does not try for ever.
	for i := range definition.Processors {
		definition.Processors[i].Retry.Attempts = 0
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abandon) })()
	for {
		if err := j.followOnce(ctx, definition); !errors.Is(err, migration.ErrRestart) {
			return err
		}
	}
}

// errPrepared stops a follower that was run for that alone.
var errPrepared = errors.New("prepared")

func (j *cutoverJob) followOnce(ctx context.Context, definition *flow.Definition) error {
	var watch migrationWatch
	engine, err := flow.Open(j.repo, definition, watch.registry(), flow.Options{UntilIdle: true, Log: j.log})
	if err != nil {
		return err
	}
	if j.order.Abandon {
		watch.group().Abandon()
	}
	takeOrders(engine, &watch)
	ctx, stop := context.WithCancelCause(ctx)
	given := make(chan struct{})
	go func() {
		defer close(given)
		if obeyed, err := j.give(ctx); err != nil {
			stop(err)
		} else if obeyed && j.order.Prepare {
			stop(errPrepared)
		}
	}()
	err = engine.Run(ctx)
	stop(nil)
	<-given
	closed := engine.Close()
	switch {
	case closed == nil && watch.restarts(err, j.log):
		return migration.ErrRestart
	case errors.Is(err, errPrepared):
		return closed
	}
	if exit, decided := errors.AsType[exitError](err); decided {
		return exit
	}
	// Which processor met it means nothing to the user.
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		err = refusal
	} else if halt, halted := errors.AsType[migration.Stop](err); halted {
		err = halt
	}
	return errors.Join(err, closed)
}
