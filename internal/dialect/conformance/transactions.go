package conformance

import (
	"errors"
	"io"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

func testExec(s *suite) {
	conn := s.writer()
	for _, step := range []struct {
		sql     string
		matched int64
	}{
		{"CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{INT}})", 0},
		{"INSERT INTO {{t}} SELECT 1, 1{{DUAL}} UNION ALL SELECT 2, 1{{DUAL}} UNION ALL SELECT 3, 2{{DUAL}}", 3},
		{"CREATE TABLE {{other}} (k {{INT}})", 0},
		{"UPDATE {{t}} SET v = 1 WHERE k < 3", 2},
		{"UPDATE {{t}} SET v = 1 WHERE k > 3", 0},
		{"DELETE FROM {{t}} WHERE v = 2", 1},
	} {
		if matched := s.exec(conn, step.sql); matched != step.matched {
			s.Errorf("%s matched %d rows, want %d", step.sql, matched, step.matched)
		}
	}
	rows, err := conn.Query(s.Context(), s.sql("DELETE FROM {{t}} WHERE k = 1"))
	s.must(err)
	if _, err := rows.Read(); err != io.EOF || len(rows.Schema().Fields) > 0 { //nolint:errorlint // an error that wraps io.EOF is a cut stream
		s.Errorf("a statement with no result gave %v and %+v", err, rows.Schema())
	}
	s.must(rows.Close())
	s.holds("SELECT k FROM {{t}}", "2")
}

func testTransactions(s *suite) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY)")
	conn := s.begin()
	s.exec(conn, "INSERT INTO {{t}} VALUES (1)")
	s.equal(lines(s.query(conn, "SELECT k FROM {{t}}")), "1")
	s.holds("SELECT k FROM {{t}}{{PAST_LOCKS}}")
	conn.Release()

	conn = s.begin()
	s.exec(conn, "INSERT INTO {{t}} VALUES (2)")
	s.must(conn.Commit(s.Context()))
	s.holds("SELECT k FROM {{t}}", "2")
	s.must(conn.Begin(s.Context()))
	s.exec(conn, "INSERT INTO {{t}} VALUES (3)")
	s.commit(conn)
	s.holds("SELECT k FROM {{t}} ORDER BY k", "2", "3")
}

func testAttempt(s *suite) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY)")
	conn, ctx := s.begin(), s.Context()
	insert := func(k int64) error {
		_, err := conn.Exec(ctx, s.sql("INSERT INTO {{t}} VALUES (?)"), integer(k))
		return err
	}
	own := errors.New("the work's own error")
	s.must(insert(1))
	s.must(conn.Attempt(ctx, func() error {
		s.must(insert(2))
		s.fails(conn.Attempt(ctx, func() error { s.must(insert(3)); return insert(1) }), dialect.Duplicate)
		return insert(4)
	}))
	err := conn.Attempt(ctx, func() error {
		s.must(conn.Attempt(ctx, func() error { return insert(5) }))
		return own
	})
	if !errors.Is(err, own) {
		s.Errorf("got %v, want the work's own error", err)
	}
	s.commit(conn)
	s.holds("SELECT k FROM {{t}} ORDER BY k", "1", "2", "4")

	// An error that cost the transaction must not look like one to carry on from.
	conn = s.begin()
	s.fails(conn.Attempt(ctx, func() error {
		s.exec(conn, "ROLLBACK")
		return dialect.Errorf(dialect.BadData, "a bad row")
	}), dialect.Transient)
	if conn.Commit(ctx) == nil {
		s.Errorf("a lost transaction was committed")
	}
}

func testCauses(s *suite) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{INT}} NOT NULL); INSERT INTO {{t}} VALUES (1, 1)")
	statements := map[string]dialect.Cause{
		"SELEKT 1":                 dialect.BadStatement,
		"SELECT absent FROM {{t}}": dialect.BadStatement,
		"SELECT " + s.db.Quote("absent") + "{{DUAL}}": dialect.BadStatement,
		"CREATE TABLE {{t}} (k {{INT}})":              dialect.BadStatement,
		"SELECT * FROM {{absent}}":                    dialect.Missing,
		"INSERT INTO {{absent}} VALUES (1)":           dialect.Missing,
		"INSERT INTO {{t}} VALUES (1, 1)":             dialect.Duplicate,
		"INSERT INTO {{t}} VALUES (2, NULL)":          dialect.BadData,
	}
	if s.engine.denied != "" && s.grant != nil {
		statements[s.engine.denied] = dialect.Denied
	}
	conn := s.writer()
	for sql, cause := range statements {
		s.run(sql, func(s *suite) {
			_, err := conn.Exec(s.Context(), s.sql(sql))
			s.fails(err, cause)
			_, err = s.tryQuery(conn, sql)
			s.fails(err, cause)
		})
	}
	s.equal(lines(s.query(conn, "SELECT * FROM {{t}}")), "1|1")
}

