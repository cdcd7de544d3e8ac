package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

// following is a suite with one stream.
type following struct {
	*owned
	log    dialect.Log
	stream dialect.Stream
}

var logParts = map[string]func(*following){
	"types": testLoggedTypes, "operations": testLoggedOperations, "positions": testPositions, "tables": testStreamTables,
	"snapshot": testHandOver, "writing": testWriting, "admit": testAdmit, "faults": testReaderFaults,
}

func TestLog(t *testing.T) {
	for name, check := range logParts {
		t.Run(name, func(t *testing.T) {
			dbtest.EachLogged(t, func(t *testing.T, db *dbtest.Database) {
				s := own(t, db)
				logged, ok := s.db.(dialect.Logged)
				if !ok {
					t.Skip("it has no change capture")
				}
				f := &following{s, logged.Log(), dialect.Stream{Name: "levada_test_" + name}}
				t.Cleanup(func() { f.must(f.log.Remove(context.Background(), f.stream.Name)) })
				check(f)
			})
		})
	}
}

// establish makes the stream one of these tables.
func (f *following) establish(position string, tables ...string) string {
	f.Helper()
	conn := f.reader(f.db)
	f.stream.Tables = nil
	for _, name := range tables {
		f.stream.Tables = append(f.stream.Tables, f.describe(conn, name).Name)
	}
	conn.Release()
	unmet, err := f.log.Unmet(f.Context(), f.stream, nil)
	if f.must(err); len(unmet) > 0 {
		f.Fatalf("unmet: %+v", unmet)
	}
	position, err = f.log.Establish(f.Context(), f.stream, position)
	f.must(err)
	return position
}

func (f *following) read(position string) dialect.LogReader {
	f.Helper()
	reader, err := f.log.Read(f.Context(), f.stream, position)
	f.must(err)
	f.Cleanup(func() { _ = reader.Close() })
	return reader
}

// drain returns copies of the changes up to the head.
func (f *following) drain(reader dialect.LogReader) (changes []change.Change) {
	f.Helper()
	head, err := f.log.Head(f.Context())
	f.must(err)
	for giveUp := time.Now().Add(patience); !f.log.Reached(reader.Position(), head); {
		if time.Now().After(giveUp) {
			f.Fatalf("the reader stays at %s, before %s", reader.Position(), head)
		}
		_, err := reader.Next(f.Context(), time.Now().Add(10*time.Millisecond), func(c *change.Change) error {
			kept := *c
			kept.Before, kept.After = cloneRow(c.Before), cloneRow(c.After)
			changes = append(changes, kept)
			return nil
		})
		f.must(err)
	}
	return changes
}

func cloneRow(row record.Row) record.Row {
	row = slices.Clone(row)
	for i := range row {
		row[i].Bytes = bytes.Clone(row[i].Bytes)
	}
	return row
}

// told spells each change with the first value of its old row, and its new row.
func told(changes []change.Change) (spelled []string) {
	for _, c := range changes {
		words := []string{c.Operation.String(), c.Table.Name.Name}
		if c.Before != nil && (c.After == nil || !same(c.Before[0], c.After[0])) {
			words = append(words, lines([]record.Row{c.Before[:1]})...)
		}
		if c.After != nil {
			words = append(words, lines([]record.Row{c.After})...)
		}
		spelled = append(spelled, strings.Join(words, " "))
	}
	return spelled
}

const twoTables = "CREATE TABLE {{a}} (id {{INT}} PRIMARY KEY, n {{INT}}); CREATE TABLE {{b}} (id {{INT}} PRIMARY KEY, n {{INT}})"

func testLoggedOperations(f *following) {
	f.setUp(twoTables + "; INSERT INTO {{a}} VALUES (9, 9)")
	reader := f.read(f.establish("", "a"))
	f.setUp(`BEGIN; INSERT INTO {{a}} VALUES (1, 1), (2, NULL); INSERT INTO {{b}} VALUES (1, 1);
		SAVEPOINT s; DELETE FROM {{a}}; ROLLBACK TO SAVEPOINT s; UPDATE {{a}} SET n = 5 WHERE id = 1; COMMIT;
		BEGIN; INSERT INTO {{a}} VALUES (7, 7); ROLLBACK`)
	for _, sql := range []string{"UPDATE {{a}} SET id = 3 WHERE id = 2", "DELETE FROM {{a}} WHERE id = 1", "TRUNCATE TABLE {{b}}", "TRUNCATE TABLE {{a}}"} {
		f.must(f.trySetUp(sql))
	}
	changes := f.drain(reader)
	f.equal(told(changes), "insert a 1|1", "insert a 2|NULL", "update a 1|5", "update a 2 3|NULL", "delete a 1", "truncate a")
	positions := map[string]bool{}
	for _, c := range changes {
		positions[c.Transaction.Position] = true
		if age := time.Since(time.UnixMicro(c.Transaction.Time)); age.Abs() > time.Hour {
			f.Errorf("%s was committed %s ago", c.Operation, age)
		}
		if c.Operation != change.Truncate && (!slices.Equal(c.Table.Key, []int{0}) || c.Table.Name != f.stream.Tables[0]) {
			f.Errorf("%s has the table %+v", c.Operation, c.Table)
		}
	}
	if len(positions) != 4 {
		f.Errorf("4 transactions have the positions %v", positions)
	}
}

