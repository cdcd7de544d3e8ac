package postgres_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// captured is a database with one stream.
type captured struct {
	side
	log    dialect.Log
	stream dialect.Stream
}

func capturing(t *testing.T, db *dbtest.Database, sql string, tables ...string) *captured {
	t.Helper()
	c := &captured{side: opened(t, db, sql), stream: dialect.Stream{Name: "levada_" + db.Name}}
	c.log = c.pool.(dialect.Logged).Log()
	return c.of(tables...)
}

func public(name string) schema.TableName { return schema.TableName{Schema: "public", Name: name} }

func (c *captured) of(tables ...string) *captured {
	c.stream.Tables = nil
	for _, name := range tables {
		c.stream.Tables = append(c.stream.Tables, public(name))
	}
	return c
}

func (c *captured) establish(position string) string {
	c.t.Helper()
	position, err := c.log.Establish(c.t.Context(), c.stream, position)
	must(c.t, err)
	return position
}

func (c *captured) read(position string) dialect.LogReader {
	c.t.Helper()
	reader, err := c.log.Read(c.t.Context(), c.stream, position)
	must(c.t, err)
	c.t.Cleanup(func() { _ = reader.Close() })
	return reader
}

func cloneRow(row record.Row) record.Row {
	row = slices.Clone(row)
	for i := range row {
		row[i].Bytes = bytes.Clone(row[i].Bytes)
	}
	return row
}

// tryDrain returns copies of the changes up to the head. It gives up before the server would flush its log unasked.
func (c *captured) tryDrain(reader dialect.LogReader) (changes []change.Change, err error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), 8*time.Second)
	defer cancel()
	head, err := c.log.Head(ctx)
	for err == nil && !c.log.Reached(reader.Position(), head) {
		_, err = reader.Next(ctx, time.Now().Add(5*time.Millisecond), func(got *change.Change) error {
			kept := *got
			kept.Before, kept.After = cloneRow(got.Before), cloneRow(got.After)
			changes = append(changes, kept)
			return nil
		})
	}
	return changes, err
}

// yields checks the changes up to the head. An Unchanged value is "~", and a long one is cut.
func (c *captured) yields(reader dialect.LogReader, want ...string) []change.Change {
	c.t.Helper()
	changes, err := c.tryDrain(reader)
	must(c.t, err)
	var got []string
	for _, one := range changes {
		line := one.Operation.String() + " " + one.Table.Name.Name
		for _, row := range []record.Row{one.Before, one.After} {
			for i, v := range row {
				text := value.AppendText(nil, v)
				if v.Kind == record.Unchanged {
					text = []byte("~")
				}
				line += string(" |"[min(i, 1)]) + string(text[:min(len(text), 4)])
			}
		}
		got = append(got, line)
	}
	same(c.t, "changes", want, got)
	return changes
}

func (c *captured) isPurged(position string) {
	c.t.Helper()
	_, established := c.log.Establish(c.t.Context(), c.stream, position)
	_, read := c.log.Read(c.t.Context(), c.stream, position)
	for _, err := range []error{established, read} {
		if !errors.Is(err, dialect.ErrPurged) || dialect.CauseOf(err) != dialect.Unusable {
			c.t.Errorf("got %v, want ErrPurged", err)
		}
	}
}

// open starts a transaction, and returns its commit.
func (c *captured) open(sql string) func() {
	c.t.Helper()
	conn, err := c.pool.Writer(c.t.Context())
	must(c.t, err)
	c.t.Cleanup(conn.Release)
	must(c.t, conn.Begin(c.t.Context()))
	_, err = conn.Exec(c.t.Context(), sql)
	must(c.t, err)
	return func() { must(c.t, conn.Commit(c.t.Context())) }
}

