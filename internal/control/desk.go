// Package control looks into a repository and acts on it, through the control
// socket of the engine that runs on it or, if none does, directly.
package control

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/queue"
	"github.com/levada-flow/levada/repository"
)

// Engine is what a running engine adds to its repository.
type Engine interface {
	Activity(processor string) Activity
	// Fetching reports that a source's firing is due or under way.
	Fetching(processor string) bool
	// Settling reports that a run with an end has yet to go idle and tidy up.
	Settling() bool
	// WhileStopped runs change between the processor's triggers, then has it
	// start afresh from its stored state.
	WhileStopped(processor string, change func() error) error
}

// Desk answers requests about one open repository.
type Desk struct {
	Repo   *repository.Repository
	Queues *queue.Set
	// Engine is nil when nothing runs.
	Engine Engine
}

// ErrNotFound marks a request that names something which is not there.
var ErrNotFound = errors.New("not found")

type notFound struct{ error }

func (notFound) Is(target error) bool { return target == ErrNotFound }

func (d *Desk) queue(name string) (*queue.Queue, error) {
	q, err := d.Queues.Queue(name)
	if err != nil {
		return nil, notFound{err}
	}
	return q, nil
}

// FlowFile describes a queued flowfile.
type FlowFile struct {
	ID      string    `json:"id"`
	Size    int64     `json:"size"`
	Entered time.Time `json:"entered"`
	// Reason says why it failed, if it did.
	Reason     string            `json:"reason,omitempty"`
	Attributes map[string]string `json:"attributes"`
	// Position finds it again, while it stays where it is.
	Position string `json:"position"`
}

func describe(entry repository.Entry) FlowFile {
	id := uuid.UUID(entry.ID).String()
	attributes := map[string]string{"uuid": id}
	maps.Copy(attributes, entry.Attributes)
	return FlowFile{id, entry.Content.Size(), entry.Entered, queue.Reason(&entry.FlowFile), attributes, hex.EncodeToString([]byte(entry.Position))}
}

func (d *Desk) content(name string, position []byte) (io.ReadSeekCloser, error) {
	q, err := d.queue(name)
	if err != nil {
		return nil, err
	}
	entry, err := q.At(string(position))
	if err != nil {
		return nil, err
	}
	if entry == nil {
		return nil, notFound{fmt.Errorf("the flowfile has left %s", name)}
	}
	return d.Repo.Read(entry.Content), nil
}

// Selection chooses flowfiles of a queue, and where they go.
type Selection struct {
	// IDs are uuids; with none, every flowfile is chosen.
	IDs []string `json:"ids,omitempty"`
	// Having leaves only those with these attributes.
	Having map[string]string `json:"having,omitempty"`
	// To is the queue to retry them on; empty means the one that each came from.
	To string `json:"to,omitempty"`
}

// Chooses takes a flowfile's uuid and attributes.
func (s Selection) Chooses(id string, attributes map[string]string) bool {
	for name, value := range s.Having {
		if attributes[name] != value {
			return false
		}
	}
	return len(s.IDs) == 0 || slices.ContainsFunc(s.IDs, func(chosen string) bool { return strings.EqualFold(chosen, id) })
}

func (s Selection) match() queue.Match {
	if len(s.IDs)+len(s.Having) == 0 {
		return nil
	}
	return func(entry *repository.Entry) bool { return s.Chooses(uuid.UUID(entry.ID).String(), entry.Attributes) }
}

func (d *Desk) retry(name string, selection Selection) (int64, error) {
	from, err := d.queue(name)
	if err != nil {
		return 0, err
	}
	var to *queue.Queue
	if selection.To != "" {
		if to, err = d.queue(selection.To); err != nil {
			return 0, err
		}
	}
	return from.Requeue(selection.match(), to)
}

func (d *Desk) drop(name string, selection Selection) (int64, error) {
	q, err := d.queue(name)
	if err != nil {
		return 0, err
	}
	return q.Drop(selection.match(), "a person")
}
