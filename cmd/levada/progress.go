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
	// restPerEffort keeps a display to a fiftieth of one core.
	restPerEffort = 50
	lineUp        = "\x1b[A"
	eraseBelow    = "\x1b[J"
	// longResult is the uncommitted output from which a task's own progress is shown.
	longResult = 32 << 20
)

// progress keeps some lines below the log on a terminal, and prints plain lines in a pipe.
type progress struct {
	out      *os.File
	terminal bool

	mu    sync.Mutex
	shown []string
}

func newProgress(out *os.File) *progress {
	return &progress{out: out, terminal: term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" && jsonLog.Load() == nil}
}

// screen is the room for a display. It is zero in a pipe.
type screen struct{ width, height int }

// screen leaves the last column and the last line free: what wraps or scrolls away could not be erased.
func (p *progress) screen() screen {
	if !p.terminal {
		return screen{}
	}
	width, height, err := term.GetSize(int(p.out.Fd()))
	if err != nil || width < 2 || height < 2 {
		width, height = 80, 24
	}
	return screen{width - 1, height - 1}
}

// Write writes whole lines to the log, above the display.
func (p *progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(text), p.draw(string(text), p.shown)
}

// draw replaces the display in one write, so that it does not flicker.
func (p *progress) draw(log string, lines []string) error {
	erase := ""
	if len(p.shown) > 0 {
		erase = "\r" + strings.Repeat(lineUp, len(p.shown)-1) + eraseBelow
	}
	p.shown = lines
	_, err := p.out.WriteString(erase + log + strings.Join(lines, "\n"))
	return err
}

// follow shows frames until stop is called. A frame that is slow to make is made less often.
func (p *progress) follow(frame func(screen) []string) (stop func()) {
	return p.followEvery(pipeRefresh, frame)
}

// followEvery asks for a pipe's frames at a pace of the caller's.
func (p *progress) followEvery(refresh time.Duration, frame func(screen) []string) (stop func()) {
	if p.terminal {
		refresh = terminalRefresh
	}
	done := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		var before time.Duration
		for pause := refresh; ; {
			select {
			case <-time.After(pause):
			case <-done:
				return
			}
			began := time.Now()
			lines := frame(p.screen())
			// One slow frame may only have waited for a core.
			effort := time.Since(began)
			pause, before = max(refresh, min(restPerEffort*min(effort, before), pipeRefresh)), effort
			p.show(lines...)
		}
	})
	return func() {
		close(done)
		reporting.Wait()
		p.show()
	}
}

func (p *progress) show(lines ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.terminal {
		for _, line := range lines {
			if log := jsonLog.Load(); log != nil {
				log.Info("progress", "text", line)
			} else {
				fmt.Fprintln(p.out, harmless(line))
			}
		}
		return
	}
	room := p.screen()
	var fitted []string
	for _, line := range lines[:min(len(lines), room.height)] {
		fitted = append(fitted, clip(harmless(line), room.width))
	}
	_ = p.draw("", fitted) // a run goes on without its terminal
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
	if status.Cluster != nil {
		parts = append(parts, workersClause(status.Cluster))
	}
	return strings.Join(append(parts, waits...), ", ")
}
