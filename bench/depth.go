//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

const (
	deepFlow = "bench/deep-queue.yaml"
	exitHeld = 3
)

// depth fills one queue with small flowfiles, moves them all to another, and drains that.
func (b *bench) depth() error {
	heading("A deep queue (one run; microseconds for each flowfile)", "Flowfiles", "To fill", "To move", "To drain", "Anonymous", "Resident")
	var before float64
	for _, count := range []int{20_000, 200_000, 2_000_000} {
		if err := os.RemoveAll(b.repo()); err != nil {
			return err
		}
		run := []string{"run", deepFlow, "--until-idle", "--param", "count=" + strconv.Itoa(count)}
		steps := []struct {
			arguments []string
			status    int
		}{{run, exitHeld}, {[]string{"queue", "retry", "gate.unmatched"}, 0}, {append(run, "--param", "pass=true"), 0}}
		cells, total, peaks := []any{count}, 0.0, usage{}
		for _, step := range steps {
			started := time.Now()
			peak, err := b.measure(context.Background(), copyJob{}, append(step.arguments, "--repo", b.repo())...)
			if statusOf(err) != step.status {
				return errors.Join(fmt.Errorf("%v should exit with %d", step.arguments, step.status), err)
			}
			each := float64(time.Since(started).Microseconds()) / float64(count)
			cells, total, peaks = append(cells, fmt.Sprintf("%.1f", each)), total+each, peaks.max(peak)
		}
		row(append(cells, peaks.anonymous, peaks.resident)...)
		b.checkMemory(fmt.Sprint("a queue of ", count), peaks, 0)
		if before > 0 {
			b.atMost(fmt.Sprint("the time of a flowfile among ", count, ", against a tenth as many"), total/before, mostAtTenfold)
		}
		before = total
	}
	return nil
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}
