package repository

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// An archive in testdata is never written again: every later release must open
// it whole. A new format adds its own, with go test -run Golden -golden.
var writeGolden = flag.Bool("golden", false, "write the archive of the current format, if there is none")

var (
	goldenTime  = time.Unix(1_700_000_000, 123)
	goldenLarge = bytes.Repeat([]byte("a row of format 1\n"), 15_000)
	goldenSmall = [][]byte{[]byte("short"), goldenLarge[:300]}
	goldenValue = strings.Repeat("journal ", 40_000)
	goldenFile  = FlowFile{
		ID: [16]byte{1, 15: 2}, Key: [16]byte{3, 15: 4}, Attributes: map[string]string{"table": "orders", "empty": ""},
		Entered: goldenTime, Batches: []uint64{5, 6}, Children: 7, Retries: 8, Origin: "origin", Cursors: map[string]string{"split": "9"},
	}
	goldenEvent = Event{goldenTime, "FORK", "split", [16]byte{1}, [16]byte{2}, 3, "detail", "", nil}
	goldenCodec = []string{"none", "snappy", "zstd"}
)

// makeGolden archives a repository as a crash leaves it: with tables, logs not
// yet replayed, content without a record, and a journal that is not applied.
func makeGolden(t *testing.T, archive string) {
	f := &fault{applied: true}
	r := open(t, t.TempDir(), Options{})
	for _, codec := range goldenCodec {
		r = reopen(t, r, Options{Compression: codec, Hook: f.hook})
		enqueue(t, r, codec, goldenLarge, goldenSmall[1])
		enqueue(t, r, codec, goldenSmall[0])
	}
	check(t, r.Commit(Change{Events: []Event{goldenEvent}}))
	check(t, r.provenance.archive(&r.records))
	file, large := goldenFile, all(t, r.Scan("none", ""))[0].Content[0]
	file.Content = Content{{large.Claim, blockSize - 5, 10}, {large.Claim, 0, 5}}
	check(t, r.Commit(Change{Put: []Entry{{"full", "position", file}}, Add: map[Name]int64{{"space", "count"}: -3}, Events: []Event{goldenEvent}}))
	orphans := r.NewSpool(false)
	_, err := spoolBytes(orphans, goldenLarge)
	check(t, errors.Join(err, orphans.Sync()))
	f.at = f.writes.Load() + 2
	wantError(t, r.Commit(Change{Set: map[Name]string{{"space", "a"}: goldenValue, {"space", "b"}: goldenValue}}), errInjected)

	out, err := os.OpenFile(archive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	check(t, err)
	w := zip.NewWriter(out)
	check(t, errors.Join(w.AddFS(os.DirFS(r.directory.path)), w.Close(), out.Close()))
}

func TestGoldenRepositoriesOpenWhole(t *testing.T) {
	t.Parallel()
	archive := func(format int) string { return fmt.Sprintf("testdata/format%d.zip", format) }
	if *writeGolden {
		makeGolden(t, archive(formatVersion))
	}
	for format := 1; format <= formatVersion; format++ {
		files, err := zip.OpenReader(archive(format))
		check(t, err)
		dir := t.TempDir()
		check(t, errors.Join(os.CopyFS(dir, files), files.Close()))
		r := open(t, dir, Options{MustExist: true})
		verifyGolden(t, r)
		r = reopen(t, r, Options{})
		verifyGolden(t, r)
		drain(t, r)
	}
}

func verifyGolden(t *testing.T, r *Repository) {
	depths := map[string]Total{"full": {1, 15}}
	for _, codec := range goldenCodec {
		depths[codec] = Total{3, int64(len(goldenLarge) + 305)}
		entries := all(t, r.Scan(codec, ""))
		same(t, "entries", len(entries), 3)
		for i, want := range [][]byte{goldenLarge, goldenSmall[1], goldenSmall[0]} {
			wantContent(t, r, entries[i].Content, want)
			atMost(t, "a stored claim", int64(entries[i].Content[0].Claim), int64(r.NextNumber())-1)
		}
	}
	totals, err := r.Totals()
	check(t, err)
	same(t, "depths", totals, depths)
	full := all(t, r.Scan("full", ""))[0]
	wantContent(t, r, full.Content, append(bytes.Clone(goldenLarge[blockSize-5:blockSize+5]), goldenLarge[:5]...))
	full.Content = nil
	same(t, "entry", full, Entry{"full", "position", goldenFile})
	values, err := r.Values("space")
	check(t, err)
	same(t, "values", values, map[string]string{"a": goldenValue, "b": goldenValue})
	counters, err := r.Counters("space")
	check(t, err)
	same(t, "counters", counters, map[string]int64{"count": -3})
	same(t, "events", history(t, r), []Event{goldenEvent, goldenEvent})
	same(t, "blocks", storedKeys(t, r.content.store), map[byte]int{tagBlock: 12})
}
