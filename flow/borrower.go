package flow

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

func init() {
	loan.OpenWorkshop = func(registry any, dir string, log *slog.Logger) (loan.Opener, io.Closer, error) {
		w, err := openWorkshop(registry.(Registry), dir, log)
		if err != nil {
			return nil, nil, err
		}
		return w.open, w.repo, nil
	}
}

// workerFlow marks a repository in which nothing is of value. It is no valid name for a flow's processor.
const workerFlow = "(worker)"

// workshop is a worker's repository, which serves one run after another.
type workshop struct {
	registry Registry
	repo     *repository.Repository
	log      *slog.Logger
}

func openWorkshop(registry Registry, dir string, log *slog.Logger) (*workshop, error) {
	repo, err := control.OpenRepository(dir, repository.Options{Log: log})
	if err != nil {
		return nil, err
	}
	layout, err := queue.StoredLayout(repo)
	if _, ours := layout.Processor(workerFlow); err == nil && len(layout.Processors) > 0 && !ours {
		err = mismatch("%s belongs to %s, and a worker empties its repository; name another with --repo", dir, describeFlow(layout.Flow))
	}
	w := &workshop{registry, repo, log}
	if err == nil {
		_, err = w.arrange(nil)
	}
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	return w, nil
}

// arrange drops whatever an earlier run has left.
func (w *workshop) arrange(settings []queue.Settings) (*queue.Set, error) {
	queues, err := queue.Open(w.repo)
	if err == nil {
		err = empty(queues.All())
	}
	if err == nil {
		err = queues.Rearrange(queue.Layout{Flow: workerFlow, Processors: []queue.Processor{{Name: workerFlow}}, Queues: settings})
	}
	return queues, err
}

func empty(queues []*queue.Queue) error {
	for _, q := range queues {
		if q.Depth().Count > 0 {
			if _, err := q.Drop(nil, "the worker"); err != nil {
				return err
			}
		}
	}
	return nil
}

// borrower is a worker's engine. Its slots share the processors and the services.
type borrower struct {
	engine *Engine
	// slots has those that are free. Each has a course for every load-balanced connection.
	slots chan map[string]*course
}

func (w *workshop) open(ctx context.Context, encoded []byte) (loan.Borrower, error) {
	var b briefing
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&b); err != nil {
		return nil, fmt.Errorf("%w: the coordinator's briefing cannot be read: %w", loan.ErrUnfit, err)
	}
	plan, err := b.compile(w.registry)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", loan.ErrUnfit, err)
	}
	e := &Engine{repo: w.repo, options: Options{Log: w.log}, plan: plan, borrows: true}
	e.hide(plan.secrets)
	opened := &borrower{e, make(chan map[string]*course, b.Slots)}
	if err = e.build(plan); err != nil {
		err = fmt.Errorf("%w: %w", loan.ErrUnfit, err)
	} else if err = e.accept(ctx, b.Services); err == nil {
		err = opened.layOut(w, b)
	}
	if err != nil {
		return nil, e.redactor.Error(errors.Join(err, opened.Close()))
	}
	return opened, nil
}

func (e *Engine) accept(ctx context.Context, services []component) error {
	for _, service := range services {
		if shared, has := e.services[service.Name].(loan.Shared); has {
			if err := shared.Accept(ctx, service.Terms); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *borrower) layOut(w *workshop, briefed briefing) (err error) {
	var settings []queue.Settings
	for slot := range briefed.Slots {
		for _, side := range briefed.Sides {
			for _, name := range side.queueNames() {
				settings = append(settings, queue.Settings{Name: slotQueueName(slot, side, name), From: workerFlow, To: workerFlow})
			}
		}
	}
	if b.engine.queues, err = w.arrange(settings); err != nil {
		return err
	}
	queues := map[string]*queue.Queue{}
	for _, q := range b.engine.queues.All() {
		queues[q.Name] = q
	}
	for slot := range briefed.Slots {
		courses := map[string]*course{}
		for _, side := range briefed.Sides {
			courses[side.Queue] = b.engine.newCourse(side, func(name string) *queue.Queue { return queues[slotQueueName(slot, side, name)] })
		}
		b.slots <- courses
	}
	return nil
}

func slotQueueName(slot int, side farSide, name string) string {
	return fmt.Sprintf("%d:%s>%s", slot, side.Queue, name)
}

func (b *borrower) Slots() int { return cap(b.slots) }

func (b *borrower) Do(ctx context.Context, lent loan.Loan) loan.Report {
	courses := <-b.slots
	defer func() { b.slots <- courses }()
	course := courses[lent.Queue]
	if course == nil {
		return loan.Report{HandedBack: "it is of a connection that the worker does not know"}
	}
	report, err := course.run(ctx, lent)
	if err == nil {
		return report
	}
	const longest = 1000
	_, unsuited := errors.AsType[loan.Unsuited](err)
	return loan.Report{HandedBack: fmt.Sprintf("%.*s", longest, b.engine.redactor.Text(err.Error())), Faulted: !unsuited}
}

func (b *borrower) Close() error {
	return b.engine.redactor.Error(errors.Join(release(&b.engine.parts), b.engine.repo.Tidy()))
}
