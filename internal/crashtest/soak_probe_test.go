package crashtest

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
)

// probe measures a follower from outside, and the browser that shows it.
type probe struct {
	t                   *testing.T
	pid                 int
	address, repository string
	browser             *exec.Cmd
	questions           io.WriteCloser
	answers             *json.Decoder
	shown, shownBefore  views
}

type views struct {
	Flow, Migration struct {
		Heap, Nodes float64
		Text        string
	}
}

func (p *probe) openCanvas() {
	p.browser = exec.Command("node", "../ui/web/test/soak.js")
	p.browser.Env, p.browser.Stderr = append(os.Environ(), "LEVADA_LINK="+p.address+"/?token="+soakToken), os.Stderr
	output, err := p.browser.StdoutPipe()
	must(p.t, err)
	p.questions, err = p.browser.StdinPipe()
	must(p.t, err)
	must(p.t, p.browser.Start())
	p.t.Cleanup(p.closeCanvas)
	p.answers = json.NewDecoder(output)
	p.sample()
	p.shownBefore = p.shown
}

func (p *probe) closeCanvas() {
	if p.questions.Close(); p.browser.ProcessState == nil {
		if err := p.browser.Wait(); err != nil {
			p.t.Error("the browser:", err)
		}
	}
}

// viewsHaveMoved tells a canvas that is level from one that is frozen.
func (p *probe) viewsHaveMoved() bool {
	before := p.shownBefore
	p.shownBefore = p.shown
	return p.shown.Flow.Text != before.Flow.Text && p.shown.Migration.Text != before.Migration.Text
}

func (p *probe) sample() readings {
	fmt.Fprintln(p.questions)
	if err := p.answers.Decode(&p.shown); err != nil {
		p.t.Fatal("the browser does not answer:", err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	must(p.t, err)
	metrics := p.metrics()
	return readings{
		resident:      p.figure(status, "VmRSS:") / 1024,
		anonymous:     p.figure(status, "RssAnon:") / 1024,
		heapGoal:      p.figure(metrics, "go_memstats_next_gc_bytes") / mebibyte,
		goroutines:    p.figure(metrics, "go_goroutines"),
		descriptors:   p.figure(metrics, "process_open_fds"),
		contentDisk:   allocated(filepath.Join(p.repository, "content")),
		recordsDisk:   allocated(p.repository, "content", "provenance"),
		eventsDisk:    allocated(filepath.Join(p.repository, "provenance")),
		flowHeap:      p.shown.Flow.Heap / mebibyte,
		flowNodes:     p.shown.Flow.Nodes,
		overviewHeap:  p.shown.Migration.Heap / mebibyte,
		overviewNodes: p.shown.Migration.Nodes,
	}
}

func (p *probe) metrics() []byte {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.address+"/metrics", nil)
	must(p.t, err)
	request.Header.Set("Authorization", "Bearer "+soakToken)
	response, err := http.DefaultClient.Do(request)
	must(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(p.t, err)
	return text
}

func (p *probe) figure(text []byte, name string) float64 {
	line := regexp.MustCompile(`(?m)^` + name + `\s+(\S+)`).FindSubmatch(text)
	if line == nil {
		p.t.Fatalf("there is no %s in:\n%s", name, text)
	}
	number, err := strconv.ParseFloat(string(line[1]), 64)
	must(p.t, err)
	return number
}

// allocated is what du would say, in MiB. Files come and go meanwhile.
func allocated(dir string, except ...string) (size float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // it has gone
		}
		if slices.Contains(except, entry.Name()) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			size += float64(info.Sys().(*syscall.Stat_t).Blocks) * 512 / mebibyte
		}
		return nil
	})
	return size
}
