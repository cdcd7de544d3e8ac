// Package api holds what the routes under /api/v1 have in common.
package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// Root begins the path of every route.
const Root = "/api/v1"

// MaxBodyBytes bounds a request.
const MaxBodyBytes = 1 << 20

// Route is one operation. Its path lacks Root.
type Route struct {
	Method, Path string
	Handler      http.Handler
}

// Get makes a route.
func Get(path string, handler http.Handler) Route { return Route{http.MethodGet, path, handler} }

// Post makes a route.
func Post(path string, handler http.Handler) Route { return Route{http.MethodPost, path, handler} }

// Put makes a route.
func Put(path string, handler http.Handler) Route { return Route{http.MethodPut, path, handler} }

// NewMux serves the routes.
func NewMux(routes []Route) *http.ServeMux {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.Method+" "+Root+route.Path, route.Handler)
	}
	return mux
}

// Refusal is an error with the status that answers it.
type Refusal struct {
	Status int    `json:"-"`
	Text   string `json:"error"`
}

func (r Refusal) Error() string { return r.Text }

// Is matches any refusal of the same status.
func (r Refusal) Is(target error) bool {
	other, ok := target.(Refusal)
	return ok && other.Status == r.Status
}

// Refuse makes a Refusal.
func Refuse(status int, format string, arguments ...any) error {
	return Refusal{status, fmt.Sprintf(format, arguments...)}
}

// Done is the answer of an operation that has nothing to say.
type Done struct{}

// Answer makes a handler of a function that needs no body.
func Answer[Response any](call func(*http.Request) (Response, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		response, err := call(r)
		if err != nil {
			Fail(w, err)
			return
		}
		write(w, http.StatusOK, response)
	})
}

// Exchange makes a handler of a function from one JSON value to another. The body may be empty.
func Exchange[Request, Response any](call func(*http.Request, Request) (Response, error)) http.Handler {
	return Answer(func(r *http.Request) (response Response, err error) {
		var request Request
		decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, MaxBodyBytes))
		// A misspelt selection would otherwise choose everything.
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&request)
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			return response, ErrTooLarge
		} else if err != nil && !errors.Is(err, io.EOF) {
			return response, Refuse(http.StatusBadRequest, "the body is not the JSON that this route takes: %v", err)
		}
		return call(r, request)
	})
}

// ErrTooLarge refuses a body.
var ErrTooLarge = Refuse(http.StatusRequestEntityTooLarge, "a request may have at most %d bytes", MaxBodyBytes)

// Fail answers with an error.
func Fail(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[Refusal](err); ok {
		status = refusal.Status
	}
	w.Header().Del("Content-Disposition")
	write(w, status, Refusal{Text: err.Error()})
}

func write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only a client that left can fail this
}

// Number reads a parameter of the query.
func Number(r *http.Request, name string, fallback, least, most int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < least || number > most {
		return 0, Refuse(http.StatusBadRequest, "%s must be a whole number from %d to %d", name, least, most)
	}
	return number, nil
}
