package dialect

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/puddle/v2"
)

// checkAfter is how long a connection may sit idle and still be leased without
// a ping.
const checkAfter = time.Second

// Link is a dialect's connection, as a Pool or a Pinned set keeps it.
type Link interface {
	// Ping makes one round trip.
	Ping(ctx context.Context) error
	// Close drops the connection, promptly.
	Close() error
}

// Lease is the use of one connection.
type Lease[L Link] struct {
	Link L
	end  func(broken bool)
}

// End gives the connection back, or closes it if it is broken. Only the first
// call counts.
func (l *Lease[L]) End(broken bool) {
	if end := l.end; end != nil {
		l.end = nil
		end(broken)
	}
}

// Pool keeps up to Options.MaxConnections connections, made on demand. It does
// nothing in the background.
type Pool[L Link] struct {
	links       *puddle.Pool[L]
	pingTimeout time.Duration
}

// NewPool returns an empty pool. Options.ConnectTimeout bounds each call of
// connect, whose errors Acquire returns as they are.
func NewPool[L Link](options Options, connect func(context.Context) (L, error)) (*Pool[L], error) {
	options = options.WithDefaults()
	links, err := puddle.NewPool(&puddle.Config[L]{
		MaxSize:     int32(min(options.MaxConnections, math.MaxInt32)),
		Constructor: func(ctx context.Context) (L, error) { return ConnectInTime(ctx, options, connect) },
		Destructor:  func(link L) { _ = link.Close() },
	})
	if err != nil {
		return nil, Errorf(Unusable, "%d connections: a pool needs at least one", options.MaxConnections)
	}
	return &Pool[L]{links: links, pingTimeout: options.ConnectTimeout}, nil
}

// ConnectInTime gives connect Options.ConnectTimeout.
func ConnectInTime[L Link](ctx context.Context, options Options, connect func(context.Context) (L, error)) (L, error) {
	limited, cancel := context.WithTimeout(ctx, options.ConnectTimeout)
	defer cancel()
	link, err := connect(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = Errorf(Transient, "connect: no answer from the server within %s; check the host and the port, that they are of this kind of database, and any firewall", options.ConnectTimeout)
	}
	return link, err
}

// Acquire waits for a connection. One that sat idle has answered a ping.
func (p *Pool[L]) Acquire(ctx context.Context) (*Lease[L], error) {
	for {
		held, err := p.links.Acquire(ctx)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, puddle.ErrClosedPool):
			return nil, Errorf(Unusable, "the database is closed")
		default:
			return nil, err
		}
		if held.IdleDuration() > checkAfter && ping(ctx, held.Value(), p.pingTimeout) != nil {
			held.Destroy()
			continue
		}
		return &Lease[L]{Link: held.Value(), end: func(broken bool) {
			if broken {
				held.Destroy()
			} else {
				held.Release()
			}
		}}, nil
	}
}

// Close waits for every lease to end, and closes the connections.
func (p *Pool[L]) Close() { p.links.Close() }

func ping(ctx context.Context, link Link, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return link.Ping(ctx)
}
