package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/internal/engine/storehook"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/repository"
)

// Options say how a flow runs.
type Options struct {
	// UntilIdle ends the run when only held flowfiles are left. A timed source
	// then fires once, at the start, and work whose attempts are spent ends the
	// run with an error.
	UntilIdle bool
	// Log defaults to slog.Default().
	Log *slog.Logger

	hook storehook.Func
	// lending is nil unless the run coordinates workers.
	lending *loan.Lending
}

// Engine is one flow on one repository, which it owns until it is closed.
type Engine struct {
	dir      string
	registry Registry
	options  Options
	repo     *repository.Repository
	desk     *control.Desk
	// closers are run last to first, and after those of the parts.
	closers []func() error

	// An edit replaces these, while no task runs and the desk is suspended.
	plan     *plan
	redactor redact.Redactor
	log      *slog.Logger
	queues   *queue.Set
	services map[string]io.Closer
	nodes    []*node
	parts    []func() error

	edits chan *edit
	// admitted is the edit for which the tasks are being stopped, and trial that whose plan has yet to start.
	admitted, trial *edit
	ended           context.Context
	markEnded       func()

	tasks       sync.WaitGroup
	taskChanged chan struct{}
	stop        context.CancelCauseFunc
	// mu guards the scheduling of the nodes.
	mu sync.Mutex
	// begun says that the sources have been scheduled.
	begun bool
	// lender is nil until the workers have been offered a plan's work.
	lender *lender
	// borrows marks a worker's engine, which has no scheduler.
	borrows bool
	pause   diskPause

	// The scheduler alone uses these.
	expiring   []*queue.Queue
	sweptAt    map[*queue.Queue]time.Time
	unsettled  bool
	relievedAt time.Time
}

// Open checks the flow and opens or creates its repository in dir. The error is
// Problems for an invalid flow, and wraps ErrRepositoryMismatch for an edit that
// would strand what is queued.
func Open(dir string, definition *Definition, registry Registry, options Options) (*Engine, error) {
	plan, problems := compile(definition, registry)
	if plan == nil {
		return nil, problems
	}
	e := &Engine{dir: dir, registry: registry, options: options, edits: make(chan *edit), taskChanged: make(chan struct{}, 1)}
	e.ended, e.markEnded = context.WithCancel(context.Background())
	e.hide(plan.secrets)
	if err := e.open(plan); err != nil {
		return nil, errors.Join(e.redactor.Error(err), e.Close())
	}
	return e, nil
}

func (e *Engine) hide(secrets []string) {
	e.redactor = redact.New(secrets)
	e.log = e.redactor.Logger(cmp.Or(e.options.Log, slog.Default()))
}

func (e *Engine) open(plan *plan) (err error) {
	settings := plan.repository
	e.repo, err = control.OpenRepository(e.dir, repository.Options{
		Compression: settings.Compression, ZstdLevel: settings.ZstdLevel, MinFree: settings.MinFreeDisk,
		ProvenanceBytes: settings.ProvenanceSize, ProvenanceAge: settings.ProvenanceAge, Log: e.log, Hook: e.options.hook,
	})
	if err != nil {
		return err
	}
	e.closers = append(e.closers, e.repo.Close)
	if err := e.arrange(plan); err != nil {
		return err
	}
	e.desk = control.NewDesk(e.repo, e.queues, controlled{e})
	if err := e.desk.Listen(e.dir); err != nil {
		e.log.Warn("status, queue and state cannot reach this run", "error", err)
	}
	return nil
}

// arrange lays the repository out for a plan, and makes its parts.
func (e *Engine) arrange(plan *plan) error {
	queues, err := queue.Open(e.repo)
	if err != nil {
		return err
	}
	e.queues = queues
	layout := e.layoutOf(plan)
	if err := e.checkFit(layout); err != nil {
		return err
	}
	if err := e.takeOver(layout); err != nil {
		return err
	}
	e.plan, e.nodes, e.sweptAt = plan, nil, map[*queue.Queue]time.Time{}
	e.expiring = slices.DeleteFunc(e.queues.All(), func(q *queue.Queue) bool { return q.Expiration == 0 })
	if err := e.build(plan); err != nil {
		return err
	}
	if e.options.lending != nil {
		if err := e.findWriters(plan); err != nil {
			return err
		}
	}
	return e.wire(plan)
}

// build makes the services and processors.
func (e *Engine) build(plan *plan) error {
	services := map[string]io.Closer{}
	e.services = services
	bind := func(config Config, log *slog.Logger) Config {
		config.services, config.log, config.repo = services, log, e.repo
		return config
	}
	for _, planned := range plan.services {
		service, err := planned.spec.New(bind(planned.config, e.log.With("service", planned.name)))
		if err != nil {
			return fmt.Errorf("%s: %w", planned.name, err)
		}
		services[planned.name] = service
		e.parts = append(e.parts, service.Close)
	}
	for _, planned := range plan.processors {
		n := &node{plannedProcessor: planned, engine: e, log: e.log.With("processor", planned.Name), routes: map[string]route{}}
		n.config = bind(planned.config, n.log)
		for _, relationship := range n.relationships {
			n.routes[relationship.Name] = route{role: relationship.Role}
		}
		if n.config.IsSource() {
			n.source = &source{}
			if err := n.loadSource(); err != nil {
				return err
			}
		}
		if err := n.load(); err != nil {
			return err
		}
		e.nodes = append(e.nodes, n)
		e.parts = append(e.parts, n.close)
	}
	return nil
}

func (e *Engine) node(name string) *node {
	for _, n := range e.nodes {
		if n.Name == name {
			return n
		}
	}
	return nil
}

// Close releases the processors, the services and the repository. Run must
// have returned.
func (e *Engine) Close() error {
	e.markEnded()
	var err error
	if e.desk != nil {
		err = e.desk.Close()
	}
	return e.redactor.Error(errors.Join(err, release(&e.parts), release(&e.closers)))
}

func release(closers *[]func() error) (err error) {
	for _, closeOne := range slices.Backward(*closers) {
		err = errors.Join(err, closeOne())
	}
	*closers = nil
	return err
}
