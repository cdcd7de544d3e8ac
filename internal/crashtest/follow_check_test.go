package crashtest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migration"
)

// audit adds up the money on a target whenever that is said to be following, and counts how often it has.
func (r *rig) audit(target int) *atomic.Int64 {
	var sums atomic.Int64
	var reading sync.WaitGroup
	pool, ctx := connect(r.t, r.targets[target]), r.t.Context()
	follows := func() bool { return r.look().follow(target).Stage == migration.Following }
	reading.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(40 * time.Millisecond) {
			var sum string
			if !follows() || pool.QueryRowContext(context.WithoutCancel(ctx), wealth).Scan(&sum) != nil {
				continue
			}
			if sums.Add(1); sum != allWealth {
				r.t.Errorf("target %d is said to be following, and has %s in all and not %s", target+1, sum, allWealth)
				return
			}
		}
	})
	r.t.Cleanup(reading.Wait)
	return &sums
}

// wantNoGlobalLock covers the source's life since its start. The first call must come before Levada runs.
func (r *rig) wantNoGlobalLock() {
	if r.source.Engine == "postgres" {
		return
	}
	if grants := strings.Join(r.source.Rows(r.t, "SHOW GRANTS"), "\n"); strings.Contains(grants, "RELOAD") || strings.Contains(grants, "SUPER") {
		r.t.Fatal("the source's user is no ordinary one")
	}
	counters := r.source.Rows(r.t, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_flush', 'Com_backup', 'Com_lock_instance')")
	if r.globalLocks == nil {
		r.globalLocks = counters
	}
	compare(r.t, "the counts of statements that lock the server", counters, r.globalLocks)
}

func (r *rig) wantTheSame() {
	t := r.t
	compare(t, "the source's money", r.source.Rows(t, wealth), []string{allWealth})
	r.wantNoGlobalLock()
	if r.source.Engine == "postgres" {
		compare(t, "slots and publications", r.source.Rows(t, "SELECT slot_name FROM pg_replication_slots UNION ALL SELECT pubname FROM pg_publication"), nil)
	}
	for _, target := range r.targets {
		for _, table := range bankTables {
			query, filter := "SELECT * FROM "+table, ""
			if table == "parcel" {
				filter = " WHERE " + parcelFilter
			}
			compare(t, table, target.Rows(t, query), r.source.Rows(t, query+filter))
		}
		compare(t, "the tables", target.Rows(t, "SELECT table_name FROM information_schema.tables WHERE table_schema = "+spell(target, "'public'", "database()")), bankTables)
		compare(t, "the keys", r.keys(target), r.keys(r.source))
		for _, statement := range []string{"INSERT INTO seating VALUES (0, 1, 0)", "INSERT INTO child VALUES (0, 0)", "INSERT INTO grandchild VALUES (0, NULL, 0)"} {
			if target.Run(statement) == nil {
				t.Errorf("the target allows %s", statement)
			}
		}
	}
	// A crash makes a server skip numbers or take them back, so the two need not agree.
	given, err := strconv.Atoi(r.source.Rows(t, "SELECT max(id) FROM receipt")[0])
	must(t, err)
	for _, target := range r.targets {
		target.Exec(t, "INSERT INTO receipt (n) VALUES (-1)")
		if next, _ := strconv.Atoi(target.Rows(t, "SELECT id FROM receipt WHERE n = -1")[0]); next <= given+1 {
			t.Errorf("the target's counter gives %d, and the source's has given %d to a row that is gone", next, given+1)
		}
	}
}

// keys spells the unique and foreign keys, with a line for each, and the index that is no key.
func (r *rig) keys(db *dbtest.Database) (lines []string) {
	for _, table := range watch(r.t, db).tables() {
		for _, index := range table.Indexes {
			if index.Unique || index.Primary || table.Name.Name == "seating" {
				lines = append(lines, fmt.Sprintln(table.Name.Name, index.Primary, index.Unique || index.Primary, len(index.Parts)))
			}
		}
		for _, key := range table.ForeignKeys {
			lines = append(lines, fmt.Sprintln(table.Name.Name, key.Columns, key.Parent.Name, key.OnDelete, key.OnUpdate, key.Unvalidated))
		}
	}
	return lines
}

// wantResumed takes rows that the target had in mid-copy. The source has changed them all since, and nothing has been applied yet.
func (r *rig) wantResumed(early []string) {
	now := r.targets[0].Rows(r.t, "SELECT * FROM account")
	slices.Sort(now)
	for _, row := range early {
		if _, kept := slices.BinarySearch(now, row); !kept {
			r.t.Fatalf("the copy has started over: account has lost its row %s", row)
		}
	}
	if stamps := r.targets[0].Rows(r.t, "SELECT DISTINCT stamp FROM account"); len(early) == 0 || len(stamps) < 2 {
		r.t.Fatalf("the copy was not interrupted: it had %d rows, and is of the snapshots %v", len(early), stamps)
	}
}

func (r *rig) wantNoNewPlan() {
	for _, c := range []*command{r.follower, r.client} {
		if c.from = 0; strings.Contains(c.output(), "schema has changed") {
			r.t.Errorf("the %s has seen a change of the schema, and there was none", c.name)
		}
	}
}
