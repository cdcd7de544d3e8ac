package web

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/redact"
)

// exchange is one request and its response.
type exchange struct {
	*invoker
	session *flow.Session
	// input is nil for a source, and response until there is a body to keep.
	input, response *flow.FlowFile
	// config is evaluated for the input.
	config   flow.Config
	method   string
	target   target
	redactor redact.Redactor
	pipes    pipes
}

// answer is what came back.
type answer struct {
	*http.Response
	took time.Duration
	// start is the first bytes of the body.
	start []byte
}

func (a answer) succeeded() bool { return a.StatusCode/100 == 2 }

func (x *exchange) run(ctx context.Context) (err error) {
	if x.config, err = x.invoker.config.For(x.input); err != nil {
		return refusal{err}
	}
	if x.method, err = methodOf(x.config); err != nil {
		return refusal{err}
	}
	if x.target, err = targetOf(x.config); err != nil {
		return refusal{err}
	}
	if x.config.IsSet(bodyAttribute) && x.config.Text(bodyAttribute) == "" {
		return refuse("%s gives no text; is an attribute missing?", bodyAttribute)
	}
	x.redactor = redact.New(secretsOf(x.config, x.target))
	got, err := x.call(ctx)
	if err != nil {
		return err
	}
	return x.route(got)
}

func (x *exchange) call(ctx context.Context) (got answer, err error) {
	if limit := x.config.Duration("total_timeout"); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, errors.New("it did not end within total_timeout"))
		defer cancel()
	}
	ctx, x.pipes.cancel = context.WithCancelCause(ctx)
	x.pipes.writeTimeout = x.config.Duration("socket_write_timeout")
	defer x.pipes.cancel(nil)
	defer x.pipes.close()
	request, err := x.newRequest(ctx)
	if err != nil {
		return got, refusal{err}
	}
	began := time.Now()
	if got.Response, err = x.client.Do(request); err != nil {
		return got, cmp.Or(context.Cause(ctx), explain(err))
	}
	defer got.Body.Close()
	x.pipes.answer()
	if err := x.receive(&got); err != nil {
		_, corrupt := errors.AsType[flate.CorruptInputError](err)
		if corrupt || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) {
			return got, refuse("the response's compression is damaged: %w", err)
		}
		return got, cmp.Or(context.Cause(ctx), err)
	}
	got.took = time.Since(began)
	return got, nil
}

// startMargin is read beyond what an attribute holds, so that a secret on the edge is masked whole.
const startMargin = 8 << 10

// receive keeps the start of the body, and all of it if it is to be a flowfile.
func (x *exchange) receive(got *answer) error {
	limit := x.config.Int("maximum_response_size")
	body := &responseBody{
		source: got.Body, limit: limit,
		stall: newWatchdog(x.pipes.cancel, x.config.Duration("socket_read_timeout"), "socket_read_timeout"),
	}
	// The body of a 101 is the connection itself, which no time-out would end.
	ignored := x.config.Bool("response_body_ignored") || x.method == http.MethodHead || got.StatusCode < http.StatusOK
	if ignored {
		body.source = http.NoBody
	}
	wanted := x.config.Bool("response_generation_required") || got.succeeded() && !x.config.IsSet(bodyAttribute)
	if wanted && !ignored && limit > 0 && got.ContentLength > limit {
		return errTooLarge(limit)
	}
	if !wanted && !got.succeeded() {
		body.limit = 0
	}
	var err error
	if got.start, err = io.ReadAll(io.LimitReader(body, x.config.Int(bodyAttributeMax)+startMargin)); err != nil || !wanted {
		return err
	}
	x.pipes.mu.Lock()
	x.response = x.session.Create(x.input)
	content := x.session.Write(x.response)
	x.pipes.mu.Unlock()
	if _, err := io.Copy(turnWriter{&x.pipes, content}, io.MultiReader(bytes.NewReader(got.start), body)); err != nil {
		return err
	}
	x.pipes.close()
	return content.Close()
}
