package postgres

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/internal/dialect"
)

// partingTimeout bounds each courtesy on the way out: a rollback, a cancel
// request, a goodbye.
const partingTimeout = time.Second

// The states of a session's transaction.
const (
	idle    = 'I'
	working = 'T'
)

// link is one session.
//
//  1. An exchange runs from begin to end. Its context, once cancelled, closes
//     the socket; nothing else touches a link from another goroutine, but for
//     the receiving half of a COPY.
//  2. An exchange either reads the server's ReadyForQuery or abandons the
//     link, so a link that is not broken is in step with its server.
//  3. Abandoning asks the server to stop at once, and leaves the session for
//     the next lease to end.
type link struct {
	pg     *pgconn.PgConn
	server endpoint
	socket *dialect.Socket
	// stream is the socket, or TLS over it.
	stream net.Conn
	// in[read:filled] has been received and not yet consumed.
	in           []byte
	read, filled int
	// copyBuffer is kept from one load to the next.
	copyBuffer []byte
	// prepared has the session's named statements, by their SQL.
	prepared map[string]*prepared
	// targets has answers to targetSQL.
	targets dialect.Recent[[]string]

	ctx     context.Context
	unwatch func() bool

	status byte
	// reading says that row security is off.
	reading bool
	// altered says that a statement may have changed the session's settings.
	altered bool
	// moneyScale is that of the currency that the session began with.
	moneyScale int
	// mayWrite, if not nil, takes the session off the list of those that have only read.
	mayWrite   func()
	broken     error
	orphaned   func()
	cancelling sync.WaitGroup
}

// answer is the outcome of an exchange whose results are small.
type answer struct {
	// tag and rows are those of the last statement. NULL is "".
	tag  string
	rows [][]string
}

// begin starts an exchange, unless it returns an error.
func (l *link) begin(ctx context.Context, messages ...pgproto3.FrontendMessage) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.broken != nil {
		return dialect.Errorf(dialect.Transient, "the connection is closed: %s", l.broken.Error())
	}
	l.ctx, l.unwatch = ctx, context.AfterFunc(ctx, func() { _ = l.socket.Close() })
	if err := l.send(messages...); err != nil {
		l.end()
		return err
	}
	return nil
}

func (l *link) end() {
	if !l.unwatch() {
		_ = l.abandon(l.ctx.Err())
	}
}

// abandon breaks the link, and returns what its user should be told.
func (l *link) abandon(err error) error {
	if cancelled := l.ctx.Err(); cancelled != nil {
		err = cancelled
	} else if stalled := l.socket.Stalled(); stalled != nil {
		err = stalled
	} else if _, known := errors.AsType[*dialect.Error](err); !known {
		err = dialect.Errorf(dialect.Transient, "the connection was lost: %s", err.Error())
	}
	if l.broken != nil {
		return err
	}
	l.broken = err
	_ = l.socket.Close()
	if l.orphaned != nil {
		l.orphaned()
	}
	l.cancelling.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), partingTimeout)
		defer cancel()
		_ = l.pg.CancelRequest(ctx)
	})
	return err
}

// finish reads until the server is ready, and returns its first complaint.
// visit, if not nil, sees every other message.
func (l *link) finish(visit func(kind byte, body []byte) error) error {
	for {
		kind, body, err := l.receive()
		switch {
		case err != nil:
			return l.abandon(err)
		case kind == msgError:
			return l.refused(body)
		case kind == msgReady && len(body) == 1:
			l.status = body[0]
			return nil
		case visit != nil:
			if err := visit(kind, body); err != nil {
				return l.abandon(err)
			}
		}
	}
}

// refused takes an ErrorResponse, and reads on until the server is ready.
func (l *link) refused(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return l.abandon(err)
	}
	refusal := newServerError(pgconn.ErrorResponseToPgError(&response))
	if refusal.SeverityUnlocalized == "FATAL" {
		return l.abandon(refusal)
	}
	if err := l.finish(nil); err != nil {
		return err
	}
	return &dialect.Error{Cause: causeOf(refusal.PgError), Column: refusal.ColumnName, Err: refusal}
}

// exchange sends messages that end in a Query or a Sync, and reads all that comes back.
func (l *link) exchange(ctx context.Context, visit func(kind byte, body []byte) error, messages ...pgproto3.FrontendMessage) error {
	if err := l.begin(ctx, messages...); err != nil {
		return err
	}
	defer l.end()
	return l.finish(visit)
}

// script runs statements of our own.
func (l *link) script(ctx context.Context, sql string) (answer, error) {
	var a answer
	if err := checkSQL(sql); err != nil {
		return a, err
	}
	err := l.exchange(ctx, a.visit, &pgproto3.Query{String: sql})
	return a, err
}

func (l *link) run(ctx context.Context, sql string) error {
	_, err := l.script(ctx, sql)
	return err
}

func (a *answer) visit(kind byte, body []byte) error {
	switch kind {
	case msgRowDescription:
		a.rows = nil
	case msgComplete:
		a.tag = strings.TrimSuffix(string(body), "\x00")
	case msgDataRow:
		var row pgproto3.DataRow
		if err := row.Decode(body); err != nil {
			return err
		}
		texts := make([]string, len(row.Values))
		for i, text := range row.Values {
			texts[i] = string(text)
		}
		a.rows = append(a.rows, texts)
	}
	return nil
}

func (a answer) count() int64 { return pgconn.NewCommandTag(a.tag).RowsAffected() }

// checkSQL refuses the one character that would end a statement early.
func checkSQL(sql string) error {
	if strings.IndexByte(sql, 0) >= 0 {
		return dialect.Errorf(dialect.BadStatement, "the statement holds a NUL character, which PostgreSQL does not allow")
	}
	return nil
}

func (l *link) Ping(ctx context.Context) error { return l.run(ctx, "") }

// unlist comes before anything that could change data.
func (l *link) unlist() {
	if l.mayWrite != nil {
		l.mayWrite()
		l.mayWrite = nil
	}
}

func (l *link) Close() error {
	l.unlist()
	if l.broken == nil {
		goodbye, _ := (&pgproto3.Terminate{}).Encode(nil)
		_ = l.stream.SetWriteDeadline(time.Now().Add(partingTimeout))
		_, _ = l.stream.Write(goodbye)
	}
	_ = l.socket.Close()
	l.cancelling.Wait()
	return nil
}
