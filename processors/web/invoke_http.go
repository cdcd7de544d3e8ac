package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/text/spelling"
)

type invoker struct {
	config flow.Config
	client *http.Client
	// sent matches the attributes to send as headers, or is nil.
	sent *expression.Pattern
}

func newInvoker(config flow.Config) (_ flow.Processor, err error) {
	p := &invoker{config: config}
	if config.IsSet(headerPattern) {
		if p.sent, err = expression.CompilePattern(config.Text(headerPattern)); err != nil {
			return nil, err
		}
	}
	p.client, err = newClient(config)
	return p, err
}

func (p *invoker) Close() error {
	p.client.CloseIdleConnections()
	return nil
}

// refusal is a request or a response that no other attempt would mend.
type refusal struct{ error }

func refuse(format string, arguments ...any) error { return refusal{fmt.Errorf(format, arguments...)} }

// Trigger makes one request, so that a kill repeats no more than that.
func (p *invoker) Trigger(ctx context.Context, session *flow.Session) error {
	input := session.Get()
	if input == nil && !p.config.IsSource() {
		return nil
	}
	x := &exchange{invoker: p, session: session, input: input}
	err := x.run(ctx)
	if err == nil {
		return nil
	}
	reason := x.describe(err)
	switch _, refused := errors.AsType[refusal](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case !refused || input == nil:
		return errors.New(reason)
	}
	if x.response != nil {
		session.Remove(x.response)
	}
	forgetLastExchange(input)
	input.Set(httpError, reason)
	input.Set(exceptionMessage, reason)
	session.Penalize(input)
	session.Transfer(input, "failure")
	return nil
}

func (x *exchange) describe(err error) string {
	text := err.Error()
	if x.target.shown != "" {
		text = x.method + " " + x.target.shown + ": " + text
	}
	return spelling.Printable(fmt.Sprintf("%.1000s", x.redactor.Text(text)))
}
