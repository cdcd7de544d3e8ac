//go:build unix

package files

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/levada-flow/levada/flow/flowtest"
)

func contentsOf(files []flowtest.File) (contents []string) {
	for _, file := range files {
		contents = append(contents, string(file.Content))
	}
	return contents
}

func TestFetchFileStaysInItsDirectory(t *testing.T) {
	large := strings.Repeat("water", 200_000)
	top := directoryOf(t, texts{"in/a": "1", "in/sub/b": large, "in/empty": "", "secret": "s"})
	must(t, errors.Join(os.Symlink("../a", top+"/in/sub/near"), os.Symlink("../secret", top+"/in/away"), os.Symlink("..", top+"/in/up"),
		os.Symlink("loop", top+"/in/loop"), syscall.Mkfifo(top+"/in/pipe", 0o666)))
	refused := texts{"../secret": `".."`, "away": "outside", "up/secret": "escapes", "loop": "links", "pipe": "regular", "sub": "regular", "a\x00": "invalid"}
	for _, properties := range []texts{{"file_to_fetch": top + "/in/${filename}"}, {"base_directory": top + "/in"}} {
		runner := flowtest.New(t, fetchFileSpec, properties)
		for _, name := range append([]string{"a", "sub/b", "empty", "sub/near", "missing"}, slices.Collect(maps.Keys(refused))...) {
			runner.Enqueue([]byte("old"), texts{"filename": name, "absolute.path": top + "/in/", "record.count": "7"})
		}
		runner.Run()
		fetched := runner.Output(success)
		if !slices.Equal(contentsOf(fetched), []string{"1", large, "", "1"}) || fetched[0].Attributes["record.count"] != "" {
			t.Errorf("%v: fetched %.20q", properties, contentsOf(fetched))
		}
		wantReasons(t, runner.Output(notFound), fetchError, texts{"missing": "no such file"})
		wantReasons(t, runner.Output(failure), fetchError, refused)
		same(t, "failed contents", slices.Compact(contentsOf(runner.Output(failure))), []string{"old"})
	}
}

func TestFetchFileMoves(t *testing.T) {
	for strategy, want := range map[string][]string{
		"Rename": {"done/b=2", "done/a=1", "done/a=old"}, "Replace File": {"done/b=2", "done/a=1"},
		"Keep Existing": {"done/b=2", "done/a=old"}, "Fail": {"done/b=2", "done/a=old", "in/a=1"},
	} {
		top := directoryOf(t, texts{"in/a": "1", "in/b": "2", "in/c": "3", "done/a": "old"})
		runner := flowtest.New(t, fetchFileSpec, texts{
			"completion_strategy": "Move File", "move_conflict_strategy": strategy, moveDestination: top + "/done/${to}",
		})
		for _, attributes := range []texts{{"filename": "a"}, {"filename": "b"}, {"filename": "b"}, {"filename": "c", "to": "../x"}} {
			attributes["absolute.path"] = top + "/in"
			runner.Enqueue(nil, attributes)
		}
		runner.Run()
		var got []string
		for path, content := range onDisk(t, top) {
			path, _, _ = strings.Cut(path, "-")
			got = append(got, path+"="+content)
		}
		same(t, strategy, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(append(want, "in/c=3"))))
		failed := texts{"c": `".."`}
		if strategy == "Fail" {
			failed["a"] = "exists"
		}
		wantReasons(t, runner.Output(failure), fetchError, failed)
		wantReasons(t, runner.Output(notFound), fetchError, texts{"b": "has been fetched"})
		same(t, "state", runner.State(), texts{})
	}
}

func TestFetchFileDeletesOnlyAfterTheCommitAndOnce(t *testing.T) {
	top, stuck := directoryOf(t, texts{"f": "1"}), true
	spec := unableToRemove(t, failingAt(fetchFileSpec, map[int]error{1: errKilled}), top, &stuck)
	runner := flowtest.New(t, spec, texts{"file_to_fetch": top + "/f", "completion_strategy": "delete_file"})
	runner.Enqueue(nil, nil)
	same(t, "fetched", contentsOf(runThroughKills(t, runner, func() {})), []string{"1"})
	same(t, "before the next start", onDisk(t, top), texts{"f": "1"})
	stuck = false
	runner.Run()
	same(t, "after it", onDisk(t, top), texts{})
}

func TestFetchFileDoesNotRepeatAFileThatCannotBeMoved(t *testing.T) {
	top := directoryOf(t, texts{"in/f": "1", "done/f/in the way": ""})
	runner := flowtest.New(t, fetchFileSpec, texts{
		"file_to_fetch": top + "/in/f", "completion_strategy": "move_file", moveDestination: top + "/done", "move_conflict_strategy": "replace_file",
	})
	for _, relationship := range []string{success, notFound} {
		runner.Enqueue(nil, nil)
		runner.Run()
		same(t, relationship, len(runner.Output(relationship)), 1)
		same(t, "left", onDisk(t, top+"/in"), texts{"f": "1"})
	}
	must(t, os.RemoveAll(top+"/done/f"))
	runner.Run()
	same(t, "once the way is clear", onDisk(t, top), texts{"done/f": "1"})
}

func TestFetchFileWithoutPermissions(t *testing.T) {
	stopBeingRoot(t)
	top := directoryOf(t, texts{"locked": "1", "open": "2"})
	must(t, errors.Join(os.Chmod(top+"/locked", 0), os.Mkdir(top+"/shut", 0o555)))
	runner := flowtest.New(t, fetchFileSpec, texts{
		"file_to_fetch": top + "/${filename}", "completion_strategy": "move_file", moveDestination: top + "/${to}",
	})
	runner.Enqueue(nil, texts{"filename": "locked", "to": "done"})
	runner.Enqueue(nil, texts{"filename": "open", "to": "shut/done"})
	runner.Run()
	wantReasons(t, runner.Output(permissionDenied), fetchError, texts{"locked": "permission denied"})
	wantReasons(t, runner.Output(failure), fetchError, texts{"open": moveDestination})
}
