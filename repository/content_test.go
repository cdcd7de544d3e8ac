package repository

import (
	"bytes"
	"testing"
	"testing/iotest"
)

func TestContentOfEverySizeAndCodecSurvivesAReopen(t *testing.T) {
	text := bytes.Repeat([]byte("a row of text\n"), mib/8)
	var contents [][]byte
	for _, size := range []int{0, 1, 54, 55, smallContent + 1, blockSize - 1, blockSize, blockSize + 1, 3*blockSize + 17} {
		contents = append(contents, noise(uint64(size), size), text[:size])
	}
	r := open(t, t.TempDir(), Options{})
	stored := map[string]int64{}
	for _, name := range []string{"none", "snappy", "zstd"} {
		r = reopen(t, r, Options{Compression: name, ZstdLevel: 3})
		before := r.content.live.Load()
		enqueue(t, r, "q", contents...)
		stored[name] = r.content.live.Load() - before
	}
	if stored["snappy"] > stored["none"]*2/3 || stored["zstd"] >= stored["snappy"] {
		t.Errorf("bytes stored: %v", stored)
	}
	r = reopen(t, r, Options{})
	entries := all(t, r.Scan("q", ""))
	if len(entries) != 3*len(contents) {
		t.Fatalf("%d entries", len(entries))
	}
	for i, entry := range entries {
		wantContent(t, r, entry.Content, contents[i%len(contents)])
	}
	check(t, iotest.TestReader(r.Read(entries[8].Content), contents[8]))
	check(t, r.Commit(Change{Delete: entries}))
	check(t, r.Tidy())
	if live := r.content.live.Load(); live != 0 {
		t.Errorf("%d bytes are counted as live in an empty repository", live)
	}
}
