package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func testDescribe(s *suite) {
	s.setUp(`CREATE TABLE {{Tile_s}} (b {{INT}} NOT NULL, gone {{INT}}, a {{INT}} NOT NULL, w {{INT}} DEFAULT 3, note {{SHORT}},
			area {{AREA}}, PRIMARY KEY (a, b));
		ALTER TABLE {{Tile_s}} DROP COLUMN gone;
		CREATE TABLE {{tilexs}} (code {{INT}} NOT NULL UNIQUE);
		CREATE VIEW {{view_widths}} AS SELECT w FROM {{Tile_s}}`)
	conn := s.reader(s.db)
	table := s.describe(conn, "Tile_s")
	var columns []string
	for _, c := range table.Columns {
		columns = append(columns, fmt.Sprintf("%s required:%t generated:%t", strings.ToLower(c.Name), c.NotNull && !c.HasDefault, c.Generated))
		if c.Type.SQL == "" || c.Name == s.fold("w") && !c.HasDefault {
			s.Errorf("column %+v lacks its type or its default", c)
		}
	}
	s.equal(columns, "b required:true generated:false", "a required:true generated:false", "w required:false generated:false",
		"note required:false generated:false", "area required:false generated:true")
	s.equal(table.PrimaryKey, s.fold("a"), s.fold("b"))
	if !table.Transactional {
		s.Errorf("an ordinary table is not transactional")
	}
	for _, spelling := range []schema.TableName{table.Name, {Name: strings.ToUpper(table.Name.Name)}, {Name: strings.ToLower(table.Name.Name)}} {
		again, err := conn.Describe(s.Context(), spelling)
		s.must(err)
		s.equal([]string{again.Name.Name}, s.table("Tile_s").Name)
		s.query(conn, "SELECT * FROM "+s.db.QuoteTable(again.Name))
	}
	s.equal(s.describe(conn, "tilexs").PrimaryKey)
	if view := s.describe(conn, "view_widths"); len(view.Columns) != 1 || view.Columns[0].Name != s.fold("w") {
		s.Errorf("the view is %+v", view)
	}
	for _, missing := range []schema.TableName{
		s.table("later"), {Name: s.scratch.prefix + "tile%"}, {Name: s.scratch.prefix + "o'k\\"}, {Schema: "elsewhere", Name: s.table("tilexs").Name},
	} {
		_, err := conn.Describe(s.Context(), missing)
		s.fails(err, dialect.Missing)
	}

	// Nothing stale survives a change to the catalogue.
	s.query(conn, "SELECT * FROM {{tilexs}} WHERE code > ?", integer(0))
	s.setUp("CREATE TABLE {{later}} (v {{INT}}); ALTER TABLE {{tilexs}} ADD more {{INT}}; INSERT INTO {{tilexs}} VALUES (1, 2)")
	s.equal([]string{s.describe(conn, "later").Columns[0].Name, fmt.Sprint(len(s.describe(conn, "tilexs").Columns))}, s.fold("v"), "2")
	s.equal(lines(s.query(conn, "SELECT * FROM {{tilexs}} WHERE code > ?", integer(0))), "1|2")
}

// testKeyOrder takes each row's key as a bound, and wants the rows on either
// side of it to be those that the server's own ORDER BY puts there.
func testKeyOrder(s *suite) {
	for i, c := range s.engine.keys {
		if s.lacks(c.on) {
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
				rows = append(rows, fmt.Sprintf("INSERT INTO {{%s}} VALUES (%s, %d)", name, row, id))
			}
			if c.setup != "" {
				if err := s.trySetUp(c.setup); err != nil {
					s.Skipf("%v", err)
				}
			}
			key := strings.Join(keys, ", ")
			s.setUp("CREATE TABLE {{%s}} (%s, id {{INT}}, UNIQUE (%s)); %s", name, strings.Join(definitions, ", "), key, strings.Join(rows, ";"))
			order := s.witnessed("SELECT id FROM " + s.quoted(name) + " ORDER BY " + key)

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
		"997 995":     {OrderBy: []string{"CASE WHEN n IN (995, 997, 999) THEN 1 ELSE 0 END", "n"}, Descending: true, Limit: 2, Offset: 1},
		"1 998 999":   {OrderBy: []string{"n"}, Where: []string{"n < 2 OR n > 997", "n > 0"}},
		"999 998 997": {OrderBy: []string{"n"}, Descending: true, Where: []string{"n > 996"}},
	} {
		query.Table, query.Columns = s.table("numbers"), []string{s.db.Quote(s.fold("n"))}
		s.equal(lines(s.query(conn, s.db.Select(query))), strings.Fields(want)...)
	}
	counted := s.query(conn, s.db.Select(dialect.Select{Table: s.table("numbers"), Columns: []string{s.db.Count()}}))
	if len(counted) != 1 || !same(counted[0][0], integer(1000)) {
		s.Errorf("%s gives %v, want the integer 1000", s.db.Count(), counted)
	}
	s.equal(lines(s.query(conn, s.db.Select(dialect.Select{Query: s.sql("SELECT n FROM {{numbers}} WHERE n = 7"), Table: schema.TableName{Name: "q"}, Limit: 1}))), "7")
}
