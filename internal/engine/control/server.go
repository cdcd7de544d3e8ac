package control

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/engine/api"
)

// Listen answers on the repository's control socket until the desk is closed.
// The repository is open, which proves that a socket found there is stale.
func (d *Desk) Listen(dir string) error {
	path := filepath.Join(dir, socketName)
	os.Remove(path)
	var listener *net.UnixListener
	err := viaShortPath(dir, func(socket string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket})
		return err
	})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return errors.Join(err, listener.Close())
	}
	d.closers = append(d.closers, func() error { return os.Remove(path) })
	d.serve(listener)
	return nil
}

// SetFront has the socket answered by a handler that adds routes to the desk's own.
func (d *Desk) SetFront(front http.Handler) { d.front.Store(&front) }

func (d *Desk) serve(listener net.Listener) {
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if jobs := d.jobs.Load(); jobs != nil && r.URL.Path == api.Root+jobsPath {
			(*jobs).ServeHTTP(w, r)
		} else if front := d.front.Load(); front != nil {
			(*front).ServeHTTP(w, r)
		} else {
			d.ServeHTTP(w, r)
		}
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends when it is closed
	d.closers = append(d.closers, func() error {
		defer serving.Wait()
		return server.Close()
	})
}

// ServeHTTP answers the desk's own routes.
func (d *Desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := d.Use(func() error {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		cut := make(chan struct{})
		spare := context.AfterFunc(d.requests, func() {
			defer close(cut)
			cancel()
			// A short answer still gets out.
			deadline, connection := time.Now().Add(time.Second), http.NewResponseController(w)
			_, _ = connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline)
		})
		defer func() {
			if !spare() {
				<-cut
			}
		}()
		if _, pattern := d.mux.Handler(r); pattern == "" {
			return api.Refuse(http.StatusNotFound, "there is no such route with this method; see %s/openapi.yaml", api.Root)
		}
		d.mux.ServeHTTP(w, r.WithContext(ctx))
		return nil
	})
	if err != nil {
		api.Fail(w, err)
	}
}

// Routes are those that need only a repository, and perhaps its engine.
func (d *Desk) Routes() []api.Route {
	const file = "/queues/{queue}/flowfiles/{position}"
	routes := []api.Route{
		api.Get("/status", api.Answer(func(*http.Request) (Status, error) { return d.status(), nil })),
		api.Get("/shared", api.Answer(func(*http.Request) (Shared, error) { return ReadShared(d.Repo) })),
		api.Get("/state", api.Answer(func(r *http.Request) (State, error) { return d.state(r.URL.Query()["processor"]) })),
		api.Put("/state", api.Exchange(func(_ *http.Request, change stateChange) (api.Done, error) {
			return api.Done{}, d.replaceStates(change)
		})),
		api.Post("/queues/{queue}/retry", api.Exchange(d.retry)),
		api.Post("/queues/{queue}/drop", api.Exchange(d.drop)),
		api.Get("/queues/{queue}/flowfiles", api.Answer(d.list)),
		api.Get(file+"/preview", api.Answer(d.preview)),
		api.Get(file+"/content", d.download(rawContent)),
		api.Get(file+"/rows.jsonl", d.download(jsonRows)),
		api.Get(file+"/rows.csv", d.download(csvRows)),
		api.Get("/provenance", api.Answer(d.search)),
		api.Get("/provenance/{flowfile}/lineage", api.Answer(d.lineage)),
		api.Post("/processors/{processor}/dismiss", d.order(Dismiss)),
	}
	for _, order := range []Order{Start, Stop, RunOnce} {
		routes = append(routes, api.Post("/flow/"+string(order), d.order(order)), api.Post("/processors/{processor}/"+string(order), d.order(order)))
	}
	return routes
}
