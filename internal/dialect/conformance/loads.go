package conformance

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

func pair(key int, v string) record.Row { return record.Row{integer(int64(key)), text(v)} }

func testStatements(s *suite) {
	s.setUp(`CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}}); CREATE TABLE {{bare}} (k {{INT}} PRIMARY KEY);
		CREATE TABLE {{loose}} (v {{SHORT}}, a {{INT}}, b {{INT}})`)
	const all = "SELECT k, v FROM {{t}} ORDER BY k"
	key := []int{0}
	s.load("t", dialect.Insert, nil, rowsOf(pair(1, "a"), pair(2, "b")))
	s.load("t", dialect.Upsert, key, rowsOf(pair(2, "early"), pair(3, "early"), pair(3, "last"), pair(2, "last"), pair(1, "a")))
	s.holds(all, "1|a", "2|last", "3|last")
	s.load("t", dialect.InsertIgnore, key, rowsOf(pair(1, "ignored"), pair(4, "first"), pair(4, "late")))
	s.holds(all, "1|a", "2|last", "3|last", "4|first")
	s.load("t", dialect.Update, key, rowsOf(pair(1, "early"), pair(9, "absent"), pair(1, "last"), record.Row{integer(2), null}, pair(3, "last")))
	s.holds(all, "1|last", "2|NULL", "3|last", "4|first")
	s.load("t", dialect.Delete, key, rowsOf(pair(1, "whatever"), pair(9, "absent"), pair(1, "again"), pair(4, "any")))
	s.load("t", dialect.Insert, nil, rowsOf())
	for _, statement := range []dialect.Statement{dialect.Upsert, dialect.InsertIgnore, dialect.Update, dialect.Delete} {
		s.load("t", statement, key, rowsOf())
	}
	s.holds(all, "2|NULL", "3|last")

	// A table may be nothing but its key.
	s.load("bare", dialect.Upsert, key, rowsOf(record.Row{integer(1)}, record.Row{integer(1)}))
	s.load("bare", dialect.InsertIgnore, key, rowsOf(record.Row{integer(1)}, record.Row{integer(2)}))
	s.holds("SELECT k FROM {{bare}} ORDER BY k", "1", "2")

	// Keys need not come first, be unique or have a value.
	row := func(v string, a, b record.Value) record.Row { return record.Row{text(v), a, b} }
	one, two := integer(1), integer(2)
	s.load("loose", dialect.Insert, nil, rowsOf(row("a", one, null), row("a", one, null), row("b", one, two), row("c", null, null), row("d", two, one)))
	s.load("loose", dialect.Update, []int{2, 1}, rowsOf(row("x", one, null), row("y", two, one)))
	s.load("loose", dialect.Delete, []int{1, 2}, rowsOf(row("any", null, null)))
	s.holds("SELECT * FROM {{loose}} ORDER BY v", "b|1|2", "x|1|NULL", "x|1|NULL", "y|2|1")
}

// testLongLoads keeps the rules of order across the batches of a dialect.
func testLongLoads(s *suite) {
	s.setUp("CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, v {{SHORT}})")
	const keys, rounds = 700, 3
	cycle := func(count, offset int) sourceFunc {
		return generate(count, io.EOF, func(i int) record.Row { return pair(i%keys, strconv.Itoa(offset+i/keys)) })
	}
	const summary = "SELECT v, count(*) FROM {{t}} GROUP BY v"
	s.load("t", dialect.InsertIgnore, []int{0}, cycle(keys*rounds, 0))
	s.holds(summary, "0|700")
	s.load("t", dialect.Upsert, []int{0}, cycle(keys*rounds, 10))
	s.holds(summary, "12|700")
	s.load("t", dialect.Update, []int{0}, cycle(keys*rounds, 20))
	s.holds(summary, "22|700")
	s.load("t", dialect.Delete, []int{0}, cycle(keys-1, 0))
	s.holds("SELECT k FROM {{t}}", "699")
	s.load("t", dialect.Insert, nil, generate(10_000, io.EOF, func(i int) record.Row { return pair(keys+i, "x") }))
	s.holds("SELECT count(*), max(k) FROM {{t}} WHERE v = 'x'", "10000|10699")
}

