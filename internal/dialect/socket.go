package dialect

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

const (
	// looksPerTimeout is how often in a StallTimeout a busy socket is looked at.
	looksPerTimeout = 4
	// writeStep cuts a long write into pieces, each of which counts as progress.
	writeStep = 128 << 10
)

// Probe reaches the server session behind a Socket. Each function uses a fresh
// connection, and its context ends after Options.ConnectTimeout.
type Probe struct {
	// Working reports whether the session is running a statement or waiting for
	// a lock. One that is gone, idle or waiting for the network is not working.
	Working func(ctx context.Context) (bool, error)
	// End ends the session, so that its locks go.
	End func(ctx context.Context)
}

// Socket is a connection that notices when the other side falls silent. It
// lies beneath TLS.
//
//  1. Silence is a StallTimeout in which a read or write waits and no byte
//     moves in either direction, unless the socket is paused.
//  2. After a silence the probe decides. If the session is working, the wait
//     goes on. Otherwise the session is ended, then the socket is closed, and
//     its I/O fails as Transient.
//  3. Deadlines belong to the driver. The watch is a timer, which runs only
//     while there is I/O; a read or write costs a few atomic operations.
type Socket struct {
	net.Conn
	options Options
	life    context.Context
	stop    context.CancelFunc
	timer   *time.Timer
	probe   atomic.Pointer[Probe]

	waiting  atomic.Int32
	progress atomic.Uint64
	paused   atomic.Bool
	armed    atomic.Bool
	stalled  atomic.Bool

	// seen is progress at the last look, and quiet the looks since it changed.
	seen  atomic.Uint64
	quiet atomic.Int32
}

// Dial connects with TCP keepalives and watches the connection for stalls.
func Dial(ctx context.Context, network, address string, options Options) (*Socket, error) {
	options = options.WithDefaults()
	dialer := net.Dialer{
		Timeout:         options.ConnectTimeout,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 6},
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s := &Socket{Conn: conn, options: options}
	s.life, s.stop = context.WithCancel(context.Background())
	s.timer = time.AfterFunc(time.Hour, s.look)
	s.timer.Stop()
	return s, nil
}

// SetProbe supplies the probe, once the session is known. Until then every
// silence is a stall.
func (s *Socket) SetProbe(probe Probe) { s.probe.Store(&probe) }

// Pause says whether the server is waiting for us, in which case its silence
// means nothing. Only a driver that keeps a read pending meanwhile needs it.
func (s *Socket) Pause(paused bool) {
	s.progress.Add(1)
	s.paused.Store(paused)
}

// Stalled returns the error of a socket that was cut for silence, or nil. It
// serves drivers that hide the error of a read.
func (s *Socket) Stalled() error {
	if !s.stalled.Load() {
		return nil
	}
	return Errorf(Transient, "the connection stalled: it was silent for %s and the server was not seen to work on it", s.options.StallTimeout)
}

func (s *Socket) Read(p []byte) (int, error) {
	s.enter()
	n, err := s.Conn.Read(p)
	return n, s.leave(err)
}

func (s *Socket) Write(p []byte) (written int, err error) {
	s.enter()
	for written < len(p) && err == nil {
		var n int
		n, err = s.Conn.Write(p[written:min(written+writeStep, len(p))])
		written += n
		s.progress.Add(1)
	}
	return written, s.leave(err)
}

// Close also calls off a probe that is under way.
func (s *Socket) Close() error {
	s.stop()
	s.timer.Stop()
	return s.Conn.Close()
}

func (s *Socket) enter() {
	s.progress.Add(1)
	s.waiting.Add(1)
	s.arm()
}

func (s *Socket) leave(err error) error {
	s.progress.Add(1)
	s.waiting.Add(-1)
	if err != nil && s.stalled.Load() {
		return s.Stalled()
	}
	return err
}

func (s *Socket) arm() {
	if !s.armed.Load() && s.armed.CompareAndSwap(false, true) {
		s.timer.Reset(s.options.StallTimeout / looksPerTimeout)
	}
}

func (s *Socket) look() {
	progress := s.progress.Load()
	if s.seen.Swap(progress) != progress || s.paused.Load() || s.waiting.Load() == 0 {
		s.quiet.Store(0)
	} else if s.quiet.Add(1) == looksPerTimeout {
		s.quiet.Store(0)
		s.judge(progress)
	}
	s.armed.Store(false)
	if s.waiting.Load() > 0 && s.life.Err() == nil {
		s.arm()
	}
}

// judge cuts the connection unless the silence has a good reason.
func (s *Socket) judge(progress uint64) {
	probe := s.probe.Load()
	reachable := false
	if probe != nil {
		ctx, cancel := context.WithTimeout(s.life, s.options.ConnectTimeout)
		working, err := probe.Working(ctx)
		cancel()
		if reachable = err == nil; reachable && working {
			return
		}
	}
	// A session that has just finished looks idle, while its answer is on the way.
	select {
	case <-s.life.Done():
		return
	case <-time.After(min(s.options.StallTimeout/looksPerTimeout, time.Second)):
	}
	if s.progress.Load() != progress {
		return
	}
	s.stalled.Store(true)
	if reachable {
		ctx, cancel := context.WithTimeout(s.life, s.options.ConnectTimeout)
		probe.End(ctx)
		cancel()
	}
	_ = s.Close()
}
