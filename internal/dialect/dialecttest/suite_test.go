package dialecttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/schema"
	"github.com/levada-flow/levada/internal/value"
)

// suite is one test on one database, which it reaches in two ways: through the
// dialect, and through the plain driver to check on it.
type suite struct {
	*testing.T
	engine *engine
	plain  *dbtest.Database
	db     dialect.Database
}

func newSuite(t *testing.T, plain *dbtest.Database) *suite {
	s := &suite{T: t, engine: engines[plain.Engine], plain: plain}
	s.db = s.connect(plain.URL, dialect.Options{})
	return s
}

func (s *suite) run(name string, test func(*suite)) {
	s.Run(name, func(t *testing.T) {
		sub := *s
		sub.T = t
		test(&sub)
	})
}

func (s *suite) connect(url string, options dialect.Options) dialect.Database {
	s.Helper()
	db, err := open.Database(url, options)
	s.must(err)
	s.Cleanup(func() { s.must(db.Close()) })
	return db
}

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// setUp runs statements through the plain driver.
func (s *suite) setUp(format string, args ...any) {
	s.Helper()
	s.plain.Exec(s, s.engine.prelude+fmt.Sprintf(format, args...))
}

// numbers creates the table of that name, whose column n runs from 0 to 999.
func (s *suite) numbers() {
	s.Helper()
	rows := make([]string, 1000)
	for n := range rows {
		rows[n] = fmt.Sprintf("(%d)", n)
	}
	s.setUp("CREATE TABLE numbers (n INT PRIMARY KEY); INSERT INTO numbers VALUES %s", strings.Join(rows, ","))
}

func (s *suite) lacks(mariaDBOnly bool) bool { return mariaDBOnly && !s.plain.Server.IsMariaDB() }

// readable is a database or a view of one.
type readable interface {
	Reader(ctx context.Context) (dialect.Conn, error)
}

func (s *suite) reader(from readable) dialect.Conn {
	s.Helper()
	conn, err := from.Reader(s.Context())
	s.must(err)
	s.Cleanup(conn.Release)
	return conn
}

func (s *suite) writer() dialect.Conn {
	s.Helper()
	conn, err := s.db.Writer(s.Context())
	s.must(err)
	s.Cleanup(conn.Release)
	return conn
}

// begin leases a writer and starts a transaction.
func (s *suite) begin() dialect.Conn {
	s.Helper()
	conn := s.writer()
	s.must(conn.Begin(s.Context()))
	return conn
}

// commit also ends the lease.
func (s *suite) commit(conn dialect.Conn) {
	s.Helper()
	s.must(conn.Commit(s.Context()))
	conn.Release()
}

func (s *suite) exec(conn dialect.Conn, sql string, args ...record.Value) int64 {
	s.Helper()
	matched, err := conn.Exec(s.Context(), sql, args...)
	s.must(err)
	return matched
}

func (s *suite) describe(conn dialect.Conn, name string) *schema.Table {
	s.Helper()
	table, err := conn.Describe(s.Context(), schema.TableName{Name: name})
	s.must(err)
	return table
}

func (s *suite) query(conn dialect.Conn, sql string, args ...record.Value) []record.Row {
	s.Helper()
	rows, err := s.tryQuery(conn, sql, args...)
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// tryQuery returns copies of the rows, and checks that their schema admits them.
func (s *suite) tryQuery(conn dialect.Conn, sql string, args ...record.Value) (all []record.Row, _ error) {
	s.Helper()
	rows, err := conn.Query(s.Context(), sql, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return all, nil
		}
		if err != nil {
			return all, err
		}
		row = slices.Clone(row)
		for i, field := range rows.Schema().Fields {
			if kind := row[i].Kind; kind != record.Null && kind != field.Kind && !slices.Contains(field.Also, kind) {
				s.Errorf("%s: field %+v does not admit %s", sql, field, show(row[i]))
			}
			row[i].Bytes = bytes.Clone(row[i].Bytes)
		}
		all = append(all, row)
	}
}

// lines spells rows as dbtest does.
func lines(rows []record.Row) (spelled []string) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			if cells[i] = string(value.AppendText(nil, v)); v.Kind == record.Null {
				cells[i] = "NULL"
			}
		}
		spelled = append(spelled, strings.Join(cells, "|"))
	}
	return spelled
}

func show(v record.Value) string { return fmt.Sprintf("%s %.200q", v.Kind, value.AppendText(nil, v)) }

// same compares floats by their bits, and decimals whatever their scale.
func same(a, b record.Value) bool {
	switch {
	case a.Kind != b.Kind:
		return false
	case (a.Kind == record.Float32 || a.Kind == record.Float64) && math.IsNaN(value.Float(a)):
		return math.IsNaN(value.Float(b))
	case a.Kind == record.Decimal:
		return trimScale(string(a.Bytes)) == trimScale(string(b.Bytes))
	}
	return bytes.Equal(value.AppendText(nil, a), value.AppendText(nil, b))
}

func trimScale(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

func (s *suite) equal(got []string, want ...string) {
	s.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		s.Errorf("-want +got:\n%.3000s", difference)
	}
}

// holds checks a query's rows through the plain driver.
func (s *suite) holds(sql string, want ...string) {
	s.Helper()
	s.equal(s.plain.Rows(s, sql), want...)
}

// fails checks that err is a dialect's error with one of the causes.
func (s *suite) fails(err error, causes ...dialect.Cause) {
	s.Helper()
	if failure, ok := errors.AsType[*dialect.Error](err); !ok {
		s.Errorf("got %v (%T), want a *dialect.Error of cause %v", err, err, causes)
	} else if !slices.Contains(causes, failure.Cause) || errors.Is(err, io.EOF) {
		s.Errorf("got %q of cause %d, want cause %v and no io.EOF inside", err, failure.Cause, causes)
	}
}

// mentions checks an error's cause and words.
func (s *suite) mentions(err error, cause dialect.Cause, words string) {
	s.Helper()
	if s.fails(err, cause); !strings.Contains(fmt.Sprint(err), words) {
		s.Errorf("%q does not mention %q", err, words)
	}
}

// background runs work on a goroutine of its own.
func background(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// await gives work far longer than it needs, and far less than a hang takes.
func (s *suite) await(done <-chan error) error {
	s.Helper()
	select {
	case err := <-done:
		return err
	case <-time.After(25 * time.Second):
		// Clean-ups would wait for the work, or pull its connection from under it.
		panic(s.Name() + " hangs")
	}
}

// blocked checks that work is still waiting after a moment.
func (s *suite) blocked(done <-chan error) {
	s.Helper()
	select {
	case err := <-done:
		s.Fatalf("it did not wait, and gave %v", err)
	case <-time.After(150 * time.Millisecond):
	}
}