const ledger = "levada_ledger"

const ledgerInsert = "INSERT INTO {{levada_ledger}} (run, id, generation, entry) VALUES (?, ?, ?, ?)"

func (s *suite) createLedger() {
	conn := s.writer()
	defer conn.Release()
	s.exec(conn, s.db.CreateLedger(s.table(ledger)))
}

// transact runs one statement in a transaction of its own, in the background.
func (s *suite) transact(sql string, args ...record.Value) <-chan error {
	return s.transactAfter("", sql, args...)
}

// transactAfter is transact with a statement, which may be empty, that goes first.
func (s *suite) transactAfter(first, sql string, args ...record.Value) <-chan error {
	return background(func() error {
		conn, err := s.db.Writer(s.Context())
		if err != nil {
			return err
		}
		defer conn.Release()
		if err := conn.Begin(s.Context()); err != nil {
			return err
		}
		if first != "" {
			if _, err := conn.Exec(s.Context(), first); err != nil {
				return err
			}
		}
		if _, err := conn.Exec(s.Context(), s.sql(sql), args...); err != nil {
			return err
		}
		return conn.Commit(s.Context())
	})
}

func testLedger(s *suite) {
	s.createLedger()
	run, entry := text(strings.Repeat("r", 64)), text(strings.Repeat("é😀\\", 20_000))
	delivery := func(id string) []record.Value { return []record.Value{run, text(id), integer(1<<63 - 1), entry} }

	// A replay waits for its predecessor, and the predecessor's end decides.
	first := s.begin()
	s.exec(first, ledgerInsert, delivery("a")...)
	replay := s.transact(ledgerInsert, delivery("a")...)
	s.blocked(replay)
	s.commit(first)
	s.fails(s.await(replay), dialect.Duplicate)

	first = s.begin()
	s.exec(first, ledgerInsert, delivery("007")...)
	replay = s.transact(ledgerInsert, delivery("007")...)
	s.blocked(replay)
	first.Release()
	s.must(s.await(replay))

	for _, id := range []string{"A", "7"} {
		s.must(s.await(s.transact(ledgerInsert, delivery(id)...)))
	}
	s.createLedger()
	conn := s.reader(s.db)
	table := s.describe(conn, ledger)
	s.equal(table.PrimaryKey, s.fold("run"), s.fold("id"))
	for _, column := range table.Columns {
		if !column.NotNull || !table.Transactional {
			s.Errorf("column %s of the ledger may be NULL, or the ledger is not transactional", column.Name)
		}
	}
	s.holds("SELECT count(*) FROM {{levada_ledger}}", "4")
	rows := s.query(conn, "SELECT run, id, generation, entry FROM {{levada_ledger}} WHERE id = ?", text("007"))
	s.equal(lines(rows), lines([]record.Row{delivery("007")})...)
}

func testShareLock(s *suite) {
	s.createLedger()
	run := []record.Value{text("r"), text("run")}
	s.must(s.await(s.transact(ledgerInsert, run[0], run[1], integer(1), text("entry"))))
	shared, exclusive := s.db.Fence(s.table(ledger))
	lock := dialect.Select{Table: s.table(ledger), Columns: []string{"generation"}, Where: []string{"run = ?", "id = ?"}, ShareLock: true}
	holder := s.begin()
	if shared != "" {
		s.exec(holder, shared)
	}
	s.equal(lines(s.query(holder, s.db.Select(lock), run...)), "1")
	if s.db.Engine() != "sqlite" {
		// Holders do not wait for each other, and see what others commit.
		claim := lock
		claim.Columns = []string{"run", "?", "generation", "?"}
		s.equal(lines(s.query(holder, "SELECT count(*) FROM {{levada_ledger}}")), "1")
		s.must(s.await(s.transactAfter(shared, "INSERT INTO {{levada_ledger}} (run, id, generation, entry) "+s.db.Select(claim),
			text("a"), text(strings.Repeat("long entry", 5000)), run[0], run[1])))
		s.equal(lines(s.query(holder, "SELECT count(*) FROM {{levada_ledger}}")), "2")
	}
	prune := s.transactAfter(exclusive, "DELETE FROM {{levada_ledger}}")
	s.blocked(prune)
	s.commit(holder)
	s.must(s.await(prune))
	s.equal(lines(s.query(s.begin(), s.db.Select(lock), run...)))
}
