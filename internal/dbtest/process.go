package dbtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// ErrNotInstalled means that a server's binaries were not found.
var ErrNotInstalled = errors.New("not installed")

// findProgram returns the first of the named programs, or "". If the variable
// is set, only the directory that it names is searched; otherwise PATH and then
// the directories that match the patterns, newest version first.
func findProgram(variable string, patterns []string, names ...string) string {
	dirs := []string{os.Getenv(variable)}
	if dirs[0] == "" {
		dirs = filepath.SplitList(os.Getenv("PATH"))
		for _, pattern := range patterns {
			matches, _ := filepath.Glob(pattern)
			slices.Reverse(matches)
			dirs = append(dirs, matches...)
		}
	}
	for _, name := range names {
		for _, dir := range dirs {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	return ""
}

// cleanCommand runs a program without the variables that would point it at
// another server or at the user's configuration.
func cleanCommand(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PG") || strings.HasPrefix(variable, "MYSQL") ||
			strings.HasPrefix(variable, "MARIADB") || strings.HasPrefix(variable, "NOTIFY_SOCKET")
	})
	return cmd
}

// command runs a program as the server's user, out of reach of Ctrl-C.
func (s *Server) command(path string, args ...string) *exec.Cmd {
	cmd := cleanCommand(path, args...)
	cmd.Dir = s.Dir
	cmd.Env = append(cmd.Env, "LC_ALL=C", "HOME="+s.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner, Setpgid: true}
	return cmd
}

func runToEnd(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w:\n%s", cmd.Path, err, output)
	}
	return nil
}

// freePort picks below the ports that systems give to outgoing connections, so
// that the port is still free when a killed server restarts.
func freePort() (port int, err error) {
	for range 100 {
		port = 15000 + rand.IntN(17000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

// reap waits for our child and reports whether it has exited.
func reap(pid, options int) bool {
	for {
		got, err := syscall.Wait4(pid, nil, options, nil)
		if !errors.Is(err, syscall.EINTR) {
			return got != 0
		}
	}
}

// killFamily kills our child and its children, and waits for them to die.
// PostgreSQL's children leave its process group, so they go one by one.
func killFamily(pid int) {
	_ = syscall.Kill(pid, syscall.SIGSTOP) // so that it neither forks nor reaps
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		children := liveChildren(pid)
		if len(children) == 0 {
			break
		}
		for _, child := range children {
			_ = syscall.Kill(child, syscall.SIGKILL)
		}
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
	reap(pid, 0)
}

func liveChildren(parent int) (children []int) {
	for line := range strings.Lines(processTable()) {
		var pid, ppid int
		var state string
		if _, err := fmt.Sscan(line, &pid, &state, &ppid); err == nil && ppid == parent && state[0] != 'Z' {
			children = append(children, pid)
		}
	}
	return children
}

// processTable has a line for each process: its id, state and parent's id.
func processTable() string {
	if runtime.GOOS != "linux" { // where slim images have no ps
		output, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "state=", "-o", "ppid=").Output()
		return string(output)
	}
	var table strings.Builder
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		if stat, err := os.ReadFile(path); err == nil {
			table.WriteString(filepath.Base(filepath.Dir(path)))
			table.Write(stat[bytes.LastIndexByte(stat, ')')+1:])
		}
	}
	return table.String()
}

// watchdog is a shell that outlives us. Its input closes when we end, however
// we end; it then stops the last process it was told of and removes the files.
type watchdog struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

const watchdogScript = `
pid=0
while read -r line; do pid=$line; done
if [ "$pid" != 0 ]; then kill "-$2" "$pid"; sleep 1; fi
rm -rf "$1" || { sleep 5; rm -rf "$1"; }`

func startWatchdog(dir string, signal syscall.Signal) (*watchdog, error) {
	cmd := exec.Command("sh", "-c", watchdogScript, "watchdog", dir, strconv.Itoa(int(signal)))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &watchdog{cmd, input}, cmd.Start()
}

func (w *watchdog) watch(pid int) { fmt.Fprintln(w.input, pid) }

func (w *watchdog) finish() {
	w.input.Close()
	_ = w.cmd.Wait()
}
