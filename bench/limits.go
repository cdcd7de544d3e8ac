//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/levada-flow/levada/repository"
)

// queueLimits are under a tenth of each table, and a chunk is about a quarter of them.
var queueLimits = map[string]struct {
	size      mebibytes
	chunkRows int
}{"orders": {20, 50_000}, "wide": {100, 20_000}}

func (b *bench) disk() error {
	heading("Disk, chunk at extract", "Copy", "Before it", "Queue limit", "Repository at its peak", "Content once drained")
	for _, table := range b.tables {
		job, err := b.databases.job(table, "postgres-postgres")
		if err != nil {
			return err
		}
		limit := queueLimits[table]
		parameters := []string{fmt.Sprint("queue_size=", limit.size, "MiB"), fmt.Sprint("chunk_rows=", limit.chunkRows)}
		_, peak, err := b.timedFlow(job, chunkFlow, false, parameters...)
		if err != nil {
			return err
		}
		b.atMost(job.String()+", repository MiB", float64(peak.disk), float64(2*limit.size+128))
		b.reportDisk(job, "nothing", limit.size, peak)

		events, err := b.fillProvenance()
		if err != nil {
			return err
		}
		var kills int
		if _, err := timed(job, func() (err error) { kills, peak, err = b.copyWithKills(job, parameters); return err }, true); err != nil {
			return err
		}
		b.reportDisk(job, fmt.Sprintf("%d provenance events, %d kills", events, kills), limit.size, peak)
	}
	return nil
}

func (b *bench) reportDisk(job copyJob, before string, limit mebibytes, peak usage) {
	content := allocated(filepath.Join(b.repo(), "content"))
	row(job, before, limit, peak.disk, content)
	b.atMost(fmt.Sprint(job, ", after ", before, ", drained content MiB"), float64(content), 64)
}

// fillProvenance starts a repository for the chunk flow with over a million events.
func (b *bench) fillProvenance() (events int, err error) {
	if err := os.RemoveAll(b.repo()); err != nil {
		return 0, err
	}
	if _, err := b.levada(context.Background(), copyJob{}, smallFlow, "count=350000", "name="+flowName(chunkFlow)); err != nil {
		return 0, err
	}
	repo, err := repository.Open(b.repo(), repository.Options{MustExist: true})
	if err != nil {
		return 0, err
	}
	defer repo.Close()
	for _, err := range repo.Events() {
		if events++; err != nil {
			return 0, err
		}
	}
	return events, nil
}

func (b *bench) copyWithKills(job copyJob, parameters []string) (kills int, peaks usage, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	for ; ; kills++ {
		life := 300*time.Millisecond + time.Duration(random.IntN(1200)+10*kills)*time.Millisecond
		ctx, cancel := context.WithTimeout(context.Background(), life)
		peak, err := b.levada(ctx, job, chunkFlow, parameters...)
		killed := ctx.Err() != nil
		cancel()
		if peaks = peaks.max(peak); err == nil || !killed {
			return kills, peaks, err
		}
	}
}

func (b *bench) scale() error {
	heading("Ten times the rows (one run)", "Copy", "Flow", "Time", "Anonymous", "Resident", "Repository")
	first := map[string]time.Duration{}
	for _, table := range []string{"orders", tenfold} {
		job, err := b.databases.job(table, "postgres-postgres")
		if err != nil {
			return err
		}
		for _, flow := range b.flows {
			took, peak, err := b.timedFlow(job, flow, false)
			if err != nil {
				return err
			}
			row(job, flowName(flow), took, peak.anonymous, peak.resident, peak.disk)
			if table == tenfold {
				b.atMost(flowName(flow)+", the time of a row among ten times as many", took.Seconds()/10/first[flow].Seconds(), mostAtTenfold)
			}
			first[flow] = took
			b.checkMemory(fmt.Sprint(job, ", ", flowName(flow)), peak, 0)
		}
	}
	return nil
}

func (b *bench) largeValue() error {
	const size mebibytes = 100
	heading("One value of 100 MiB", "Copy", "Flow", "Anonymous", "Resident")
	const create = "DROP TABLE IF EXISTS large; CREATE TABLE large (id int PRIMARY KEY, body %s);"
	textTypes := map[string]string{"postgres": "text", "mysql": "longtext"}
	for _, route := range b.routes {
		job, err := b.databases.pair("large", route)
		if err != nil {
			return err
		}
		fill := fmt.Sprintf(create+"INSERT INTO large VALUES (1, repeat(md5('x'), %d))", textTypes[job.source.Engine], int(size)<<20/32)
		if err := job.source.Run(fill); err != nil {
			return err
		}
		for _, flow := range b.flows {
			if err := errors.Join(os.RemoveAll(b.repo()), job.target.Run(fmt.Sprintf(create, textTypes[job.target.Engine]))); err != nil {
				return err
			}
			peak, err := b.levada(context.Background(), job, flow)
			if err != nil {
				return err
			}
			const check = "SELECT length(body), md5(body) FROM large"
			want, wantErr := job.source.Query(check)
			got, gotErr := job.target.Query(check)
			if wantErr != nil || gotErr != nil || !slices.Equal(got, want) {
				return errors.Join(errDifferent, wantErr, gotErr)
			}
			row(job, flowName(flow), peak.anonymous, peak.resident)
			b.checkMemory(fmt.Sprint(job, ", ", flowName(flow)), peak, 3*size)
		}
	}
	return b.wideRows()
}

// wideRows has narrow rows first, to mislead whatever sizes chunks by a sample.
func (b *bench) wideRows() error {
	heading("100 rows of 8 MiB after 5,000 narrow ones", "Copy", "Flow", "Anonymous", "Resident")
	job, err := b.databases.pair("scan", "postgres-postgres")
	if err != nil {
		return err
	}
	const fill = `CREATE TABLE scan (id int PRIMARY KEY, body text);
INSERT INTO scan SELECT g, CASE WHEN g <= 5000 THEN 'x' ELSE repeat(md5(g::text), 262144) END FROM generate_series(1, 5100) g`
	if err := errors.Join(job.source.Run(fill), os.RemoveAll(b.repo())); err != nil {
		return err
	}
	peak, err := b.levada(context.Background(), job, migrateFlow, "--verify")
	if err != nil {
		return err
	}
	row(job, migrateFlow, peak.anonymous, peak.resident)
	b.checkMemory(job.String(), peak, 0)
	return job.dropTarget()
}
