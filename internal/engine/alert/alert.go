// Package alert keeps what an operator should hear of, and tells the log and a webhook.
package alert

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// The kinds of alert.
const (
	Failing      = "failing"
	Backpressure = "backpressure"
	Held         = "held"
	LowDisk      = "low_disk"
	Lag          = "lag"
	KeptLog      = "kept_log"
	Down         = "down"
	Halted       = "halted"
	Finished     = "finished"
	Failed       = "failed"
	Discarded    = "discarded"
	Notice       = "notice"
)

// Lasting are the kinds that last as long as their cause.
var Lasting = []string{Failing, Backpressure, Held, LowDisk, Lag, KeptLog, Down, Halted}

// mostPast bounds the alerts that are kept once they are over.
const mostPast = 50

// Alert holds no secret.
type Alert struct {
	ID   int64  `json:"id"`
	Kind string `json:"kind"`
	// Subject is the processor, the queue or the number of the target, if there is one.
	Subject string     `json:"subject"`
	Level   slog.Level `json:"level"`
	Message string     `json:"message"`
	// Detail is an error, or the like.
	Detail   string    `json:"detail,omitempty"`
	Raised   time.Time `json:"raised"`
	Resolved time.Time `json:"resolved,omitzero"`
	// Dismissed says that a person has seen it.
	Dismissed bool `json:"dismissed"`
	// Unlogged keeps it out of the log.
	Unlogged bool `json:"-"`
	lasting  bool
}

func (a *Alert) standing() bool { return a.lasting && a.Resolved.IsZero() }

// Book is safe for concurrent use.
type Book struct {
	log  *slog.Logger
	post *poster

	mu            sync.Mutex
	flow, webhook string
	alerts        []*Alert
	lastID        int64
}

// NewBook must be closed.
func NewBook(log *slog.Logger) *Book { return &Book{log: log, post: newPoster(log)} }

// Address names the flow, and where its alerts go. The webhook may be empty.
func (b *Book) Address(flow, webhook string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flow, b.webhook = flow, webhook
}

// Judge takes all that is wrong now. What is new is raised, and what is missing is resolved.
func (b *Book) Judge(causes []Alert, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	type key struct{ kind, subject string }
	fresh := map[key]Alert{}
	for _, cause := range causes {
		fresh[key{cause.Kind, cause.Subject}] = cause
	}
	for _, a := range b.alerts {
		if !a.standing() {
			continue
		}
		if cause, stands := fresh[key{a.Kind, a.Subject}]; stands {
			a.Message, a.Detail = cause.Message, cause.Detail
			delete(fresh, key{a.Kind, a.Subject})
		} else {
			a.Resolved = now
			b.log.Info("over: "+a.Message, "alert", a.Kind)
			b.post.send(b.webhook, b.flow, *a)
		}
	}
	for _, cause := range causes {
		if _, isNew := fresh[key{cause.Kind, cause.Subject}]; isNew {
			cause.lasting = true
			b.raise(cause, now)
		}
	}
}

// Announce raises an alert about something that has happened.
func (b *Book) Announce(event Alert) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.raise(event, time.Now())
}

func (b *Book) raise(a Alert, now time.Time) {
	b.lastID++
	a.ID, a.Raised = b.lastID, now
	past := 0
	for i, old := range slices.Backward(b.alerts) {
		if !old.standing() {
			if past++; past >= mostPast {
				b.alerts = slices.Delete(b.alerts, i, i+1)
			}
		}
	}
	b.alerts = append(b.alerts, &a)
	// Whoever raised the detail has logged it, or will print it.
	if !a.Unlogged {
		b.log.Log(context.Background(), a.Level, a.Message, "alert", a.Kind)
	}
	b.post.send(b.webhook, b.flow, a)
}

// Dismiss reports whether there is such an alert.
func (b *Book) Dismiss(id int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, found := slices.BinarySearchFunc(b.alerts, id, func(a *Alert, id int64) int { return cmp.Compare(a.ID, id) })
	if found {
		b.alerts[at].Dismissed = true
	}
	return found
}

// All returns the alerts, newest first.
func (b *Book) All() []Alert {
	b.mu.Lock()
	defer b.mu.Unlock()
	all := make([]Alert, 0, len(b.alerts))
	for _, a := range slices.Backward(b.alerts) {
		all = append(all, *a)
	}
	return all
}

// Close gives the webhook a few seconds to take what is left. Nothing may be raised afterwards.
func (b *Book) Close() { b.post.close() }
