package objects

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func attributeOf(files []flowtest.File, name string) (values []string) {
	for _, file := range files {
		values = append(values, file.Attributes[name])
	}
	return values
}

func writeAt(t *testing.T, path, content string, modified time.Time) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	check(t, os.Chtimes(path, modified, modified))
}

// stumbling fails every other trigger after it has done its work.
type stumbling struct {
	flow.Processor
	failed bool
}

func (s *stumbling) Trigger(ctx context.Context, session *flow.Session) error {
	err := s.Processor.Trigger(ctx, session)
	if s.failed = !s.failed; s.failed && err == nil {
		return errors.New("a stumble")
	}
	return err
}

func withStumbles(spec flow.ProcessorSpec) flow.ProcessorSpec {
	create := spec.New
	spec.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := create(config)
		return &stumbling{Processor: processor}, err
	}
	return spec
}

func TestPutGivesEachFlowFileOneObject(t *testing.T) {
	dir := t.TempDir()
	run := flowtest.New(t, withStumbles(putObjectSpec), map[string]string{"bucket": "file://" + dir})
	for _, name := range []string{"in/orders.csv.gz", "in/orders.csv.gz", "../orders.csv", "in/"} {
		run.Enqueue([]byte("the same"), map[string]string{"filename": name})
	}
	run.Run()
	keys := attributeOf(run.Output("success"), "object.key")
	slices.Sort(keys)
	written, err := fs.Glob(os.DirFS(dir), "in/orders-*.csv.gz")
	if err != nil || len(keys) != 2 || !slices.Equal(keys, written) {
		t.Errorf("the flowfiles have the keys %q, and the directory %q", keys, written)
	}
	if reasons := attributeOf(run.Output("failure"), putError); len(reasons) != 2 || !strings.Contains(reasons[0]+reasons[1], `".."`) {
		t.Errorf("the reasons are %q", reasons)
	}
}

func TestPutWithoutOverwritingKnowsItsReplay(t *testing.T) {
	dir := t.TempDir()
	writeAt(t, filepath.Join(dir, "taken"), "theirs", time.Now())
	run := flowtest.New(t, withStumbles(putObjectSpec), map[string]string{"bucket": "file://" + dir, "unique_key": "false", "overwrite_object": "false"})
	run.Enqueue([]byte("ours"), map[string]string{"filename": "free"})
	run.Enqueue([]byte("ours"), map[string]string{"filename": "taken"})
	run.Run()
	kept, _ := os.ReadFile(filepath.Join(dir, "taken"))
	if put, refused := attributeOf(run.Output("success"), "filename"), attributeOf(run.Output("failure"), "filename"); fmt.Sprint(put, refused) != "[free] [taken]" || string(kept) != "theirs" {
		t.Errorf("it put %q and refused %q, and left %q", put, refused, kept)
	}
}

func TestFetch(t *testing.T) {
	dir := t.TempDir()
	writeAt(t, filepath.Join(dir, "in", "a", "b.txt"), "0123456789", time.Now())
	run := flowtest.New(t, fetchObjectSpec, map[string]string{"bucket": "file://" + dir + "/${dir}", "range_start": "2B", "range_length": "3B"})
	for _, c := range [][2]string{{"in", "a/b.txt"}, {"in", "a/none"}, {"in", "a"}, {"in/a", "../a/b.txt"}, {"in/..", "in/a/b.txt"}, {"in?x", "a"}, {"none", "a"}} {
		run.Enqueue([]byte("before"), map[string]string{"dir": c[0], "filename": c[1], "record.count": "7"})
	}
	run.Run()
	got := run.Output("success")
	if len(got) != 1 || string(got[0].Content) != "234" || fmt.Sprint(got[0].Attributes["path"], got[0].Attributes["filename"], got[0].Attributes["record.count"]) != "ab.txt" {
		t.Errorf("it fetched %q", got)
	}
	for _, file := range run.Output("failure") {
		if string(file.Content) != "before" || file.Attributes[fetchError] == "" {
			t.Errorf("a failure is %q", file)
		}
	}
}

