//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migration"
)

// followed makes a new database at each end of a route, and runs the statements on the source.
func (b *bench) followed(table, route, statements string) (job copyJob, err error) {
	from, to, _ := strings.Cut(route, "-")
	if err := cmp.Or(b.logged.start(from), b.databases.start(to), os.RemoveAll(b.repo())); err != nil {
		return job, err
	}
	job.table = table
	if job.source, err = b.logged.sources[from].Server.NewDatabase(); err != nil {
		return job, err
	}
	if job.target, err = b.databases.targets[to].Server.NewDatabase(); err != nil {
		return job, err
	}
	return job, script(job.source, statements)
}

// script runs statements through the database's own client, so that some may commit or vacuum.
func script(database *dbtest.Database, statements string) error {
	client := database.Client()
	client.Stdin = strings.NewReader(statements)
	if output, err := client.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// shortened is a table's script for fewer rows.
func shortened(table, engine string, rows int) (string, error) {
	text, err := tableScript(table, engine)
	full := map[string]string{"orders": "3000000", "wide": "1000000"}[table]
	return strings.NewReplacer("bigint, "+full+")", fmt.Sprint("bigint, ", rows, ")"), "seq_1_to_"+full, fmt.Sprint("seq_1_to_", rows)).Replace(text), err
}

// follower is a levada migrate --follow that runs.
type follower struct {
	// Context ends if it fails.
	context.Context
	// stop kills it.
	stop func() usage
}

func (b *bench) startFollower(job copyJob, flags ...string) follower {
	running, kill := context.WithCancel(context.Background())
	alive, fail := context.WithCancelCause(context.Background())
	var peak usage
	go func() {
		var err error
		peak, err = b.levada(running, job, migrateFlow, append(flags, "--follow")...)
		fail(fmt.Errorf("the follower has ended: %w", err))
	}()
	return follower{alive, func() usage {
		kill()
		<-alive.Done()
		return peak
	}}
}

// following returns once the copy is over.
func (b *bench) following(job copyJob, flags ...string) (follower, error) {
	f := b.startFollower(job, flags...)
	client := control.Dial(b.repo())
	defer client.Close()
	return f, await(f, 100*time.Millisecond, func() (bool, error) {
		shared, _ := client.Shared(f) // it may not be listening yet
		report, err := migration.ReportOf(shared.Values, shared.Counters)
		return report != nil && report.Follow != nil && report.Follow.Stage == migration.Following, err
	})
}

func await(ctx context.Context, pause time.Duration, holds func() (bool, error)) error {
	for ; ctx.Err() == nil; time.Sleep(pause) {
		if done, err := holds(); done || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// awaitRow returns when a query gives one.
func awaitRow(ctx context.Context, database *dbtest.Database, query string) error {
	pool, err := open.Database(database.URL, dialect.Options{})
	if err != nil {
		return err
	}
	defer pool.Close()
	return await(ctx, 10*time.Millisecond, func() (found bool, err error) {
		err = dialect.EachRow(ctx, pool.Reader, query, func(record.Row) { found = true })
		return found, err
	})
}

// abandon frees the source's log and the disk of both databases.
func (b *bench) abandon(job copyJob) error {
	_, err := b.measure(context.Background(), job, "cutover", "--abandon", "env:SOURCE_URL", "env:TARGET_URL", "--repo", b.repo())
	return errors.Join(err, job.dropTarget(), job.source.Run("DROP TABLE "+job.table))
}

// same compares the table of two databases.
func same(table string, source, target *dbtest.Database) error {
	delete(sourceDigests, source.Engine+table)
	defer delete(sourceDigests, source.Engine+table)
	return copyJob{table: table, source: source, target: target}.compare()
}

// subscriber is PostgreSQL's own logical replication, into another database beside the job's target.
type subscriber struct {
	*dbtest.Database
	source *dbtest.Database
}

// subscribe returns once the table is copied.
func subscribe(job copyJob, createTable string) (s subscriber, err error) {
	if s.Database, err = job.target.Server.NewDatabase(); err != nil {
		return s, err
	}
	s.source = job.source
	err = cmp.Or(s.Run(createTable), job.source.Run("CREATE PUBLICATION peer FOR TABLE "+job.table),
		s.Admin().Run("CREATE SUBSCRIPTION peer CONNECTION '"+job.source.URL+"' PUBLICATION peer"))
	if err == nil {
		err = awaitRow(context.Background(), s.Admin(), "SELECT 1 FROM pg_subscription_rel WHERE srsubstate = 'r'")
	}
	return s, cmp.Or(err, s.Run("ANALYZE "+job.table))
}

func (s subscriber) enable(on bool) error {
	return s.Admin().Run("ALTER SUBSCRIPTION peer " + map[bool]string{true: "ENABLE", false: "DISABLE"}[on])
}

func (s subscriber) drop(table string) error {
	return cmp.Or(s.Admin().Run("DROP SUBSCRIPTION peer"), s.source.Run("DROP PUBLICATION peer"), s.Run("DROP TABLE "+table))
}
