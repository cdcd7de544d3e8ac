//go:build unix

package files

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow/flowtest"
)

func TestPutFileConflicts(t *testing.T) {
	for strategy, want := range map[string]texts{
		"fail":    {"old": "old", "twin": "same", "pair": "first"},
		"ignore":  {"old": "old", "twin": "same", "pair": "first"},
		"replace": {"old": "new", "twin": "same", "pair": "second"},
	} {
		top := directoryOf(t, texts{"old": "old"})
		runner := flowtest.New(t, putFileSpec, texts{"directory": top, onConflict: strategy})
		// Two pages of a table with no key may be alike, and both count.
		for _, file := range [][2]string{{"old", "new"}, {"twin", "same"}, {"twin", "same"}, {"pair", "first"}, {"pair", "second"}} {
			runner.Enqueue([]byte(file[1]), texts{"filename": file[0]})
		}
		runner.Run()
		same(t, strategy, onDisk(t, top), want)
		failed := texts{}
		if strategy == "fail" {
			failed = texts{"old": "in use", "twin": "in use", "pair": "in use"}
		}
		wantReasons(t, runner.Output(failure), putError, failed)
		same(t, "successes", len(runner.Output(success)), 5-len(failed))
	}
}

func TestPutFileStaysInItsDirectory(t *testing.T) {
	top := directoryOf(t, texts{"out/keep": "", "other/keep": ""})
	must(t, errors.Join(os.Symlink("../other", top+"/out/away"), os.Symlink("../other/keep", top+"/out/link")))
	runner := flowtest.New(t, putFileSpec, texts{"directory": top + "/out/${to}", onConflict: "replace"})
	long := strings.Repeat("n", 255)
	refused := texts{
		"../x": `".."`, top + "/x": "inside", "away/x": "escapes", "": "inside", "d/": "cannot have", ".levada-1.receipt": "cannot have",
		long + "n": "too long", "keep/x": "not a directory", "new": "rename",
	}
	runner.Enqueue([]byte("1"), texts{"filename": "sub/f", "to": "new"})
	runner.Enqueue([]byte("2"), texts{"filename": "link"})
	runner.Enqueue([]byte("3"), texts{"filename": long})
	for name := range refused {
		runner.Enqueue(nil, texts{"filename": name})
	}
	for to, reason := range (texts{"..": `".."`, "away": "escapes"}) {
		runner.Enqueue(nil, texts{"filename": "to " + to, "to": to})
		refused["to "+to] = reason
	}
	runner.Run()
	wantReasons(t, runner.Output(failure), putError, refused)
	same(t, "on disk", onDisk(t, top), texts{"out/keep": "", "other/keep": "", "out/new/sub/f": "1", "out/link": "2", "out/" + long: "3"})
}

func TestPutFileDeliversOnceWhereverItIsKilled(t *testing.T) {
	for step := 1; step <= 3; step++ {
		for _, meanwhile := range []string{"nothing", "a reader takes what it sees", "all is cleared"} {
			if meanwhile == "all is cleared" && step == 3 {
				continue
			}
			top, read := t.TempDir()+"/out", 0
			runner := flowtest.New(t, failingAt(putFileSpec, map[int]error{step: errKilled}), texts{"directory": top})
			runner.Enqueue([]byte("rows"), texts{"filename": "f"})
			sent := runThroughKills(t, runner, func() {
				if meanwhile == "all is cleared" {
					must(t, errors.Join(os.RemoveAll(top), os.Mkdir(top, 0o777)))
				} else if meanwhile != "nothing" && os.Remove(top+"/f") == nil {
					read++
				}
			})
			want := texts{"f": "rows"}
			if read > 0 {
				want = nil
			}
			if same(t, "killed in step "+strconv.Itoa(step)+", and "+meanwhile, onDisk(t, top), want); len(sent) != 1 {
				t.Errorf("step %d, %s: %d went to success", step, meanwhile, len(sent))
			}
		}
	}
}

func TestPutFileSettings(t *testing.T) {
	top := t.TempDir()
	runner := flowtest.New(t, putFileSpec, texts{
		"directory": top + "/${to}", "permissions": "${mode}", "last_modified_time": "2024-05-17T09:30:00+0200",
		"owner": "${owner}", "group": strconv.Itoa(os.Getgid()), "maximum_file_count": "2", "create_missing_directories": "false",
	})
	for _, attributes := range []texts{
		{"filename": "a", "mode": "rw-r---w-"}, {"filename": "b", "mode": "400"}, {"filename": "third"},
		{"filename": "mode", "mode": "4755"}, {"filename": "owner", "owner": "no such user"}, {"filename": "lost", "to": "missing"},
	} {
		runner.Enqueue(nil, attributes)
	}
	runner.Run()
	wantReasons(t, runner.Output(failure), putError, texts{"third": "maximum_file_count", "mode": "permissions", "owner": "unknown user", "lost": "no such file"})
	same(t, "on disk", onDisk(t, top), texts{"a": "", "b": ""})
	for name, mode := range map[string]os.FileMode{"a": 0o642, "b": 0o400} {
		info, err := os.Stat(top + "/" + name)
		must(t, err)
		if info.Mode() != mode || !info.ModTime().Equal(time.Date(2024, 5, 17, 7, 30, 0, 0, time.UTC)) {
			t.Errorf("%s is %v, of %v", name, info.Mode(), info.ModTime())
		}
	}
}
