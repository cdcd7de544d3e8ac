//go:build unix

package files

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

func TestGetFileTakesRegularFilesAndRemovesThem(t *testing.T) {
	left := texts{".hidden": "h", ".git/config": "c", ".levada-1.part": "p"}
	top := directoryOf(t, left)
	write(t, top, texts{"a.txt": "water", "empty": "", "sub/line\nbreak": "l"})
	want := []string{"a.txt", "empty", "sub/line\nbreak"}
	// Some file systems refuse such a name.
	if os.WriteFile(top+"/\xff", nil, 0o666) == nil {
		want = append(want, "\xff")
	}
	must(t, errors.Join(syscall.Mkfifo(top+"/pipe", 0o666), os.Symlink(".", top+"/loop"), os.Symlink(".hidden", top+"/link")))
	modified := time.Date(2024, 5, 17, 9, 30, 0, 0, time.Local)
	must(t, errors.Join(os.Chmod(top+"/a.txt", 0o640), os.Chtimes(top+"/a.txt", modified, modified)))
	runner := flowtest.New(t, getFileSpec, texts{"Input Directory": top})
	runner.Run()
	got := runner.Output(success)
	same(t, "taken", pathsOf(got), want)
	same(t, "left", onDisk(t, top), left)
	same(t, "state", runner.State(), texts{})
	first := got[0].Attributes
	same(t, "the first", []string{string(got[0].Content), first["path"], first["absolute.path"], first["file.permissions"], first["file.size"], first["file.lastModifiedTime"]},
		[]string{"water", "./", top + "/", "rw-r-----", "5", modified.Format(timeLayout)})
}

