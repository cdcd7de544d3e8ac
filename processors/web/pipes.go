package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

// payload is a request's body: size bytes of the input's content, in a frame.
type payload struct {
	before, after []byte
	size          int64
	gzip          bool
}

// pipes carries bodies between a session, which is for one goroutine at a time, and the
// transport, which may read a request while the response comes in, and after it.
type pipes struct {
	cancel       context.CancelCauseFunc
	writeTimeout time.Duration
	// Only the trigger's goroutine opens bodies.
	bodies      []*requestBody
	compressors sync.WaitGroup

	mu      sync.Mutex
	content io.ReadSeeker
	offset  int64
	// closed ends all use of the session.
	closed bool
}

// ReadAt serves each attempt and redirect from its own place in the content.
func (p *pipes) ReadAt(buffer []byte, offset int64) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return 0, io.ErrClosedPipe
	}
	if offset != p.offset {
		if _, err := p.content.Seek(offset, io.SeekStart); err != nil {
			return 0, err
		}
	}
	n, err := io.ReadFull(p.content, buffer)
	p.offset = offset + int64(n)
	return n, err
}

func (p *pipes) open(body payload) io.ReadCloser {
	plain := io.MultiReader(bytes.NewReader(body.before), io.NewSectionReader(p, 0, body.size), bytes.NewReader(body.after))
	opened := &requestBody{source: io.NopCloser(plain), stall: newWatchdog(p.cancel, p.writeTimeout, "socket_write_timeout")}
	if body.gzip {
		reader, writer := io.Pipe()
		opened.source = reader
		p.compressors.Go(func() {
			compressor := gzip.NewWriter(writer)
			_, err := io.Copy(compressor, plain)
			if err == nil {
				err = compressor.Close()
			}
			writer.CloseWithError(err)
		})
	}
	p.bodies = append(p.bodies, opened)
	return opened
}

// answer is called when the response begins: a server may do that without reading on.
func (p *pipes) answer() {
	for _, body := range p.bodies {
		body.stall.retire()
	}
}

// close gives the session back to the trigger.
func (p *pipes) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for _, body := range p.bodies {
		body.Close()
	}
	p.compressors.Wait()
}

// requestBody times the gaps between reads, in which the transport writes.
type requestBody struct {
	source io.ReadCloser
	stall  *watchdog
}

func (b *requestBody) Read(buffer []byte) (int, error) {
	b.stall.rest()
	n, err := b.source.Read(buffer)
	if n > 0 {
		b.stall.watch()
	}
	return n, err
}

func (b *requestBody) Close() error {
	b.stall.retire()
	return b.source.Close()
}

// turnWriter writes to the session while the transport does not read from it.
type turnWriter struct {
	pipes *pipes
	to    io.Writer
}

func (w turnWriter) Write(data []byte) (int, error) {
	w.pipes.mu.Lock()
	defer w.pipes.mu.Unlock()
	return w.to.Write(data)
}

// responseBody times each read, and limits their sum.
type responseBody struct {
	source      io.Reader
	stall       *watchdog
	size, limit int64
}

func (b *responseBody) Read(buffer []byte) (int, error) {
	b.stall.watch()
	n, err := b.source.Read(buffer)
	b.stall.rest()
	if b.size += int64(n); b.limit > 0 && b.size > b.limit {
		return 0, errTooLarge(b.limit)
	}
	return n, err
}

func errTooLarge(limit int64) error {
	return refuse("the response has more than %d bytes; raise maximum_response_size", limit)
}

// watchdog cancels an exchange when one wait lasts too long. A limit of zero is none.
type watchdog struct {
	limit time.Duration
	mu    sync.Mutex
	timer *time.Timer
}

func newWatchdog(cancel context.CancelCauseFunc, limit time.Duration, property string) *watchdog {
	dog := &watchdog{limit: limit}
	dog.timer = time.AfterFunc(time.Hour, func() { cancel(fmt.Errorf("nothing moved for %s, which is %s", limit, property)) })
	dog.timer.Stop()
	return dog
}

func (w *watchdog) watch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.limit > 0 {
		w.timer.Reset(w.limit)
	}
}

func (w *watchdog) rest() { w.timer.Stop() }

func (w *watchdog) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = 0
	w.timer.Stop()
}
