package repository

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/internal/engine/storehook"
)

// Used the obvious way, Badger never frees its disk. Each test here, and one in
// resident_linux_test.go, holds a rule that it needs.

func TestContentHasAStoreOfItsOwn(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	enqueue(t, r, "q", noise(1, 100))
	enqueue(t, r, "q", noise(2, mib))
	check(t, r.Commit(Change{Set: map[Name]string{{"s", "k"}: strings.Repeat("v", maxItemBytes)}, Events: []Event{{}}}))
	same(t, "keys in the content store", storedKeys(t, r.content.store), map[byte]int{tagBlock: 5})
	reclaimNow(t, r)
	for _, table := range r.content.db.Tables() {
		same(t, "the level that a forced flush reaches", table.Level, 1)
	}
	check(t, r.Close())
	// In a table, compaction would copy content through the heap again and again.
	atMost(t, "bytes in the content's tables", apparentSize(t, r.content.path, "*.sst"), 450)
	// That value log is never collected.
	atMost(t, "bytes in the records' value log", apparentSize(t, r.records.path, "*.vlog"), logHeaderSize)
}

func TestTheRecordsAreFlattenedWhenIdle(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	value := strings.Repeat("v", maxItemBytes)
	for range flattenAfter/maxItemBytes + 1 {
		check(t, r.Commit(Change{Set: map[Name]string{{"s", "k"}: value}}))
	}
	// A restart leaves a table of its own, which the compactors would let lie.
	unflattened := r.records.unflattened.Load()
	r = reopen(t, r, Options{})
	r.records.unflattened.Store(unflattened)
	check(t, r.Tidy())
	// A compaction during the commits may have kept the version before the last.
	atMost(t, "bytes in tables for one value", apparentSize(t, r.records.path, "*.sst"), 3*maxItemBytes)
}

func TestOpenDeletesContentThatNoRecordRefersTo(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	kept := enqueue(t, r, "q", noise(1, blockSize))
	for range 1000 {
		r.NextNumber()
	}
	spool := r.NewSpool(false)
	orphan, err := spoolBytes(spool, noise(2, 8*mib))
	check(t, errors.Join(err, spool.Sync()))
	r = reopen(t, r, Options{})
	same(t, "blocks", storedKeys(t, r.content.store), map[byte]int{tagBlock: 1})
	atMost(t, "bytes of content", contentSize(t, r), mib)
	wantContent(t, r, kept[0].Content, noise(1, blockSize))
	// No commit has recorded the orphan's claim, and yet it is not used again.
	atMost(t, "the orphan's claim", int64(orphan[0].Claim), int64(r.NextNumber())-1)
}

func TestDiskComesBackWhileContentFlows(t *testing.T) {
	t.Parallel()
	const queued, total = 8, 192
	r := open(t, t.TempDir(), Options{})
	// It pins its log, and must not pin the others.
	held := enqueue(t, r, "held", noise(0, 100))
	var window []Entry
	for n := range uint64(total) {
		window = append(window, enqueue(t, r, "q", noise(n, mib))...)
		if len(window) > queued {
			wantContent(t, r, window[0].Content, noise(n-queued, mib))
			check(t, r.Commit(Change{Delete: window[:1]}))
			window = window[1:]
		}
		if n%16 == 0 {
			atMost(t, "bytes of content", contentSize(t, r), (2*queued+80)*mib)
		}
	}
	wantContent(t, r, held[0].Content, noise(0, 100))
	drain(t, r)
}

func TestWritersWaitOutAForcedFlush(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	var stop atomic.Bool
	failure := make(chan error)
	go func() {
		var err error
		for err == nil && !stop.Load() {
			_, err = tryEnqueue(r, "q", noise(1, 100))
		}
		failure <- err
	}()
	var err error
	for i := 0; i < 20 && err == nil; i++ {
		err = r.content.flush(false)
	}
	stop.Store(true)
	check(t, errors.Join(err, <-failure))
}

func TestAnOpenScanOrReaderDoesNotKeepDeadLogs(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	kept := enqueue(t, r, "kept", noise(1, mib))
	dead := enqueue(t, r, "q", noise(2, 8*mib))
	reader := r.Read(kept[0].Content)
	defer reader.Close()
	_, err := reader.Read(make([]byte, 10))
	check(t, err)
	for range r.Scan("kept", "") {
		check(t, r.Commit(Change{Delete: dead}))
		r.collector.working.Lock()
		err := errors.Join(r.doomCandidates(), r.deleteDoomed(), r.content.flush(true))
		r.collector.working.Unlock()
		check(t, err)
		check(t, r.Tidy())
		atMost(t, "bytes of content", contentSize(t, r), 2*mib)
	}
}

// The race itself shows once in some 200,000 reads, so this holds a collection
// still and sees that a read waits for it.
func TestAReadWaitsWhileBlocksMove(t *testing.T) {
	var r *Repository
	var kept []Entry
	var armed, overtaken atomic.Bool
	read := make(chan error, 1)
	hook := func(_ storehook.Store, write func() error) error {
		if armed.Load() && r.content.moving.TryRLock() {
			r.content.moving.RUnlock()
		} else if armed.Swap(false) {
			go func() {
				_, err := readAll(r, kept[0].Content)
				read <- err
			}()
			time.Sleep(100 * time.Millisecond)
			overtaken.Store(len(read) > 0)
		}
		return write()
	}
	r = open(t, t.TempDir(), Options{})
	kept = enqueue(t, r, "q", noise(1, blockSize))
	dead := enqueue(t, r, "q", noise(2, 8*mib))
	r = reopen(t, r, Options{Hook: hook})
	armed.Store(true)
	check(t, r.Commit(Change{Delete: dead}))
	check(t, r.Tidy())
	same(t, "no collection locked out reads; a read overtook one", []bool{armed.Load(), overtaken.Load()}, []bool{false, false})
	check(t, <-read)
}

// We number the content's transactions, so a restart must not reuse a number:
// a deletion would then lie under the block that it deletes.
func TestABlockOfAnEarlierRunCanBeDeleted(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	var entries []Entry
	for n := range uint64(20) {
		entries = append(entries, enqueue(t, r, "q", noise(n, 100))...)
	}
	r = reopen(t, r, Options{})
	check(t, r.Commit(Change{Delete: entries}))
	reclaimNow(t, r)
	same(t, "blocks", storedKeys(t, r.content.store), map[byte]int{})
}

func TestEmptyLogsThatAKillLeavesAreRemoved(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	entries := enqueue(t, r, "q", noise(1, mib))
	check(t, r.Close())
	for _, store := range []string{r.records.path, r.content.path} {
		for _, name := range []string{"00007.mem", "000007.vlog"} {
			check(t, os.WriteFile(filepath.Join(store, name), nil, 0o600))
		}
	}
	r = reopen(t, r, Options{})
	wantContent(t, r, entries[0].Content, noise(1, mib))
}

func TestALogThatTheIndexNeverHeardOfIsCollected(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	check(t, r.Close())
	// A kill between the write of the blocks and that of their keys leaves this.
	torn := append(make([]byte, logHeaderSize), noise(1, 6*mib)...)
	check(t, os.WriteFile(valueLog{number: 2}.path(r.content.path), torn, 0o600))
	atMost(t, "bytes of content", contentSize(t, reopen(t, r, Options{})), mib)
}
