package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// testTypes reads each type's edges, and copies them with each statement that
// stores values, since a dialect may take another path for each.
func testTypes(s *suite) {
	for i, c := range s.engine.types {
		if s.lacks(c.on) {
			continue
		}
		s.run(c.sql, func(s *suite) {
			name := fmt.Sprint("duplicate", i)
			original, duplicate := fmt.Sprintf("{{original%d}}", i), "{{"+name+"}}"
			cells := append(slices.Clone(c.cells), cell{"NULL", null})
			inserts := ""
			for id, cell := range cells {
				inserts += fmt.Sprintf("; INSERT INTO %s VALUES (%d, %s)", original, id, cell.literal)
			}
			s.setUp("CREATE TABLE %s (id {{INT}} PRIMARY KEY, v %s); CREATE TABLE %s (id {{INT}} PRIMARY KEY, v %[2]s)%[4]s", original, c.sql, duplicate, inserts)

			conn := s.reader(s.db)
			// A dialect may also take another path for a query with parameters.
			plain := s.query(conn, "SELECT v FROM "+original+" ORDER BY id")
			bound := s.query(conn, "SELECT v FROM "+original+" WHERE id >= ? ORDER BY id", integer(0))
			if len(plain) != len(cells) || len(bound) != len(cells) {
				s.Fatalf("read %d and %d rows of %d", len(plain), len(bound), len(cells))
			}
			for id, cell := range cells {
				if got := plain[id][0]; !same(got, bound[id][0]) || cell.want.Kind != anyForm.Kind && !same(got, cell.want) {
					s.Errorf("%s reads as %s, and with a parameter as %s; want %s", cell.literal, show(got), show(bound[id][0]), show(cell.want))
				}
			}

			shown := "SELECT id, CASE WHEN v IS NULL THEN 1 ELSE 0 END, " + fill(c.show, "v") + " FROM "
			want := s.witnessed(shown + original + " ORDER BY id")
			for _, statement := range []dialect.Statement{dialect.Insert, dialect.Upsert, dialect.Update, dialect.InsertIgnore} {
				s.run(string(statement), func(s *suite) {
					keys, reset := []int{0}, "UPDATE "+duplicate+" SET v = NULL"
					switch statement {
					case dialect.Insert:
						keys = nil
					case dialect.InsertIgnore:
						reset = "DELETE FROM " + duplicate
					}
					writer := s.writer()
					s.exec(writer, reset)
					writer.Release()
					s.load(name, statement, keys, s.extract("SELECT * FROM "+original))
					s.holds(shown+duplicate+" ORDER BY id", want...)
				})
			}
		})
	}
}

// testRefusals offers values that a server would round, cut or replace.
func testRefusals(s *suite) {
	var tables []string
	for i, c := range s.engine.refusals {
		tables = append(tables, fmt.Sprintf("CREATE TABLE {{refusing%d}} (id {{INT}} UNIQUE, v %s)", i, c.sql))
	}
	s.setUp("%s", strings.Join(tables, ";"))
	for i, c := range s.engine.refusals {
		s.run(fmt.Sprintf("%s %.30s", c.sql, show(c.value)), func(s *suite) {
			conn, table := s.begin(), fmt.Sprint("refusing", i)
			for statement, keys := range map[dialect.Statement][]int{dialect.Insert: nil, dialect.Upsert: {0}, dialect.InsertIgnore: {0}} {
				_, err := s.tryLoad(conn, s.plan(conn, table, statement, keys...), rowsOf(record.Row{integer(1), c.value}))
				if stored := s.query(conn, "SELECT v FROM "+s.quoted(table)); len(stored) > 0 {
					s.Fatalf("%s stored %s", statement, show(stored[0][0]))
				}
				s.fails(err, dialect.BadData)
			}
			s.commit(conn)
			s.fails(s.loadAlone(table, rowsOf(record.Row{integer(1), c.value})), dialect.BadData)
		})
	}
}

// testLargeValue passes values that outgrow the buffers of drivers and dialects.
func testLargeValue(s *suite) {
	s.setUp("CREATE TABLE {{large}} (id {{INT}} PRIMARY KEY, t {{TEXT}}, b {{BYTES}})")
	words, raw := text(strings.Repeat("ж\\\t😀\n", 150_000)), blob(strings.Repeat("\x00\xff\\'\n", 300_000))
	s.load("large", dialect.Insert, nil, rowsOf(
		record.Row{integer(1), text("before"), blob("")}, record.Row{integer(2), words, raw}, record.Row{integer(3), text("after"), null}))
	s.holds("SELECT id, {{SIZE}}(b) FROM {{large}} ORDER BY id", "1|0", "2|1500000", "3|NULL")
	if row := s.query(s.reader(s.db), "SELECT t, b FROM {{large}} WHERE id = 2")[0]; !same(row[0], words) || !same(row[1], raw) {
		s.Errorf("the values changed")
	}
}

