package apply

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/delivery"
)

const plainDDL = "CREATE TABLE t (id int PRIMARY KEY, n int)"

func postgresRig(t *testing.T, ddl string, settings ...string) *rig {
	return newRig(t, dbtest.Postgres(t), dbtest.Postgres(t), ddl, settings...)
}

func sqliteRig(t *testing.T, ddl string, settings ...string) *rig {
	return newRig(t, dbtest.Postgres(t), dbtest.SQLite(t), ddl, settings...)
}

func TestAPredecessorsWorkIsNotRepeated(t *testing.T) {
	r := sqliteRig(t, "CREATE TABLE t (n int)")
	predecessor := r.applier
	r.restart()
	batches := []Batch{r.batch(txn{r.insert("t", 1)}), r.batch(txn{r.insert("t", 2)}, txn{r.insert("t", 3)})}
	outcome, err := predecessor.Apply(t.Context(), batches, func(txn change.Transaction) bool { return txn.Position == "3" })
	if err != nil || outcome.Done != 1 || !outcome.Stopped {
		t.Fatal(outcome, err)
	}
	outcome, err = r.applier.Apply(t.Context(), batches, nil)
	if err != nil || outcome.Done != 2 || outcome.Changes["t"] != 3 {
		t.Fatal(outcome, err)
	}
	r.want("SELECT n FROM t", "1", "2", "3")
}

func TestALedgerOutOfStepHalts(t *testing.T) {
	r := sqliteRig(t, plainDDL)
	r.apply(txn{r.insert("t", 1, 1)})
	r.target.Exec(t, "CREATE TABLE backup AS SELECT * FROM levada_ledger")
	second, third := r.batch(txn{r.insert("t", 2, 2)}), r.batch(txn{r.insert("t", 3, 3)})
	_, err := r.applier.Apply(t.Context(), []Batch{third}, nil)
	wantHalt(t, err, "needs batch 2", "next is 3")

	_, err = r.applier.Apply(t.Context(), []Batch{second}, nil)
	must(t, err)
	r.target.Exec(t, "DELETE FROM levada_ledger; INSERT INTO levada_ledger SELECT * FROM backup")
	_, err = r.applier.Apply(t.Context(), []Batch{third}, nil)
	wantHalt(t, err, "has gone back")
	r.want("SELECT id FROM t", "1", "2")

	ledger := delivery.Ledger{Database: r.setup.Target, Table: r.setup.Ledger, Run: r.setup.Run}
	must(t, errors.Join(ledger.Leave(t.Context()), ledger.DropIfUnused(t.Context())))
	_, err = Open(t.Context(), r.setup)
	wantHalt(t, err, "is gone")
}

func TestStoredFormsStay(t *testing.T) {
	const text = "levada/1 follow batch=4 next=5 in=2 tracking=true refetched=\"0/16\"\ndoubted \"a b\"\ndoubted \"\\u00e9\\n\""
	want := entry{Standing{Batch: 4, Refetched: "0/16", Doubted: []string{"a b", "é\n"}, Tracking: true}, place{5, 2}}
	got, err := parseEntry(text)
	if err != nil || want.String() != text || got.String() != text {
		t.Errorf("%q, read as %q, %v", want, got, err)
	}
	if got := imageOf(row(-1, "a", nil)); !slices.Equal(got, image{3, 1, 7, 1, 'a', 0}) {
		t.Errorf("the image is %v", got)
	}
	if got := RowDigest(row(-1, "a", nil)); got != "9566a6671943ce672099978d0250cd23" {
		t.Errorf("the digest is %s", got)
	}
}

func TestManyKeysAreNotedInBoundedRows(t *testing.T) {
	r := sqliteRig(t, plainDDL+"; CREATE TABLE other (id int PRIMARY KEY)")
	r.apply(txn{r.insert("t", -1, 0)})
	_, err := r.applier.Track(t.Context())
	must(t, err)
	const count = 10_000
	var inserts txn
	for id := range count {
		inserts = append(inserts, r.insert("t", id, 0))
	}
	r.apply(inserts)
	r.apply(txn{r.update("t", nil, row(1, 1))})
	must(t, r.applier.Doubt(t.Context(), []string{"other"}))
	must(t, r.applier.Trust(t.Context(), []string{"other"}))
	mark, err := r.applier.Track(t.Context())
	must(t, err)
	r.apply(txn{r.delete("t", -1, unchanged)})
	r.want("SELECT count(*) FROM levada_ledger WHERE length(entry) > 40000", "0")
	wantNoted := func(mark int64, want map[string]int) {
		t.Helper()
		got := map[string]int{}
		must(t, r.applier.Changed(t.Context(), mark, func(table string, keys []record.Row) error {
			got[table] += len(keys)
			return nil
		}))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	wantNoted(mark, map[string]int{"t": count, "other": 0})
	must(t, r.applier.Forget(t.Context(), mark))
	wantNoted(mark+1, map[string]int{"t": 1})
}

func TestSchemaChanges(t *testing.T) {
	r := sqliteRig(t, "CREATE TABLE t (id int PRIMARY KEY, n int, m int NOT NULL)")
	now := r.logged["t"]
	with := func(fields ...record.Field) *change.Table { return &change.Table{Name: now.Name, Fields: fields} }
	id, n, m := now.Fields[0], now.Fields[1], now.Fields[2]
	extra, wider := record.Field{Name: "gone"}, record.Field{Name: "n", SQLType: "bigint"}
	insert := func(table *change.Table, values ...any) txn {
		return txn{{Operation: change.Insert, Table: table, After: row(values...)}}
	}
	alter := txn{{Operation: change.Alter, Table: with()}}
	r.setup.Planned = "3"
	r.restart()
	r.apply(alter, insert(with(id, extra, m), 1, 8, 9), insert(with(id, wider, m), 2, 2, 2), insert(&change.Table{}))
	r.want("SELECT * FROM t", "1|NULL|9", "2|2|2")

	for i, stale := range []txn{alter, insert(with(id, n, m, extra), 3, 3, 3, 3), insert(with(id, wider, m), 4, 4, 4), insert(with(id, n), 5, 5)} {
		if outcome, err := r.try(txn{r.insert("t", 10+i, 0, 0)}, stale); !errors.Is(err, ErrStale) || outcome.Done != 0 {
			t.Fatal(outcome, err)
		}
		r.want("SELECT max(id) - 10 FROM t", string(rune('0'+i)))
		r.setup.Planned = r.batches[i+1].Position
		r.restart()
		_, err := r.applier.Apply(t.Context(), r.batches, nil)
		must(t, err)
	}
	if doubted := r.applier.Standing().Doubted; !slices.Equal(doubted, []string{"t"}) {
		t.Fatalf("with no value for m, %v are doubted", doubted)
	}
	must(t, r.applier.Trust(t.Context(), []string{"t"}))

	_, err := r.try(txn{{Operation: change.Replace, Table: with(), Statement: "DROP TABLE t"}})
	if !errors.Is(err, ErrStale) {
		t.Fatal(err)
	}
	r.setup.Planned = r.batches[len(r.batches)-1].Position
	r.restart()
	_, err = r.applier.Apply(t.Context(), r.batches, nil)
	wantHalt(t, err, "DROP TABLE t", "--reload t", "--on-schema-change accept")
	r.setup.Accept = true
	r.restart()
	if _, err := r.applier.Apply(t.Context(), r.batches, nil); err != nil || len(r.applier.Standing().Doubted) != 1 {
		t.Fatal(err, r.applier.Standing())
	}
}
