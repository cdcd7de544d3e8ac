//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// peer is another tool that copies a table with its schema into PostgreSQL.
type peer struct {
	program, route string
	// most is the target for our time, as a multiple of its own.
	most float64
	// arguments may write files into the directory.
	arguments func(job copyJob, dir string) ([]string, error)
}

var peers = []peer{
	{"pgcopydb", "postgres-postgres", 1, func(job copyJob, dir string) ([]string, error) {
		filter := filepath.Join(dir, "filter.ini")
		return []string{"clone", "--source", job.source.URL, "--target", job.target.URL, "--dir", filepath.Join(dir, "work"), "--no-owner", "--no-acl", "--filters", filter},
			os.WriteFile(filter, []byte("[include-only-table]\npublic."+job.table+"\n"), 0o600)
	}},
	// With its default prefetch, pgloader runs out of heap on the wide table.
	{"pgloader", "mysql-postgres", 0.2, func(job copyJob, dir string) ([]string, error) {
		commands := filepath.Join(dir, "copy.load")
		text := fmt.Sprintf("LOAD DATABASE FROM %s INTO %s WITH prefetch rows = 10000 CAST type datetime to timestamp "+
			"INCLUDING ONLY TABLE NAMES MATCHING '%s' ALTER SCHEMA '%s' RENAME TO 'public';\n", job.source.URL, job.target.URL, job.table, job.source.Name)
		return []string{"--root-dir", dir, commands}, os.WriteFile(commands, []byte(text), 0o600)
	}},
}

func (b *bench) peers() error {
	heading(fmt.Sprintf("Beside other tools (median of %d)", b.runs), "Copy", "Tool", "Its time", "migrate", "Ratio", "verify", "Its memory")
	for _, table := range b.tables {
		for _, p := range peers {
			if _, err := exec.LookPath(p.program); err != nil {
				b.missed = append(b.missed, p.program+" is not installed, so it was not measured")
				continue
			}
			job, err := b.databases.job(table, p.route)
			if err == nil {
				err = b.raceWith(p, job)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", p.program, err)
			}
		}
	}
	return nil
}

func (b *bench) raceWith(p peer, job copyJob) error {
	job.whole = true
	var theirs, ours, verifying []time.Duration
	var peak usage
	for run := range b.runs {
		took, err := timed(job, func() error { return b.runPeer(p, job) }, run == 0)
		if err != nil {
			return err
		}
		log.Printf("%s: %s %.2f s", job, p.program, took.Seconds())
		theirs = append(theirs, took)
		if err := os.RemoveAll(b.repo()); err != nil {
			return err
		}
		var checked time.Duration
		took, err = timed(job, func() error {
			if _, err := b.levada(context.Background(), job, migrateFlow); err != nil {
				return err
			}
			started := time.Now()
			used, err := b.measure(context.Background(), job, "verify", "env:SOURCE_URL", "env:TARGET_URL", "--tables", job.table)
			checked, peak = time.Since(started), peak.max(used)
			return err
		}, false)
		if err != nil {
			return err
		}
		ours, verifying = append(ours, took-checked), append(verifying, checked)
	}
	ratio := median(ours).Seconds() / median(theirs).Seconds()
	row(job, p.program, median(theirs), median(ours), fmt.Sprintf("%.2f", ratio), median(verifying), peak.anonymous)
	b.atMost(fmt.Sprint(job, ", ratio to ", p.program), ratio, p.most)
	b.atMost(fmt.Sprint(job, ", verify against the copy"), median(verifying).Seconds()/median(ours).Seconds(), 1)
	b.checkMemory(fmt.Sprint(job, ", verify"), peak, 0)
	return nil
}

func (b *bench) runPeer(p peer, job copyJob) error {
	dir, err := os.MkdirTemp(b.scratch, p.program)
	if err != nil {
		return err
	}
	arguments, err := p.arguments(job, dir)
	if err != nil {
		return err
	}
	if output, err := exec.Command(p.program, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return os.RemoveAll(dir)
}
