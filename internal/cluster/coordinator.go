// Package cluster carries loans between a coordinator and its workers, over NATS JetStream.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/levada-flow/levada/internal/loan"
)

// Settings are a coordinator's.
type Settings struct {
	Version  string
	Deadline time.Duration
	Log      *slog.Logger
}

// WorkerSettings are a worker's.
type WorkerSettings struct {
	Name, Version string
	Once          bool
	Log           *slog.Logger
}

// Coordinator is a loan.Exchange.
type Coordinator struct{ link *link }

// Connect fails if the broker cannot be used now.
func Connect(ctx context.Context, access Access, settings Settings) (*Coordinator, error) {
	route, err := access.resolve()
	if err != nil {
		return nil, err
	}
	link, err := route.dial(ctx, "levada coordinator", slog.Default(), func(bool) {})
	if err != nil {
		return nil, err
	}
	return &Coordinator{link}, nil
}

// Begin is not supported.
func (c *Coordinator) Begin(context.Context, string, string, []byte) (loan.Round, error) {
	return nil, errors.ErrUnsupported
}

// Close ends the connection.
func (c *Coordinator) Close() { c.link.close() }

// Work is not supported.
func Work(context.Context, Access, WorkerSettings, loan.Opener) error { return errors.ErrUnsupported }
