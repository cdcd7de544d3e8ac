package repository

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// flip inverts a byte, so that a second call mends it.
func flip(t *testing.T, path string, offset int) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	defer file.Close()
	var b [1]byte
	_, err = file.ReadAt(b[:], int64(offset))
	check(t, err)
	_, err = file.WriteAt([]byte{^b[0]}, int64(offset))
	check(t, err)
}

func offsetOf(t *testing.T, path string, text []byte) int {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	offset := bytes.Index(data, text)
	if offset < 0 {
		t.Fatalf("%s does not hold %q", path, text)
	}
	return offset
}

// Badger would drop all that follows the damage, at the next start or collection.
func TestDamagedContentIsReportedAndTakesNothingWithIt(t *testing.T) {
	for place, shift := range map[string]int{"length": -3, "key": 5, "data": 1000} {
		t.Run(place, func(t *testing.T) {
			r := open(t, t.TempDir(), Options{})
			consumed := enqueue(t, r, "q", noise(1, 6*mib))
			hit := enqueue(t, r, "q", noise(2, blockSize))[0]
			next := enqueue(t, r, "q", noise(3, blockSize))[0]
			check(t, r.Close())
			log := files(t, r.content.path, "*.vlog")[0]
			flip(t, log, offsetOf(t, log, blockID{hit.Content[0].Claim, 0}.key())+shift)

			r = reopen(t, r, Options{})
			check(t, r.Commit(Change{Delete: consumed}))
			r = reopen(t, r, Options{})
			_, err := readAll(r, hit.Content)
			wantError(t, err, ErrCorrupt, "block 0 of claim", r.content.path, "checksum", "check the disk")
			same(t, "entries", len(all(t, r.Scan("q", ""))), 2)
			check(t, r.Commit(Change{Delete: []Entry{hit}}))
			reclaimNow(t, r)
			wantContent(t, r, next.Content, noise(3, blockSize))
			drain(t, r)
			atMost(t, "bytes of content once the damaged log is unused", contentSize(t, r), mib)
		})
	}
}

func TestAShortOrMissingLogIsReported(t *testing.T) {
	for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, blockSize+1000) }} {
		r := open(t, t.TempDir(), Options{})
		entries := enqueue(t, r, "q", noise(1, mib))
		check(t, r.Close())
		check(t, damage(files(t, r.content.path, "*.vlog")[0]))
		r = reopen(t, r, Options{})
		later := enqueue(t, r, "q", noise(2, mib))
		_, err := readAll(r, entries[0].Content)
		wantError(t, err, ErrCorrupt, "claim")
		wantContent(t, r, later[0].Content, noise(2, mib))
	}
}

func TestABlockIsCheckedWhateverBadgerSays(t *testing.T) {
	data := bytes.Repeat([]byte("row "), 100)
	for _, name := range []string{"none", "snappy", "zstd"} {
		codec, err := newCodec(name, 0)
		check(t, err)
		block := codec.encode(blockID{1, 2}, bytes.Clone(data))
		decodes := func(key, stored []byte) bool {
			_, ok := decodeBlock(key, stored, nil)
			return ok
		}
		same(t, "in its place, and in another's", []bool{decodes(block.key, block.value), decodes(blockID{1, 3}.key(), block.value)}, []bool{true, false})
		for i := range block.value {
			changed := bytes.Clone(block.value)
			changed[i] ^= 1
			same(t, "changed, and cut", []bool{decodes(block.key, changed), decodes(block.key, block.value[:i])}, []bool{false, false})
		}
	}
}

// A damaged key reads as an absent one, and the sweep would delete its content.
func TestDamagedTablesStopTheOpenBeforeAnythingIsDeleted(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	entries := enqueue(t, r, "q", noise(1, 100))
	check(t, r.Close())
	for _, store := range []string{r.records.path, r.content.path} {
		path := files(t, store, "*.sst")[0]
		size := int(apparentSize(t, store, filepath.Base(path)))
		for _, offset := range []int{0, 10, 40, size - 30, size - 12, size - 4, size - 1} {
			flip(t, path, offset)
			_, err := Open(r.directory.path, Options{})
			wantError(t, err, ErrCorrupt, store, filepath.Base(path), "checksum")
			flip(t, path, offset)
		}
	}
	wantContent(t, reopen(t, r, Options{}), entries[0].Content, noise(1, 100))
}
