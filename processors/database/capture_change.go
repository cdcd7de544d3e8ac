package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/change"
)

const (
	// quietWait is how long a trigger waits for a first change.
	quietWait = 500 * time.Millisecond
	// A transaction that is older than backlogAge is part of a backlog, of which a batch may take more time.
	backlogAge, backlogWait = time.Second, 250 * time.Millisecond
	diskPause               = 5 * time.Second
)

// streamKeeper knows what is captured, and stores how far.
type streamKeeper interface {
	// resume returns the stream, its stored progress, and the disk that is to be left to others. With no name, there is nothing to capture.
	resume(session *flow.Session) (stream dialect.Stream, at migration.Progress, reserve int64, err error)
	// advance stores the progress with the commit, and reports whether the firing goes on.
	advance(session *flow.Session, at migration.Progress) (again bool)
	// explain adds the way out to an error of the log.
	explain(ctx context.Context, err error) error
}

// captureChange turns a log into batches.
//
//  1. A batch and the position after it are one commit. Until then its content is only staged.
//  2. The server hears of a position after that commit.
//  3. A reader that is ahead of the stored position, as after a rollback, is not used again.
type captureChange struct {
	config flow.Config
	source *service
	engine string
	keeper streamKeeper

	reader dialect.LogReader
	ahead  bool
}

func newCaptureChange(config flow.Config, engine string) (flow.Processor, error) {
	c := &captureChange{config: config, engine: engine}
	if config.IsSet(databaseProperty.Name) {
		c.source = serviceOf(config)
		c.keeper = &ownStream{config: config, source: c.source}
	} else if service, err := migrationOf(config); err != nil {
		return nil, err
	} else {
		c.source, c.keeper = service.source, migrationStream{service}
	}
	return c, nil
}

// Start makes the stream, so that nothing else in the flow reads the source before its log is kept.
func (c *captureChange) Start(ctx context.Context, session *flow.Session) error {
	if c.source.Engine() != c.engine {
		return flow.Fatal(fmt.Errorf("it is for %s, and its database is %s; use the CaptureChange processor of that one, "+
			"or QueryDatabaseTable for a database that has none", c.engine, c.source.Engine()))
	}
	if own, alone := c.keeper.(*ownStream); alone {
		return stopUnlessTransient(own.explain(ctx, own.establish(ctx, session)))
	}
	return nil
}

func (c *captureChange) Trigger(ctx context.Context, session *flow.Session) error {
	stream, at, reserve, err := c.keeper.resume(session)
	if err != nil || stream.Name == "" {
		session.Yield()
		return err
	}
	if _, room, err := c.config.Disk(); err != nil {
		return err
	} else if room < reserve {
		passed := make(chan struct{})
		time.AfterFunc(diskPause, func() { close(passed) })
		session.Await("for disk space, which the copy needs first", passed)
		session.Again()
		return nil
	}
	if err := c.capture(ctx, session, stream, at); err != nil {
		return errors.Join(stopUnlessTransient(c.keeper.explain(ctx, err)), c.Close())
	}
	return nil
}

func (c *captureChange) capture(ctx context.Context, session *flow.Session, stream dialect.Stream, at migration.Progress) (err error) {
	if c.ahead {
		_ = c.Close() // it is only the reader that is lost
	}
	if c.reader == nil {
		if c.reader, err = c.source.log().Read(ctx, stream, at.Position); err != nil {
			c.reader = nil
			return err
		}
	}
	c.ahead = true
	batch := newStagedBatch(session)
	if err := c.fill(ctx, batch); err != nil {
		return err
	}
	at.Position = c.reader.Position()
	if batch.changes > 0 {
		file, err := batch.finish()
		if err != nil {
			return err
		}
		at.Batch, at.Bytes, at.Time = at.Batch+1, at.Bytes+file.Size(), batch.last.Time
		for name, value := range map[string]string{
			change.StreamAttribute: stream.Name, change.NumberAttribute: strconv.FormatInt(at.Batch, 10), change.PositionAttribute: at.Position,
			change.TimeAttribute: time.UnixMicro(at.Time).UTC().Format(time.RFC3339Nano), change.TransactionsAttribute: strconv.FormatInt(batch.transactions, 10),
			"record.count": strconv.FormatInt(batch.changes, 10), "mime.type": avro.MimeType,
		} {
			file.Set(name, value)
		}
		session.Count(batch.changes)
		session.Transfer(file, "success")
	}
	if c.keeper.advance(session, at) {
		session.Again()
	}
	session.OnCommit(func() {
		c.ahead = false
		c.reader.Acknowledge(at.Position)
	})
	return nil
}

// fill reads whole transactions, until the batch is large or has waited long enough.
func (c *captureChange) fill(ctx context.Context, batch *stagedBatch) error {
	wait, deadline := c.config.Duration("batch_wait"), time.Now().Add(quietWait)
	var begun time.Time
	for {
		if more, err := c.reader.Next(ctx, deadline, batch.add); !more || err != nil {
			return err
		}
		now := time.Now()
		if batch.changes > 0 && begun.IsZero() {
			begun, deadline = now, now.Add(wait)
		}
		if batch.changes > 0 && now.Sub(time.UnixMicro(batch.last.Time)) > backlogAge && now.Sub(begun) < backlogWait {
			deadline = now.Add(wait)
		}
		if !now.Before(deadline) || batch.changes > 0 && batch.size >= c.config.Int("batch_size") {
			return nil
		}
	}
}

func (c *captureChange) Close() error {
	if c.reader != nil {
		_ = c.reader.Close() // the next start tells the server the position again
	}
	c.reader, c.ahead = nil, false
	return nil
}
