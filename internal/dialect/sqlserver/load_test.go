package sqlserver_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

func numbers(count int) (rows []record.Row) {
	for n := range count {
		rows = append(rows, record.Row{integer(int64(n))})
	}
	return rows
}

// books keeps a ledger and the rows of one table, each as transactions leave them.
type books struct {
	mu      sync.Mutex
	entries map[string][]byte
	rows    []tds.Row
	// open has what each session's commit will do.
	open map[int][]func()
}

func keepBooks(f *fake) *books {
	b := &books{entries: map[string][]byte{}, open: map[int][]func(){}}
	on := func(pattern string, answer func(tds.Request) tds.Reply) {
		f.on(pattern, func(r tds.Request) tds.Reply {
			b.mu.Lock()
			defer b.mu.Unlock()
			return answer(r)
		})
	}
	on(`^INSERT INTO \[levada_ledger\]`, func(r tds.Request) tds.Reply {
		id, entry := tds.Text(r.Rows[0][0]), r.Rows[0][1]
		if b.entries[id] != nil {
			return refusal(2627, "Violation of PRIMARY KEY constraint 'PK'.")
		}
		b.open[r.Session] = append(b.open[r.Session], func() { b.entries[id] = entry })
		return tds.Reply{Count: 1}
	})
	on(`^SELECT entry FROM`, func(r tds.Request) tds.Reply {
		return tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("nvarchar(max)")}}, Rows: []tds.Row{{b.entries[tds.Text(r.Rows[0][1])]}}}
	})
	on(`^ROWS OF`, func(r tds.Request) tds.Reply {
		b.open[r.Session] = append(b.open[r.Session], func() { b.rows = append(b.rows, r.Rows...) })
		return tds.Reply{Count: len(r.Rows)}
	})
	on(`^ROLLBACK$|^GONE`, func(r tds.Request) tds.Reply {
		delete(b.open, r.Session)
		return tds.Reply{}
	})
	return b
}

func (b *books) commit(session int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, apply := range b.open[session] {
		apply()
	}
	delete(b.open, session)
}

func TestRowsArriveOnceWhenTheConnectionDropsAtCommit(t *testing.T) {
	const count = 5000 // which fill several packets
	for applied, copies := range map[bool]int{true: 1, false: 2} {
		t.Run(fmt.Sprint("applied ", applied), func(t *testing.T) {
			f := newFake(t, oneColumn("bigint"))
			b := keepBooks(f)
			f.on(`^COMMIT`, func(r tds.Request) (reply tds.Reply) {
				if len(f.seen("^COMMIT")) == 1 {
					reply.Cut = tds.HangUp
				}
				if applied || reply.Cut == nil {
					b.commit(r.Session)
				}
				return reply
			})
			db := f.open(dialect.Options{})
			job := delivery.Job{
				Database: db, Key: "chunk", Expected: count,
				Ledger: &delivery.Ledger{Database: db, Table: schema.TableName{Name: "levada_ledger"}, Run: "run", Generation: 1},
				Plan:   &delivery.Plan{Load: planOf(t, f.connect(), "t", dialect.Insert), Fields: []int{0}, Transactional: true},
				Rows:   func() (dialect.RowSource, error) { return rowsOf(numbers(count)...), nil },
			}
			_, err := delivery.Deliver(t.Context(), job)
			fails(t, err, dialect.Transient, "unknown outcome")
			for range 2 {
				outcome, err := delivery.Deliver(t.Context(), job)
				must(t, err)
				equal(t, outcome, delivery.Outcome{End: count, Loaded: count, Done: true})
			}
			b.mu.Lock()
			defer b.mu.Unlock()
			equal(t, len(b.rows), count)
			for n, row := range b.rows {
				if !slices.Equal(row[0], bigint(n)) {
					t.Fatalf("row %d is %x", n, row[0])
				}
			}
			equal(t, len(f.seen("^ROWS OF")), copies)
		})
	}
}

func TestBulkCopyNamesTheIdentityAndKeepsTheChecks(t *testing.T) {
	f := newFake(t, &table{name: "a]b", columns: []column{
		{name: "i]d", typ: "int", notNull: true, more: facts{"is_identity": true}}, {name: "version", typ: "timestamp", notNull: true},
	}})
	conn := f.begin()
	_, err := conn.Load(t.Context(), planOf(t, conn, "a]b", dialect.Insert), rowsOf(numbers(1)...))
	must(t, err)
	equal(t, spellAll(f.seen("^ROWS OF")), []string{"ROWS OF INSERT BULK [dbo].[a]]b] ([i]]d] int) WITH (CHECK_CONSTRAINTS,FIRE_TRIGGERS,KEEP_NULLS)"})
}

func TestAFaultInMidLoadLeavesTheTransactionGood(t *testing.T) {
	f := newFake(t, oneColumn("smallint"))
	conn := f.begin()
	broken := fmt.Errorf("the source broke: %w", io.EOF)
	for statement, keys := range map[dialect.Statement][]int{dialect.Insert: nil, dialect.Upsert: {0}} {
		plan := planOf(t, conn, "t", statement, keys...)
		if _, err := conn.Load(t.Context(), plan, &rowList{numbers(9000), broken}); err != broken { //nolint:errorlint // it must come back as it is
			t.Errorf("got %v, want the source's own error", err)
		}
		fails(t, conn.Attempt(t.Context(), func() error {
			_, err := conn.Load(t.Context(), plan, rowsOf(append(numbers(9000), record.Row{integer(1 << 15)})...))
			return err
		}), dialect.BadData, "out of range")
	}
	equal(t, spellAll(f.seen("^MERGE|^INSERT INTO")), nil)
	equal(t, len(f.seen("^ROLLBACK TRANSACTION levada_1$")), 2)
	must(t, conn.Commit(t.Context()))
}

