package oracle

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sijms/go-ora/v2/network"

	"github.com/levada-flow/levada/internal/dialect"
)

const (
	// promptly bounds a courtesy to the server: a rollback, a logoff or the end of a query.
	promptly = 2 * time.Second
	// breakTime lets the driver ask the server to stop, before the socket is closed.
	breakTime = 200 * time.Millisecond
)

// link is one connection. Only abandon may be called from another goroutine.
type link struct {
	db        *database
	driver    driver.Conn
	internals internals
	socket    atomic.Pointer[dialect.Socket]
	// dialing is the context of the login.
	dialing context.Context
	session session
	server  server
	// tx is open while the driver is not to commit each statement.
	tx driver.Tx

	broken    atomic.Bool
	abandoned sync.Once
}

// DialContext serves the driver, again whenever a listener redirects it.
func (l *link) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	socket, err := dialect.Dial(l.dialing, network, address, l.db.options)
	if err != nil {
		return nil, err
	}
	if l.socket.Store(socket); l.dialing.Err() != nil {
		l.cut()
	}
	return socket, nil
}

// dial logs in, and leaves the session as the server made it.
func (db *database) dial(ctx context.Context) (*link, error) {
	if db.config.user == "" || db.config.password == "" && !db.config.wallet {
		return nil, dialect.Errorf(dialect.Unusable, "connect to %s: it needs a user and a password", db.config.address)
	}
	l := &link{db: db, dialing: ctx}
	stop := context.AfterFunc(ctx, l.cut)
	err := shielded(func() (err error) {
		l.driver, l.internals, err = login(l)
		return err
	})
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		l.cut()
		return nil, db.connectError(err)
	}
	db.reached.Store(true)
	return l, nil
}

// errPanic marks a panic in the driver, which has several for answers that it does not expect.
var errPanic = errors.New("the driver failed")

func shielded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
	}()
	return work()
}

func (l *link) cut() {
	l.broken.Store(true)
	if socket := l.socket.Load(); socket != nil {
		_ = socket.Close()
	}
}

func (l *link) Ping(ctx context.Context) error {
	return l.call(ctx, func() error { return l.driver.(driver.Pinger).Ping(ctx) })
}

// Close logs off only outside a transaction, for a logoff may commit.
func (l *link) Close() error {
	defer l.cut()
	if l.broken.Load() || l.tx != nil {
		return nil
	}
	defer time.AfterFunc(promptly, l.cut).Stop()
	return shielded(l.driver.Close)
}

// abandon ends whatever the link is doing: here in a moment, and on the server if the user may.
func (l *link) abandon() {
	l.abandoned.Do(func() {
		l.broken.Store(true)
		time.AfterFunc(breakTime, l.cut)
		if session := l.session; session.killable {
			l.db.kills.Go(func() {
				ctx, cancel := context.WithTimeout(context.Background(), promptly)
				defer cancel()
				l.db.kill(ctx, session)
			})
		}
	})
}

// call runs driver calls under ctx, and explains their error.
func (l *link) call(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.broken.Load() {
		return l.lost(driver.ErrBadConn)
	}
	defer dialect.Watch(ctx, l.abandon)()
	return l.explain(ctx, shielded(work))
}

// explain gives a driver's error its cause, and notes whether the link survived.
func (l *link) explain(ctx context.Context, err error) error {
	if _, ours := errors.AsType[*dialect.Error](err); ours || err == nil {
		return err
	}
	refused, fromServer := errors.AsType[*network.OracleError](err)
	if !fromServer || endsSession(refused.ErrCode) || ctx.Err() != nil {
		l.broken.Store(true)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case fromServer:
		return serverError(refused)
	case errors.Is(err, errPanic):
		return dialect.Errorf(dialect.BadStatement, "%s; if the statement has LOBs, try %s", err.Error(), otherLobFetch)
	}
	return l.lost(err)
}

func (l *link) lost(err error) error {
	if socket := l.socket.Load(); socket != nil && socket.Stalled() != nil {
		return socket.Stalled()
	}
	// Only the text is kept, so that no caller can find io.EOF in it.
	return dialect.Errorf(dialect.Transient, "the connection to %s was lost: %s", l.db.config.address, err.Error())
}

// begin sends nothing. It keeps the driver from committing.
func (l *link) begin(ctx context.Context) error {
	return l.call(ctx, func() (err error) {
		l.tx, err = l.driver.(driver.ConnBeginTx).BeginTx(context.Background(), driver.TxOptions{})
		return err
	})
}

// end takes the transaction's Commit or Rollback. After an error nothing more
// may be sent, since the driver is back to committing each statement.
func (l *link) end(ctx context.Context, how func(driver.Tx) error) error {
	err := l.call(ctx, func() error { return how(l.tx) })
	if err != nil {
		l.broken.Store(true)
	}
	l.tx = nil
	return err
}
