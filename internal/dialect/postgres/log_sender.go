package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/internal/dialect"
)

const (
	msgCopyBoth = 'W'
	msgNotice   = 'N'
	// beatsPerTimeout is how often we speak within the time for which either side puts up with silence.
	beatsPerTimeout = 4
	// glance is the least wait, since a read whose deadline has passed does not even look.
	glance = time.Millisecond
	// The server sends each change by itself, and waking for each costs both sides more than the change does.
	// So after a run of reads that found little and hardly waited, the next lets some gather for a glance.
	trickleReads, trickleBytes = 32, 16 << 10
)

var errNothingYet = errors.New("nothing came before the deadline")

// sender is a session with a WAL sender. It stands in as its link's stream.
//
//  1. The reader's goroutine only reads, and beat's only writes, until close has stopped it.
//  2. The server hears of no flushed position but one that was acknowledged.
//  3. Each beat asks for an answer, so time spent in Read with no byte is the server's silence.
//     The socket's own watch is off: it would take our beats for signs of life.
//  4. Cancelling ends a Read and leaves the socket open, for the last acknowledgement.
type sender struct {
	net.Conn
	link    *link
	options dialect.Options
	probe   dialect.Probe

	// ctx and deadline bound a Read. The deadline is zero within a message or a transaction.
	ctx      context.Context
	deadline time.Time
	silence  time.Duration
	trickle  int

	// asked is the position at which the server has asked for an answer, until it has one.
	acknowledged, asked atomic.Uint64
	wake, stop          chan struct{}
	beating             sync.WaitGroup
}

// startSender opens a slot whose position the caller has checked.
func (d *database) startSender(ctx context.Context, slot, publication string, at pglogrepl.LSN) (*sender, error) {
	replicating := &database{config: d.config.Copy(), options: d.options}
	replicating.config.RuntimeParams["replication"] = "database"
	l, err := dialect.ConnectInTime(ctx, d.options, replicating.connect)
	if err != nil {
		return nil, err
	}
	e, err := l.first(ctx, "SET client_min_messages = warning; "+asLoginRole+`SELECT pid, `+sessionKey+` AS key,
		(SELECT setting FROM pg_catalog.pg_settings WHERE name = 'wal_sender_timeout') AS patience
		FROM pg_catalog.pg_stat_activity WHERE pid = pg_catalog.pg_backend_pid()`)
	if err == nil {
		err = l.startReplication(ctx, slot, publication, at)
	}
	if err != nil {
		_ = l.Close()
		return nil, err
	}
	s := &sender{
		Conn: l.stream, link: l, options: d.options, probe: d.probe(l.server, e.text("pid"), e.text("key")),
		wake: make(chan struct{}, 1), stop: make(chan struct{}),
	}
	l.stream = s
	l.socket.Pause(true)
	patience := d.options.StallTimeout
	if servers := time.Duration(e.number("patience")) * time.Millisecond; servers > 0 {
		patience = min(patience, servers)
	}
	s.beating.Go(func() { s.beat(patience / beatsPerTimeout) })
	return s, nil
}

// startReplication does not use pglogrepl's, which would leave the first changes in pgconn's buffer.
func (l *link) startReplication(ctx context.Context, slot, publication string, at pglogrepl.LSN) error {
	command := "START_REPLICATION SLOT " + quote(slot) + " LOGICAL " + at.String() +
		" (proto_version '1', publication_names " + dialect.QuoteWith("'", quote(publication)) + ")"
	if err := l.begin(ctx, &pgproto3.Query{String: command}); err != nil {
		return err
	}
	defer l.end()
	for {
		switch kind, body, err := l.receive(); {
		case err != nil:
			return l.abandon(err)
		case kind == msgError:
			return senderError(body)
		case kind == msgCopyBoth:
			return nil
		}
	}
}

// senderError reads an error or a notice.
func senderError(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return errMalformed
	}
	refusal := newServerError(pgconn.ErrorResponseToPgError(&response))
	switch {
	case refusal.Routine == "LoadPublications", refusal.Code == "42704" && strings.Contains(strings.ToLower(refusal.Routine), "publication"):
		// From release 18 this is only a warning, and the changes are left out.
		return purged("the publication did not exist when a change was made, and must be older than the slot: %s", refusal.Message)
	case refusal.SeverityUnlocalized == "WARNING":
		return nil
	case refusal.Code == "58P01":
		return purged("%s", refusal)
	case refusal.SeverityUnlocalized == "ERROR":
		return &dialect.Error{Cause: causeOf(refusal.PgError), Err: refusal}
	case refusal.SeverityUnlocalized == "FATAL", refusal.SeverityUnlocalized == "PANIC":
		return dialect.Errorf(dialect.Transient, "the connection was lost: %w", refusal)
	}
	return nil
}

