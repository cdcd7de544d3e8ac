//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

const (
	beatsPerSecond, beats = 1000, 30_000
	beatTable             = "CREATE TABLE beat (id int PRIMARY KEY, amount numeric(12,2), note varchar(100));"
	latencyTarget         = 250
)

func (b *bench) latency() error {
	heading("Commit to visible, at 1,000 transactions a second for 30 s", "Follow", "By", "Transactions a second", "Median", "99th percentile", "Most")
	report := func(ctx context.Context, job copyJob, by string, target *dbtest.Database) (time.Duration, error) {
		waits, took, err := measureLatency(ctx, job.source, target)
		if err != nil {
			return 0, err
		}
		slices.Sort(waits)
		worst := waits[len(waits)*99/100]
		row(job, by, int(beats/took.Seconds()+0.5), milliseconds(median(waits)), milliseconds(worst), milliseconds(waits[len(waits)-1]))
		return worst, nil
	}
	for _, route := range b.routes {
		job, err := b.followed("beat", route, beatTable)
		if err != nil {
			return err
		}
		f, err := b.following(job)
		var worst time.Duration
		if err == nil {
			worst, err = report(f, job, "Levada", job.target)
		}
		if f.stop(); err != nil {
			return err
		}
		b.atMost(fmt.Sprint(job, ", 99th percentile in ms"), float64(worst.Milliseconds()), latencyTarget)
		if err := b.abandon(job); err != nil {
			return err
		}
		if route != "postgres-postgres" {
			continue
		}
		if err := job.source.Run(beatTable); err != nil {
			return err
		}
		peer, err := subscribe(job, beatTable)
		if err == nil {
			_, err = report(context.Background(), job, "PostgreSQL's subscriber", peer.Database)
		}
		if err := cmp.Or(err, peer.drop("beat")); err != nil {
			return err
		}
	}
	return nil
}

// measureLatency inserts one row in each transaction, and looks for them every few milliseconds. A wait
// begins when the source has acknowledged the commit, and ends when a query of the target has given the row.
func measureLatency(ctx context.Context, source, target *dbtest.Database) (waits []time.Duration, took time.Duration, err error) {
	const writers = 8
	from, err := open.Database(source.URL, dialect.Options{MaxConnections: writers})
	if err != nil {
		return nil, 0, err
	}
	defer from.Close()
	to, err := open.Database(target.URL, dialect.Options{})
	if err != nil {
		return nil, 0, err
	}
	defer to.Close()
	committed, seen := make([]time.Time, beats), make([]time.Time, beats)
	group, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	for first := range writers {
		group.Go(func() error {
			conn, err := from.Writer(ctx)
			if err != nil {
				return err
			}
			defer conn.Release()
			for id := first; id < beats && err == nil; id += writers {
				time.Sleep(time.Until(started.Add(time.Duration(id) * time.Second / beatsPerSecond)))
				_, err = conn.Exec(ctx, fmt.Sprintf("INSERT INTO beat VALUES (%d, %[1]d.25, 'the payment of order %[1]d')", id))
				committed[id] = time.Now()
			}
			return err
		})
	}
	group.Go(func() error {
		unseen := 0
		return await(ctx, 3*time.Millisecond, func() (bool, error) {
			query := fmt.Sprintf("SELECT id FROM beat WHERE id >= %d ORDER BY id LIMIT 2000", unseen)
			err := dialect.EachRow(ctx, to.Reader, query, func(row record.Row) {
				if seen[row[0].Int].IsZero() {
					seen[row[0].Int] = time.Now()
				}
			})
			for unseen < beats && !seen[unseen].IsZero() {
				unseen++
			}
			return unseen == beats, err
		})
	})
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	for id := range beats {
		waits = append(waits, max(seen[id].Sub(committed[id]), 0))
	}
	return waits, slices.MaxFunc(committed, time.Time.Compare).Sub(started), nil
}