func testAwkwardNames(s *suite) {
	// A server may refuse some characters in any name.
	table := s.naming.Fit(dialect.TableName, "Line \"Item\" `?` [o'k].x", 0)
	columns := []string{"Id", "group", `a"b`, "a`b", "x.y?", "a b", `back\`, "$1", "@v", "%s", "é中", "-- /*", "a]b", ":1"}
	for i, column := range columns {
		columns[i] = s.naming.Fit(dialect.ColumnName, column, 0)
	}
	definitions := []string{s.db.Quote(columns[0]) + " {{INT}} PRIMARY KEY"}
	for _, column := range columns[1:] {
		definitions = append(definitions, s.db.Quote(column)+" {{INT}}")
	}
	s.must(s.trySetUp("CREATE TABLE " + s.quoted(table) + " (" + strings.Join(definitions, ", ") + ")"))
	row := func(id, others int64) record.Row {
		return append(record.Row{integer(id)}, slices.Repeat(record.Row{integer(others)}, len(columns)-1)...)
	}
	s.load(table, dialect.Insert, nil, rowsOf(row(1, 0), row(2, 0), row(3, 0)))
	s.load(table, dialect.Upsert, []int{0}, rowsOf(row(1, 5), row(4, 5)))
	s.load(table, dialect.InsertIgnore, []int{0}, rowsOf(row(1, 6), row(5, 6)))
	s.load(table, dialect.Update, []int{0}, rowsOf(row(2, 7)))
	s.load(table, dialect.Delete, []int{0, 2, 4, 6}, rowsOf(row(3, 0)))
	want := lines([]record.Row{row(1, 5), row(2, 7), row(4, 5), row(5, 6)})
	s.holds("SELECT * FROM "+s.quoted(table)+" ORDER BY 1", want...)

	conn := s.reader(s.db)
	query := dialect.Select{Table: s.describe(conn, table).Name, Where: []string{s.db.Quote("x.y?") + " > ?"}, OrderBy: []string{s.db.Quote("Id")}}
	for _, column := range columns {
		query.Columns = append(query.Columns, s.db.Quote(column))
	}
	s.equal(lines(s.query(conn, s.db.Select(query), integer(0))), want...)
	rows, err := conn.Query(s.Context(), s.db.Select(query), integer(9))
	s.must(err)
	defer rows.Close()
	var fields []string
	for _, field := range rows.Schema().Fields {
		fields = append(fields, field.Name)
	}
	s.equal(fields, columns...)
}

func testParameters(s *suite) {
	s.setUp("CREATE TABLE {{t}} (id {{BIGINT}} PRIMARY KEY, t {{PHRASE}}, b {{OCTETS}}, f {{DOUBLE}}, d DECIMAL(12,2), due DATE)")
	conn := s.writer()
	var want []string
	for i, words := range awkwardTexts {
		if words == "" && s.server.EmptyIsNull {
			continue
		}
		s.exec(conn, "INSERT INTO {{t}} (id, t, b) VALUES (?, ?, ?)", integer(int64(i)), text(words), blob("\x00\xff"+words))
		want = append(want, fmt.Sprintf("%X", words))
		found := s.query(conn, "SELECT t, b FROM {{t}} WHERE t = ? AND id = ?", text(words), integer(int64(i)))
		s.equal(lines(found), words+"|\x00\xff"+words)
	}
	if s.engine.hex != "" {
		s.holds("SELECT "+fill(s.engine.hex, "t")+" FROM {{t}} ORDER BY id", want...)
	}

	s.exec(conn, "INSERT INTO {{t}} (id, f, d, due) VALUES (?, ?, ?, ?)", integer(-1<<63), float(0.30000000000000004), decimal("-12.25"), date(1969, 12, 31))
	s.holds("SELECT id FROM {{t}} WHERE f = 0.30000000000000004{{EXACT}} AND d = -12.25 AND due = {{DAY}}'1969-12-31'", "-9223372036854775808")
	s.exec(conn, "INSERT INTO {{t}} VALUES (-1, ?, ?, ?, ?, ?)", null, null, null, null, null)
	s.holds("SELECT * FROM {{t}} WHERE id = -1", "-1|NULL|NULL|NULL|NULL|NULL")
	if !s.server.EmptyIsNull {
		// Empty values may have nil bytes, and are not NULL for that.
		s.exec(conn, "INSERT INTO {{t}} (id, t, b) VALUES (-2, ?, ?)", record.Value{Kind: record.String}, record.Value{Kind: record.Bytes})
		s.holds("SELECT id FROM {{t}} WHERE id < 0 AND {{SIZE}}(t) = 0 AND {{SIZE}}(b) = 0", "-2")
	}

	s.equal(lines(s.query(conn, "SELECT '?' a, 'it''s ?' b, id /* ? */ FROM {{t}} -- ?\n WHERE id = ?", integer(1))), "?|it's ?|1")
	s.equal(lines(s.query(conn, "SELECT '??'{{DUAL}}")), "??")
	for _, args := range [][]record.Value{{integer(1)}, {integer(1), integer(2), integer(3)}} {
		_, err := s.tryQuery(conn, "SELECT id FROM {{t}} WHERE id IN (?, ?)", args...)
		s.fails(err, dialect.BadStatement)
	}
}
