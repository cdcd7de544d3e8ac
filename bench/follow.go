//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

const million = 1_000_000

// mixedChanges makes a million changes to a million orders, in transactions of so many: 40% inserts, 40% updates and
// 20% deletes, scattered over the table. No row changes twice, so no change can be saved. The last is the row 0.
const mixedChanges = `SET synchronous_commit = off;
DO $$ DECLARE n bigint; BEGIN
FOR i IN 1..1000000 LOOP
  n := 1 + i::bigint * 7919 %% 1000000;
  IF i %% 5 < 2 THEN
    INSERT INTO orders VALUES (CASE WHEN i < 1000000 THEN 4000000 + i ELSE 0 END, i %% 250000, 'new', i %% 99999 / 100.0, i / 7::float8,
      timestamp '2024-01-01' + i * interval '1 second', NULL, md5(i::text), 'livré à ' || md5(n::text));
  ELSIF i %% 5 < 4 THEN
    UPDATE orders SET status = 'returned', total = total + 1 WHERE id = n * 3 + n %% 2;
  ELSE
    DELETE FROM orders WHERE id = n * 3 + n %% 2;
  END IF;
  IF i %% %d = 0 THEN COMMIT; END IF;
END LOOP; END $$;`

func (b *bench) drain() error {
	heading(fmt.Sprintf("A backlog of a million mixed changes, PostgreSQL → PostgreSQL (median of %d)", b.runs),
		"Changes in a transaction", "PostgreSQL's subscriber", "Levada", "Ratio", "Levada's CPU", "Anonymous", "Resident")
	for _, size := range []int{1, 10, 1000} {
		var peer, own []time.Duration
		var peaks usage
		for run := range b.runs {
			theirs, ours, peak, err := b.drainOnce(size, run%2 == 0)
			if err != nil {
				return err
			}
			log.Printf("transactions of %d: the subscriber %.2f s, Levada %.2f s", size, theirs.Seconds(), ours.Seconds())
			peer, own, peaks = append(peer, theirs), append(own, ours), peaks.max(peak)
		}
		ratio := median(own).Seconds() / median(peer).Seconds()
		row(size, median(peer), median(own), fmt.Sprintf("%.2f", ratio), peaks.cpu, peaks.anonymous, peaks.resident)
		b.atMost(fmt.Sprint("drain, transactions of ", size, ", ratio"), ratio, 1)
		b.checkMemory(fmt.Sprint("drain, transactions of ", size), peaks, 0)
	}
	return nil
}

// drainOnce has both drain the same log, one after the other. Levada's time includes its start.
func (b *bench) drainOnce(size int, peerFirst bool) (theirs, ours time.Duration, peak usage, err error) {
	orders, err := shortened("orders", "postgres", million)
	if err != nil {
		return 0, 0, peak, err
	}
	job, err := b.followed("orders", "postgres-postgres", orders)
	if err != nil {
		return 0, 0, peak, err
	}
	peer, err := subscribe(job, createTable.FindString(orders))
	if err != nil {
		return 0, 0, peak, err
	}
	f, err := b.following(job)
	f.stop()
	if err := cmp.Or(err, peer.enable(false), script(job.source, fmt.Sprintf(mixedChanges, size))); err != nil {
		return 0, 0, peak, err
	}
	const last = "SELECT 1 FROM orders WHERE id = 0"
	for _, isPeer := range []bool{peerFirst, !peerFirst} {
		if err := job.checkpoint(); err != nil {
			return 0, 0, peak, err
		}
		syscall.Sync()
		if started := time.Now(); isPeer {
			err = cmp.Or(peer.enable(true), awaitRow(context.Background(), peer.Database, last))
			theirs = time.Since(started)
		} else {
			f := b.startFollower(job)
			err = awaitRow(f, job.target, last)
			ours, peak = time.Since(started), f.stop()
		}
		if err != nil {
			return 0, 0, peak, err
		}
	}
	return theirs, ours, peak, cmp.Or(same("orders", job.source, job.target), same("orders", job.source, peer.Database), peer.drop("orders"), b.abandon(job))
}

