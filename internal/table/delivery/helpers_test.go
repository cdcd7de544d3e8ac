package delivery

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var eachServer = dbtest.EachServer

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLedger(t *testing.T, url string) *Ledger {
	t.Helper()
	database, err := open.Database(url, dialect.Options{})
	must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	return &Ledger{Database: database, Table: schema.TableName{Name: "levada_ledger"}, Run: Digest("test"), Generation: 1}
}

func openLedger(t *testing.T, url string) *Ledger {
	t.Helper()
	ledger := newLedger(t, url)
	must(t, ledger.Open(t.Context(), "write"))
	return ledger
}

func (l Ledger) next() *Ledger {
	l.Generation++
	return &l
}

// rowsOf makes rows from texts such as "1|a|NULL". The fitters convert them.
func rowsOf(lines ...string) []indexedRow {
	rows := make([]indexedRow, len(lines))
	for i, line := range lines {
		for cell := range strings.SplitSeq(line, "|") {
			v := value.Text(cell)
			if cell == "NULL" {
				v = record.Value{}
			}
			rows[i].values = append(rows[i].values, v)
		}
	}
	return rows
}

func numbered(count int, line func(n string, i int) string) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = line(strconv.Itoa(i), i)
	}
	return lines
}

// jobFor inserts lines into every column of the table t.
func jobFor(t *testing.T, ledger *Ledger, lines ...string) Job {
	t.Helper()
	conn, err := ledger.Database.Writer(t.Context())
	must(t, err)
	defer conn.Release()
	table, err := conn.Describe(t.Context(), schema.TableName{Name: "t"})
	must(t, err)
	plan := &Plan{Load: dialect.Load{Table: table.Name, Statement: dialect.Insert, Columns: table.Columns}, Transactional: table.Transactional}
	for i := range table.Columns {
		plan.Fields = append(plan.Fields, i)
	}
	return Job{Database: ledger.Database, Ledger: ledger, Key: "key", Plan: plan, Expected: int64(len(lines)), Rows: sourceOf(lines)}
}

func sourceOf(lines []string) func() (dialect.RowSource, error) {
	return func() (dialect.RowSource, error) {
		rows := rowList(rowsOf(lines...))
		return &rows, nil
	}
}

// beforeEnd calls end, whose error takes the place of io.EOF, after the last row.
func beforeEnd(job Job, end func() error) Job {
	rows := job.Rows
	job.Rows = func() (dialect.RowSource, error) {
		source, err := rows()
		return readFunc(func() (record.Row, error) {
			row, err := source.Read()
			if isEnd(err) {
				if fault := end(); fault != nil {
					return nil, fault
				}
			}
			return row, err
		}), err
	}
	return job
}

type readFunc func() (record.Row, error)

func (f readFunc) Read() (record.Row, error) { return f() }

func deliver(t *testing.T, job Job) Outcome {
	t.Helper()
	outcome, err := Deliver(t.Context(), job)
	must(t, err)
	return outcome
}

func wantRows(t *testing.T, db *dbtest.Database, query string, want ...string) {
	t.Helper()
	if got := db.Rows(t, query); !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func wantRejects(t *testing.T, outcome Outcome, want ...int64) {
	t.Helper()
	var got []int64
	for _, reject := range outcome.Rejects {
		got = append(got, reject.Row)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("rejected %+v, want rows %v", outcome.Rejects, want)
	}
}

// countingDatabase counts the calls of Load.
type countingDatabase struct {
	dialect.Database
	loads int
}

type countingConn struct {
	dialect.Conn
	loads *int
}

func (d *countingDatabase) Writer(ctx context.Context) (dialect.Conn, error) {
	conn, err := d.Database.Writer(ctx)
	return countingConn{conn, &d.loads}, err
}

func (c countingConn) Load(ctx context.Context, load dialect.Load, rows dialect.RowSource) (int64, error) {
	*c.loads++
	return c.Conn.Load(ctx, load, rows)
}