func TestSettingsAreChecked(t *testing.T) {
	for want, properties := range map[string]map[string]string{
		"a bucket is a URL":   {"bucket": "lake"},
		"go together":         {"bucket": "file:///lake", "access_key_id": "id"},
		"only on s3://":       {"bucket": "file:///${dir}", "server_side_encryption": "AES256"},
		"read_acl_user_list":  {"bucket": "file:///lake", "read_acl_user_list": "someone"},
		"needs server_side_e": {"bucket": "file:///lake", "kms_key_id": "k"},
	} {
		if err := flowtest.New(t, putObjectSpec, properties).TryRun(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v", properties, err)
		}
	}
}

func TestNiFiDefaultsAreAccepted(t *testing.T) {
	run := flowtest.New(t, putObjectSpec, map[string]string{
		"Bucket": "file://" + t.TempDir(), "Object Key": "${filename}", "canned-acl": "${s3.permissions.cannedacl}", "Owner": "${s3.owner}",
		"FullControl User List": "${s3.permissions.full.users}", "server-side-encryption": "None", "Signer Override": "Default Signature",
		"s3-temporary-directory-multipart": "${java.io.tmpdir}", "Multipart Threshold": "5 GB", "Communications Timeout": "30 secs",
	})
	run.Enqueue(nil, nil)
	if run.Run(); len(run.Output("success")) != 1 {
		t.Error("nothing was put")
	}
}

func TestListRemembersInBoundedState(t *testing.T) {
	const capacity = 20
	dir, spec := t.TempDir(), listObjectsSpec
	spec.New = func(config flow.Config) (flow.Processor, error) {
		return &listObjects{store: store{config: config}, capacity: capacity}, nil
	}
	run := flowtest.New(t, withStumbles(spec), map[string]string{"bucket": "file://" + dir})
	expect := func(what string, want int) {
		t.Helper()
		run.Run()
		names := attributeOf(run.Output("success"), "filename")
		slices.Sort(names)
		if len(names) != want || len(slices.Compact(names)) != want || len(run.State()) > capacity+1 {
			t.Fatalf("%s: %d flowfiles, want %d different ones; the state has %d keys", what, len(names), want, len(run.State()))
		}
	}
	long, now := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for i := range 1100 {
		writeAt(t, filepath.Join(dir, "old", strconv.Itoa(i)), "", long)
	}
	writeAt(t, filepath.Join(dir, "new"), "", now)
	expect("more of one time than it can remember", 1101)
	expect("nothing new", 0)
	writeAt(t, filepath.Join(dir, "as new"), "", now)
	writeAt(t, filepath.Join(dir, "late"), "", long.Add(time.Minute))
	writeAt(t, filepath.Join(dir, "old", "7"), "", now)
	expect("an equal time, an earlier one and a rewrite", 3)
	for i := range capacity {
		writeAt(t, filepath.Join(dir, "burst", strconv.Itoa(i)), "", now)
	}
	expect("a burst", capacity-4)
	expect("room for one more, where a settled one was forgotten", 1)
}

func TestListResumesAfterARestart(t *testing.T) {
	dir, spec := t.TempDir(), listObjectsSpec
	for _, name := range []string{"a", "b", "c", "young"} {
		writeAt(t, filepath.Join(dir, name), "", time.Now().Add(-time.Hour))
	}
	writeAt(t, filepath.Join(dir, "young"), "", time.Now())
	// This is the state after a kill, whose last key has since been removed.
	spec.New = func(config flow.Config) (flow.Processor, error) {
		processor, err := listObjectsSpec.New(config)
		return withState{processor, fmt.Sprintf(`{"subject": ["file://%s", "", ""], "pass": {"started": %d, "after": "a2"}}`, dir, time.Now().UnixNano())}, err
	}
	run := flowtest.New(t, spec, map[string]string{"bucket": "file://" + dir, "listing_strategy": "none", "minimum_object_age": "30m"})
	if run.Run(); !slices.Equal(attributeOf(run.Output("success"), "filename"), []string{"b", "c"}) {
		t.Errorf("it lists %q", attributeOf(run.Output("success"), "filename"))
	}
}

type withState struct {
	flow.Processor
	listing string
}

func (w withState) Start(_ context.Context, session *flow.Session) error {
	session.SetState(listingKey, w.listing)
	return nil
}
