package control

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/repository"
)

// mostChildren bounds what a lineage shows of the flowfiles that were made from its own.
const mostChildren = 50

// Event is one step of a flowfile.
type Event struct {
	At   time.Time `json:"at"`
	Type string    `json:"type"`
	// Processor is empty for what was done to a queue.
	Processor  string            `json:"processor"`
	FlowFile   string            `json:"flowfile"`
	Parent     string            `json:"parent,omitempty"`
	Size       int64             `json:"size"`
	Detail     string            `json:"detail"`
	Note       string            `json:"note,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// findings are some events. More says that others were left out.
type findings struct {
	Events []Event `json:"events"`
	More   bool    `json:"more"`
	weight int
}

// add reports whether there was room.
func (f *findings) add(event repository.Event, limit int64) bool {
	if int64(len(f.Events)) >= limit || f.weight > pageWeight {
		f.More = true
		return false
	}
	shown := Event{
		At: event.Time, Type: event.Type, Processor: event.Processor, FlowFile: uuid.UUID(event.FlowFile).String(),
		Size: event.Size, Detail: event.Detail, Note: event.Note, Attributes: event.Attributes,
	}
	if event.Parent != uuid.Nil {
		shown.Parent = uuid.UUID(event.Parent).String()
	}
	f.Events, f.weight = append(f.Events, shown), f.weight+len(event.Detail)+len(event.Note)
	for name, value := range event.Attributes {
		f.weight += len(name) + len(value)
	}
	return true
}

// scan visits the events, newest first, until visit returns false.
func (d *Desk) scan(ctx context.Context, visit func(repository.Event) bool) error {
	select {
	case d.scanning <- struct{}{}:
		defer func() { <-d.scanning }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for event, err := range d.Repo.Events() {
		if err := cmp.Or(err, ctx.Err()); err != nil || !visit(event) {
			return err
		}
	}
	return nil
}

func (d *Desk) search(r *http.Request) (findings, error) {
	found, query := findings{Events: []Event{}}, r.URL.Query()
	limit, badLimit := api.Number(r, "limit", usualPage, 1, largestPage)
	since, badSince := timeOf(r, "since")
	until, badUntil := timeOf(r, "until")
	if err := errors.Join(badLimit, badSince, badUntil); err != nil {
		return found, err
	}
	processor, kind, conditions := query.Get("processor"), query.Get("type"), query["attribute"]
	err := d.scan(r.Context(), func(event repository.Event) bool {
		passed := event.Time.Before(since) || !until.IsZero() && !event.Time.Before(until) ||
			processor != "" && event.Processor != processor || kind != "" && !strings.EqualFold(event.Type, kind) ||
			slices.ContainsFunc(conditions, func(condition string) bool { return !meets(event, condition) })
		return passed || found.add(event, limit)
	})
	return found, err
}

// meets takes NAME=VALUE, or a text that any attribute may hold. A text may have an = too.
func meets(event repository.Event, condition string) bool {
	name, wanted, named := strings.Cut(condition, "=")
	if value, has := event.Attributes[name]; named && has {
		return value == wanted
	}
	if id, err := uuid.Parse(strings.TrimPrefix(condition, "uuid=")); err == nil && id == event.FlowFile {
		return true
	}
	for _, value := range event.Attributes {
		if strings.Contains(value, condition) {
			return true
		}
	}
	return false
}

func timeOf(r *http.Request, name string) (at time.Time, err error) {
	if text := r.URL.Query().Get(name); text != "" && at.UnmarshalText([]byte(text)) != nil {
		err = api.Refuse(http.StatusBadRequest, "%s must be a time with its zone, such as 2026-01-31T12:00:00Z", name)
	}
	return at, err
}

// lineage is the steps of a flowfile and its ancestors, and the births of its children, oldest first.
type lineage struct {
	findings
	// Whole is false if the beginning is no longer kept.
	Whole bool `json:"whole"`
}

// lineage scans twice, since a parent can have steps after the birth of its child.
func (d *Desk) lineage(r *http.Request) (story lineage, err error) {
	id, err := uuid.Parse(r.PathValue("flowfile"))
	if err != nil {
		return story, api.Refuse(http.StatusBadRequest, "a flowfile is named by its uuid")
	}
	family, eldest := map[uuid.UUID]bool{id: true}, id
	err = d.scan(r.Context(), func(event repository.Event) bool {
		if event.FlowFile == eldest && event.Parent != uuid.Nil {
			eldest, family[event.Parent] = event.Parent, true
		} else if event.FlowFile == eldest {
			story.Whole = event.Type == "CREATE"
		}
		return !story.Whole
	})
	if err != nil {
		return story, err
	}
	children := map[uuid.UUID]bool{}
	err = d.scan(r.Context(), func(event repository.Event) bool {
		switch {
		case family[event.FlowFile]:
			return story.add(event, largestPage) && (event.FlowFile != eldest || event.Type != "CREATE")
		case event.Parent != id || event.Type == "DROP":
		case len(children) < mostChildren:
			children[event.FlowFile] = story.add(event, largestPage)
		default:
			story.More = true
		}
		return true
	})
	if err == nil && len(story.Events) == 0 {
		err = api.Refuse(http.StatusNotFound, "the provenance has nothing on %s; it is kept within provenance_size and provenance_age", id)
	}
	slices.Reverse(story.Events)
	return story, err
}
