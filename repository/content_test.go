package repository

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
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
	drain(t, r)
}

func TestAHigherZstdLevelStoresLess(t *testing.T) {
	random := seeded(t)
	var rows []byte
	for len(rows) < blockSize/4 {
		rows = fmt.Appendf(rows, "order %d of customer %d is %s\n", len(rows), random.IntN(300), []string{"open", "paid", "sent"}[random.IntN(3)])
	}
	stored := map[int]int64{}
	for _, level := range []int{1, 19} {
		r := open(t, t.TempDir(), Options{Compression: "zstd", ZstdLevel: level})
		wantContent(t, r, enqueue(t, r, "q", rows)[0].Content, rows)
		stored[level] = r.content.live.Load()
	}
	atMost(t, "bytes at level 19", stored[19], stored[1]-1)
}

func TestClonesAndRangesShareBlocksUntilTheLastIsGone(t *testing.T) {
	for _, compression := range []string{"none", "snappy", "zstd"} {
		r := open(t, t.TempDir(), Options{Compression: compression})
		data := slices.Concat(noise(1, blockSize+7), make([]byte, 2*blockSize))
		original := enqueue(t, r, "q", data)[0]
		w := r.NewSpool(false).NewWriter()
		check(t, w.Share(original.Content, blockSize-5, blockSize+10))
		failsWith(t, w.Share(original.Content, 1, int64(len(data))), "outside content")
		part, err := w.Finish()
		check(t, err)
		clone, split := Entry{"clones", "1", original.FlowFile}, Entry{"parts", "1", FlowFile{Content: part}}
		check(t, r.Commit(Change{Delete: []Entry{original}, Put: []Entry{clone, split}}))
		r = reopen(t, r, Options{})
		wantContent(t, r, clone.Content, data)
		check(t, r.Commit(Change{Delete: []Entry{clone}}))
		reclaimNow(t, r)
		same(t, "blocks", storedKeys(t, r.content.store), map[byte]int{tagBlock: 4})
		check(t, iotest.TestReader(r.Read(part), data[blockSize-5:2*blockSize+5]))
		drain(t, r)
	}
}

func TestASpoolKeepsItsContentUntilItIsReleased(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	spool := r.NewSpool(false)
	content, err := spoolBytes(spool, noise(1, 2*blockSize))
	check(t, errors.Join(err, spool.Sync()))
	entries := []Entry{{"q", "1", FlowFile{Content: content}}}
	for range 2 {
		check(t, r.Commit(Change{Put: entries}))
		check(t, r.Commit(Change{Delete: entries}))
		reclaimNow(t, r)
		wantContent(t, r, content, noise(1, 2*blockSize))
	}
	// A rollback in the middle of a content.
	_, err = spool.NewWriter().Write(noise(2, 3*blockSize+1))
	check(t, err)
	spool.Release()
	drain(t, r)
}