// next returns the next message of the stream, which is valid until the next call.
// With a deadline it may give errNothingYet, and can then be called again.
func (s *sender) next(deadline time.Time) ([]byte, error) {
	for l := s.link; ; {
		if l.read == l.filled && !deadline.IsZero() {
			s.deadline = deadline
			err := l.fill(1)
			if s.deadline = (time.Time{}); err != nil {
				return nil, err
			}
		}
		switch kind, body, err := l.receive(); {
		case err != nil:
			return nil, err
		case kind == msgCopyData && len(body) > 0:
			return body, nil
		case kind == msgError, kind == msgNotice:
			if err := senderError(body); err != nil {
				return nil, err
			}
		case kind != msgSetting:
			return nil, dialect.Errorf(dialect.Transient, "the server has ended the stream of changes")
		}
	}
}

// watch makes ctx that of the reads, until the function that it returns is called.
func (s *sender) watch(ctx context.Context) func() bool {
	s.ctx = ctx
	return context.AfterFunc(ctx, func() { _ = s.SetReadDeadline(time.Now()) })
}

func (s *sender) Read(p []byte) (int, error) {
	if s.trickle >= trickleReads {
		s.trickle = trickleReads - 2
		time.Sleep(glance)
	}
	for {
		began := time.Now()
		until := began.Add(max(s.options.StallTimeout-s.silence, glance))
		if !s.deadline.IsZero() && s.deadline.Before(until) {
			until = began.Add(max(s.deadline.Sub(began), glance))
		}
		_ = s.SetReadDeadline(until)
		if err := s.ctx.Err(); err != nil {
			return 0, err
		}
		n, err := s.Conn.Read(p)
		if n > 0 {
			if s.silence = 0; time.Since(began) > glance/4 {
				s.trickle = 0
			} else if n < trickleBytes {
				s.trickle++
			}
			return n, nil
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, err
		}
		if s.silence += time.Since(began); s.silence >= s.options.StallTimeout {
			if s.silence = 0; !s.working() {
				return 0, dialect.Errorf(dialect.Transient, "the stream of changes stalled: the server was silent for %s", s.options.StallTimeout)
			}
		}
		if !s.deadline.IsZero() && !time.Now().Before(s.deadline) {
			return 0, errNothingYet
		}
	}
}

// working tells a sender that is busy with a large transaction of other tables from a dead one.
func (s *sender) working() bool {
	ctx, cancel := context.WithTimeout(s.ctx, s.options.ConnectTimeout)
	defer cancel()
	working, err := s.probe.Working(ctx)
	return working && err == nil
}

func (s *sender) acknowledge(at pglogrepl.LSN) {
	if uint64(at) > s.acknowledged.Load() {
		s.acknowledged.Store(uint64(at))
		s.rouse()
	}
}

func (s *sender) answer(received pglogrepl.LSN) {
	s.asked.Store(uint64(received))
	s.rouse()
}

func (s *sender) rouse() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *sender) beat(every time.Duration) {
	ticker := time.NewTicker(max(every, glance))
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-s.stop:
			return
		case <-s.wake:
			err = s.report(false)
		case <-ticker.C:
			err = s.report(true)
		}
		if err != nil {
			return // and the reader meets the same fault, or silence
		}
	}
}

func (s *sender) report(wantAnswer bool) error {
	_ = s.SetWriteDeadline(time.Now().Add(s.options.StallTimeout))
	// pglogrepl puts the written position in place of a flushed one of 0, so both are the acknowledged one.
	at := pglogrepl.LSN(s.acknowledged.Load())
	err := pglogrepl.SendStandbyStatusUpdate(context.Background(), s.link.pg,
		pglogrepl.StandbyStatusUpdate{WALWritePosition: at, WALFlushPosition: at, ReplyRequested: wantAnswer})
	if received := s.asked.Swap(0); received != 0 && err == nil {
		// A server that shuts down waits until all has been flushed or, if it is told of no flush, received.
		const flushedAppliedTimeAndWish = 3*8 + 1
		status := append(bigEndian.AppendUint64([]byte{pglogrepl.StandbyStatusUpdateByteID}, received), make([]byte, flushedAppliedTimeAndWish)...)
		message, _ := (&pgproto3.CopyData{Data: status}).Encode(nil)
		_, err = s.Write(message)
	}
	return err
}

// close waits a moment for the server to hang up, by when it has taken the last
// acknowledgement and let go of the slot.
func (s *sender) close() {
	cutOff := time.AfterFunc(partingTimeout, func() { _ = s.link.socket.Close() })
	defer cutOff.Stop()
	close(s.stop)
	s.beating.Wait()
	goodbye, _ := (&pgproto3.Terminate{}).Encode(nil)
	if s.report(false) == nil {
		_, _ = s.Write(goodbye)
		_ = s.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, s.Conn)
	}
	_ = s.link.socket.Close()
}
