package postgres

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/internal/dialect"
)

// copyBatch is the size at which encoded rows are sent.
const copyBatch = 64 << 10

// errAnswered stops the sending once the server has had its say.
var errAnswered = errors.New("the server ended the COPY")

// copyIn streams rows into a table, and returns how many it read and how many
// the server counted.
//
//  1. Rows are read, encoded and sent on the caller's goroutine.
//  2. Another receives meanwhile. So a server that has notices to send never
//     blocks, and a refusal stops the sending at once. It alone changes the
//     link until it is done, and it is done before copyIn returns or panics.
//  3. The server's silence counts as a stall only while we wait for the server.
func (l *link) copyIn(ctx context.Context, table string, e *encoder, rows dialect.RowSource) (sent, stored int64, err error) {
	if err := l.begin(ctx, &pgproto3.Query{String: "COPY " + table + e.statement()}); err != nil {
		return 0, 0, err
	}
	defer l.end()

	var outcome answer
	var refusal, writeErr error
	answered := make(chan struct{})
	l.socket.Pause(true)
	go func() {
		defer close(answered)
		refusal = l.finish(outcome.visit)
	}()
	complete := false
	defer func() {
		if !complete {
			_ = l.socket.Close()
			<-answered
			_ = l.abandon(errors.New("a load was interrupted"))
		}
	}()

	write := func(message []byte) error {
		select {
		case <-answered:
			// The server ignores whatever was on the way.
			return errAnswered
		default:
		}
		l.socket.Pause(false)
		defer l.socket.Pause(true)
		if _, writeErr = l.stream.Write(message); writeErr != nil {
			_ = l.socket.Close()
		}
		return writeErr
	}
	e.start(l.copyBuffer, write)
	own := e.encodeAll(rows)
	var last pgproto3.FrontendMessage = &pgproto3.CopyDone{}
	if own != nil {
		last = &pgproto3.CopyFail{Message: "levada withdrew the rows"}
	}
	if e.sendErr == nil {
		message, _ := last.Encode(nil)
		_ = write(message)
	}
	l.socket.Pause(false)
	<-answered
	complete = true
	l.copyBuffer = e.spareBuffer()

	switch {
	case writeErr != nil:
		err = l.abandon(writeErr)
	case own != nil:
		err = own
	default:
		err = blame(refusal, e.target.Columns)
	}
	return e.rows, outcome.count(), err
}

// encodeAll sends every row. Its error is the source's or a bad value's; one
// of sending is left in sendErr.
func (e *encoder) encodeAll(rows dialect.RowSource) error {
	for e.sendErr == nil {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // An error that wraps EOF is a cut stream, not the end.
			e.finish()
			return nil
		}
		if err != nil {
			return err
		}
		if err := e.encode(row); err != nil {
			return err
		}
	}
	return nil
}
