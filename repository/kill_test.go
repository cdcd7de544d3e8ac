package repository

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/engine/storehook"
)

const (
	childVariable = "LEVADA_TEST_REPOSITORY"
	dieVariable   = "LEVADA_TEST_DIE_AT"
)

var childWorkloads = []workload{{"large", 4 * mib, 4}, {"small", 100 << 10, 9}}

// runChild works until it is killed, and prints each step that is acknowledged.
// If asked, it kills itself at the given edge of a write.
func runChild(dir string) {
	must := func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	dieAt, _ := strconv.ParseInt(os.Getenv(dieVariable), 10, 64)
	var edges atomic.Int64
	edge := func() {
		if edges.Add(1) == dieAt {
			self, _ := os.FindProcess(os.Getpid())
			must(self.Kill())
			time.Sleep(time.Minute)
		}
	}
	fmt.Println(0, 0)
	r, err := Open(dir, Options{ProvenanceBytes: 8 << 10, Hook: func(_ storehook.Store, write func() error) error {
		edge()
		defer edge()
		return write()
	}})
	must(err)
	for i, w := range childWorkloads {
		go func() {
			n, err := w.steps(r)
			must(err)
			for {
				n++
				must(w.step(r, n))
				fmt.Println(i, n)
				if n%8 == 0 {
					must(r.Tidy())
				}
			}
		}()
	}
	select {}
}

type child struct {
	*exec.Cmd
	lines  *bufio.Scanner
	stderr bytes.Buffer
}

func startChild(t *testing.T, dir string, dieAt int) *child {
	c := &child{Cmd: exec.CommandContext(t.Context(), os.Args[0])}
	c.Env = append(os.Environ(), childVariable+"="+dir, fmt.Sprint(dieVariable, "=", dieAt))
	c.Stderr = &c.stderr
	out, err := c.StdoutPipe()
	check(t, err)
	check(t, c.Start())
	c.lines = bufio.NewScanner(out)
	return c
}

// follow records what the child acknowledges, for so many lines or until it dies.
func (c *child) follow(lines int, acknowledged []int) {
	for ; lines != 0 && c.lines.Scan(); lines-- {
		var i, n int
		_, _ = fmt.Sscan(c.lines.Text(), &i, &n)
		acknowledged[i] = max(acknowledged[i], n)
	}
}

func (c *child) kill(t *testing.T, acknowledged []int) {
	_ = c.Process.Kill() // It may have killed itself.
	c.follow(-1, acknowledged)
	_ = c.Wait()
	same(t, "the child's errors", c.stderr.String(), "")
}

func TestKillsLoseNothingAcknowledgedAndLeakNoDisk(t *testing.T) {
	t.Parallel()
	kills, _ := strconv.Atoi(os.Getenv("LEVADA_KILLS"))
	random, dir, acknowledged := seeded(t), t.TempDir(), make([]int, len(childWorkloads))
	verified := func() *Repository {
		r := open(t, dir, Options{})
		for i, w := range childWorkloads {
			// Each of the three lives since the last look may have died with a step unreported.
			w.verify(t, r, acknowledged[i], acknowledged[i]+3)
			acknowledged[i], _ = w.steps(r)
		}
		return r
	}
	// Without reclaim, 60 steps would leave more than twice the limit.
	for life := 0; life < max(kills, 24) || acknowledged[0] < 60; life++ {
		dieAt, lines := 0, 1+random.IntN(30)
		switch random.IntN(4) {
		case 0:
			dieAt, lines = 1+random.IntN(120), -1
		case 1:
			lines = 1 // While it recovers.
		}
		c := startChild(t, dir, dieAt)
		c.follow(lines, acknowledged)
		time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		c.kill(t, acknowledged)
		// Most lives recover for themselves.
		if life%3 == 2 {
			check(t, verified().Close())
		}
	}
	r := verified()
	drain(t, r)
	check(t, r.Close())
	atMost(t, "bytes of content", apparentSize(t, r.content.path, "*"), 64*mib)
}

func TestASecondProcessIsRefused(t *testing.T) {
	dir, acknowledged := t.TempDir(), make([]int, len(childWorkloads))
	c := startChild(t, dir, 0)
	c.follow(2, acknowledged)
	_, err := Open(dir, Options{})
	c.follow(2, acknowledged)
	c.kill(t, acknowledged)
	wantError(t, err, ErrLocked, "another process", "stop it")
	r := open(t, dir, Options{})
	for i, w := range childWorkloads {
		w.verify(t, r, acknowledged[i], acknowledged[i]+1)
	}
}
