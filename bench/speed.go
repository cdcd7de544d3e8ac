//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// speedTargets are the most that a flow may take, as a multiple of the pipe's time.
var speedTargets = map[string]float64{"postgres-postgres": 1, "mysql-postgres": 0.7, "postgres-mysql": 1}

func flowName(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (b *bench) speed() error {
	heading(fmt.Sprintf("Speed and memory (median of %d; one run where there is no target)", b.runs),
		"Copy", "Flow", "Client pipe", "Levada", "Ratio", "Anonymous", "Resident", "Repository")
	for _, table := range b.tables {
		for _, route := range b.routes {
			job, err := b.databases.job(table, route)
			if err == nil {
				err = b.race(job, speedTargets[route])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// race takes turns between the pipe and the flows, so that each meets the same machine.
func (b *bench) race(job copyJob, target float64) error {
	var pipe []time.Duration
	times, peaks := map[string][]time.Duration{}, map[string]usage{}
	runs := b.runs
	if target == 0 {
		runs = 1
	}
	for run := range runs {
		took, err := timed(job, job.pipe, run == 0)
		if err != nil {
			return fmt.Errorf("the client pipe: %w", err)
		}
		log.Printf("%s: pipe %.2f s", job, took.Seconds())
		pipe = append(pipe, took)
		for _, flow := range b.flows {
			took, peak, err := b.timedFlow(job, flow, run == 0)
			if err != nil {
				return err
			}
			times[flow], peaks[flow] = append(times[flow], took), peaks[flow].max(peak)
		}
	}
	for _, flow := range b.flows {
		name, peak, ratio := flowName(flow), peaks[flow], median(times[flow]).Seconds()/median(pipe).Seconds()
		row(job, name, median(pipe), median(times[flow]), fmt.Sprintf("%.2f", ratio), peak.anonymous, peak.resident, peak.disk)
		b.checkMemory(fmt.Sprint(job, ", ", name), peak, 0)
		if target > 0 {
			b.atMost(fmt.Sprint(job, ", ", name, ", ratio"), ratio, target)
		}
	}
	return nil
}

func (b *bench) checkMemory(what string, peak usage, allowance mebibytes) {
	b.atMost(what+", anonymous MiB", float64(peak.anonymous), float64(128+allowance))
	b.atMost(what+", resident MiB", float64(peak.resident), float64(400+allowance))
}

// timedFlow copies with a new repository.
func (b *bench) timedFlow(job copyJob, flow string, compare bool, parameters ...string) (took time.Duration, peak usage, err error) {
	if err := os.RemoveAll(b.repo()); err != nil {
		return 0, peak, err
	}
	job.whole = flow == migrateFlow
	took, err = timed(job, func() (err error) {
		peak, err = b.levada(context.Background(), job, flow, parameters...)
		return err
	}, compare)
	log.Printf("%s: %s %.2f s", job, flowName(flow), took.Seconds())
	return took, peak, err
}

// timed measures a copy into an empty table, with its primary key.
func timed(job copyJob, copyRows func() error, compare bool) (time.Duration, error) {
	if err := job.emptyTarget(); err != nil {
		return 0, err
	}
	syscall.Sync()
	started := time.Now()
	if err := copyRows(); err != nil {
		return 0, err
	}
	err := job.addKey()
	took := time.Since(started)
	if err == nil && compare {
		err = job.compare()
	}
	return took, errors.Join(err, job.dropTarget())
}

const smallFlow = "bench/small-flowfiles.yaml"

func (b *bench) small() error {
	const count = 500_000
	heading(fmt.Sprintf("Small flowfiles through three processors (median of %d)", b.runs), "Flowfiles", "Time", "Per second", "Anonymous", "Resident")
	var times []time.Duration
	var peaks usage
	for range b.runs {
		if err := os.RemoveAll(b.repo()); err != nil {
			return err
		}
		started := time.Now()
		peak, err := b.levada(context.Background(), copyJob{}, smallFlow, fmt.Sprint("count=", count))
		if err != nil {
			return err
		}
		times, peaks = append(times, time.Since(started)), peaks.max(peak)
	}
	row(count, median(times), int(count/median(times).Seconds()), peaks.anonymous, peaks.resident)
	b.atMost("seconds for 20,000 small flowfiles", median(times).Seconds()*20_000/count, 1)
	b.checkMemory("small flowfiles", peaks, 0)
	return nil
}
