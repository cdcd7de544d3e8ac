package delivery

import (
	"context"
	"errors"
	"testing"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/table/rules"
)

func loanOn(ledger *Ledger) Loan {
	return Loan{Database: ledger.Database, Ledger: ledger, ID: Digest("loan")}
}

func piecesOf(t *testing.T, ledger *Ledger, first, second string) []*Job {
	a, b := jobFor(t, ledger, first), jobFor(t, ledger, second)
	b.Key = "second"
	return []*Job{&a, &b}
}

func TestALoanLoadsAllItsPiecesOrNone(t *testing.T) {
	eachServer(t, func(t *testing.T, db *dbtest.Database) {
		db.Exec(t, "CREATE TABLE t (id int)")
		ledger := openLedger(t, db.URL)
		_, _, err := loanOn(ledger).Deliver(t.Context(), piecesOf(t, ledger, "1", "two"), 9)
		if _, refused := errors.AsType[*Refusal](err); !refused {
			t.Errorf("with a bad row: %v", err)
		}
		wantRows(t, db, "SELECT id FROM t")

		pieces := piecesOf(t, ledger, "1", "2")
		deliver(t, *pieces[1])
		if _, _, err := loanOn(ledger).Deliver(t.Context(), pieces, 9); !errors.Is(err, ErrBegun) {
			t.Errorf("with a piece that is loaded: %v", err)
		}
		wantRows(t, db, "SELECT id FROM t", "2")
	})
}

func TestAFrozenWorkerHoldsUpNeitherAReplayNorARecall(t *testing.T) {
	for name, want := range map[string][]string{"replay": {"1", "2"}, "recall": nil} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, func(t *testing.T, db *dbtest.Database) {
				db.Exec(t, "CREATE TABLE t (id int)")
				ledger := openLedger(t, db.URL)
				frozen, thaw, woke := make(chan struct{}), make(chan struct{}), make(chan error)
				pieces := piecesOf(t, ledger, "1", "2")
				*pieces[1] = beforeEnd(*pieces[1], func() error { close(frozen); <-thaw; return nil })
				go func() {
					_, _, err := loanOn(ledger).Deliver(context.Background(), pieces, 0)
					woke <- err
				}()
				<-frozen
				var err error
				if name == "replay" {
					_, _, err = loanOn(ledger).Deliver(t.Context(), piecesOf(t, ledger, "2", "1"), 0)
				} else {
					_, err = loanOn(ledger).Recall(t.Context())
				}
				must(t, err)
				if close(thaw); <-woke == nil {
					t.Error("the frozen worker committed")
				}
				wantRows(t, db, "SELECT id FROM t ORDER BY id", want...)
			})
		})
	}
}

func TestAStoredReceiptStaysReadable(t *testing.T) {
	const stored = "levada/1 loan pieces=2 bytes=900\nlevada/1 end=0 loaded=7 rejected=0 done=false batched=false\nmended 3 \"due\" \"zero-date\" \"null\""
	receipt, err := ParseReceipt(stored)
	must(t, err)
	if receipt.Pieces != 2 || receipt.Bytes != 900 || receipt.Loaded != 7 || receipt.Mended[rules.Rule{Column: "due", Name: "zero-date", Action: "null"}] != 3 {
		t.Errorf("got %#v", receipt)
	}
	if receipt.String() != stored {
		t.Errorf("it is written as %q", receipt)
	}
	if _, err := ParseReceipt(doneEntry); err == nil {
		t.Error("an entry passed for a receipt")
	}
}