func testPositions(f *following) {
	f.setUp(twoTables)
	start := f.establish("", "a")
	f.equal([]string{f.establish(start, "a")}, start)
	f.setUp("INSERT INTO {{a}} VALUES (1, 1)")
	reader := f.read(start)
	first := f.drain(reader)
	middle := reader.Position()
	f.must(reader.Close())
	f.setUp("INSERT INTO {{a}} VALUES (2, 2)")

	gauge, err := f.log.Gauge(f.Context(), f.stream.Name, start)
	if f.must(err); gauge.Behind <= 0 || !f.log.Reached(gauge.Head, middle) || f.log.Reached(middle, gauge.Head) {
		f.Errorf("after %s and a write, the gauge is %+v", middle, gauge)
	}
	// Reading has let the server forget nothing.
	reader = f.read(start)
	both := f.drain(reader)
	f.equal(told(both), "insert a 1|1", "insert a 2|2")
	reader.Acknowledge(middle)
	f.must(reader.Close())
	covers, err := f.log.Covers(middle)
	if f.must(err); len(both) != 2 || both[0].Transaction != first[0].Transaction || !covers(both[0].Transaction) || covers(both[1].Transaction) {
		f.Errorf("%s does not part %+v", middle, both)
	}

	reader = f.read(middle)
	f.equal(told(f.drain(reader)), "insert a 2|2")
	f.setUp("INSERT INTO {{b}} VALUES (1, 1)")
	before := reader.Position()
	if f.equal(told(f.drain(reader))); reader.Position() == before {
		f.Errorf("the position stays while other tables change")
	}
	f.must(reader.Close())
	for range 2 {
		f.must(f.log.Remove(f.Context(), f.stream.Name))
	}
	if _, err := f.log.Covers("no position"); err == nil {
		f.Errorf("anything is taken as a position")
	}
}

func testStreamTables(f *following) {
	f.setUp(twoTables)
	start := f.establish("", "a")
	f.establish(start, "b")
	f.setUp("INSERT INTO {{a}} VALUES (1, 1); INSERT INTO {{b}} VALUES (2, 2)")
	f.equal(told(f.drain(f.read(start))), "insert b 2|2")
}

// testHandOver takes views beside writers whose commits overtake each other. Each view,
// with the transactions that it does not cover, must have every row once.
func testHandOver(f *following) {
	f.setUp(twoTables)
	const writers, views = 3, 5
	ctx, stop := context.WithCancel(f.Context())
	defer stop()
	var running []<-chan error
	for w := range writers {
		conn := f.writer()
		running = append(running, background(func() (err error) {
			defer conn.Release()
			for id := w; ctx.Err() == nil && err == nil; id += writers {
				err = conn.Begin(f.Context())
				_, failed := conn.Exec(f.Context(), f.sql(fmt.Sprintf("INSERT INTO {{a}} VALUES (%d, 0)", id)))
				time.Sleep(time.Duration(w) * time.Millisecond)
				err = errors.Join(err, failed, conn.Commit(f.Context()))
			}
			return err
		}))
	}
	start := f.establish("", "a")
	seen := map[dialect.Snapshot][]string{}
	for range views {
		view, err := f.db.View(f.Context(), dialect.ViewRequest{Readers: 1, Tables: f.stream.Tables, Place: true, Exactly: f.stream.Tables})
		f.must(err)
		conn := f.reader(view)
		seen[view.(dialect.Placed).Snapshot()] = lines(f.query(conn, "SELECT * FROM {{a}}"))
		conn.Release()
		f.must(view.Close())
	}
	stop()
	for _, done := range running {
		f.must(f.await(done))
	}
	f.setUp("INSERT INTO {{a}} VALUES (-1, 0)")
	reader := f.read(start)
	changes, final := f.drain(reader), slices.Sorted(slices.Values(f.witnessed("SELECT * FROM {{a}}")))
	for snapshot, rows := range seen {
		covers, err := f.log.Covers(snapshot.Seen)
		f.must(err)
		through, err := f.log.Covers(snapshot.Through)
		f.must(err)
		for _, c := range changes {
			if !covers(c.Transaction) {
				rows = append(rows, lines([]record.Row{c.After})...)
			} else if !through(c.Transaction) {
				f.Errorf("%+v sees %+v, past its end", snapshot, c.Transaction)
			}
		}
		if f.equal(slices.Sorted(slices.Values(rows)), final...); !f.log.Reached(reader.Position(), snapshot.Through) {
			f.Errorf("%s has not reached %+v", reader.Position(), snapshot)
		}
	}
}

func testReaderFaults(f *following) {
	f.setUp(twoTables)
	start := f.establish("", "a")
	f.setUp("INSERT INTO {{a}} VALUES (1, 1)")
	refused := errors.New("refused")
	fails := func(ctx context.Context, reader dialect.LogReader) error {
		defer reader.Close()
		return f.await(background(func() (err error) {
			for err == nil {
				_, err = reader.Next(ctx, time.Now().Add(time.Hour), func(*change.Change) error { return refused })
			}
			return err
		}))
	}
	if err := fails(f.Context(), f.read(start)); err != refused { //nolint:errorlint // it comes back as it is
		f.Errorf("got %v, want the visitor's error", err)
	}

	head, err := f.log.Head(f.Context())
	f.must(err)
	reader := f.read(head)
	ctx, cancel := context.WithTimeout(f.Context(), 20*time.Millisecond)
	defer cancel()
	if err := fails(ctx, reader); !errors.Is(err, context.DeadlineExceeded) {
		f.Errorf("got %v, want the context's error", err)
	}

	proxy := f.plain.Proxy(f.t)
	for _, fault := range []func(){proxy.Cut, proxy.Stall} {
		log := f.connect(proxy.URL, dialect.Options{StallTimeout: 300 * time.Millisecond}).(dialect.Logged).Log()
		reader, err = log.Read(f.Context(), f.stream, head)
		f.must(err)
		fault()
		f.fails(fails(f.Context(), reader), dialect.Transient)
	}
	proxy.Cut()
}
