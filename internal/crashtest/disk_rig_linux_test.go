package crashtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/storage/diskspace"
)

const pausedWords, resumedWords = "paused for disk space", "there is disk space again"

// smallDisk is a file system of the test's own.
type smallDisk struct {
	t   *testing.T
	dir string
}

func mountInMemory(t *testing.T, mebibytes int) smallDisk {
	d := smallDisk{t, t.TempDir()}
	if err := syscall.Mount("tmpfs", d.dir, "tmpfs", 0, fmt.Sprintf("size=%dm", mebibytes)); err != nil {
		d.skip(err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

// mountExt4 gives a disk that can be filled in an instant. Root has no blocks of its own there.
func mountExt4(t *testing.T, mebibytes int) smallDisk {
	d, image := smallDisk{t, t.TempDir()}, filepath.Join(t.TempDir(), "image")
	for _, line := range [][]string{{"mkfs.ext4", "-q", "-m", "0", image, fmt.Sprint(mebibytes, "M")}, {"mount", "-o", "loop", image, d.dir}} {
		if output, err := exec.Command(line[0], line[1:]...).CombinedOutput(); err != nil {
			d.skip(fmt.Errorf("%s: %w: %s", line[0], err, output))
		}
	}
	t.Cleanup(func() { must(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

func (d smallDisk) skip(cause error) {
	fmt.Printf("SKIPPED: %s, which must mount a file system: %v\n", d.t.Name(), cause)
	d.t.SkipNow()
}

func (d smallDisk) path(name string) string { return filepath.Join(d.dir, name) }

func (d smallDisk) free() int64 {
	free, err := diskspace.Free(d.dir)
	must(d.t, err)
	return free
}

// leave grows another program's file until no more than so much is free.
func (d smallDisk) leave(free int64) {
	filler, err := os.OpenFile(d.path("filler"), os.O_CREATE|os.O_WRONLY, 0o600)
	must(d.t, err)
	defer filler.Close()
	for d.free() > free {
		info, err := filler.Stat()
		must(d.t, err)
		err = syscall.Fallocate(int(filler.Fd()), 0, info.Size(), max(min(d.free()-free, 1<<30), 1))
		if errors.Is(err, syscall.ENOSPC) && d.free() < 64<<10 {
			return // the rest is for the file system itself
		} else if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EINTR) {
			must(d.t, err)
		}
	}
}

// fill takes the last 24 MiB at the speed of a program that writes to a disk.
func (d smallDisk) fill() {
	for free := int64(24 * mebibyte); free >= 0; free -= mebibyte {
		d.leave(free)
		time.Sleep(20 * time.Millisecond)
	}
}

func (d smallDisk) empty() { must(d.t, os.Remove(d.path("filler"))) }

// holdFull keeps the disk at zero until a program has said the words, and then through two of its looks at the disk.
func (d smallDisk) holdFull(output func() string, words string, hasEnded func() bool) {
	d.t.Helper()
	for deadline, looks := time.Now().Add(crewPatience), 0; looks < 22; time.Sleep(100 * time.Millisecond) {
		if d.leave(0); hasEnded() || time.Now().After(deadline) {
			d.t.Fatalf("on a full disk, it has ended (%t) or never said %q", hasEnded(), words)
		}
		if strings.Contains(output(), words) {
			looks++
		}
	}
}
