package dbtest

import (
	"errors"
	"net"
	"sync"
	"testing"
)

// Proxy is a loopback TCP proxy in front of a database, which breaks
// connections on demand. A fault fires once; new connections always work.
type Proxy struct {
	// URL reaches the database through the proxy.
	URL string

	server   *Server
	listener net.Listener
	running  sync.WaitGroup

	mu     sync.Mutex
	closed bool
	links  map[*link]struct{}
	counts Counts
	// byteFault befalls the connection that takes counts.Bytes past byteLimit.
	byteFault    func(*link)
	byteLimit    int64
	commitToCut  int
	commitMoment Moment
	// hold befalls the next COMMIT.
	hold func(port int)
}

// Counts say what a proxy has seen and done.
type Counts struct {
	// Bytes counts what was forwarded, in both directions.
	Bytes int64
	// Commits counts the COMMIT statements that clients sent without TLS.
	Commits int
	// Stalls and Cuts count the connections that met each fault.
	Stalls, Cuts int
}

// Moment says where a COMMIT is cut.
type Moment int

const (
	// BeforeCommit cuts before the server gets the statement.
	BeforeCommit Moment = iota
	// AfterCommit cuts once the server has answered, and drops the answer.
	AfterCommit
)

// Proxy starts a proxy that ends with the test.
func (d *Database) Proxy(t testing.TB) *Proxy {
	t.Helper()
	p, err := NewProxy(d)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// NewProxy starts a proxy that the caller must close.
func NewProxy(d *Database) (*Proxy, error) {
	if d.Server == nil {
		return nil, errors.New("SQLite has no connection to put a proxy on")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{URL: d.urlAt(listener.Addr().String()), server: d.Server, listener: listener, links: map[*link]struct{}{}}
	p.running.Go(p.accept)
	return p, nil
}

// Stall makes every open connection forward nothing more, not even a close.
func (p *Proxy) Stall() { p.each((*link).stall) }

// Cut closes every open connection, stalled or not.
func (p *Proxy) Cut() { p.each((*link).cut) }

// Strand closes the client's end of every open connection, and keeps that from
// the server.
func (p *Proxy) Strand() {
	p.each(func(l *link) {
		l.stall()
		l.client.Close()
	})
}

// StallAfter forwards n more bytes, counting all connections and both
// directions, and stalls the connection that carries the next.
func (p *Proxy) StallAfter(n int64) { p.after(n, (*link).stall) }

// CutAfter is like StallAfter, but cuts the connection.
func (p *Proxy) CutAfter(n int64) { p.after(n, (*link).cut) }

// CutAtCommit cuts the connection that sends the nth COMMIT from now, from 1.
func (p *Proxy) CutAtCommit(n int, moment Moment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.commitToCut, p.commitMoment = p.counts.Commits+n, moment
}

// HoldCommit keeps the next COMMIT from the server until release is called, as it must be before Close.
// The channel gives the port that the server has for that client.
func (p *Proxy) HoldCommit() (held <-chan int, release func()) {
	ports, released := make(chan int, 1), make(chan struct{})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hold = func(port int) {
		ports <- port
		<-released
	}
	return ports, sync.OnceFunc(func() { close(released) })
}

// Counts returns the totals so far.
func (p *Proxy) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.each((*link).close)
	p.running.Wait()
}

func (p *Proxy) each(act func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		act(l)
	}
}

func (p *Proxy) after(n int64, fault func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.byteLimit, p.byteFault = p.counts.Bytes+n, fault
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.server.Address())
		if err != nil {
			client.Close()
			continue
		}
		l := &link{proxy: p, client: client, server: server}
		p.mu.Lock()
		p.links[l] = struct{}{}
		if p.closed {
			l.close()
		}
		p.mu.Unlock()
		p.running.Go(l.forwardRequests)
		p.running.Go(l.forwardReplies)
	}
}
