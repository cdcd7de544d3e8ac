package mysql

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// The awkward server has no LOAD DATA LOCAL, a small packet, and TLS.
var awkward struct {
	once   sync.Once
	server *dbtest.Server
	err    error
}

const awkwardPacket = 4 << 20

func TestMain(m *testing.M) {
	defer dbtest.StopShared()
	m.Run()
	if awkward.server != nil {
		awkward.server.Stop()
	}
}

func awkwardDatabase(t testing.TB) *dbtest.Database {
	t.Helper()
	awkward.once.Do(func() {
		awkward.server, awkward.err = dbtest.StartMariaDB(dbtest.Settings{TLS: true, Extra: map[string]string{
			"local_infile": "0", "max_allowed_packet": fmt.Sprint(awkwardPacket),
		}})
	})
	dbtest.Require(t, awkward.err)
	db, err := awkward.server.NewDatabase()
	dbtest.Require(t, err)
	return db
}

// bothPaths runs a test with LOAD DATA LOCAL and without.
func bothPaths(t *testing.T, test func(t *testing.T, server *dbtest.Database)) {
	t.Run("infile", func(t *testing.T) { test(t, dbtest.MariaDB(t)) })
	t.Run("insert", func(t *testing.T) { test(t, awkwardDatabase(t)) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, url string, options dialect.Options) dialect.Database {
	t.Helper()
	db, err := Open(url, options)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func lease(t testing.TB, db dialect.Database) dialect.Conn {
	t.Helper()
	conn, err := db.Writer(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	return conn
}

func connect(t testing.TB, server *dbtest.Database) dialect.Conn {
	t.Helper()
	return lease(t, open(t, server.URL, dialect.Options{}))
}

func exec(t testing.TB, conn dialect.Conn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		if _, err := conn.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
}

func tryQuery(t testing.TB, conn dialect.Conn, sql string, args ...record.Value) ([]record.Row, error) {
	rows, err := conn.Query(t.Context(), sql, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []record.Row
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		row = slices.Clone(row)
		for i, v := range row {
			row[i].Bytes = slices.Clone(v.Bytes)
			if field := rows.Schema().Fields[i]; v.Kind != record.Null && v.Kind != field.Kind && !slices.Contains(field.Also, v.Kind) {
				t.Errorf("%s: a %s in the field %+v", sql, v.Kind, field)
			}
		}
		all = append(all, row)
	}
}

func query(t testing.TB, conn dialect.Conn, sql string, args ...record.Value) []record.Row {
	t.Helper()
	rows, err := tryQuery(t, conn, sql, args...)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// show spells each row's values, joined by "|".
func show(rows []record.Row) (lines []string) {
	for _, row := range rows {
		var cells []string
		for _, v := range row {
			if cells = append(cells, string(value.AppendText(nil, v))); v.Kind == record.Null {
				cells[len(cells)-1] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// textRows is the inverse of show. Loading fits the texts to their columns.
func textRows(lines ...string) (rows []record.Row) {
	for _, line := range lines {
		var row record.Row
		for cell := range strings.SplitSeq(line, "|") {
			if row = append(row, value.Text(cell)); cell == "NULL" {
				row[len(row)-1] = record.Value{}
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func wantLines(t testing.TB, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

// wantCause returns the column at fault.
func wantCause(t testing.TB, err error, cause dialect.Cause, mentions ...string) string {
	t.Helper()
	known, ok := errors.AsType[*dialect.Error](err)
	if !ok || known.Cause != cause {
		t.Fatalf("got %v (cause %d), want cause %d", err, dialect.CauseOf(err), cause)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			t.Errorf("%q does not mention %q", err, mention)
		}
	}
	return known.Column
}

type fittedRows struct {
	rows    []record.Row
	fitters []*schema.Fitter
}

func (f *fittedRows) Read() (record.Row, error) {
	if len(f.rows) == 0 {
		return nil, io.EOF
	}
	row := slices.Clone(f.rows[0])
	f.rows = f.rows[1:]
	for i := range row {
		if err := f.fitters[i].Fit(&row[i]); err != nil {
			return nil, badValue("", err)
		}
	}
	return row, nil
}

func describe(t testing.TB, conn dialect.Conn, name string) *schema.Table {
	t.Helper()
	table, err := conn.Describe(t.Context(), schema.TableName{Name: name})
	must(t, err)
	return table
}

// load commits rows, or none of them.
func load(t testing.TB, db dialect.Database, name string, statement dialect.Statement, rows []record.Row, keys ...int) error {
	t.Helper()
	conn := lease(t, db)
	defer conn.Release()
	must(t, conn.Begin(t.Context()))
	if err := loadOn(t, conn, name, statement, rows, keys...); err != nil {
		return err
	}
	return conn.Commit(t.Context())
}

func loadOn(t testing.TB, conn dialect.Conn, name string, statement dialect.Statement, rows []record.Row, keys ...int) error {
	t.Helper()
	table := describe(t, conn, name)
	source := &fittedRows{rows: rows}
	for _, column := range table.Columns {
		source.fitters = append(source.fitters, schema.NewFitter(column))
	}
	_, err := conn.Load(t.Context(), dialect.Load{Table: table.Name, Statement: statement, Columns: table.Columns, Keys: keys}, source)
	return err
}

func await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// running counts the user's other sessions that are running a statement with this text in it.
func running(t testing.TB, server *dbtest.Database, text string) int {
	return len(server.Rows(t, "SELECT ID FROM information_schema.PROCESSLIST WHERE ID <> CONNECTION_ID() AND COMMAND <> 'Sleep' AND INFO LIKE '%"+text+"%'"))
}