func TestLogValuesAreThoseOfAQuery(t *testing.T) {
	db := dbtest.LoggedPostgres(t)
	db.AdminExec(t, "DROP EXTENSION IF EXISTS seg; CREATE EXTENSION seg")
	c := capturing(t, db, `ALTER ROLE CURRENT_USER SET DateStyle = 'German'; ALTER ROLE CURRENT_USER SET TimeZone = 'Asia/Kathmandu';
		ALTER ROLE CURRENT_USER SET extra_float_digits = -5; ALTER ROLE CURRENT_USER SET bytea_output = 'escape'; ALTER ROLE CURRENT_USER SET IntervalStyle = 'iso_8601';
		CREATE SCHEMA far; CREATE TYPE far."Mood" AS ENUM ('ok'); CREATE DOMAIN price AS numeric(7,2); CREATE DOMAIN dear AS price CHECK (VALUE > 1);
		CREATE DOMAIN feeling AS far."Mood"; CREATE DOMAIN codes AS char(3)[]; CREATE TYPE pair AS (at timestamptz, b bytea);
		CREATE TABLE t (id int PRIMARY KEY, gone int, a far."Mood", b dear, c feeling, d codes, e dear[], f pair, g seg, h timestamptz, i float8, j bytea,
			k interval, l "char", m regclass, n xml, o information_schema.cardinal_number, p daterange, q char(3), r date, s money, u aclitem);
		ALTER TABLE t DROP gone`, "t")
	reader := c.read(c.establish(""))
	c.Exec(t, `INSERT INTO t VALUES (1, 'ok', 2.5, 'ok', '{a}', '{3}', ('2020-01-02 03:04+00', '\x00'), '1 .. 2', '4714-11-24 00:00+00 BC', 0.1::float8 + 0.2, '\x5c00',
		'1 day', 'x', 't', '<a/>', 4, '[2020-01-02,)', 'a  ', '0001-02-29 BC', -0.05, pg_catalog.makeaclitem(0, 10, 'SELECT', false))`)
	changes, err := c.tryDrain(reader)
	must(t, err)
	with(t, c.pool.Reader, func(conn dialect.Conn) (any, error) {
		rows, err := conn.Query(t.Context(), "SELECT * FROM t")
		must(t, err)
		row, err := rows.Read()
		same(t, "row", row, changes[0].After)
		same(t, "fields", rows.Schema().Fields, changes[0].Table.Fields)
		return nil, err
	})
	table := tableIn(t, c.catalogue(), "t")
	var names []string
	for i, column := range table.Columns {
		same(t, column.Name, column.Type.SQL, changes[0].Table.Fields[i].SQLType)
		names = append(names, column.Name)
	}
	admitted, err := c.log.Admit(t.Context(), table, "ROW(t.*)::text = (SELECT ROW(stored.*)::text FROM public.t stored)", names, []record.Row{changes[0].After})
	must(t, err)
	same(t, "the row, as Admit types it", []bool{true}, admitted)

	// The types of a backlog may be gone by the time that it is read.
	must(t, reader.Close())
	c.Exec(t, "DROP DOMAIN price CASCADE; DROP SCHEMA far CASCADE")
	again, err := c.tryDrain(c.read(c.establish("")))
	must(t, err)
	same(t, "row", changes[0].After, again[0].After)
}

func TestLogOfAnotherEncoding(t *testing.T) {
	db := dbtest.LoggedPostgres(t)
	latin := *db
	latin.Name, latin.URL = db.Name+"_latin", db.URL+"_latin"
	db.AdminExec(t, "CREATE DATABASE "+latin.Name+" ENCODING 'LATIN1' TEMPLATE template0 OWNER "+db.User)
	c := capturing(t, &latin, `CREATE TABLE U&"\00e9 ""x" (s text PRIMARY KEY)`, `é "x`)
	reader := c.read(c.establish(""))
	c.Exec(t, `INSERT INTO U&"\00e9 ""x" VALUES (chr(255))`)
	c.yields(reader, `insert é "x ÿ`)
	must(t, c.log.Remove(t.Context(), c.stream.Name))
}

