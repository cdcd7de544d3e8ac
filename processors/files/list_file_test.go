//go:build unix

package files

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

func remembering(capacity int) flow.ProcessorSpec {
	spec := listFileSpec
	spec.New = func(config flow.Config) (flow.Processor, error) {
		p, err := listFileSpec.New(config)
		p.(*listFile).capacity, p.(*listFile).tick = capacity, 0
		return p, err
	}
	return spec
}

var someDay = time.Date(2024, 5, 17, 0, 0, 0, 0, time.UTC)

func writeAt(t *testing.T, top string, hour int, files texts) {
	t.Helper()
	write(t, top, files)
	for path := range files {
		must(t, os.Chtimes(top+"/"+path, time.Time{}, someDay.Add(time.Duration(hour)*time.Hour)))
	}
}

func TestListFileListsEachVersionOnce(t *testing.T) {
	top := t.TempDir()
	runner := flowtest.New(t, remembering(5), texts{"input_directory": top})
	listed := func(why string, want ...string) {
		t.Helper()
		runner.Run()
		same(t, why, pathsOf(runner.Output(success)), want)
	}
	writeAt(t, top, 5, texts{"b": "1", "sub/c": "1"})
	listed("at first", "b", "sub/c")
	writeAt(t, top, 5, texts{"a": "1", "b": "12"})
	writeAt(t, top, 1, texts{"moved in": "1"})
	listed("an equal time, a new size and an old time", "a", "b", "moved in")
	writeAt(t, top, 6, texts{"d": "", "e": ""})
	writeAt(t, top, 1e6, texts{"future": ""})
	listed("beyond what it remembers", "d", "e", "future")
	writeAt(t, top, 6, texts{"f": ""})
	writeAt(t, top, 2, texts{"too old": ""})
	listed("above the floor", "f")
	listed("with nothing new")
}

func TestListFileListsEqualTimesOnceInLittleState(t *testing.T) {
	for _, strategy := range []string{"entities", "none"} {
		top := t.TempDir()
		files, want := manyFiles(2*filesPerCommit + 10)
		writeAt(t, top, 0, files)
		writeAt(t, top, 1, texts{want[0]: "", want[300]: ""})
		spec := failingAt(remembering(5), map[int]error{2: errors.New("passing"), 4: errKilled})
		runner := flowtest.New(t, spec, texts{"input_directory": top, "listing-strategy": strategy})
		same(t, strategy, pathsOf(runThroughKills(t, runner, func() {})), want)
		if state := runner.State(); len(state) > 3 {
			t.Errorf("the state is %v", state)
		}
		if runner.Run(); strategy != "none" {
			want = nil
		}
		same(t, strategy+" again", pathsOf(runner.Output(success)), want)
	}
}

func TestListFileIsNotBlindedByTimesInTheFuture(t *testing.T) {
	top := t.TempDir()
	runner := flowtest.New(t, remembering(1), texts{"input_directory": top})
	writeAt(t, top, 1e6, texts{"future1": "", "future2": ""})
	runner.Run()
	write(t, top, texts{"now": ""})
	must(t, os.Chtimes(top+"/now", time.Time{}, time.Now()))
	runner.Run()
	same(t, "listed", pathsOf(runner.Output(success)), []string{"now"})
}
