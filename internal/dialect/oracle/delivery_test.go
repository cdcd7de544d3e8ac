package oracle

import (
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest/golden"
	"github.com/levada-flow/levada/internal/dbtest/scripted"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// ledgered is a target that keeps what is committed: the ledger's entries by id, and rows.
type ledgered struct {
	*Fake
	made             bool
	entries, pending map[any]any
	rows, loaded     []string
	// cut, if it is not nil, fails the next commit of rows, and says whether that took effect.
	cut *bool
}

func newLedgered(t *testing.T) *ledgered {
	l := &ledgered{Fake: NewFake(t), entries: map[any]any{}, pending: map[any]any{}}
	l.Add(&FakeTable{Name: "levada_ledger", Columns: []string{"RUN VARCHAR2(64) NOT NULL", "ENTRY CLOB NOT NULL"}})
	enter := func(id, entry int) func(scripted.Call) scripted.Reply {
		return func(call scripted.Call) scripted.Reply {
			if l.entries[call.Args[id].Value] != nil {
				return scripted.Reply{Err: Ora(1, "unique constraint violated")}
			}
			l.pending[call.Args[id].Value] = call.Args[entry].Value
			return scripted.Reply{Affected: 1}
		}
	}
	selected := func(column, sql string, cells func(call scripted.Call) string) func(scripted.Call) scripted.Reply {
		return func(call scripted.Call) scripted.Reply {
			if !l.made {
				return absent
			}
			reply := Texts()
			if row := cells(call); row != "" {
				reply = Texts(row)
			}
			if strings.HasSuffix(call.SQL, "1 = 0") || reply.Rows == nil {
				reply.Columns = []scripted.Column{{Name: column, Type: sql}}
			}
			return reply
		}
	}
	l.On(`SELECT generation FROM`, selected("GENERATION", "NUMBER(19)", func(scripted.Call) string { return dialect.When(l.entries["run"] != nil, "1") }))
	l.On(`SELECT entry FROM`, selected("ENTRY", "CLOB", func(call scripted.Call) string { return fmt.Sprint(l.entries[call.Args[1].Value], "|1") }))
	l.On(`\*/ BEGIN EXECUTE IMMEDIATE`, func(scripted.Call) scripted.Reply { l.made = true; return scripted.Reply{} })
	l.On(`SELECT run FROM`, selected("RUN", "VARCHAR2(64)", func(scripted.Call) string { return "" }))
	l.Always(`^SELECT MAX\(LENGTH`, Texts("99"))
	l.Always(`^(UPDATE|DELETE|DROP)`, scripted.Reply{Affected: 1})
	l.On(`^INSERT .* VALUES`, enter(1, 3))
	l.On(`^INSERT .* SELECT`, enter(0, 1))
	l.On(`levada load`, func(call scripted.Call) scripted.Reply {
		l.loaded = append(l.loaded, call.Args[0].Value.([]string)...)
		return scripted.Reply{Affected: int64(rowsIn(call))}
	})
	l.On(`^(COMMIT|BEGIN)$`, func(call scripted.Call) (reply scripted.Reply) {
		cut := l.cut != nil && len(l.loaded) > 0 && call.SQL == "COMMIT"
		if call.SQL == "COMMIT" && (!cut || *l.cut) {
			maps.Copy(l.entries, l.pending)
			l.rows = append(l.rows, l.loaded...)
		}
		if l.pending, l.loaded = map[any]any{}, nil; cut {
			l.cut, reply.Err = nil, driver.ErrBadConn
		}
		return reply
	})
	return l
}

func TestAfterACutCommitTheLedgerDecides(t *testing.T) {
	var statements []string
	for _, tookEffect := range []bool{true, false} {
		target := newLedgered(t)
		db := target.Database(t, "")
		ledger := &delivery.Ledger{Database: db, Table: schema.TableName{Name: delivery.DefaultLedger}, Run: delivery.Digest("test"), Generation: 1}
		must(t, ledger.Open(t.Context(), "test"))
		job := delivery.Job{
			Database: db, Ledger: ledger, Key: "chunk", Expected: 2,
			Plan: &delivery.Plan{Load: dialect.Load{Table: tableT, Statement: dialect.Insert, Columns: columnsOf("V VARCHAR2(9)")}, Fields: []int{0}, Transactional: true},
			Rows: func() (dialect.RowSource, error) { return &rowList{{text("a")}, {text("b")}}, nil },
		}
		target.cut = &tookEffect
		_, err := delivery.Deliver(t.Context(), job)
		fails(t, err, dialect.Transient, "was lost")

		outcome, err := delivery.Deliver(t.Context(), job)
		must(t, err)
		equal(t, target.rows, "a", "b")
		if loads := len(target.Sent("levada load")); !outcome.Done || outcome.Loaded != 2 || (loads == 1) != tookEffect {
			t.Errorf("after %d loads the outcome is %+v", loads, outcome)
		}
		// The connection that was cut is not used again, and a claim waits behind the fence.
		sent := target.Sent("")
		claim := slices.IndexFunc(sent, func(sql string) bool { return strings.Contains(sql, "entry) SELECT") })
		equal[any](t, []any{len(target.Sent("product_component_version")), sent[claim-1]}, 2, `LOCK TABLE "levada_ledger" IN ROW EXCLUSIVE MODE`)

		must(t, ledger.Leave(t.Context()))
		must(t, ledger.DropIfUnused(t.Context()))
		statements = append(statements, target.Sent(`"levada_ledger"`)...)
	}
	golden.Check(t, "ledger", distinct(statements))
}
