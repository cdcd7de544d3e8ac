package control

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

const maxRequestBytes = 1 << 20

// Serve answers on the repository's control socket until stop is called. The
// repository must be open, which proves that a socket found there is stale.
func Serve(dir string, desk *Desk) (stop func() error, err error) {
	path := filepath.Join(dir, socketName)
	os.Remove(path)
	var listener *net.UnixListener
	err = viaShortPath(dir, func(socket string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	stopServing := desk.serve(listener)
	return func() error {
		return errors.Join(stopServing(), os.Remove(path))
	}, nil
}

// serve's stop returns when no request uses the repository any more.
func (d *Desk) serve(listener net.Listener) (stop func() error) {
	var inUse sync.RWMutex
	stopped := false
	routes := d.routes()
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inUse.RLock()
		defer inUse.RUnlock()
		if stopped {
			panic(http.ErrAbortHandler)
		}
		routes.ServeHTTP(w, r)
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends when it is closed
	return func() error {
		err := server.Close()
		serving.Wait()
		inUse.Lock()
		defer inUse.Unlock()
		stopped = true
		return err
	}
}

func (d *Desk) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /status", answer(func(*http.Request, struct{}) (Status, error) { return d.Status(), nil }))
	mux.Handle("GET /shared", answer(func(*http.Request, struct{}) (Shared, error) { return ReadShared(d.Repo) }))
	mux.Handle("GET /state", answer(func(_ *http.Request, names []string) (State, error) { return d.state(names) }))
	mux.Handle("PUT /state", answer(func(_ *http.Request, change stateChange) (struct{}, error) {
		return struct{}{}, d.replaceStates(change)
	}))
	mux.Handle("POST /queues/{queue}/retry", answer(func(r *http.Request, selection Selection) (int64, error) {
		return d.retry(r.PathValue("queue"), selection)
	}))
	mux.Handle("POST /queues/{queue}/drop", answer(func(r *http.Request, selection Selection) (int64, error) {
		return d.drop(r.PathValue("queue"), selection)
	}))
	mux.HandleFunc("GET /queues/{queue}/flowfiles", d.serveList)
	mux.HandleFunc("GET /queues/{queue}/content/{position}/{offset}", d.serveContent)
	return mux
}

// answer makes a handler of a function from one JSON value to another.
func answer[Request, Response any](call func(*http.Request, Request) (Response, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request); err != nil && err != io.EOF {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response, err := call(r, request)
		if err != nil {
			refuse(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(response) // only a client that left can fail this
	})
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if errors.Is(err, ErrNotFound) {
		status = http.StatusNotFound
	} else if errors.Is(err, ErrUnfinished) {
		status = http.StatusConflict
	}
	http.Error(w, err.Error(), status)
}

// errorTrailer carries an error that comes after the answer has begun.
const errorTrailer = "Levada-Error"

func (d *Desk) serveList(w http.ResponseWriter, r *http.Request) {
	q, err := d.queue(r.PathValue("queue"))
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Trailer", errorTrailer)
	encoder := json.NewEncoder(w)
	for entry, err := range q.Entries() {
		if err == nil {
			err = encoder.Encode(describe(entry))
		}
		if err != nil {
			w.Header().Set(errorTrailer, err.Error())
			return
		}
	}
}

func (d *Desk) serveContent(w http.ResponseWriter, r *http.Request) {
	position, _ := hex.DecodeString(r.PathValue("position")) // nonsense is not found
	content, err := d.content(r.PathValue("queue"), position)
	if err != nil {
		refuse(w, err)
		return
	}
	defer content.Close()
	offset, _ := strconv.ParseInt(r.PathValue("offset"), 10, 64)
	if _, err := content.Seek(offset, io.SeekStart); err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Trailer", errorTrailer)
	if _, err := io.Copy(w, content); err != nil {
		w.Header().Set(errorTrailer, err.Error())
	}
}