func (b *bench) transaction() error {
	heading("One transaction that updates a million rows", "Follow", "Commit to visible", "Anonymous", "Resident", "Repository")
	for _, route := range b.routes {
		from, _, _ := strings.Cut(route, "-")
		orders, err := shortened("orders", from, million)
		if err != nil {
			return err
		}
		job, err := b.followed("orders", route, orders)
		if err != nil {
			return err
		}
		f, err := b.following(job)
		if f.stop(); err != nil { // so that the copy's memory does not count
			return err
		}
		f = b.startFollower(job)
		err = job.source.Run("UPDATE orders SET customer_id = -1")
		committed := time.Now()
		err = cmp.Or(err, awaitRow(f, job.target, "SELECT 1 FROM orders WHERE id = 4 AND customer_id = -1"))
		took, peak := time.Since(committed), f.stop()
		if err := cmp.Or(err, same("orders", job.source, job.target), b.abandon(job)); err != nil {
			return err
		}
		row(job, took, peak.anonymous, peak.resident, peak.disk)
		b.checkMemory(fmt.Sprint(job, ", one transaction"), peak, 0)
	}
	return nil
}

const wideTransaction = 10_000

func (b *bench) compression() error {
	heading("A million wide rows, captured in transactions of 10,000 while the target is locked, and then applied",
		"Compression", "Repository", "Capture", "Apply", "Levada's CPU", "Anonymous", "Resident", "Commit to visible")
	wide, err := tableScript("wide", "postgres")
	if err != nil {
		return err
	}
	seed := strings.ReplaceAll(wide, " wide", " seed")
	job, err := b.followed("wide", "postgres-postgres", seed)
	if err != nil {
		return err
	}
	for _, codec := range []string{"none", "snappy", "zstd-1", "zstd-3", "zstd-6", "zstd-10"} {
		if err := cmp.Or(os.RemoveAll(b.repo()), job.source.Run(createTable.FindString(wide))); err != nil {
			return err
		}
		if err := b.compress(job, codec); err != nil {
			return fmt.Errorf("%s: %w", codec, err)
		}
	}
	return job.source.Run("DROP TABLE seed")
}

// compress measures the latency afterwards, with further transactions, one at a time.
func (b *bench) compress(job copyJob, codec string) error {
	insert := func(n int) error {
		return job.source.Run(fmt.Sprintf("INSERT INTO wide SELECT * FROM seed WHERE id > %d AND id <= %d", n*wideTransaction, (n+1)*wideTransaction))
	}
	visible := func(ctx context.Context, n int) error {
		return awaitRow(ctx, job.target, fmt.Sprint("SELECT 1 FROM wide WHERE id = ", (n+1)*wideTransaction))
	}
	f, err := b.following(job, "--compression", codec)
	f.stop()
	const transactions, timed = million / wideTransaction, 9
	for n := 0; n < transactions && err == nil; n++ {
		err = insert(n)
	}
	if err != nil {
		return err
	}
	end, err := job.source.Query("SELECT pg_current_wal_lsn()")
	if err != nil {
		return err
	}
	unlock, err := lockTable(job)
	if err != nil {
		return err
	}
	started := time.Now()
	f = b.startFollower(job, "--compression", codec)
	err = awaitRow(f, job.source, "SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND confirmed_flush_lsn >= '"+end[0]+"'")
	captured, disk := time.Since(started), allocated(b.repo())
	unlock()
	err = cmp.Or(err, visible(f, transactions-1))
	applied, peak := time.Since(started)-captured, f.stop()
	if err := cmp.Or(err, same("wide", job.source, job.target), job.source.Run("TRUNCATE wide"), job.checkpoint()); err != nil {
		return err
	}

	f = b.startFollower(job, "--compression", codec)
	err = awaitRow(f, job.target, "SELECT 1 WHERE NOT EXISTS (SELECT FROM wide WHERE id = 1)")
	var waits []time.Duration
	for n := 0; n < timed && err == nil; n++ {
		err = insert(n)
		committed := time.Now()
		err = cmp.Or(err, visible(f, n))
		waits = append(waits, time.Since(committed))
	}
	if f.stop(); err != nil {
		return err
	}
	row(codec, disk, captured, applied, peak.cpu, peak.anonymous, peak.resident, milliseconds(median(waits)))
	return b.abandon(job)
}

// lockTable keeps writers from the target's table.
func lockTable(job copyJob) (unlock func(), err error) {
	pool, err := open.Database(job.target.URL, dialect.Options{})
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	conn, err := pool.Writer(ctx)
	if err != nil {
		return nil, err
	}
	if err = conn.Begin(ctx); err == nil {
		_, err = conn.Exec(ctx, "LOCK TABLE "+job.table+" IN SHARE MODE")
	}
	return func() {
		conn.Release()
		_ = pool.Close()
	}, err
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}
