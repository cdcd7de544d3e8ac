package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/repository"
)

// Client reaches one repository, running or not.
type Client struct {
	http  http.Client
	close func() error
}

// Connect reaches the repository in dir. With create, it makes one that is missing.
func Connect(dir string, create bool) (*Client, error) {
	desk, err := OpenDesk(dir, create)
	if errors.Is(err, repository.ErrLocked) && Running(dir) {
		return Dial(dir), nil
	}
	if err != nil {
		return nil, err
	}
	pipes := newPipeListener()
	desk.serve(pipes)
	return newClient(pipes.dial, desk.Close), nil
}

// Dial reaches only an engine that runs in dir, and never opens the repository.
func Dial(dir string) *Client {
	return newClient(func() (net.Conn, error) { return dial(dir) }, func() error { return nil })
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
func (c *Client) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://levada"+api.Root+path, &encoded)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w; try again", ErrCutShort), errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := api.Refusal{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(&refusal) != nil {
		return nil, fmt.Errorf("the engine answered %s; use the levada that started it", response.Status)
	}
	return nil, refusal
}

func call[Response any](ctx context.Context, c *Client, method, path string, body any) (response Response, err error) {
	answer, err := c.open(ctx, method, path, body)
	if err != nil {
		return response, err
	}
	defer answer.Close()
	if err = json.NewDecoder(answer).Decode(&response); errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w; try again", ErrCutShort)
	}
	return response, err
}

func queuePath(name string) string { return "/queues/" + url.PathEscape(name) }

// Status describes the flow.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "/status", nil)
}

// State returns the state of the named processors, or of all.
func (c *Client) State(ctx context.Context, processors ...string) (State, error) {
	return call[State](ctx, c, http.MethodGet, "/state?"+url.Values{"processor": processors}.Encode(), nil)
}

// Shared returns what the processors of the flow keep together.
func (c *Client) Shared(ctx context.Context) (Shared, error) {
	return call[Shared](ctx, c, http.MethodGet, "/shared", nil)
}

// ReplaceState gives processors new portable state; a nil map resets one whole.
// While work is under way, the error is ErrUnfinished.
func (c *Client) ReplaceState(ctx context.Context, state State) error {
	_, err := call[api.Done](ctx, c, http.MethodPut, "/state", stateChange{State: state})
	return err
}

// ForceState is ReplaceState, whatever is under way.
func (c *Client) ForceState(ctx context.Context, state State) error {
	_, err := call[api.Done](ctx, c, http.MethodPut, "/state", stateChange{State: state, Force: true})
	return err
}

// Retry requeues flowfiles, and returns how many.
func (c *Client) Retry(ctx context.Context, queue string, selection Selection) (int64, error) {
	done, err := call[moved](ctx, c, http.MethodPost, queuePath(queue)+"/retry", selection)
	return done.Count, err
}

// Drop discards flowfiles, and returns how many.
func (c *Client) Drop(ctx context.Context, queue string, selection Selection) (int64, error) {
	selection.All = len(selection.IDs) == 0
	done, err := call[moved](ctx, c, http.MethodPost, queuePath(queue)+"/drop", selection)
	return done.Count, err
}

// FlowFiles yields the flowfiles of a queue, in order.
func (c *Client) FlowFiles(ctx context.Context, queue string) iter.Seq2[FlowFile, error] {
	return func(yield func(FlowFile, error) bool) {
		for after, more := "", true; more; {
			page, err := call[listing](ctx, c, http.MethodGet, fmt.Sprintf("%s/flowfiles?limit=%d&after=%s", queuePath(queue), largestPage, after), nil)
			if err != nil {
				yield(FlowFile{}, err)
				return
			}
			for _, file := range page.FlowFiles {
				if after = file.Position; !yield(file, nil) {
					return
				}
			}
			more = page.More
		}
	}
}
