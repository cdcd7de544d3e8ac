package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxMessage is the default max_payload of a broker, and the least that will do.
	maxMessage    = 1 << 20
	reconnectWait = 200 * time.Millisecond
	// brokerTimeout bounds a step that needs nobody but the broker.
	brokerTimeout = 5 * time.Second
)

// link is a connection to the broker, which mends itself. A call on conn
// may wait for a stalled socket, so none is made under a lock.
type link struct {
	route
	conn *nats.Conn
	js   jetstream.JetStream
	log  *slog.Logger
	up   atomic.Bool
	// broken ends, with the cause, when the broker denies a permission or closes the connection for good.
	broken context.Context
	fail   context.CancelCauseFunc
}

// dial connects. The link calls changed, which must not block, when it has gone down or come back.
func (r route) dial(ctx context.Context, name string, log *slog.Logger, changed func(up bool)) (*link, error) {
	l := &link{route: r, log: log}
	l.broken, l.fail = context.WithCancelCause(context.Background())
	l.up.Store(true)
	options := append([]nats.Option{
		nats.Name(name), nats.CustomInboxPrefix("levada.inbox"), nats.NoCallbacksAfterClientClose(),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(reconnectWait),
		// What cannot be sent now fails, and is sent afresh if it still matters.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(2 * time.Second), nats.FlusherTimeout(brokerTimeout),
		nats.DisconnectErrHandler(func(conn *nats.Conn, err error) {
			if !conn.IsReconnecting() && err == nil { // we have closed it
				return
			}
			if l.up.Swap(false) {
				log.Warn("the connection to NATS is lost; trying to get it back", "broker", r.broker)
				changed(false)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) {
			l.up.Store(true)
			log.Info("the connection to NATS is back", "broker", r.broker)
			changed(true)
		}),
		nats.ClosedHandler(func(conn *nats.Conn) {
			l.fail(r.secrets.Error(fmt.Errorf("NATS at %s has closed the connection: %w", r.broker,
				errors.Join(conn.LastError(), nats.ErrConnectionClosed))))
		}),
		nats.ErrorHandler(l.complain()),
	}, r.options...)
	var err error
	if l.conn, err = nats.Connect(r.urls, options...); err != nil {
		return nil, r.secrets.Error(r.explain(err))
	}
	if l.js, err = jetstream.New(l.conn); err == nil {
		err = l.checkBroker(ctx)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// complain handles the errors that belong to no call, and logs none twice in a row.
func (l *link) complain() nats.ErrHandler {
	var last string
	return func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			l.fail(l.explain(err))
		} else if text := l.secrets.Text(err.Error()); text != last {
			last = text
			l.log.Warn("NATS reports an error", "broker", l.broker, "error", text)
		}
	}
}

func (l *link) checkBroker(ctx context.Context) error {
	if limit := l.conn.MaxPayload(); limit < maxMessage {
		return usagef("NATS at %s takes messages of only %d bytes; set its max_payload to 1MB or more", l.broker, limit)
	}
	return l.attempt(ctx, "ask for JetStream", func(ctx context.Context) error {
		_, err := l.js.AccountInfo(ctx)
		return err
	})
}

// attempt bounds a step, and explains its failure. A denied request gets no answer, so it would only time out.
func (l *link) attempt(ctx context.Context, what string, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
	defer cancel()
	defer context.AfterFunc(l.broken, cancel)()
	switch err := step(ctx); {
	case err == nil:
		return nil
	case l.broken.Err() != nil:
		return context.Cause(l.broken)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return usagef("NATS at %s has no JetStream for this account; start nats-server with -js, or enable it for the account", l.broker)
	case errors.Is(err, nats.ErrPermissionViolation):
		return l.explain(err)
	case !l.up.Load():
		return fmt.Errorf("%s: NATS at %s cannot be reached", what, l.broker)
	default:
		return fmt.Errorf("%s on NATS at %s: %w", what, l.broker, err)
	}
}

func (r route) explain(err error) error {
	var unverified *tls.CertificateVerificationError
	text := strings.ToLower(err.Error())
	switch {
	case errors.Is(err, nats.ErrPermissionViolation):
		return usagef("NATS at %s denies this user a subject that Levada needs; allow it: %w", r.broker, err)
	case strings.Contains(text, "authorization violation"), strings.Contains(text, "authentication expired"),
		strings.Contains(text, "authentication revoked"), errors.Is(err, nats.ErrNkeysNotSupported):
		return usagef("NATS at %s refuses the credentials; check the user and password or the token in its URL, or the credentials file: %w", r.broker, err)
	case errors.As(err, &unverified):
		return usagef("the TLS certificate of NATS at %s is not trusted; give the file of its authority, and a host name that it holds: %w", r.broker, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return usagef("NATS at %s offers no TLS; turn it on there, or use nats:// and no certificate files", r.broker)
	case strings.Contains(text, "remote error: tls"), strings.Contains(text, "closed by remote after tls handshake"):
		return usagef("NATS at %s refuses the TLS connection; it may want a client certificate and key: %w", r.broker, err)
	}
	return fmt.Errorf("NATS at %s cannot be reached; check that it runs there: %w", r.broker, err)
}

func (l *link) close() {
	l.conn.Close()
	l.up.Store(false)
	l.fail(nats.ErrConnectionClosed)
}