// testLoadFaults wants each fault reported with its cause, nothing of the load
// kept, and the transaction still good.
func testLoadFaults(s *suite) {
	s.setUp(`CREATE TABLE {{parent}} (id {{INT}} PRIMARY KEY); INSERT INTO {{parent}} VALUES (1);
		CREATE TABLE {{t}} (k {{INT}} PRIMARY KEY, n {{INT}} CHECK (n > 0), up {{INT}}, FOREIGN KEY (up) REFERENCES {{parent}} (id) {{DEFERRED}});
		%s;
		CREATE TABLE {{needy}} (k {{INT}} PRIMARY KEY, needed {{INT}} NOT NULL);
		CREATE TABLE {{coded}} (k {{INT}} PRIMARY KEY, code {{SHORT}} UNIQUE); %s`,
		insert("t", "1, 1, 1", "2, 1, 1"), insert("coded", "1, 'a'", "2, 'b'"))
	row := func(k, n, up int64) record.Row { return record.Row{integer(k), integer(n), integer(up)} }
	conn := s.begin()
	try := func(load dialect.Load, rows ...record.Row) error {
		_, err := s.tryLoad(conn, load, rowsOf(rows...))
		return err
	}
	s.fails(try(s.plan(conn, "t", dialect.Insert), row(3, 1, 1), row(1, 1, 1)), dialect.Duplicate)
	s.fails(try(s.plan(conn, "t", dialect.Insert), row(3, 1, 1), row(3, 1, 1)), dialect.Duplicate)
	s.fails(try(s.plan(conn, "coded", dialect.Update, 0), pair(2, "a")), dialect.Duplicate)
	s.fails(try(s.plan(conn, "coded", dialect.Upsert, 0), pair(2, "a")), dialect.Duplicate)
	s.fails(try(s.plan(conn, "parent", dialect.Delete, 0), record.Row{integer(1)}), dialect.BadData)
	for statement, keys := range map[dialect.Statement][]int{dialect.Insert: nil, dialect.Upsert: {0}, dialect.InsertIgnore: {0}, dialect.Update: {0}} {
		s.run(string(statement), func(s *suite) {
			good, bad := int64(3), int64(4)
			if statement == dialect.Update {
				good, bad = 1, 2
			}
			load := s.plan(conn, "t", statement, keys...)
			s.fails(try(load, row(good, 5, 1), row(bad, -1, 1)), dialect.BadData)
			s.fails(try(load, row(good, 5, 1), row(bad, 1, 99)), dialect.BadData)

			broken := fmt.Errorf("the source broke: %w", io.ErrUnexpectedEOF)
			_, err := s.tryLoad(conn, load, generate(3000, broken, func(i int) record.Row { return row(good+int64(i), 5, 1) }))
			if !errors.Is(err, broken) || err.Error() != broken.Error() {
				s.Errorf("the source's error came back as %v", err)
			}
			if statement != dialect.Update {
				load = s.plan(conn, "needy", statement, keys...)
				load.Columns = load.Columns[:1]
				s.fails(try(load, record.Row{integer(1)}), dialect.BadData, dialect.BadStatement)
			}
		})
	}
	s.must(try(s.plan(conn, "t", dialect.Insert), row(9, 9, 1)))
	s.commit(conn)
	s.fails(s.loadAlone("t", rowsOf(row(3, 1, 1), row(1, 1, 1))), dialect.Duplicate)
	s.fails(s.loadAlone("t", rowsOf(row(3, 1, 1), row(4, -1, 1))), dialect.BadData)
	s.fails(s.loadAlone("t", rowsOf(row(3, 1, 1), row(4, 1, 99))), dialect.BadData)
	s.holds("SELECT * FROM {{t}} ORDER BY k", "1|1|1", "2|1|1", "9|9|1")
	s.holds("SELECT * FROM {{coded}} ORDER BY k", "1|a", "2|b")
	s.holds("SELECT * FROM {{needy}}")
}

// testDefaults wants the server to fill only the columns that a load leaves out.
func testDefaults(s *suite) {
	s.setUp("CREATE TABLE {{t}} (id {{IDENTITY}}, w {{INT}} DEFAULT 3, area {{AREA}}, note {{SHORT}})")
	conn := s.begin()
	partial := func(statement dialect.Statement, keys []int, row record.Row, columns ...int) {
		s.Helper()
		load := s.plan(conn, "t", statement, keys...)
		all := load.Columns
		load.Columns = nil
		for _, column := range columns {
			load.Columns = append(load.Columns, all[column])
		}
		_, err := s.tryLoad(conn, load, rowsOf(row))
		s.must(err)
	}
	partial(dialect.Insert, nil, record.Row{text("new")}, 2)
	partial(dialect.Insert, nil, record.Row{integer(0), null, text("zero")}, 0, 1, 2)
	partial(dialect.Insert, nil, record.Row{integer(6), integer(50)}, 1, 0)
	partial(dialect.Upsert, []int{0}, pair(50, "kept"), 0, 2)
	partial(dialect.Upsert, []int{0}, pair(60, "added"), 0, 2)
	s.commit(conn)
	s.holds("SELECT * FROM {{t}} ORDER BY id", "0|NULL|NULL|zero", "1|3|9|new", "50|6|36|kept", "60|3|9|added")
}
