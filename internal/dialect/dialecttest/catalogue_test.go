package dialecttest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
)

func testDescribe(s *suite) {
	name := dialect.QuoteWith(s.engine.quote, "Tile_s")
	s.setUp(`CREATE TABLE %s (b INT NOT NULL, gone INT, a INT NOT NULL, w INT DEFAULT 3, note VARCHAR(9),
			area INT GENERATED ALWAYS AS (w * w) STORED, PRIMARY KEY (a, b));
		ALTER TABLE %[1]s DROP COLUMN gone;
		CREATE TABLE tilexs (code INT NOT NULL UNIQUE);
		CREATE VIEW widths AS SELECT w FROM %[1]s`, name)
	conn := s.reader(s.db)
	table := s.describe(conn, "Tile_s")
	var columns []string
	for _, c := range table.Columns {
		columns = append(columns, fmt.Sprintf("%s required:%t generated:%t", c.Name, c.NotNull && !c.HasDefault, c.Generated))
		if c.Type.SQL == "" || c.Name == "w" && !c.HasDefault {
			s.Errorf("column %+v lacks its type or its default", c)
		}
	}
	s.equal(columns, "b required:true generated:false", "a required:true generated:false", "w required:false generated:false",
		"note required:false generated:false", "area required:false generated:true")
	s.equal(table.PrimaryKey, "a", "b")
	if !table.Transactional {
		s.Error("an ordinary table is not transactional")
	}
	for _, spelling := range []schema.TableName{table.Name, {Name: "TILE_S"}, {Name: "tile_s"}} {
		again, err := conn.Describe(s.Context(), spelling)
		s.must(err)
		s.equal([]string{again.Name.Name}, "Tile_s")
		s.query(conn, "SELECT * FROM "+s.db.QuoteTable(again.Name))
	}
	s.equal(s.describe(conn, "tilexs").PrimaryKey)
	if view := s.describe(conn, "widths"); len(view.Columns) != 1 || view.Columns[0].Name != "w" {
		s.Errorf("the view is %+v", view)
	}
	for _, missing := range []schema.TableName{{Name: "later"}, {Name: "tile%"}, {Name: "o'k\\"}, {Schema: "elsewhere", Name: "tilexs"}} {
		_, err := conn.Describe(s.Context(), missing)
		s.fails(err, dialect.Missing)
	}

	// Nothing stale survives a change to the catalogue.
	s.query(conn, "SELECT * FROM tilexs WHERE code > ?", integer(0))
	s.setUp("CREATE TABLE later (v INT); ALTER TABLE tilexs ADD COLUMN more INT; INSERT INTO tilexs VALUES (1, 2)")
	s.equal([]string{s.describe(conn, "later").Columns[0].Name, fmt.Sprint(len(s.describe(conn, "tilexs").Columns))}, "v", "2")
	s.equal(lines(s.query(conn, "SELECT * FROM tilexs WHERE code > ?", integer(0))), "1|2")
}

// testKeyOrder takes each row's key as a bound, and wants the rows on either
// side of it to be those that the server's own ORDER BY puts there.
func testKeyOrder(s *suite) {
	for i, c := range s.engine.keys {
		if s.lacks(c.mariaDBOnly) {
			continue
		}
		s.run(strings.Join(c.types, ","), func(s *suite) {
			name := fmt.Sprint("keyed", i)
			var keys, definitions, rows []string
			for k, sql := range c.types {
				keys = append(keys, fmt.Sprint("k", k))
				definitions = append(definitions, keys[k]+" "+sql)
			}
			for id, row := range c.rows {
				rows = append(rows, fmt.Sprintf("INSERT INTO %s VALUES (%s, %d)", name, row, id))
			}
			if c.setup != "" {
				s.setUp("%s", c.setup)
			}
			key := strings.Join(keys, ", ")
			s.setUp("CREATE TABLE %s (%s, id INT, UNIQUE (%s)); %s", name, strings.Join(definitions, ", "), key, strings.Join(rows, ";"))
			order := s.plain.Rows(s, "SELECT id FROM "+name+" ORDER BY "+key)

			conn := s.reader(s.db)
			table := s.describe(conn, name)
			for at, row := range s.query(conn, s.db.Select(dialect.Select{Table: table.Name, Columns: keys, OrderBy: keys})) {
				bound := make([]string, len(keys))
				for k := range keys {
					var err error
					bound[k], err = s.db.Literal(table.Columns[k], row[k])
					s.must(err)
				}
				for operator, want := range map[string][]string{"<": order[:at], "<=": order[:at+1], ">": order[at+1:], ">=": order[at:]} {
					sql := s.db.Select(dialect.Select{Table: table.Name, Columns: []string{"id"}, Where: []string{s.db.Compare(keys, operator, bound)}, OrderBy: keys})
					if got := lines(s.query(conn, sql)); !slices.Equal(got, want) {
						s.Errorf("%s gives %v, want %v", sql, got, want)
					}
				}
			}
		})
	}
}

func testSelect(s *suite) {
	s.numbers()
	conn := s.reader(s.db)
	for want, query := range map[string]dialect.Select{
		"0 1":         {OrderBy: []string{"n"}, Limit: 2},
		"998 999":     {OrderBy: []string{"n"}, Limit: 5, Offset: 998},
		"":            {OrderBy: []string{"n"}, Limit: 1, Offset: 1 << 40},
		"997 995":     {OrderBy: []string{"n % 2", "n"}, Descending: true, Limit: 2, Offset: 1},
		"1 998 999":   {OrderBy: []string{"n"}, Where: []string{"n < 2 OR n > 997", "n > 0"}},
		"999 998 997": {OrderBy: []string{"n"}, Descending: true, Where: []string{"n > 996"}},
	} {
		query.Table, query.Columns = schema.TableName{Name: "numbers"}, []string{s.db.Quote("n")}
		s.equal(lines(s.query(conn, s.db.Select(query))), strings.Fields(want)...)
	}
	s.equal([]string{s.db.Engine()}, s.plain.Engine)
}
