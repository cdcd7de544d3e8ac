package crashtest

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/dbtest"
)

var depend sync.Once

// live runs a command, and sends SIGKILL if it lasts longer than life. The channel
// yields its exit status.
func live(t *testing.T, command *exec.Cmd, life time.Duration, log io.Writer) <-chan int {
	depend.Do(func() { dbtest.DependOnSources(t, "../..") })
	fmt.Fprintf(log, "--- a life of up to %s\n", life)
	command.Stdout, command.Stderr = log, log
	must(t, command.Start())
	kill := time.AfterFunc(life, func() { _ = command.Process.Kill() })
	status, ended := make(chan int, 1), make(chan struct{})
	go func() {
		defer close(ended)
		_ = command.Wait()
		kill.Stop()
		switch how := command.ProcessState.Sys().(syscall.WaitStatus); {
		case !how.Signaled():
			status <- how.ExitStatus()
		case how.Signal() == syscall.SIGKILL:
			status <- killed
		default:
			status <- crashed
		}
	}()
	t.Cleanup(func() { <-ended })
	return status
}
