package bucket

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openURL(t *testing.T, url string, options Options) *Bucket {
	t.Helper()
	location, err := Parse(url)
	check(t, err)
	b, err := Open(t.Context(), location, options)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func TestParse(t *testing.T) {
	for url, want := range map[string]Location{
		"s3://lake":                    {Scheme: S3, Name: "lake"},
		"GS://lake/a b/100%//":         {Scheme: GCS, Name: "lake", Prefix: "a b/100%/"},
		"file:///data/out/":            {Scheme: File, Name: "/data/out"},
		"s3://lake/x?region=eu-west-1": {Scheme: S3, Name: "lake", Prefix: "x/", Region: "eu-west-1"},
	} {
		if got, err := Parse(url); err != nil || got != want {
			t.Errorf("%s gives %+v, %v", url, got, err)
		}
	}
	for _, url := range []string{
		"lake", "s3://", "s3://id:hunter2@lake", "s3://lake?secret=hunter2", "s3://lake?endpoint=http://id:hunter2@localhost",
		"s3://lake/a/../b", "file://data", "file:///data/..", "azblob://c?region=x",
	} {
		if _, err := Parse(url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", url, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"s3://lake/a?region=x&endpoint=http://localhost:1", "file://./a", "gs://b//c/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, url string) {
		location, err := Parse(url)
		if err != nil || location.Scheme == File {
			return
		}
		location.Region, location.Endpoint = "", ""
		if again, err := Parse(location.URL("")); err != nil || again != location {
			t.Fatalf("%+v comes back as %+v, %v", location, again, err)
		}
	})
}

var errCut = errors.New("the content was cut")

// cutContent fails once it has given some bytes.
type cutContent struct{ *strings.Reader }

func (c cutContent) Read(p []byte) (int, error) {
	if c.Len() < int(c.Size())/4 {
		return iotest.ErrReader(errCut).Read(p)
	}
	return c.Reader.Read(p[:min(len(p), int(c.Size())/8)])
}

func cut(size int) io.ReadSeeker {
	return struct{ io.ReadSeeker }{cutContent{strings.NewReader(strings.Repeat("x", size))}}
}

func TestDirectoryKeepsKeysInside(t *testing.T) {
	outside, dir := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(outside, "private"), nil, 0o600))
	check(t, os.Symlink(outside, filepath.Join(dir, "link")))
	b := openURL(t, "file://"+dir, Options{})
	check(t, b.Put(t.Context(), "a/b", strings.NewReader("1"), Upload{}))
	for _, key := range []string{"../x", "a/../../x", filepath.Join(outside, "x"), "link/x", "a/b/c", "a", "", "a//b", "nul\x00", strings.Repeat("n", 300)} {
		if err := b.Put(t.Context(), key, strings.NewReader("2"), Upload{}); CauseOf(err) != Rejected {
			t.Errorf("a put of %q gives %v", key, err)
		}
	}
	if _, _, err := b.Get(t.Context(), "link/private", Download{}); CauseOf(err) != Rejected {
		t.Errorf("a fetch through a link gives %v", err)
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("outside there is %v", entries)
	}
}

func TestDirectoryKeepsOutOfTheRepository(t *testing.T) {
	dir := t.TempDir()
	check(t, openURL(t, "file://"+dir, Options{}).Put(t.Context(), "repo/content/1", strings.NewReader("1"), Upload{}))
	repository, err := os.Stat(filepath.Join(dir, "repo"))
	check(t, err)
	b := openURL(t, "file://"+dir, Options{Repository: repository})
	if err := b.Put(t.Context(), "repo/content/1", strings.NewReader("2"), Upload{}); CauseOf(err) != Rejected {
		t.Errorf("a put gives %v", err)
	}
	if objects, _, err := b.List(t.Context(), Page{}); err != nil || len(objects) > 0 {
		t.Errorf("a listing gives %v, %v", objects, err)
	}
}

func TestDirectoryReplacesWholeOrNotAtAll(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "bucket")
	b := openURL(t, "file://"+dir, Options{})
	check(t, b.Put(t.Context(), "key", strings.NewReader("old"), Upload{IfAbsent: true}))
	if err := b.Put(t.Context(), "key", cut(1000), Upload{}); !errors.Is(err, errCut) {
		t.Errorf("a cut upload gives %v", err)
	}
	if err := b.Put(t.Context(), "key", strings.NewReader("new"), Upload{IfAbsent: true}); CauseOf(err) != Exists {
		t.Errorf("a second upload gives %v", err)
	}
	content, _ := os.ReadFile(filepath.Join(dir, "key"))
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || string(content) != "old" {
		t.Errorf("the directory has %v, and the object %q", entries, content)
	}
}

func TestDirectoryListsInPages(t *testing.T) {
	dir := t.TempDir()
	keys := []string{"a-", "a.txt", "a/deep/er", "a0", "b"}
	for i := range pageSize + 5 {
		keys = append(keys, fmt.Sprint("a/", i))
	}
	for _, key := range append(keys, ".levada-put-left", ".levada-of-putfile.part") {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, key)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, key), nil, 0o600))
	}
	slices.Sort(keys)
	b := openURL(t, "file://"+dir, Options{})
	for prefix, want := range map[string][]string{"": keys, "a/d": {"a/deep/er"}, "c": nil} {
		var got []string
		check(t, b.Each(t.Context(), prefix, func(object Object) error {
			got = append(got, object.Key)
			return nil
		}))
		if !slices.Equal(got, want) {
			t.Errorf("under %q there are %d keys, want %d in order", prefix, len(got), len(want))
		}
	}
	if top, _, err := b.List(t.Context(), Page{Prefix: "a", Delimiter: "/"}); err != nil || len(top) != 3 {
		t.Errorf("with a delimiter there are %v, %v", top, err)
	}
}
