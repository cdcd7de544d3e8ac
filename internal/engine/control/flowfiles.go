package control

import (
	"encoding/hex"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

const (
	usualPage, largestPage = 100, 1000
	// pageWeight ends a page of flowfiles or events with large attributes early.
	pageWeight = 2 << 20
)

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

// listing is a page of a queue. The next begins after the position of its last flowfile.
type listing struct {
	FlowFiles []FlowFile `json:"flowfiles"`
	More      bool       `json:"more"`
}

func (d *Desk) list(r *http.Request) (page listing, err error) {
	q, err := d.queue(r.PathValue("queue"))
	if err != nil {
		return page, err
	}
	limit, err := api.Number(r, "limit", usualPage, 1, largestPage)
	if err != nil {
		return page, err
	}
	after, err := hex.DecodeString(r.URL.Query().Get("after"))
	if err != nil {
		return page, api.Refuse(http.StatusBadRequest, "after must be the position of a flowfile")
	}
	chosen := Selection{Having: map[string]string{}}
	for _, condition := range r.URL.Query()["having"] {
		name, value, _ := strings.Cut(condition, "=")
		chosen.Having[name] = value
	}
	page.FlowFiles = []FlowFile{}
	weight := 0
	for entry, err := range q.EntriesAfter(string(after)) {
		if err := errors.Join(err, r.Context().Err()); err != nil {
			return page, err
		}
		if !chosen.Chooses("", entry.Attributes) {
			continue
		}
		if page.More = int64(len(page.FlowFiles)) == limit || weight > pageWeight; page.More {
			break
		}
		page.FlowFiles, weight = append(page.FlowFiles, describe(entry)), weight+queue.Weight(&entry.FlowFile)
	}
	return page, nil
}

// Selection chooses flowfiles of a queue, and where they go.
type Selection struct {
	// IDs are uuids; with none, every flowfile is chosen.
	IDs []string `json:"ids,omitempty"`
	// Having leaves only those with these attributes.
	Having map[string]string `json:"having,omitempty"`
	// To is the queue to retry them on; empty means the one that each came from.
	To string `json:"to,omitempty"`
	// All confirms a drop that names no IDs.
	All bool `json:"all,omitempty"`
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

// moved counts the flowfiles that a request has retried or dropped.
type moved struct {
	Count int64 `json:"count"`
}

func (d *Desk) retry(r *http.Request, selection Selection) (done moved, err error) {
	from, err := d.queue(r.PathValue("queue"))
	if err != nil {
		return done, err
	}
	var to *queue.Queue
	if selection.To != "" {
		if to, err = d.queue(selection.To); err != nil {
			return done, err
		}
	}
	if done.Count, err = from.Requeue(selection.match(), to); errors.Is(err, queue.ErrNoOrigin) {
		err = api.Refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	return done, err
}

func (d *Desk) drop(r *http.Request, selection Selection) (done moved, err error) {
	q, err := d.queue(r.PathValue("queue"))
	if err != nil {
		return done, err
	}
	if len(selection.IDs) == 0 && !selection.All {
		return done, api.Refuse(http.StatusBadRequest, `dropping cannot be undone: give "ids", or else "all": true`)
	}
	done.Count, err = q.Drop(selection.match(), "a person")
	d.discarded.Add(done.Count)
	return done, err
}
