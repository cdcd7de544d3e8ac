package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/wait"
)

// tag is the comment by which a DBA can tell our statements from others.
const tag = "/* levada verify */ "

// pauses are the waits between the tries of work that meets a transient fault.
var pauses = []time.Duration{50 * time.Millisecond, 500 * time.Millisecond, 3 * time.Second}

// access bounds the connections in use on one database. Whoever holds one of the
// source waits for no other, and one of the target only for the source's, so no
// number of them is too small.
type access struct {
	slots chan struct{}
	lease dialect.Leaser
}

func (a access) use(ctx context.Context, work func(dialect.Conn) error) error {
	return a.inSlot(ctx, func() error {
		conn, err := a.lease(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		return work(conn)
	})
}

// inSlot runs work that leases one connection.
func (a access) inSlot(ctx context.Context, work func() error) error {
	if err := take(ctx, a.slots); err != nil {
		return err
	}
	defer func() { <-a.slots }()
	return work()
}

func take(ctx context.Context, slots chan<- struct{}) error {
	select {
	case slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// try is use, repeated after a transient fault.
func (a access) try(ctx context.Context, work func(dialect.Conn) error) error {
	for _, pause := range pauses {
		err := a.use(ctx, work)
		if !hasCause(err, dialect.Transient) {
			return err
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
	return a.use(ctx, work)
}

// lend leases a connection that its holder goes on using.
func lend(conn dialect.Conn) dialect.Leaser {
	return func(context.Context) (dialect.Conn, error) { return lent{conn}, nil }
}

type lent struct{ dialect.Conn }

func (lent) Release() {}

// hasCause is false of an error that is not a database's.
func hasCause(err error, causes ...dialect.Cause) bool {
	known, ok := errors.AsType[*dialect.Error](err)
	return ok && slices.Contains(causes, known.Cause)
}

// side is the source's or the target's table.
type side struct {
	access
	isTarget bool
	// columns are SQL. Those that are compared have a form, and come first. The
	// first keys of them identify a row.
	columns []string
	forms   []form
	keys    int
	query   func(columns []string, where ...string) string
	// count is Syntax.Count.
	count string
	// pages is nil for a table that is read with one query.
	pages *paging.Plan
	// lookup, unless it is nil, has the keys of the only rows that are read.
	lookup *lookup
	// pagesProven says that the pages have once held as many rows as the table.
	pagesProven bool
	// rules apply to each column as they would in a load into that of loadedTo.
	rules        []rules.Rule
	loadedTo     []schema.Column
	interpreters []schema.Interpreter
}

// collector takes the rows of both sides.
type collector interface {
	open(*side) sink
	// forget drops every page of a side, none of which is open.
	forget(*side)
}

// sink takes the rows of one try of one page.
type sink interface {
	add(key, whole digest, row record.Row) error
	// end says whether they count.
	end(complete bool)
}

// read gives every row to one sink that is told that it counts.
func (s *side) read(ctx context.Context, to collector) (err error) {
	if s.pages != nil {
		if err = s.readPages(ctx, to); errors.Is(err, errNoPages) {
			s.pages = nil
			to.forget(s)
		}
	}
	if s.lookup != nil {
		err = s.readKeys(ctx, to)
	} else if s.pages == nil {
		_, err = s.readWhere(ctx, to)
	}
	switch {
	case err == nil:
		return nil
	case s.isTarget:
		return fmt.Errorf("read the target: %w", err)
	}
	return fmt.Errorf("read the source: %w", err)
}

// readWhere runs one query, and counts its rows.
func (s *side) readWhere(ctx context.Context, to collector, where ...string) (count int64, err error) {
	columns := s.columns
	if len(columns) == 0 {
		columns = []string{"1"}
	}
	err = s.try(ctx, func(conn dialect.Conn) (err error) {
		rows := to.open(s)
		count, err = s.stream(ctx, conn, tag+s.query(columns, where...), rows)
		rows.end(err == nil)
		return err
	})
	return count, err
}

func (s *side) stream(ctx context.Context, conn dialect.Conn, sql string, to sink) (count int64, err error) {
	rows, err := conn.Query(ctx, sql)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	menders := s.menders()
	var e encoder
	for ; ; count++ {
		row, err := rows.Read()
		if isEnd(err) {
			return count, nil
		}
		if err != nil {
			return 0, err
		}
		s.mend(menders, row)
		key, whole := e.row(s.forms, s.keys, row)
		if err := to.add(key, whole, row); err != nil {
			return 0, err
		}
	}
}

func (s *side) menders() []*rules.Mender {
	menders := make([]*rules.Mender, len(s.loadedTo))
	for i, column := range s.loadedTo {
		if !column.Generated {
			menders[i] = rules.NewMender(s.rules, column)
		}
	}
	return menders
}

// mend applies the rules to as many values as there are menders.
func (s *side) mend(menders []*rules.Mender, row record.Row) {
	for i, mender := range menders {
		if mender == nil {
			continue
		}
		// A value that no rule changes is compared as it was read, so that a wrong interpretation shows.
		if v := row[i]; s.interpreters[i].Apply(&v) == nil && len(mender.Mend(&v)) > 0 {
			row[i] = v
		}
	}
}

// isEnd tells the end of the rows from a fault that wraps io.EOF.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // see above
}
