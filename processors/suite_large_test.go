package processors_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/levada-flow/levada/processors"
)

const memoryLimit = 256 << 20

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
			levada := func(arguments ...string) (string, *os.ProcessState) {
				// The peak of a child of this process would count this one's memory.
				command := exec.Command("/usr/bin/time", append([]string{"--quiet", "--format=%M", "--output=peak", binary}, arguments...)...)
				command.Dir = dir
				output, err := command.CombinedOutput()
				if command.ProcessState == nil {
					t.Fatal(err)
				}
				return string(output), command.ProcessState
			}
			output, state := levada("run", "flow.yaml", "--until-idle")
			measured, _ := os.ReadFile(filepath.Join(dir, "peak"))
			kibibytes, err := strconv.Atoi(strings.TrimSpace(string(measured)))
			must(t, err)
			if t.Logf("peak resident memory: %d MiB", kibibytes>>10); kibibytes<<10 > memoryLimit {
				t.Errorf("that is over %d MiB", memoryLimit>>20)
			}
			reasons, _ := levada("queue", "list", "failure.success")
			if refused := refusal != "" && state.ExitCode() == 3 && strings.Contains(reasons, refusal); !refused && (refusal != "" || !state.Success()) {
				t.Errorf("exit status %d:\n%s\n%s", state.ExitCode(), output, reasons)
			}
		})
	}
}
