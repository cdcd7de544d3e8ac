package sqlserver_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest/tds"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func twoTables(t *testing.T) *fake {
	return newFake(t, &table{name: "other"}, oneColumn("int"))
}

var onlyT = []schema.TableName{{Schema: "dbo", Name: "t"}}

func (f *fake) view(request dialect.ViewRequest) dialect.View {
	f.Helper()
	view, err := f.open(dialect.Options{}).View(f.Context(), request)
	must(f, err)
	f.Cleanup(func() { must(f, view.Close()) })
	return view
}

func TestSnapshotsBeginUnderTheLocksAndAfterTheCeiling(t *testing.T) {
	f := twoTables(t)
	equal(t, f.view(dialect.ViewRequest{Readers: 2, Tables: onlyT}).Weakness(), "")
	var steps []string
	for _, r := range f.seen(`^BEGIN|^COMMIT|TOP \(1\)|session_context`) {
		// Each login is a second try, since the endpoint has no TLS.
		steps = append(steps, fmt.Sprint(r.Session/2, " ", spell(r), " ", r.Isolation))
	}
	equal(t, steps, []string{
		"3 BEGIN 2",
		"3 SET DEADLOCK_PRIORITY LOW;\nSET LOCK_TIMEOUT 5000;\nSELECT TOP (1) 1 FROM [dbo].[t] WITH (TABLOCK, HOLDLOCK) 0",
		"1 EXEC sys.sp_set_session_context N'levada_ceiling', 0x00000000000007d1 0", "1 BEGIN 5", "1 SELECT TOP (1) 1 FROM [dbo].[t] 0",
		"2 EXEC sys.sp_set_session_context N'levada_ceiling', 0x00000000000007d1 0", "2 BEGIN 5", "2 SELECT TOP (1) 1 FROM [dbo].[t] 0",
		"3 COMMIT 0",
	})
}

func TestAViewOfWhatIsNoTableLocksEveryTable(t *testing.T) {
	f := twoTables(t)
	f.view(dialect.ViewRequest{Readers: 2, Tables: []schema.TableName{{Name: "report"}}})
	equal(t, len(f.seen(`\[other\] WITH.*\[t\] WITH.*\[report\] WITH`)), 1)
}

func TestWithoutTheLocksAViewIsOneConnection(t *testing.T) {
	busy := twoTables(t)
	busy.always("TABLOCK", refusal(1222, "Lock request time out period exceeded."))
	secondary := twoTables(t)
	secondary.amend("view", facts{"updateability": "READ_ONLY"})
	for _, f := range []*fake{busy, secondary} {
		equal(t, f.view(dialect.ViewRequest{Readers: 3}).Weakness(), "")
		equal(t, len(f.seen("session_context")), 1)
	}

	lost := twoTables(t)
	lost.always("^COMMIT", tds.Reply{Cut: tds.HangUp})
	_, err := lost.open(dialect.Options{}).View(t.Context(), dialect.ViewRequest{Readers: 2})
	fails(t, err, dialect.Transient, "was lost")
}

func TestADatabaseWithoutSnapshotsSaysWhatMendsIt(t *testing.T) {
	f := twoTables(t)
	f.amend("view", facts{"snapshot_isolation_state": 0})
	_, err := f.open(dialect.Options{}).View(t.Context(), dialect.ViewRequest{})
	fails(t, err, dialect.Denied, "ALTER DATABASE [shop] SET ALLOW_SNAPSHOT_ISOLATION ON")
	equal(t, f.view(dialect.ViewRequest{Weaker: true}).Weakness(), err.Error())

	f.amend("view", facts{"is_read_only": true})
	equal(t, f.view(dialect.ViewRequest{}).Weakness(), "")

	f = newFake(t, &table{name: "t", more: facts{"is_memory_optimized": true}})
	_, err = f.open(dialect.Options{}).View(t.Context(), dialect.ViewRequest{Tables: onlyT})
	fails(t, err, dialect.Denied, "dbo.t, which is memory-optimized")
}

func TestAViewOutlivesAMistakeButNotItsTransaction(t *testing.T) {
	f := twoTables(t)
	f.always("^SELECT absent", refusal(207, "Invalid column name 'absent'."))
	f.always("^SELECT unconverted", tds.Reply{RolledBack: true, Errors: []tds.Error{{Number: 245}}})
	view := f.view(dialect.ViewRequest{Readers: 1})
	for _, c := range []struct {
		sql   string
		cause dialect.Cause
	}{{"SELECT absent", dialect.BadStatement}, {"SELECT unconverted", dialect.BadData}} {
		conn, err := view.Reader(t.Context())
		must(t, err)
		_, err = readAll(t, conn, c.sql)
		fails(t, err, c.cause, "")
		conn.Release()
	}
	_, err := view.Reader(t.Context())
	fails(t, err, dialect.ViewLost, "")
}

func TestTheLocksGoWhenASnapshotWaitsBehindThem(t *testing.T) {
	t.Parallel()
	f := twoTables(t)
	f.on(`^SELECT TOP \(1\) 1 FROM \[dbo\]\.\[t\]$`, func(tds.Request) tds.Reply {
		gate := f.seen("TABLOCK")[0].Session
		for t.Context().Err() == nil && !slices.ContainsFunc(f.seen("^GONE"), func(r tds.Request) bool { return r.Session == gate }) {
			time.Sleep(10 * time.Millisecond)
		}
		return tds.Reply{}
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	view, err := f.open(dialect.Options{}).View(ctx, dialect.ViewRequest{Readers: 2, Tables: onlyT})
	must(t, err)
	defer view.Close()
	conn, err := view.Reader(ctx)
	must(t, err)
	defer conn.Release()
	soon, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if second, err := view.Reader(soon); err == nil {
		second.Release()
		t.Error("two snapshots serve, though the locks did not hold while they began")
	}
}