func TestNoRowIsSwallowed(t *testing.T) {
	miscount := refusal(50000, "levada: the number of rows differs")
	for name, c := range map[string]struct {
		table, column facts
		pattern       string
		reply         tds.Reply
		cause         dialect.Cause
		words         string
	}{
		"IGNORE_DUP_KEY":    {facts{"ignores_duplicates": 1}, nil, "^INSERT INTO", miscount, dialect.Duplicate, "IGNORE_DUP_KEY"},
		"no reason":         {nil, nil, "^ROWS OF", tds.Reply{}, dialect.Transient, "another number of rows"},
		"a short stage":     {facts{"has_triggers": 1}, nil, "^ROWS OF", tds.Reply{Count: 1}, dialect.Transient, "staged 1 rows of 2"},
		"INSTEAD OF INSERT": {facts{"instead_of": 2}, nil, "^$", tds.Reply{}, dialect.BadStatement, "INSTEAD OF"},
		"another code page": {nil, facts{"collation_name": "Japanese_CI_AS", "code_page": 932}, "AS found",
			tds.Reply{Columns: []tds.Column{{Type: tds.TypeOf("bigint")}}, Rows: []tds.Row{{bigint(1)}}}, dialect.BadData, "column v: its code page"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, &table{name: "t", more: c.table, columns: []column{{name: "v", typ: "varchar(9)", more: c.column}}})
			f.always(c.pattern, c.reply)
			conn := f.begin()
			_, err := conn.Load(t.Context(), planOf(t, conn, "t", dialect.Insert), rowsOf(record.Row{text("é")}, record.Row{text("é")}))
			fails(t, err, c.cause, c.words)
		})
	}
}

func TestARefusedRowIsNotAlsoCalledAMiscount(t *testing.T) {
	f := newFake(t, &table{name: "t", more: facts{"has_triggers": 1}, columns: []column{{name: "v", typ: "int"}}})
	// The batch goes on after the INSERT has failed.
	f.always("^INSERT INTO", tds.Reply{Errors: []tds.Error{{Number: 547, Message: "It conflicted."}, {Number: 50000, Message: "levada: the number of rows differs"}}})
	conn := f.begin()
	_, err := conn.Load(t.Context(), planOf(t, conn, "t", dialect.Insert), rowsOf(numbers(1)...))
	fails(t, err, dialect.BadData, "")
	equal(t, fmt.Sprint(err), "It conflicted (error 547)")
}

func TestALoadRefusesAColumnThatHasChanged(t *testing.T) {
	f := newFake(t, oneColumn("tinyint"))
	conn := f.begin()
	plan := planOf(t, conn, "t", dialect.Insert)
	plan.Columns[0].Type.SQL = "int"
	_, err := conn.Load(t.Context(), plan, rowsOf(numbers(1)...))
	fails(t, err, dialect.BadStatement, "no longer has a column v of type int")
}

func TestNothingIsSentOnceTheServerHasRolledBack(t *testing.T) {
	f := newFake(t, &table{name: "t", columns: []column{{name: "id", typ: "int", more: facts{"is_identity": true}}}})
	f.always("^INSERT INTO", tds.Reply{RolledBack: true, Errors: []tds.Error{{Number: 50001, Message: "Not on Sundays.", Procedure: "guard"}}})
	conn := f.begin()
	plan := planOf(t, conn, "t", dialect.Insert)
	err := conn.Attempt(t.Context(), func() error {
		_, err := conn.Load(t.Context(), plan, rowsOf(numbers(1)...))
		return err
	})
	if fails(t, err, dialect.Transient, "Not on Sundays"); !errors.Is(err, dialect.ErrRolledBackByRow) {
		t.Errorf("%v does not blame a row", err)
	}
	_, err = conn.Exec(t.Context(), "DELETE FROM t")
	fails(t, err, dialect.Transient, "the transaction has ended")
	fails(t, conn.Commit(t.Context()), dialect.Transient, "the transaction has ended")
	if all := f.seen(""); !strings.HasPrefix(all[len(all)-1].SQL, "INSERT INTO") {
		t.Errorf("%s followed the rollback", spell(all[len(all)-1]))
	}
}

type sourceFunc func() (record.Row, error)

func (f sourceFunc) Read() (record.Row, error) { return f() }

func TestCancellationEndsAnEndlessLoad(t *testing.T) {
	f := newFake(t, oneColumn("bigint"))
	conn := f.begin()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	read := 0
	_, err := conn.Load(ctx, planOf(t, conn, "t", dialect.Insert), sourceFunc(func() (record.Row, error) {
		if read++; read == 5000 {
			cancel()
		}
		return record.Row{integer(1)}, nil
	}))
	if !errors.Is(err, context.Canceled) || conn.Commit(t.Context()) == nil {
		t.Errorf("got %v, or the load was committed", err)
	}
}

func TestACommitWaitsForALazyLog(t *testing.T) {
	f := newFake(t)
	f.amend("session", facts{"durability": "FORCED"})
	conn := f.begin()
	must(t, conn.Commit(t.Context()))
	equal(t, spellAll(f.seen("flush_log|^COMMIT")), []string{"EXEC sys.sp_flush_log", "COMMIT", "EXEC sys.sp_flush_log"})
	f.always("flush_log", refusal(15247, "User does not have permission to perform this action."))
	fails(t, conn.Begin(t.Context()), dialect.Unusable, "DELAYED_DURABILITY")
}
