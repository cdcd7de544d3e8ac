package processors_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/levada-flow/levada/processors"
)

// The engine's limits, in MiB. Resident memory also counts the mapped pages of the binary and the repository.
const anonymousLimit, residentLimit = 128, 400

// The real binary gives each processor one input of over 1 GB.
func TestALargeInputStaysWithinMemory(t *testing.T) {
	binary := os.Getenv("LEVADA_LARGE")
	if binary == "" {
		t.Skip("make test-large runs it")
	}
	orders := newOrders(t, 1, 1<<20, 1000)
	for _, spec := range processors.Registry().Processors {
		t.Run(spec.Type, func(t *testing.T) {
			site, dir, refusal := orders.site(t, spec.Type), t.TempDir(), subjects[spec.Type].refusal
			text := strings.Replace(site.flow, "count: 3, custom_text: water", "file_size: 1GiB", 1)
			must(t, os.WriteFile(filepath.Join(dir, "flow.yaml"), []byte(text), 0o600))
			var cutover sync.WaitGroup
			running, end := context.WithCancel(t.Context())
			if site.followed != nil {
				cutover.Go(func() { cutOver(running, binary, dir, site) })
			}
			run := watch(t, dir, binary, "run", "flow.yaml", "--until-idle")
			end()
			cutover.Wait()
			t.Logf("peaks: %d MiB anonymous, %d MiB resident", run.anonymous, run.resident)
			if run.resident == 0 || run.anonymous > anonymousLimit || run.resident > residentLimit {
				t.Errorf("the limits are %d and %d MiB", anonymousLimit, residentLimit)
			}
			reasons := watch(t, dir, binary, "queue", "list", "failure.success").output
			if refused := run.status == 3 && strings.Contains(reasons, refusal); refusal != "" && !refused || refusal == "" && run.status != 0 {
				t.Errorf("exit status %d:\n%s\n%s", run.status, run.output, reasons)
			}
		})
	}
}

type watched struct {
	output                      string
	status, anonymous, resident int
}

// watch runs a program, and samples its memory as Linux reports it.
func watch(t *testing.T, dir, program string, arguments ...string) (w watched) {
	var output bytes.Buffer
	command := exec.Command(program, arguments...)
	command.Dir, command.Stdout, command.Stderr = dir, &output, &output
	must(t, command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case <-ended:
			w.output, w.status = output.String(), command.ProcessState.ExitCode()
			return w
		case <-time.After(10 * time.Millisecond):
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		for key, peak := range map[string]*int{"RssAnon:": &w.anonymous, "VmHWM:": &w.resident} {
			var kibibytes int
			_, rest, _ := strings.Cut(string(status), key)
			_, _ = fmt.Sscan(rest, &kibibytes) // a process that has ended has neither
			*peak = max(*peak, kibibytes>>10)
		}
	}
}
