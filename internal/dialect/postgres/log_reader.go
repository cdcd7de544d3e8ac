package postgres

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

const (
	never = pglogrepl.LSN(math.MaxUint64)
	// dataHeaderSize covers the kind, two positions and a time before each of pgoutput's messages.
	dataHeaderSize = 1 + 3*8
)

// logReader reads version 1 of pgoutput's protocol, in which transactions come whole and in commit order.
//
//  1. The position is the end of the last commit that was visited or, between transactions, of the
//     last record that the server has looked at. It never goes back, though the server starts further back.
//  2. The server leaves out the commits that start before the position that it is given.
type logReader struct {
	log    *changeLog
	stream dialect.Stream
	sender *sender
	decoder
	position pglogrepl.LSN
	// handOver is where a borrowed publication gives way to the stream's own.
	handOver pglogrepl.LSN
	failed   error
}

func (g *changeLog) Read(ctx context.Context, stream dialect.Stream, position string) (dialect.LogReader, error) {
	at, err := parsePosition(position)
	if err != nil {
		return nil, err
	}
	r := &logReader{log: g, stream: stream, position: at}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *logReader) open(ctx context.Context) error {
	through := r.stream.Name
	err := r.log.with(ctx, func(c *conn) error {
		s, err := c.link.freeSlot(ctx, r.stream.Name)
		if err != nil {
			return err
		}
		p, err := c.link.publication(ctx, r.stream.Name)
		if err != nil {
			return err
		}
		if err := p.gives(s, r.position); err != nil {
			return err
		}
		r.handOver = never
		if until, _ := parseLSN(p.Until); r.position < until {
			through, r.handOver = p.Borrowed, until
		}
		r.decoder, err = newDecoder(ctx, r.log, c.link, r.stream.Tables)
		return err
	})
	if err == nil {
		r.sender, err = r.log.db.startSender(ctx, r.stream.Name, through, r.position)
	}
	return err
}

func (r *logReader) Next(ctx context.Context, deadline time.Time, visit func(*change.Change) error) (bool, error) {
	if r.failed != nil {
		return false, r.failed
	}
	if deadline.IsZero() {
		deadline = time.Now()
	}
	found, err := r.transaction(ctx, deadline, visit)
	if err == nil && !found && r.position >= r.handOver {
		acknowledged := pglogrepl.LSN(r.sender.acknowledged.Load())
		r.sender.close()
		r.sender = nil
		if err = r.open(ctx); err == nil {
			r.sender.acknowledge(acknowledged)
			return r.Next(ctx, deadline, visit)
		}
	}
	r.failed = err
	return found, err
}

func (r *logReader) transaction(ctx context.Context, deadline time.Time, visit func(*change.Change) error) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	defer r.sender.watch(ctx)()
	for inside := false; inside || r.position < r.handOver; {
		message, err := r.sender.next(deadline)
		switch {
		case errors.Is(err, errNothingYet):
			return false, nil
		case err != nil:
			return false, lost(ctx, err)
		case message[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
			if err := r.keepalive(message[1:], inside); err != nil {
				return false, lost(ctx, err)
			}
			if !inside && time.Now().After(deadline) {
				return false, nil
			}
			continue
		case message[0] != pglogrepl.XLogDataByteID || len(message) <= dataHeaderSize:
			return false, lost(ctx, errMalformed)
		}
		switch kind, body := pglogrepl.MessageType(message[dataHeaderSize]), message[dataHeaderSize+1:]; {
		case inside == (kind == pglogrepl.MessageTypeBegin):
			return false, lost(ctx, errMalformed)
		case kind == pglogrepl.MessageTypeBegin:
			var begin pglogrepl.BeginMessage
			if err := begin.Decode(body); err != nil {
				return false, lost(ctx, err)
			}
			if begin.FinalLSN >= r.handOver {
				r.position = r.handOver
				return false, nil
			}
			inside, deadline = true, time.Time{}
			r.change.Transaction = change.Transaction{Position: begin.FinalLSN.String(), ID: int64(begin.Xid), Time: begin.CommitTime.UnixMicro()}
		case kind == pglogrepl.MessageTypeCommit:
			var commit pglogrepl.CommitMessage
			if err := commit.Decode(body); err != nil {
				return false, lost(ctx, err)
			}
			r.position = max(r.position, commit.TransactionEndLSN)
			return true, nil
		default:
			if err := r.decode(ctx, kind, body, visit); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

func (r *logReader) keepalive(body []byte, inside bool) error {
	alive, err := pglogrepl.ParsePrimaryKeepaliveMessage(body)
	if err != nil {
		return err
	}
	if !inside {
		r.position = max(r.position, min(alive.ServerWALEnd, r.handOver))
	}
	if alive.ReplyRequested {
		r.sender.answer(alive.ServerWALEnd)
	}
	return nil
}

// lost gives a fault of the stream its cause, and hides an io.EOF.
func lost(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, known := errors.AsType[*dialect.Error](err); known {
		return err
	}
	return dialect.Errorf(dialect.Transient, "the connection was lost: %s", err.Error())
}

func (r *logReader) Position() string { return r.position.String() }

func (r *logReader) Acknowledge(position string) {
	if at, ok := parseLSN(position); ok && r.sender != nil {
		r.sender.acknowledge(at)
	}
}

func (r *logReader) Close() error {
	if r.sender != nil {
		r.sender.close()
		r.sender, r.failed = nil, dialect.Errorf(dialect.BadStatement, "the stream of changes was read after it was closed")
	}
	return nil
}
