package conformance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// suite is one check on one database. Its methods take SQL as suite.sql does.
type suite struct {
	T
	engine  *engine
	open    Opener
	db      dialect.Database
	server  schema.Server
	naming  dialect.Naming
	scratch *scratch
	// witness checks on the dialect. If it is nil, the dialect checks on itself.
	witness witness
	// grant, if it is not nil, runs a statement for the user @ as an administrator.
	grant func(sql string)
}

func newSuite(t T, open Opener, witness witness, tables *scratch) *suite {
	s := &suite{T: t, open: open, witness: witness, scratch: tables}
	s.db = s.connect(open, dialect.Options{})
	var err error
	s.server, err = survey(t.Context(), s.db)
	s.must(err)
	s.engine, s.naming = engines[s.db.Engine()], s.db.Naming(s.server)
	return s
}

func (s *suite) run(name string, check func(*suite)) {
	s.Sub(name, func(t T) {
		sub := *s
		sub.T = t
		check(&sub)
	})
}

func (s *suite) connect(open Opener, options dialect.Options) dialect.Database {
	s.Helper()
	db, err := open(options)
	s.must(err)
	s.Cleanup(func() { s.must(db.Close()) })
	return db
}

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%v", err)
	}
}

// setUp runs statements that are parted by semicolons.
func (s *suite) setUp(format string, args ...any) {
	s.Helper()
	s.must(s.trySetUp(dialect.SplitStatements(fmt.Sprintf(format, args...))...))
}

func (s *suite) trySetUp(statements ...string) error {
	statements = slices.Concat(dialect.SplitStatements(s.engine.prelude), statements)
	for i, statement := range statements {
		statements[i] = s.sql(statement)
	}
	if s.witness != nil {
		return s.witness.RunEach(statements)
	}
	conn, err := s.db.Writer(s.Context())
	if err != nil {
		return err
	}
	defer conn.Release()
	defer conn.Retire()
	for _, statement := range statements {
		if _, err := conn.Exec(s.Context(), statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// witnessed returns a query's rows as lines.
func (s *suite) witnessed(sql string) []string {
	s.Helper()
	if s.witness == nil {
		conn := s.reader(s.db)
		defer conn.Release()
		return lines(s.query(conn, sql))
	}
	rows, err := s.witness.Query(s.sql(sql))
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// insert spells a statement for each row, since not every server takes several in one.
func insert(table string, rows ...string) string {
	return "INSERT INTO {{" + table + "}} VALUES (" + strings.Join(rows, "); INSERT INTO {{"+table+"}} VALUES (") + ")"
}

// numbers creates the table of that name, whose column n runs from 0 to 999.
func (s *suite) numbers() {
	s.Helper()
	s.setUp(`CREATE TABLE {{numbers}} (n {{INT}} PRIMARY KEY); %s;
		INSERT INTO {{numbers}} SELECT a.n * 100 + b.n * 10 + c.n FROM {{numbers}} a, {{numbers}} b, {{numbers}} c WHERE a.n + b.n > 0 ORDER BY 1`,
		insert("numbers", strings.Split("0123456789", "")...))
}

func (s *suite) lacks(on func(schema.Server) bool) bool { return on != nil && !on(s.server) }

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
	matched, err := conn.Exec(s.Context(), s.sql(sql), args...)
	s.must(err)
	return matched
}

func (s *suite) describe(conn dialect.Conn, name string) *schema.Table {
	s.Helper()
	table, err := conn.Describe(s.Context(), s.table(name))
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
	rows, err := conn.Query(s.Context(), s.sql(sql), args...)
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

// background runs work on a goroutine of its own.
func background(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// patience is far longer than any wait needs, and far less than a hang takes.
const patience = 25 * time.Second

func (s *suite) await(done <-chan error) error {
	s.Helper()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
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
