package conformance

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// testLoggedTypes sends each value through an insert, both sides of an update, and a delete.
func testLoggedTypes(f *following) {
	var tables, creates, writes, deletes []string
	cases := slices.DeleteFunc(slices.Clone(f.engine.types), func(c typeCase) bool { return f.lacks(c.on) })
	for i, c := range cases {
		table := fmt.Sprintf("{{t%d}}", i)
		tables, creates = append(tables, fmt.Sprint("t", i)), append(creates, "CREATE TABLE "+table+" (id {{INT}} PRIMARY KEY, v "+c.sql+")")
		if f.db.Engine() == "postgres" {
			creates = append(creates, "ALTER TABLE "+table+" REPLICA IDENTITY FULL")
		}
		for id, cell := range append(slices.Clone(c.cells), cell{"NULL", null}) {
			writes = append(writes, fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, id, cell.literal))
		}
		writes, deletes = append(writes, "UPDATE "+table+" SET id = id + 1000"), append(deletes, "DELETE FROM "+table)
	}
	f.must(f.trySetUp(creates...))
	reader := f.read(f.establish("", tables...))
	f.must(f.trySetUp(writes...))

	conn := f.reader(f.db)
	catalogue, err := conn.Catalogue(f.Context(), nil)
	f.must(err)
	stored, fields := make([][]record.Row, len(cases)), make([][]record.Field, len(cases))
	for i, table := range tables {
		stored[i] = f.query(conn, "SELECT * FROM "+f.quoted(table)+" ORDER BY id")
		rows, err := conn.Query(f.Context(), "SELECT * FROM "+f.quoted(table))
		f.must(err)
		fields[i] = slices.Clone(rows.Schema().Fields)
		f.must(rows.Close())
	}
	conn.Release()
	f.must(f.trySetUp(deletes...))
	changes := f.drain(reader)

	for i, c := range cases {
		f.run(c.sql, func(s *suite) {
			name, counts := f.stream.Tables[i], map[change.Operation]int{}
			definition := catalogue.Tables[slices.IndexFunc(catalogue.Tables, func(t *schema.Definition) bool { return t.Name == name })]
			for _, got := range changes {
				if got.Table.Name != name {
					continue
				}
				counts[got.Operation]++
				for j, field := range got.Table.Fields {
					if field.SQLType != "" && field.SQLType != definition.Columns[j].Type.SQL {
						s.Fatalf("the log has type %q, and the catalogue %q", field.SQLType, definition.Columns[j].Type.SQL)
					}
				}
				if diff := cmp.Diff(fields[i], got.Table.Fields, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(record.Field{}, "SQLType")); diff != "" {
					s.Fatalf("fields (-query +log):\n%s", diff)
				}
				if (got.Before == nil) != (got.Operation == change.Insert) || (got.After == nil) != (got.Operation == change.Delete) {
					s.Fatalf("%s has the rows %v and %v", got.Operation, got.Before, got.After)
				}
				for _, row := range []record.Row{got.Before, got.After} {
					if row == nil {
						continue
					}
					if v, want := row[1], stored[i][row[0].Int%1000][1]; v.Kind != want.Kind || v.Int != want.Int || !bytes.Equal(v.Bytes, want.Bytes) {
						s.Errorf("%s has %s (%#x), and a query %s (%#x)", got.Operation, show(v), v.Int, show(want), want.Int)
					}
				}
			}
			if n := len(c.cells) + 1; counts[change.Insert] != n || counts[change.Update] != n || counts[change.Delete] != n {
				s.Errorf("the log has %v, want %d of each", counts, n)
			}
		})
	}
}

func testWriting(f *following) {
	f.setUp(twoTables)
	f.establish("", "a")
	conn := f.begin()
	f.exec(conn, "INSERT INTO {{a}} VALUES (1, 1)")
	writing, err := f.log.Writing(f.Context(), f.stream.Tables)
	// Others need a privilege to see it.
	if f.must(err); !writing && f.db.Engine() == "postgres" {
		f.Errorf("an open transaction is not seen")
	}
	f.commit(conn)
	f.must(f.await(background(func() (err error) {
		for writing = true; writing && err == nil; time.Sleep(10 * time.Millisecond) {
			writing, err = f.log.Writing(f.Context(), f.stream.Tables)
		}
		return err
	})))
}

func testAdmit(f *following) {
	f.setUp(`CREATE TABLE {{t}} (id {{INT}} PRIMARY KEY, s {{SHORT}}, d DECIMAL(12,2), due DATE, b {{OCTETS}});
		INSERT INTO {{t}} VALUES (1, 'ant', 9.5, '2020-01-02', 'x'), (2, 'ANT', 10, '1969-12-31', ''), (3, NULL, NULL, NULL, NULL), (10, 'o''k "?', -1, '2020-01-01', 'y')`)
	conn := f.reader(f.db)
	catalogue, err := conn.Catalogue(f.Context(), nil)
	f.must(err)
	table, rows := catalogue.Tables[0], f.query(conn, "SELECT * FROM {{t}} ORDER BY id")
	for _, condition := range []string{
		"id > 2", "s = 'ant'", "s > 'B' OR s IS NULL", "d < 10", "due >= '2020-01-02'", "b = 'x'", "s LIKE '%?'", "{{t}}.id = 2 -- two",
		f.db.QuoteTable(table.Name) + ".id = 3",
	} {
		admitted, err := f.log.Admit(f.Context(), table, f.sql(condition), []string{"id", "s", "d", "due", "b"}, rows)
		f.must(err)
		var got []record.Row
		for i, row := range rows {
			if admitted[i] {
				got = append(got, row[:1])
			}
		}
		f.equal(lines(got), f.witnessed("SELECT id FROM {{t}} WHERE "+condition+"\n ORDER BY id")...)
	}
}
