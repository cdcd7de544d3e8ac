package dbtest

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"net"
	"regexp"
)

// link is one connection through a proxy. The proxy's lock guards its flags and
// is held around stall, cut and close.
type link struct {
	proxy          *Proxy
	client, server net.Conn
	stalled        bool
	closed         bool
	cutAtReply     bool
}

func (l *link) stall() {
	if !l.stalled && !l.closed {
		l.stalled = true
		l.proxy.counts.Stalls++
	}
}

func (l *link) cut() {
	if !l.closed {
		l.proxy.counts.Cuts++
		l.close()
	}
}

func (l *link) close() {
	l.closed = true
	l.client.Close()
	l.server.Close()
	delete(l.proxy.links, l)
}

// end passes on a close, which a stalled link keeps to itself.
func (l *link) end() {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	if !l.stalled {
		l.close()
	}
}

func (l *link) forwardReplies() {
	defer l.end()
	_, _ = io.Copy(gate{l, l.client}, l.server)
}

// forwardRequests goes message by message, so that it never takes data for a COMMIT.
func (l *link) forwardRequests() {
	defer l.end()
	next := nextMySQLMessage
	if l.proxy.server.Engine == "postgres" {
		next = nextPostgresMessage
	} else if l.proxy.server.host != "" || l.proxy.server.Engine == "nats" {
		next = nextOpaqueMessage
	}
	requests := bufio.NewReaderSize(l.client, 64<<10)
	buffer := make([]byte, 64<<10)
	for {
		size, commit, err := next(requests)
		if err != nil {
			return
		}
		if commit {
			l.awaitRelease()
			l.sawCommit()
		}
		if n, _ := io.CopyBuffer(gate{l, l.server}, io.LimitReader(requests, size), buffer); n < size {
			return
		}
	}
}

func (l *link) awaitRelease() {
	p := l.proxy
	p.mu.Lock()
	hold := p.hold
	p.hold = nil
	p.mu.Unlock()
	if hold != nil {
		hold(l.server.LocalAddr().(*net.TCPAddr).Port)
	}
}

func (l *link) sawCommit() {
	p := l.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.stalled {
		return
	}
	if p.counts.Commits++; p.counts.Commits != p.commitToCut {
		return
	}
	if p.commitMoment == BeforeCommit {
		l.cut()
	} else {
		l.cutAtReply = true
	}
}

// gate writes to one end of a link as much as the faults allow.
type gate struct {
	link *link
	to   net.Conn
}

func (g gate) Write(data []byte) (int, error) {
	allowed, fault := g.admit(int64(len(data)))
	n, err := g.to.Write(data[:allowed])
	if fault != nil {
		g.link.proxy.mu.Lock()
		fault(g.link)
		g.link.proxy.mu.Unlock()
	}
	if err == nil && n < len(data) {
		err = io.ErrShortWrite
	}
	return n, err
}

func (g gate) admit(size int64) (allowed int64, fault func(*link)) {
	l, p := g.link, g.link.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case l.stalled || l.closed:
		return 0, nil
	case l.cutAtReply && g.to == l.client:
		return 0, (*link).cut
	case p.byteFault != nil && p.counts.Bytes+size > p.byteLimit:
		size, fault, p.byteFault = p.byteLimit-p.counts.Bytes, p.byteFault, nil
	}
	p.counts.Bytes += size
	return size, fault
}

const (
	// encrypted is the size of a message that lasts for the rest of the connection.
	encrypted  = math.MaxInt64
	peekLength = 256
)

// Each matches the start of a message's body: a query or, for PostgreSQL, the
// parsing of an unnamed statement.
var (
	postgresCommit = regexp.MustCompile(`(?is)^\x00?\s*(/\*.*?\*/\s*)*commit\b`)
	mysqlCommit    = regexp.MustCompile(`(?is)^\x03\s*(/\*.*?\*/\s*)*commit\b`)
)

func nextPostgresMessage(r *bufio.Reader) (size int64, commit bool, err error) {
	const tlsHandshake = 0x16
	head, err := r.Peek(5)
	if err != nil {
		return 0, false, err
	}
	kind := head[0]
	switch kind {
	case 0: // the opening messages start with their length
		return int64(binary.BigEndian.Uint32(head)), false, nil
	case tlsHandshake:
		return encrypted, false, nil
	}
	size = 1 + int64(binary.BigEndian.Uint32(head[1:]))
	if kind != 'Q' && kind != 'P' {
		return size, false, nil
	}
	head, err = r.Peek(int(min(size, peekLength)))
	return size, err == nil && postgresCommit.Match(head[5:]), err
}

func nextMySQLMessage(r *bufio.Reader) (size int64, commit bool, err error) {
	const tlsRequestSize = 36
	head, err := r.Peek(4)
	if err != nil {
		return 0, false, err
	}
	size, sequence := 4+int64(binary.LittleEndian.Uint32(head)&0xffffff), head[3]
	if sequence == 1 && size == tlsRequestSize {
		return encrypted, false, nil
	}
	if sequence != 0 {
		return size, false, nil
	}
	head, err = r.Peek(int(min(size, peekLength)))
	return size, err == nil && mysqlCommit.Match(head[4:]), err
}

// nextOpaqueMessage takes all that has come for a COMMIT, so a test must ask for its cut just before one.
func nextOpaqueMessage(r *bufio.Reader) (size int64, commit bool, err error) {
	_, err = r.Peek(1)
	return int64(r.Buffered()), true, err
}