func TestLogLeavesOutWhatIsUnchanged(t *testing.T) {
	c := capturing(t, dbtest.LoggedPostgres(t), `CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL UNIQUE, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 1, repeat('x', 9000))`, "t")
	reader := c.read(c.establish(""))
	c.Exec(t, `UPDATE t SET n = 2; ANALYZE t; UPDATE t SET id = 5; ALTER TABLE t REPLICA IDENTITY USING INDEX t_n_key; UPDATE t SET n = 3;
		ALTER TABLE t REPLICA IDENTITY FULL; UPDATE t SET n = 4; ALTER TABLE t RENAME TO away; DELETE FROM away; ALTER TABLE away RENAME TO t`)
	got := c.yields(reader, "update t 1|2|~", "update t 1|~|~ 5|2|~", "update t ~|2|~ 5|3|~", "update t 5|3|xxxx 5|4|xxxx", "delete t 5|4|xxxx")
	same(t, "keys", [][]int{{0}, {1}, nil}, [][]int{got[1].Table.Key, got[2].Table.Key, got[3].Table.Key})
	same(t, "the table is reused", true, got[0].Table == got[1].Table)
}

func TestLogAdmitsByCollation(t *testing.T) {
	c := capturing(t, dbtest.LoggedPostgres(t), `CREATE TABLE t (s text COLLATE "und-x-icu", j jsonb)`)
	rows := slices.Repeat([]record.Row{{value.Text("a" + strings.Repeat("x", 1<<20)), value.Text(`{"k":1}`)}, {value.Text("c"), value.Text(`{"k":1}`)}}, 5)
	admitted, err := c.log.Admit(t.Context(), tableIn(t, c.catalogue(), "t"), "s < 'B' AND j ? 'k'", []string{"s", "j"}, rows)
	must(t, err)
	same(t, "admitted", slices.Repeat([]bool{true, false}, 5), admitted)
}

func TestCoversAcrossWraparound(t *testing.T) {
	covers, err := fresh(t, "").pool.(dialect.Logged).Log().Covers("8589934580:8589934600:8589934580,8589934597@1/0")
	must(t, err)
	for id, want := range map[int64]bool{1<<32 - 13: true, 1<<32 - 12: false, 1<<32 - 1: true, 4: true, 5: false, 7: true, 8: false, 9: false} {
		if covers(change.Transaction{Position: "0/FFFFFFF8", ID: id}) != want || covers(change.Transaction{Position: "1/0", ID: id}) {
			t.Errorf("transaction %d: want %v before the bound, and false at it", id, want)
		}
	}
}

func TestFingerprint(t *testing.T) {
	c := capturing(t, dbtest.LoggedPostgres(t), `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int PRIMARY KEY, n int, m mood[]); CREATE TABLE other (id int);
		CREATE TABLE top (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE mid PARTITION OF top FOR VALUES FROM (0) TO (9) PARTITION BY RANGE (id);
		CREATE TABLE leaf PARTITION OF mid FOR VALUES FROM (0) TO (5)`, "t", "leaf")
	c.establish("")
	last := ""
	changesWith := func(want bool, statements ...string) {
		for _, sql := range statements {
			c.AdminExec(t, sql)
			sum, err := c.log.Fingerprint(t.Context(), c.stream)
			must(t, err)
			same(t, sql, want, sum != last)
			last = sum
		}
	}
	changesWith(true, "SELECT")
	changesWith(false, "INSERT INTO t VALUES (1)", "TRUNCATE t, top", "VACUUM FULL t, top", "ANALYZE t, top", "REINDEX TABLE t", "CLUSTER t USING t_pkey",
		"VACUUM (FULL, FREEZE) pg_attribute, pg_inherits", "ALTER TABLE other ADD n int")
	changesWith(true, "ALTER TABLE t ADD x int", "ALTER TABLE t DROP x", "ALTER TABLE t ALTER n TYPE int USING n * 2", "ALTER TABLE t RENAME n TO o",
		"ALTER TABLE t REPLICA IDENTITY FULL", "ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'", "CREATE TABLE heir () INHERITS (t)",
		"CREATE TABLE cousin PARTITION OF top FOR VALUES FROM (9) TO (19)", "DROP TABLE cousin",
		"ALTER TABLE top DETACH PARTITION mid; ALTER TABLE top ATTACH PARTITION mid FOR VALUES FROM (0) TO (9)",
		"ALTER PUBLICATION "+c.stream.Name+" DROP TABLE leaf", "DROP TABLE leaf; CREATE TABLE leaf PARTITION OF mid FOR VALUES FROM (0) TO (5)")
}
