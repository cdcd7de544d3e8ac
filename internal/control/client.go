package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/levada-flow/levada/internal/queue"
	"github.com/levada-flow/levada/repository"
)

// Client reaches one repository, running or not.
type Client struct {
	http  http.Client
	close func() error
}

// Connect reaches the repository in dir. With create, it makes one that is missing.
func Connect(dir string, create bool) (*Client, error) {
	repo, err := OpenRepository(dir, repository.Options{MustExist: !create, Log: slog.Default()})
	if errors.Is(err, repository.ErrLocked) {
		conn, unanswered := dial(dir)
		if unanswered != nil {
			return nil, err
		}
		return newClient(func() (net.Conn, error) { return dial(dir) }, func() error { return nil }), conn.Close()
	}
	if err != nil {
		return nil, err
	}
	queues, err := queue.Open(repo)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	pipes := newPipeListener()
	stop := (&Desk{Repo: repo, Queues: queues}).serve(pipes)
	return newClient(pipes.dial, func() error { return errors.Join(stop(), repo.Close()) }), nil
}

func newClient(dial func() (net.Conn, error), release func() error) *Client {
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}
	return &Client{http.Client{Transport: transport}, release}
}

// Close lets go of the repository.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return c.close()
}

// open returns the body of a good answer.
func (c *Client) open(ctx context.Context, method string, body any, path ...string) (io.ReadCloser, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	address := "http://levada"
	for _, part := range path {
		address += "/" + url.PathEscape(part)
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.Join(errors.New("the engine stopped answering; try again"), errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return checkedBody{response.Body, response}, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if err = errors.New(strings.TrimSpace(string(text))); response.StatusCode == http.StatusNotFound {
		err = notFound{err}
	} else if response.StatusCode == http.StatusConflict {
		err = unfinished{err}
	}
	return nil, err
}

// checkedBody ends with the error in the trailer, if there is one.
type checkedBody struct {
	io.ReadCloser
	response *http.Response
}

func (b checkedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if text := b.response.Trailer.Get(errorTrailer); errors.Is(err, io.EOF) && text != "" {
		err = errors.New(text)
	}
	return n, err
}

func call[Response any](ctx context.Context, c *Client, method string, body any, path ...string) (response Response, err error) {
	answer, err := c.open(ctx, method, body, path...)
	if err != nil {
		return response, err
	}
	defer answer.Close()
	err = json.NewDecoder(answer).Decode(&response)
	return response, err
}

// Status describes the flow.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, nil, "status")
}

// State returns the state of the named processors, or of all.
func (c *Client) State(ctx context.Context, processors ...string) (State, error) {
	return call[State](ctx, c, http.MethodGet, processors, "state")
}

// Shared returns what the processors of the flow keep together.
func (c *Client) Shared(ctx context.Context) (Shared, error) {
	return call[Shared](ctx, c, http.MethodGet, nil, "shared")
}

// ReplaceState gives processors new portable state; a nil map resets one whole.
// While work is under way, the error is ErrUnfinished.
func (c *Client) ReplaceState(ctx context.Context, state State) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, stateChange{State: state}, "state")
	return err
}

// ForceState is ReplaceState, whatever is under way.
func (c *Client) ForceState(ctx context.Context, state State) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, stateChange{State: state, Force: true}, "state")
	return err
}

// Retry requeues flowfiles, and returns how many.
func (c *Client) Retry(ctx context.Context, queue string, selection Selection) (int64, error) {
	return call[int64](ctx, c, http.MethodPost, selection, "queues", queue, "retry")
}

// Drop discards flowfiles, and returns how many.
func (c *Client) Drop(ctx context.Context, queue string, selection Selection) (int64, error) {
	return call[int64](ctx, c, http.MethodPost, selection, "queues", queue, "drop")
}

// FlowFiles yields the flowfiles of a queue, in order.
func (c *Client) FlowFiles(ctx context.Context, queue string) iter.Seq2[FlowFile, error] {
	return func(yield func(FlowFile, error) bool) {
		answer, err := c.open(ctx, http.MethodGet, nil, "queues", queue, "flowfiles")
		if err != nil {
			yield(FlowFile{}, err)
			return
		}
		defer answer.Close()
		for decoder := json.NewDecoder(answer); ; {
			var file FlowFile
			if err := decoder.Decode(&file); err == io.EOF || !yield(file, err) || err != nil {
				return
			}
		}
	}
}
