package ui

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/definition"
)

// File is a flow file, with the options that it was first loaded with.
type File struct {
	path    string
	options definition.Options
	// stamp is that of the file which the command started with.
	stamp string
}

// WatchFile comes before the first load. It gives nil for a pipe, which cannot be read again.
func WatchFile(path string, options definition.Options) *File {
	if stamp := stampOf(path); stamp != "" {
		return &File{path, options, stamp}
	}
	return nil
}

func stampOf(path string) string {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	return ""
}

type changeNotice struct {
	Path string `json:"path"`
	// Revision names this reading of the file.
	Revision string `json:"revision"`
	Valid    bool   `json:"valid"`
}

// change is how the file differs from the flow that runs. Secrets are masked.
type change struct {
	changeNotice
	Differences []definition.Difference `json:"differences"`
	// Problems are errors and warnings, as levada validate prints them.
	Problems []string `json:"problems"`

	loaded, against *flow.Definition
	stamp           string
}

// editor reads the file again only when it has changed, and only for someone who looks.
type editor struct {
	applying sync.Mutex
	mu       sync.Mutex
	latest   change
}

func (e *editor) read(a attachment, registry flow.Registry) change {
	e.mu.Lock()
	defer e.mu.Unlock()
	if stamp := stampOf(a.File.path); stamp != e.latest.stamp || e.latest.Path == "" {
		loaded, diagnostics := a.Definition, definition.Diagnostics{}
		if stamp == "" {
			loaded, diagnostics = nil, definition.Diagnostics{{File: a.File.path, Message: "the file is gone"}}
		} else if stamp != a.File.stamp || e.latest.Path != "" {
			loaded, diagnostics = definition.Load(a.File.path, a.File.options)
		}
		e.latest = change{changeNotice: changeNotice{a.File.path, rand.Text(), loaded != nil}, Problems: []string{}, loaded: loaded, stamp: stamp}
		for _, diagnostic := range diagnostics {
			e.latest.Problems = append(e.latest.Problems, diagnostic.String())
		}
	}
	if e.latest.against != a.Definition {
		if e.latest.against, e.latest.Differences = a.Definition, []definition.Difference{}; e.latest.Valid {
			e.latest.Differences = append(e.latest.Differences, definition.Compare(a.Definition, e.latest.loaded, registry)...)
		}
	}
	return e.latest
}

func (e *editor) notice(a attachment, registry flow.Registry) *changeNotice {
	if a.File == nil {
		return nil
	}
	if found := e.read(a, registry); !found.Valid || len(found.Differences) > 0 {
		return &found.changeNotice
	}
	return nil
}

func (c *Console) serveChange(*http.Request) (change, error) {
	a := c.attached()
	if a.File == nil {
		return change{}, api.Refuse(http.StatusNotFound, "this flow has no file that can be read again")
	}
	return c.edits.read(a, c.Registry), nil
}

type applyRequest struct {
	// Revision, if given, must be that of the file: what is applied is what was seen.
	Revision string `json:"revision"`
}

func (c *Console) apply(r *http.Request, request applyRequest) (done api.Done, err error) {
	c.edits.applying.Lock()
	defer c.edits.applying.Unlock()
	found, err := c.serveChange(r)
	engine := c.attached().engine
	switch {
	case err != nil:
		return done, err
	case engine == nil:
		return done, api.Refuse(http.StatusConflict, "the flow is not running; repeat its command")
	case request.Revision != "" && request.Revision != found.Revision:
		return done, api.Refuse(http.StatusConflict, "the file has changed again; look at the new difference")
	case !found.Valid:
		return done, api.Refuse(http.StatusUnprocessableEntity, "%s is not a valid flow, so the running one is left alone", found.Path)
	case len(found.Differences) == 0:
		return done, nil
	}
	if err := engine.Apply(r.Context(), found.loaded); errors.Is(err, flow.ErrRepositoryMismatch) {
		return done, api.Refuse(http.StatusConflict, "%v", err)
	} else if err != nil {
		return done, api.Refuse(http.StatusUnprocessableEntity, "%v", err)
	}
	c.update(func(a *attachment) { a.Definition = found.loaded })
	c.Log.Info("the changed flow is applied", "file", found.Path, "differences", len(found.Differences))
	return done, nil
}
