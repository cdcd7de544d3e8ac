package repository

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"
)

const mib = 1 << 20

func TestMain(m *testing.M) {
	if dir := os.Getenv(childVariable); dir != "" {
		runChild(dir)
	}
	goleak.VerifyTestMain(m)
}

// seeded returns the same random choices each time, unless LEVADA_SEED is set.
func seeded(t testing.TB) *rand.Rand {
	seed, _ := strconv.ParseUint(os.Getenv("LEVADA_SEED"), 10, 64)
	t.Logf("LEVADA_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

func same(t testing.TB, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", what, diff)
		}
	}
}

func failsWith(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error %v does not say %q", err, part)
		}
	}
}

func wantError(t testing.TB, err, kind error, parts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("error %v is not %q", err, kind)
	}
	failsWith(t, err, parts...)
}

func atMost(t testing.TB, what string, got, limit int64) {
	t.Helper()
	if got > limit {
		t.Fatalf("%s: %d, over %d", what, got, limit)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, options Options) *Repository {
	t.Helper()
	r, err := Open(dir, options)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

func reopen(t testing.TB, r *Repository, options Options) *Repository {
	t.Helper()
	check(t, r.Close())
	return open(t, r.directory.path, options)
}

// noiseSource is long enough that blocks at different places differ.
var noiseSource = func() []byte {
	data := make([]byte, 4*mib+4099)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// noise returns incompressible bytes that depend on the seed. They must not be changed.
func noise(seed uint64, size int) []byte {
	start := int(seed * 7919 % uint64(len(noiseSource)))
	if start+size <= len(noiseSource) {
		return noiseSource[start : start+size : start+size]
	}
	data := append(make([]byte, 0, size), noiseSource[start:]...)
	for len(data) < size {
		data = append(data, noiseSource[:min(size-len(data), len(noiseSource))]...)
	}
	return data
}

func position(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func spoolBytes(spool *Spool, data []byte) (Content, error) {
	w := spool.NewWriter()
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	return w.Finish()
}

// tryEnqueue commits one flowfile for each content, from one spool.
func tryEnqueue(r *Repository, queue string, contents ...[]byte) ([]Entry, error) {
	spool := r.NewSpool(false)
	defer spool.Release()
	var entries []Entry
	for _, data := range contents {
		content, err := spoolBytes(spool, data)
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{queue, position(r.NextNumber()), FlowFile{Content: content}})
	}
	if err := spool.Sync(); err != nil {
		return nil, err
	}
	return entries, r.Commit(Change{Put: entries})
}

func enqueue(t testing.TB, r *Repository, queue string, contents ...[]byte) []Entry {
	t.Helper()
	entries, err := tryEnqueue(r, queue, contents...)
	check(t, err)
	return entries
}

func all[T any](t testing.TB, items iter.Seq2[T, error]) (found []T) {
	t.Helper()
	for item, err := range items {
		check(t, err)
		found = append(found, item)
	}
	return found
}

func readAll(r *Repository, content Content) ([]byte, error) {
	reader := r.Read(content)
	defer reader.Close()
	data := make([]byte, content.Size())
	_, err := io.ReadFull(reader, data)
	return data, err
}

func wantContent(t testing.TB, r *Repository, content Content, want []byte) {
	t.Helper()
	got, err := readAll(r, content)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("content %v differs from the %d bytes written", content, len(want))
	}
}

// apparentSize adds up the files under dir that match the pattern.
func apparentSize(t testing.TB, dir, pattern string) (size int64) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if match, _ := filepath.Match(pattern, entry.Name()); match {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	}))
	return size
}

// contentSize is what the content's logs hold, without the holes.
func contentSize(t testing.TB, r *Repository) int64 {
	t.Helper()
	r.collector.working.Lock()
	defer r.collector.working.Unlock()
	r.content.writing.Lock()
	defer r.content.writing.Unlock()
	logs, err := valueLogs(r.content.path)
	check(t, err)
	newest := logs[len(logs)-1]
	size, err := lastNonZero(newest.path(r.content.path), newest.size)
	check(t, err)
	return size + apparentSize(t, r.content.path, "*.vlog") - newest.size
}

// storedKeys counts a store's keys by their first byte.
func storedKeys(t testing.TB, s *store) map[byte]int {
	t.Helper()
	counts := map[byte]int{}
	check(t, s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			counts[it.Item().Key()[0]]++
		}
		return nil
	}))
	return counts
}

// reclaimNow does what freeing much content would set off.
func reclaimNow(t testing.TB, r *Repository) {
	t.Helper()
	r.collector.working.Lock()
	defer r.collector.working.Unlock()
	check(t, r.doomCandidates())
	check(t, r.reclaim(0))
}

// drain deletes every entry, and checks that no block outlives them.
func drain(t testing.TB, r *Repository) {
	t.Helper()
	totals, err := r.Totals()
	check(t, err)
	for queue := range totals {
		for entries := range slices.Chunk(all(t, r.Scan(queue, "")), maxChangeEntries) {
			check(t, r.Commit(Change{Delete: entries}))
		}
	}
	check(t, r.Tidy())
	atMost(t, "bytes of content once drained", contentSize(t, r), idleSlack+valueLogSize+outboxBlocks*blockSize)
	reclaimNow(t, r)
	same(t, "keys in the content store", storedKeys(t, r.content.store), map[byte]int{})
	same(t, "live bytes", r.content.live.Load(), int64(0))
	same(t, "reference counts", storedKeys(t, r.records.store)[tagReferences], 0)
}

// files returns the paths under dir that match the pattern, of which there must be one.
func files(t testing.TB, dir, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("no %s in %s", pattern, dir)
	}
	return paths
}

// history is the provenance, oldest first.
func history(t testing.TB, r *Repository) []Event {
	t.Helper()
	events := all(t, r.Events())
	slices.Reverse(events)
	return events
}
