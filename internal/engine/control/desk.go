// Package control looks into a repository and acts on it, through the control
// socket of the engine that runs on it or, if none does, directly.
package control

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// Engine is what a running engine adds to its repository.
type Engine interface {
	Activity(processor string) Activity
	// Fetching reports that a source's firing is due or under way.
	Fetching(processor string) bool
	// Ends reports that the flow's work has an end, and Settling that it has yet
	// to go idle and tidy up.
	Ends() bool
	Settling() bool
	// WhileStopped runs change between the processor's triggers, then has it
	// start afresh from its stored state.
	WhileStopped(processor string, change func() error) error
	Obey(processor string, order Order) error
	// Cluster is nil in a run without workers.
	Cluster() *loan.Status
}

// DeskOf takes a *flow.Engine. Package flow sets it, and so need not export its desk.
var DeskOf func(engine any) *Desk

// Errors to compare with errors.Is.
var (
	// ErrNotFound marks a request that names something which is not there.
	ErrNotFound = api.Refuse(http.StatusNotFound, "not found")
	// ErrUnfinished marks a request that the state of the work forbids.
	ErrUnfinished = api.Refuse(http.StatusConflict, "work is under way")
	// ErrClosed marks a request that comes while no repository is open.
	ErrClosed = api.Refuse(http.StatusServiceUnavailable, "the repository is being opened or closed; try again")
)

// Desk answers requests about one open repository.
//
//  1. Every use holds inUse, so that Suspend has the repository to itself.
//  2. Suspend first cancels the requests, so that a stalled client cannot hold it up.
type Desk struct {
	Repo *repository.Repository
	// Queues may be replaced under Suspend.
	Queues *queue.Set
	// Engine is nil when nothing runs.
	Engine Engine

	inUse      sync.RWMutex
	closed     bool
	suspending sync.Mutex
	requests   context.Context
	interrupt  func()

	discarded atomic.Int64

	mux *http.ServeMux
	// front answers the socket in the desk's place.
	front atomic.Pointer[http.Handler]
	// jobs answers jobsPath, on the socket alone.
	jobs    atomic.Pointer[http.Handler]
	closers []func() error
	stirred chan struct{}
	// scanning lets one search at a time take a core from the flow.
	scanning chan struct{}
}

// NewDesk must be closed before the repository is.
func NewDesk(repo *repository.Repository, queues *queue.Set, engine Engine) *Desk {
	d := &Desk{Repo: repo, Queues: queues, Engine: engine, stirred: make(chan struct{}, 1), scanning: make(chan struct{}, 1)}
	d.requests, d.interrupt = context.WithCancel(context.Background())
	d.mux = api.NewMux(d.Routes())
	return d
}

// OpenDesk opens a repository on which nothing runs, until the desk is closed.
func OpenDesk(dir string, create bool) (*Desk, error) {
	repo, err := OpenRepository(dir, repository.Options{MustExist: !create, Log: slog.Default()})
	if err != nil {
		return nil, err
	}
	queues, err := queue.Open(repo)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	d := NewDesk(repo, queues, nil)
	d.closers = append(d.closers, repo.Close)
	return d, nil
}

// Use runs a function that needs the fields. It must not call the desk's exported methods.
func (d *Desk) Use(use func() error) error {
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	if d.closed {
		return ErrClosed
	}
	return use()
}

// Suspend runs change while nothing uses the desk.
func (d *Desk) Suspend(change func()) {
	d.suspending.Lock()
	defer d.suspending.Unlock()
	d.interrupt()
	d.inUse.Lock()
	defer d.inUse.Unlock()
	d.requests, d.interrupt = context.WithCancel(context.Background())
	change()
}

// Close returns when no request uses the repository any more.
func (d *Desk) Close() (err error) {
	d.Suspend(func() { d.closed = true })
	for ; len(d.closers) > 0; d.closers = d.closers[:len(d.closers)-1] {
		err = errors.Join(err, d.closers[len(d.closers)-1]())
	}
	return err
}

// Stir says that the flow may have changed.
func (d *Desk) Stir() {
	select {
	case d.stirred <- struct{}{}:
	default:
	}
}

// Stirred is for the one watcher of the flow.
func (d *Desk) Stirred() <-chan struct{} { return d.stirred }

// Ends reports that the flow's work has an end.
func (d *Desk) Ends() bool {
	d.inUse.RLock()
	defer d.inUse.RUnlock()
	return d.Engine == nil || d.Engine.Ends()
}

func (d *Desk) queue(name string) (*queue.Queue, error) {
	q, err := d.Queues.Queue(name)
	if err != nil {
		return nil, api.Refuse(http.StatusNotFound, "%v", err)
	}
	return q, nil
}
