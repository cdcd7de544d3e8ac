package throttle

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestParse(t *testing.T) {
	for text, want := range map[string]Rate{
		"20MB": {20 << 20, true}, "20MiB/s": {20 << 20, true}, "1.5 kb / sec": {1536, true}, "100B": {100, true},
		"5000 rows": {5000, false}, "5000ROWS/s": {5000, false}, "1 row": {1, false}, " 5000 ": {5000, false}, "5000/s": {5000, false},
		"": {}, "0": {},
	} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"fast", "-5", "rows", "/s", "20MB/h", "5k rows", "1.5 rows", "20Mbit"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q was read as %+v", text, got)
		}
	}
}

// instantConn answers every query at once, with so many rows of one value.
type instantConn struct {
	dialect.Conn
	rows, width int
}

type instantRows struct {
	dialect.Rows
	left int
	row  record.Row
}

func (c instantConn) lease(context.Context) (dialect.Conn, error) { return c, nil }
func (instantConn) Release()                                      {}
func (*instantRows) Close() error                                 { return nil }

func (c instantConn) Query(context.Context, string, ...record.Value) (dialect.Rows, error) {
	return &instantRows{left: c.rows, row: record.Row{{Kind: record.Bytes, Bytes: make([]byte, c.width)}}}, nil
}

func (r *instantRows) Read() (record.Row, error) {
	if r.left--; r.left < 0 {
		return nil, io.EOF
	}
	return r.row, nil
}

// The clock of these tests is simulated.
func TestReadersShareTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		limit            Rate
		readers, queries int
		source           instantConn
		want             time.Duration
	}{
		"rows":             {Rate{5000, false}, 4, 1, instantConn{rows: 12500}, 10 * time.Second},
		"bytes":            {Rate{100_000, true}, 2, 5, instantConn{rows: 1000, width: 100}, 10 * time.Second},
		"small results":    {Rate{1000, false}, 2, 2500, instantConn{rows: 2}, 10 * time.Second},
		"rows over a rate": {Rate{1000, true}, 1, 1, instantConn{rows: 2, width: 5000}, 10 * time.Second},
		"no limit":         {Rate{}, 2, 1, instantConn{rows: 1000}, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			lease, started := New(c.limit).Leaser(c.source.lease), time.Now()
			var readers sync.WaitGroup
			for range c.readers {
				readers.Go(func() {
					rows := 0
					for range c.queries {
						if err := dialect.EachRow(t.Context(), lease, "", func(record.Row) { rows++ }); err != nil {
							t.Error(err)
						}
					}
					if rows != c.queries*c.source.rows {
						t.Errorf("%s: read %d rows", name, rows)
					}
				})
			}
			readers.Wait()
			if took := time.Since(started); took > c.want || took < c.want*98/100 {
				t.Errorf("%s: took %s, want %s", name, took, c.want)
			}
		})
	}
}

func TestCancellingEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		started := time.Now()
		lease := New(Rate{10, true}).Leaser(instantConn{rows: 1, width: 1000}.lease)
		err := dialect.EachRow(ctx, lease, "", func(record.Row) { t.Error("a row came early") })
		if took := time.Since(started); !errors.Is(err, context.DeadlineExceeded) || took != time.Second {
			t.Errorf("ended after %s with %v", took, err)
		}
	})
}

func TestPauseIsNoStall(t *testing.T) {
	dbtest.EachServer(t, func(t *testing.T, db *dbtest.Database) {
		database, err := open.Database(db.URL, dialect.Options{StallTimeout: 400 * time.Millisecond})
		if err != nil {
			t.Fatal(err)
		}
		defer database.Close()
		// Each row costs a pause of a second, while the next is on its way.
		const sql = "SELECT repeat('x', 1000000) UNION ALL SELECT repeat('y', 1000000)"
		rows := 0
		err = dialect.EachRow(t.Context(), New(Rate{1_000_000, true}).Leaser(database.Reader), sql, func(record.Row) { rows++ })
		if err != nil || rows != 2 {
			t.Errorf("read %d rows, %v", rows, err)
		}
	})
}