func TestGetFileFilters(t *testing.T) {
	top := directoryOf(t, texts{
		"top.csv": "12", "in/yes.csv": "12", "in/.dot.csv": "12", "in/no.csv.gz": "12", "in/small.csv": "1", "in/large.csv": "1234", "out/no.csv": "12", "in/old.csv": "12",
	})
	for path := range onDisk(t, top) {
		must(t, os.Chtimes(top+"/"+path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	write(t, top, texts{"in/young.csv": "12"})
	must(t, os.Chtimes(top+"/in/old.csv", time.Time{}, time.Now().Add(-72*time.Hour)))
	runner := flowtest.New(t, getFileSpec, texts{
		"input_directory": top, "file_filter": `.*\.csv`, "path_filter": "i.", "ignore_hidden_files": "false",
		"minimum_file_size": "2 B", "maximum_file_size": "3 B", "minimum_file_age": "1 hour", "maximum_file_age": "1 day",
	})
	runner.Run()
	same(t, "taken", pathsOf(runner.Output(success)), []string{"in/.dot.csv", "in/yes.csv"})
}

func manyFiles(count int) (texts, []string) {
	files := texts{}
	for i := range count {
		files[fmt.Sprintf("%d/%04d", i%3, i)] = ""
	}
	return files, slices.Sorted(maps.Keys(files))
}

func TestGetFileTakesEachFileOnceThroughRollbacksAndKills(t *testing.T) {
	for _, keep := range []string{"false", "true"} {
		files, want := manyFiles(2*filesPerCommit + 10)
		top := directoryOf(t, files)
		spec := failingAt(getFileSpec, map[int]error{2: errors.New("passing"), 4: errKilled})
		runner := flowtest.New(t, spec, texts{"input_directory": top, "keep_source_file": keep})
		same(t, "taken with keep "+keep, pathsOf(runThroughKills(t, runner, func() {})), want)
		if keep == "false" {
			want = nil
		}
		same(t, "left", slices.Sorted(maps.Keys(onDisk(t, top))), want)
		runner.Run()
		same(t, "taken by the next firing", pathsOf(runner.Output(success)), want)
	}
}

// To the next start, a removal that failed and a kill just before it look the same.
func TestGetFileFinishesItsRemovalsAtTheNextStart(t *testing.T) {
	top, stuck := directoryOf(t, texts{"same": "1", "chmodded": "2", "grown": "3", "replaced": "4"}), true
	runner := flowtest.New(t, unableToRemove(t, getFileSpec, top, &stuck), texts{"input_directory": top})
	runner.Run()
	if taken, left := len(runner.Output(success)), len(onDisk(t, top)); taken != 4 || left != 4 {
		t.Fatalf("%d were taken and %d are left, want 4 of each", taken, left)
	}
	must(t, errors.Join(os.Chmod(top+"/chmodded", 0o600), os.Remove(top+"/replaced")))
	write(t, top, texts{"grown": "33", "replaced": "5"})
	stuck = false
	runner.Run()
	same(t, "taken again", pathsOf(runner.Output(success)), []string{"grown", "replaced"})
	same(t, "left", onDisk(t, top), texts{})
	same(t, "state", runner.State(), texts{})
}

func TestGetFileWithoutPermissions(t *testing.T) {
	stopBeingRoot(t)
	top := directoryOf(t, texts{"f": "1"})
	must(t, os.Chmod(top, 0o555))
	runner := flowtest.New(t, getFileSpec, texts{"input_directory": top})
	for _, want := range [][]string{{"f"}, nil} {
		runner.Run()
		same(t, "taken from a read-only directory", pathsOf(runner.Output(success)), want)
	}
	must(t, os.Chmod(top, 0o755))
	write(t, top, texts{"locked": "2", "z": "3"})
	must(t, os.Chmod(top+"/locked", 0))
	if err := runner.TryRun(); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Errorf("got %v", err)
	}
	must(t, os.Chmod(top+"/locked", 0o644))
	same(t, "left", onDisk(t, top), texts{"locked": "2"})
}

func TestGetFileFailsOverWhatItCannotRead(t *testing.T) {
	top := directoryOf(t, texts{strings.Repeat("d/", 102) + "f": "", "z": ""})
	runner := flowtest.New(t, getFileSpec, texts{"input_directory": top})
	if err := runner.TryRun(); err == nil || !strings.Contains(err.Error(), "directories deep") || len(onDisk(t, top)) != 1 {
		t.Errorf("got %v, with %d files left", err, len(onDisk(t, top)))
	}
}

func TestGetFileLeavesTheRepositoryAlone(t *testing.T) {
	top := directoryOf(t, texts{"f": ""})
	run := func(input string) error {
		engine, err := flow.Open(top+"/repo", &flow.Definition{Processors: []flow.ProcessorDefinition{
			{Name: "get", Type: "GetFile", Properties: texts{"input_directory": input}, Terminate: []string{success}},
		}}, flow.Registry{Processors: specs}, flow.Options{UntilIdle: true})
		must(t, err)
		defer engine.Close()
		return engine.Run(t.Context())
	}
	must(t, run(top))
	if left := onDisk(t, top); len(left) == 0 || len(left) != len(onDisk(t, top+"/repo")) {
		t.Errorf("%d files are left, want those of the repository", len(left))
	}
	if err := run(top + "/repo"); err == nil || !strings.Contains(err.Error(), "repository") {
		t.Errorf("got %v", err)
	}
}

func TestChecks(t *testing.T) {
	for _, c := range []struct {
		kind       string
		properties texts
		want       string
	}{
		{"GetFile", texts{"input_directory": "in", "file_filter": "*.csv"}, "regular expression"},
		{"ListFile", texts{"input_directory": "in", "minimum_file_age": "2h", "maximum_file_age": "1h"}, "no file would pass"},
		{"FetchFile", texts{"Completion Strategy": "Move File"}, "needs move_destination_directory"},
		{"PutFile", texts{"directory": "${where}"}, "base_directory"},
		{"PutFile", texts{"directory": "out", "permissions": "rwx"}, "rw-r-----"},
		{"PutFile", texts{"directory": "out", "last_modified_time": "today"}, "not a time"},
	} {
		definition := &flow.Definition{Processors: []flow.ProcessorDefinition{{Name: "p", Type: c.kind, Properties: c.properties}}}
		if c.kind == "FetchFile" || c.kind == "PutFile" {
			definition.Processors = append(definition.Processors, flow.ProcessorDefinition{Name: "list", Type: "ListFile"})
			definition.Connections = []flow.Connection{{From: "list", To: "p"}}
		}
		if problems := flow.Validate(definition, flow.Registry{Processors: specs}); !strings.Contains(problems.Error(), c.want) {
			t.Errorf("%v: got %v", c.properties, problems)
		}
	}
}
