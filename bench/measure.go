//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

const (
	chunkFlow = "flows/chunk-at-extract.yaml"
	splitFlow = "flows/split-after-extract.yaml"
	// migrateFlow stands for levada migrate, which makes the target's table and its key itself.
	migrateFlow = "migrate"

	sampleEvery = 25 * time.Millisecond
	// The disk is looked at in every fourth sample.
	diskEvery = 4
)

type mebibytes float64

// usage is the most that a run used.
type usage struct {
	anonymous, resident, disk mebibytes
	cpu                       time.Duration
}

func (u usage) max(other usage) usage {
	return usage{max(u.anonymous, other.anonymous), max(u.resident, other.resident), max(u.disk, other.disk), max(u.cpu, other.cpu)}
}

func (b *bench) repo() string { return filepath.Join(b.scratch, "repo") }

// levada runs a flow until it is idle, or kills it when the context ends.
func (b *bench) levada(ctx context.Context, job copyJob, flow string, parameters ...string) (usage, error) {
	if flow == migrateFlow {
		return b.measure(ctx, job, append([]string{"migrate", "env:SOURCE_URL", "env:TARGET_URL", "--repo", b.repo(), "--tables", job.table}, parameters...)...)
	}
	arguments := []string{"run", flow, "--repo", b.repo(), "--until-idle"}
	if job.source != nil {
		parameters = append(parameters, "table="+job.table)
	}
	for _, parameter := range parameters {
		arguments = append(arguments, "--param", parameter)
	}
	return b.measure(ctx, job, arguments...)
}

// measure runs the binary, and samples what it uses.
func (b *bench) measure(ctx context.Context, job copyJob, arguments ...string) (usage, error) {
	command := exec.CommandContext(ctx, b.binary, arguments...)
	if job.source != nil {
		command.Env = append(os.Environ(), "SOURCE_URL="+job.source.URL, "TARGET_URL="+job.target.URL)
	}
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return usage{}, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	var peak usage
	for sample := 0; ; sample++ {
		select {
		case <-ticker.C:
			now := memoryOf(command.Process.Pid)
			if sample%diskEvery == 0 {
				now.disk = allocated(b.repo())
			}
			peak = peak.max(now)
		case err := <-ended:
			if err != nil {
				err = fmt.Errorf("%w: %s", err, output.Bytes())
			}
			peak.cpu = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			return peak, err
		}
	}
}

var memoryLines = regexp.MustCompile(`(?s)VmHWM:\s+(\d+).*RssAnon:\s+(\d+)`)

// memoryOf gives zero for a process that has just ended.
func memoryOf(pid int) usage {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := memoryLines.FindSubmatch(status)
	if found == nil {
		return usage{}
	}
	resident, _ := strconv.Atoi(string(found[1]))
	anonymous, _ := strconv.Atoi(string(found[2]))
	return usage{anonymous: mebibytes(anonymous) / 1024, resident: mebibytes(resident) / 1024}
}

// allocated counts blocks, as the files are sparse. Files come and go meanwhile.
func allocated(dir string) (size mebibytes) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			size += mebibytes(stat.Blocks) / 2048
		}
		return nil
	})
	return size
}
