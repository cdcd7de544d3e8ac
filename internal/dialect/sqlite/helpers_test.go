package sqlite_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string, options dialect.Options) dialect.Database {
	t.Helper()
	db, err := sqlite.Open(url, options)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func reader(t *testing.T, from interface {
	Reader(context.Context) (dialect.Conn, error)
}) dialect.Conn {
	t.Helper()
	conn, err := from.Reader(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	return conn
}

// begin leases the writer and starts a transaction.
func begin(t *testing.T, db dialect.Database) dialect.Conn {
	t.Helper()
	conn, err := db.Writer(t.Context())
	must(t, err)
	t.Cleanup(conn.Release)
	must(t, conn.Begin(t.Context()))
	return conn
}

func exec(t *testing.T, conn dialect.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql)
	must(t, err)
}

// show spells a row with the kind of each value.
func show(row record.Row) string {
	cells := make([]string, len(row))
	for i, v := range row {
		cells[i] = fmt.Sprintf("%s:%s", v.Kind, value.AppendText(nil, v))
	}
	return strings.Join(cells, "|")
}

func drain(t *testing.T, rows dialect.Rows) (shown []string) {
	t.Helper()
	defer rows.Close()
	for {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // an error that wraps io.EOF is a cut stream
			return shown
		}
		must(t, err)
		shown = append(shown, show(row))
	}
}

func query(t *testing.T, conn dialect.Conn, sql string, args ...record.Value) []string {
	t.Helper()
	rows, err := conn.Query(t.Context(), sql, args...)
	must(t, err)
	return drain(t, rows)
}

type source []record.Row

func (s *source) Read() (row record.Row, err error) {
	if len(*s) == 0 {
		return nil, io.EOF
	}
	row, *s = (*s)[0], (*s)[1:]
	return row, nil
}

// load writes to every column of a table. The first column is the key.
func load(t *testing.T, conn dialect.Conn, table string, statement dialect.Statement, rows dialect.RowSource) error {
	t.Helper()
	described, err := conn.Describe(t.Context(), schema.TableName{Name: table})
	must(t, err)
	plan := dialect.Load{Table: described.Name, Statement: statement, Columns: described.Columns}
	if statement != dialect.Insert {
		plan.Keys = []int{0}
	}
	return conn.Attempt(t.Context(), func() error {
		_, err := conn.Load(t.Context(), plan, rows)
		return err
	})
}

func wantError(t *testing.T, err error, cause dialect.Cause, mention string) {
	t.Helper()
	if err == nil || dialect.CauseOf(err) != cause || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v with cause %d, want cause %d and a mention of %q", err, dialect.CauseOf(err), cause, mention)
	}
}

func wantRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got %.600q\nwant %.600q", got, want)
	}
}
