//go:build unix

package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

type texts = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func directoryOf(t *testing.T, files texts) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	write(t, top, files)
	return top
}

func write(t *testing.T, top string, files texts) {
	t.Helper()
	for path, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, path)), 0o777))
		must(t, os.WriteFile(filepath.Join(top, path), []byte(content), 0o666))
	}
}

// onDisk has the regular files, hidden or not.
func onDisk(t *testing.T, top string) texts {
	t.Helper()
	found := texts{}
	must(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		found[strings.TrimPrefix(path, top+"/")] = string(content)
		return err
	}))
	return found
}

func pathsOf(files []flowtest.File) (paths []string) {
	for _, file := range files {
		paths = append(paths, filepath.Join(file.Attributes["path"], file.Attributes["filename"]))
	}
	return paths
}

// wantReasons takes, for each filename, a part of the reason.
func wantReasons(t *testing.T, files []flowtest.File, attribute string, want texts) {
	t.Helper()
	got := texts{}
	for _, file := range files {
		name, reason := file.Attributes["filename"], file.Attributes[attribute]
		if got[name] = reason; want[name] != "" && strings.Contains(reason, want[name]) {
			got[name] = want[name]
		}
	}
	same(t, "reasons", got, want)
}

// stopBeingRoot lets permissions count, until the test ends.
func stopBeingRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		return
	}
	if err := syscall.Seteuid(65534); err != nil {
		t.Skip("permissions do not stop root:", err)
	}
	t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	probe, err := os.MkdirTemp("", "")
	if err != nil {
		t.Skip("only root has a temporary directory:", err)
	}
	must(t, os.Remove(probe))
}

var errKilled = flow.Fatal(errors.New("killed"))

// meddler stands around each trigger of a processor.
type meddler struct {
	flow.Processor
	around func(session *flow.Session, trigger func() error) error
}

func meddled(spec flow.ProcessorSpec, around func(session *flow.Session, trigger func() error) error) flow.ProcessorSpec {
	original := spec.New
	spec.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := original(config)
		return meddler{processor, around}, err
	}
	return spec
}

func (m meddler) Trigger(ctx context.Context, session *flow.Session) error {
	return m.around(session, func() error { return m.Processor.Trigger(ctx, session) })
}

func (m meddler) Start(ctx context.Context, session *flow.Session) error {
	if starter, ok := m.Processor.(flow.Starter); ok {
		return starter.Start(ctx, session)
	}
	return nil
}

func (m meddler) Close() error {
	if closer, ok := m.Processor.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// failingAt rolls back the given triggers, counted over all runs, when their work on disk is done.
func failingAt(spec flow.ProcessorSpec, faults map[int]error) flow.ProcessorSpec {
	count := 0
	return meddled(spec, func(_ *flow.Session, trigger func() error) error {
		count++
		return errors.Join(trigger(), faults[count])
	})
}

// unableToRemove keeps the directory out of reach just after each commit, while *active is true.
func unableToRemove(t *testing.T, spec flow.ProcessorSpec, top string, active *bool) flow.ProcessorSpec {
	return meddled(spec, func(session *flow.Session, trigger func() error) error {
		if !*active {
			return trigger()
		}
		check := func(err error) {
			if err != nil {
				t.Error(err)
			}
		}
		session.OnCommit(func() { check(errors.Join(os.Rename(top, top+".away"), os.WriteFile(top, nil, 0o666))) })
		defer session.OnCommit(func() { check(errors.Join(os.Remove(top), os.Rename(top+".away", top))) })
		return trigger()
	})
}

// runThroughKills returns all that reached success.
func runThroughKills(t *testing.T, runner *flowtest.Runner, afterKill func()) (all []flowtest.File) {
	t.Helper()
	for {
		err := runner.TryRun()
		if all = append(all, runner.Output(success)...); !errors.Is(err, errKilled) {
			must(t, err)
			return all
		}
		afterKill()
	}
}
