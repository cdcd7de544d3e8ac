//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

const smallTable = `CREATE TABLE t%[1]d (id int PRIMARY KEY, name varchar(40) NOT NULL, at timestamp);
INSERT INTO t%[1]d SELECT n, md5(n::text), timestamp '2020-01-01' + n * interval '1 hour' FROM generate_series(1, 20) n;
`

// many copies databases of small tables, on a server of its own: pg_dump locks every table at once.
func (b *bench) many() error {
	heading("Small tables, PostgreSQL → PostgreSQL (one run)", "Tables", "pg_dump \\| psql", "migrate", "Ratio", "Anonymous", "Resident")
	server, err := dbtest.StartPostgres(dbtest.Settings{Durable: true, Extra: map[string]string{"max_locks_per_transaction": "512"}})
	if err != nil {
		return err
	}
	defer server.Stop()
	var perTable []float64
	for _, count := range []int{2000, 20000} {
		theirs, ours, peak, err := b.raceDump(server, count)
		if err != nil {
			return err
		}
		ratio := ours.Seconds() / theirs.Seconds()
		row(count, theirs, ours, fmt.Sprintf("%.2f", ratio), peak.anonymous, peak.resident)
		b.atMost(fmt.Sprint(count, " tables, ratio"), ratio, 2)
		perTable = append(perTable, ours.Seconds()/float64(count))
	}
	b.atMost("the time of a table among ten times as many", perTable[1]/perTable[0], mostAtTenfold)
	return nil
}

func (b *bench) raceDump(server *dbtest.Server, count int) (theirs, ours time.Duration, peak usage, err error) {
	var databases [3]*dbtest.Database
	for i := range databases {
		if databases[i], err = server.NewDatabase(); err != nil {
			return 0, 0, peak, err
		}
	}
	log.Println("making", count, "tables")
	script := []string{"SET synchronous_commit = off;"}
	for i := range count {
		script = append(script, fmt.Sprintf(smallTable, i))
	}
	fill := databases[0].Client("-q")
	fill.Stdin, fill.Stderr = strings.NewReader(strings.Join(script, "")), os.Stderr
	if err := errors.Join(fill.Run(), os.RemoveAll(b.repo())); err != nil {
		return 0, 0, peak, err
	}
	clock := func(target *dbtest.Database, copyAll func(copyJob) error) (time.Duration, error) {
		job := copyJob{table: "*", source: databases[0], target: target}
		if err := job.checkpoint(); err != nil {
			return 0, err
		}
		syscall.Sync()
		started := time.Now()
		err := copyAll(job)
		took := time.Since(started)
		check := fmt.Sprintf("SELECT count(*), (SELECT count(*) FROM t%d) FROM pg_indexes WHERE schemaname = 'public'", count-1)
		if got, _ := target.Query(check); err == nil && !slices.Equal(got, []string{fmt.Sprint(count, "|20")}) {
			err = errDifferent
		}
		return took, err
	}
	if theirs, err = clock(databases[1], dumpAndRestore); err != nil {
		return 0, 0, peak, err
	}
	ours, err = clock(databases[2], func(job copyJob) (err error) {
		peak, err = b.levada(context.Background(), job, migrateFlow)
		return err
	})
	return theirs, ours, peak, err
}

func dumpAndRestore(job copyJob) error {
	restore := job.target.Client("-q")
	return connect(exec.Command(filepath.Join(filepath.Dir(restore.Path), "pg_dump"), "--no-owner", job.source.URL), restore)
}
