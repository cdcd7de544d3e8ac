package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/levada-flow/levada/flow"
)

const (
	terminalRefresh = 250 * time.Millisecond
	pipeRefresh     = 5 * time.Second
	eraseLine       = "\r\x1b[K"
	// longResult is the uncommitted output from which a task's own progress is shown.
	longResult = 32 << 20
)

// progress keeps a status line below the log on a terminal, and prints plain
// lines in a pipe.
type progress struct {
	out      *os.File
	terminal bool

	mu    sync.Mutex
	shown bool
}

func newProgress(out *os.File) *progress {
	return &progress{out: out, terminal: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Write writes to the log.
func (p *progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		p.shown = false
		fmt.Fprint(p.out, eraseLine)
	}
	return p.out.Write(text)
}

// follow reports until stop is called. A flow with no end reports only to a terminal.
func (p *progress) follow(status func() flow.Status, ends bool) (stop func()) {
	if !p.terminal && !ends {
		return func() {}
	}
	ticker := time.NewTicker(pipeRefresh)
	if p.terminal {
		ticker.Reset(terminalRefresh)
	}
	done, started := make(chan struct{}), time.Now()
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for {
			select {
			case <-ticker.C:
				p.show(progressLine(status(), time.Since(started)))
			case <-done:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		close(done)
		reporting.Wait()
		p.Write(nil) //nolint:errcheck // only erases the line
	}
}

func (p *progress) show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.terminal {
		fmt.Fprintln(p.out, line)
		return
	}
	// A line that wraps could not be erased.
	if width, _, err := term.GetSize(int(p.out.Fd())); err == nil && width > 1 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	p.shown = true
	fmt.Fprint(p.out, eraseLine, line)
}

func progressLine(status flow.Status, elapsed time.Duration) string {
	parts := []string{elapsed.Round(time.Second).String()}
	var waits []string
	for _, p := range status.Processors {
		if p.Rows > 0 {
			parts = append(parts, fmt.Sprintf("%s %s rows (%s/s)", p.Name, count(p.Rows), count(int64(float64(p.Rows)/elapsed.Seconds()))))
		}
		if p.Writing >= longResult {
			parts = append(parts, fmt.Sprintf("%s has %s in hand", p.Name, size(p.Writing)))
		}
		if p.Waiting != "" {
			waits = append(waits, p.Name+" waits "+p.Waiting)
		}
	}
	parts = append(parts, count(status.Queued)+" queued")
	if status.Held > 0 {
		parts = append(parts, count(status.Held)+" held")
	}
	return strings.Join(append(parts, waits...), ", ")
}
