//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/engine/cluster"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// fixedRate leaves two cores enough for four machines and both databases.
const fixedRate = 20_000

// fleet is a migration of orders between two PostgreSQL databases, with a broker.
type fleet struct {
	*bench
	job    copyJob
	broker *dbtest.Broker
	rows   int64
}

func (b *bench) workers() error {
	job, err := b.databases.job("orders", "postgres-postgres")
	if err != nil {
		return err
	}
	broker, err := dbtest.StartNATS(dbtest.NATSSettings{})
	if err != nil {
		return err
	}
	defer broker.Stop()
	job.whole = true
	f := &fleet{bench: b, job: job, broker: broker}
	if f.rows, err = f.number("SELECT count(*) FROM orders"); err != nil {
		return err
	}
	for _, part := range []func() error{f.scaling, f.handingOut, f.limits} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) number(query string) (int64, error) {
	rows, err := f.job.source.Query(query)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0], 10, 64)
}

func (f *fleet) reset() error { return errors.Join(f.job.emptyTarget(), os.RemoveAll(f.repo())) }

func (f *fleet) migrate(ctx context.Context, flags ...string) (usage, error) {
	return f.levada(ctx, f.job, migrateFlow, append(flags, "--nats", f.broker.URL)...)
}

// copyWith times a whole migration, and checks it. The CPU time is that of every levada.
func (f *fleet) copyWith(others int, flags ...string) (took, cpu time.Duration, peak usage, err error) {
	var workers []*exec.Cmd
	for i := range others {
		worker := exec.Command(f.binary, "worker", "--nats", f.broker.URL, "--repo", filepath.Join(f.scratch, fmt.Sprint("worker", i)))
		worker.Env = append(os.Environ(), "SOURCE_URL="+f.job.source.URL, "TARGET_URL="+f.job.target.URL)
		if err = worker.Start(); err != nil {
			break
		}
		workers = append(workers, worker)
	}
	if err == nil {
		err = f.reset()
	}
	if started := time.Now(); err == nil {
		peak, err = f.migrate(context.Background(), flags...)
		took, cpu = time.Since(started), peak.cpu
	}
	for _, worker := range workers {
		peak = peak.max(memoryOf(worker.Process.Pid))
		err = errors.Join(err, worker.Process.Signal(syscall.SIGTERM), worker.Wait())
		cpu += worker.ProcessState.UserTime() + worker.ProcessState.SystemTime()
	}
	if err != nil {
		return 0, 0, peak, err
	}
	want, err := digest(f.job.source, f.job.table)
	if got, unread := digest(f.job.target, f.job.table); err == nil && !bytes.Equal(got, want) {
		err = errors.Join(errDifferent, unread)
	}
	return took, cpu, peak, err
}

func (f *fleet) scaling() error {
	heading(fmt.Sprintf("Workers, each held to %s rows a second: %s (one run)", humanize.Comma(fixedRate), f.job),
		"Workers, with the coordinator", "Time", "Rows a second", "Times one", "Resident, the most of any")
	var alone time.Duration
	for _, machines := range []int{1, 2, 4} {
		took, _, peak, err := f.copyWith(machines-1, "--max-rate", fmt.Sprint(fixedRate, " rows"), "--chunk-rows", "10000")
		if err != nil {
			return err
		}
		if machines == 1 {
			alone = took
		}
		gain := alone.Seconds() / took.Seconds()
		row(machines, took, perSecond(f.rows, took), fmt.Sprintf("%.2f", gain), peak.resident)
		if machines == 4 && gain < 3.5 {
			f.missed = append(f.missed, fmt.Sprintf("four workers: %.2f times one, where the target is at least 3.50", gain))
		}
	}
	return nil
}

func perSecond(count int64, took time.Duration) string {
	return humanize.Comma(int64(float64(count) / took.Seconds()))
}

// pretender reports every loan as done at once, so that the coordinator is what takes the time.
type pretender struct {
	sync.Mutex
	loans       int64
	first, last time.Time
}

func (*pretender) Slots() int   { return 32 }
func (*pretender) Close() error { return nil }

func (p *pretender) Do(context.Context, loan.Loan) loan.Report {
	p.Lock()
	defer p.Unlock()
	if p.loans, p.last = p.loans+1, time.Now(); p.loans == 1 {
		p.first = p.last
	}
	return loan.Report{Receipt: delivery.Receipt{}.String()}
}

// handingOut has chunks so small that cutting them costs little.
func (f *fleet) handingOut() error {
	heading("What one coordinator hands out, to a worker that only answers (one run)", "Chunks", "Time", "Chunks a second")
	printed, err := exec.Command(f.binary, "version").Output()
	if err := errors.Join(err, f.reset()); err != nil {
		return err
	}
	settings := cluster.WorkerSettings{Name: "pretender", Version: strings.Fields(string(printed))[1], Log: slog.New(slog.DiscardHandler)}
	ctx, stop := context.WithTimeout(context.Background(), 15*time.Second)
	p, worked := &pretender{}, make(chan error)
	go func() {
		worked <- cluster.Work(ctx, cluster.Access{URL: f.broker.URL}, settings, func(context.Context, []byte) (loan.Borrower, error) { return p, nil })
	}()
	// It copies some chunks itself, as it always does, until it is killed.
	_, ending := f.migrate(ctx, "--chunk-rows", "10", "--workers", "1")
	stop()
	if err := <-worked; err != nil || p.loans < 100 {
		return fmt.Errorf("only %d chunks were handed out: %w", p.loans, errors.Join(err, ending))
	}
	took := p.last.Sub(p.first)
	row(humanize.Comma(p.loans), took, perSecond(p.loans-1, took))
	return nil
}

// limits gives what the estimate in docs/performance.md is made of.
func (f *fleet) limits() error {
	size, err := f.number("SELECT pg_table_size('orders')")
	if err != nil {
		return err
	}
	heading(fmt.Sprintf("What one core moves of orders, which has %d bytes a row on disk (one run)", size/f.rows), "Part", "MB of table a second")
	rate := func(part string, took time.Duration) {
		row(part, fmt.Sprintf("%.0f", float64(size)/1e6/took.Seconds()))
	}
	_, cpu, _, err := f.copyWith(1)
	if err != nil {
		return err
	}
	rate("levada, by the CPU time of a coordinator and a worker", cpu)

	file, job := filepath.Join(f.scratch, "orders.copy"), f.job
	defer os.Remove(file)
	job.whole = false
	if err := job.emptyTarget(); err != nil {
		return err
	}
	for _, step := range []struct {
		part   string
		client *exec.Cmd
	}{
		{"the source, walking the key to cut chunks", job.source.Client("-c", fmt.Sprint("SELECT id FROM orders ORDER BY id LIMIT 1 OFFSET ", f.rows-1))},
		{"the source, counting the rows", job.source.Client("-c", "SET max_parallel_workers_per_gather = 0; SELECT count(*) FROM orders")},
		{"the source, COPY TO on one connection", job.source.Client("-c", `\copy orders TO '`+file+`' (FORMAT binary)`)},
		{"the target, COPY FROM on one connection, with no index", job.target.Client("-c", `\copy orders FROM '`+file+`' (FORMAT binary)`)},
		{"the target, building the primary key", job.target.Client("-c", "SET max_parallel_maintenance_workers = 0; ALTER TABLE orders ADD PRIMARY KEY (id)")},
	} {
		started := time.Now()
		if err := step.client.Run(); err != nil {
			return fmt.Errorf("%s: %w", step.part, err)
		}
		rate(step.part, time.Since(started))
	}
	return job.dropTarget()
}
