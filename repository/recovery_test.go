package repository

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools take two.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestADeepQueueStaysOnDisk(t *testing.T) {
	const commits, each, size = 40, 400, 1 << 10
	r := open(t, t.TempDir(), Options{})
	for n := range commits {
		check(t, r.Commit(Change{Put: emptyEntries("q", n*each, each, strings.Repeat("v", size))}))
	}
	dir := r.directory.path
	check(t, r.Close())
	closed := liveHeap()
	r = open(t, dir, Options{})
	atMost(t, "bytes of records that Open read", r.records.touched.Load(), 200)
	count := 0
	for _, err := range r.Scan("q", "") {
		check(t, err)
		if count++; count == commits*each {
			// A compaction that the start set off has buffers for a while. A queue in memory would stay.
			const limit = commits * each * size * 3 / 4
			grown := liveHeap() - closed
			for deadline := time.Now().Add(time.Minute); grown > limit && time.Now().Before(deadline); grown = liveHeap() - closed {
				time.Sleep(200 * time.Millisecond)
			}
			atMost(t, "heap at the end of a scan", grown, limit)
		}
	}
	same(t, "entries", count, commits*each)
}

// What Open reads is the keys and the files, so their number stands for its time.
func TestWhatHasPassedLeavesNothingForRecovery(t *testing.T) {
	t.Parallel()
	r := open(t, t.TempDir(), Options{})
	kept := enqueue(t, r, "kept", noise(0, 100))
	for n := range uint64(45) {
		entries := enqueue(t, r, "q"+position(n), noise(n, 100), noise(n, 200))
		check(t, r.Commit(Change{Delete: entries, Add: map[Name]int64{{"s", position(n)}: 1}}))
		check(t, r.Commit(Change{Add: map[Name]int64{{"s", position(n)}: -1}}))
		// A flow under cron starts often and moves little.
		r = reopen(t, r, Options{})
	}
	same(t, "records", storedKeys(t, r.records.store), map[byte]int{tagMeta: 1, tagEntry: 1, tagTotal: 1, tagReferences: 1})
	same(t, "blocks", storedKeys(t, r.content.store), map[byte]int{tagBlock: 1})
	same(t, "queues in memory", len(r.queues.queues), 1)
	atMost(t, "value logs", int64(len(files(t, r.directory.path, "*/*.vlog"))), 38)
	wantContent(t, r, kept[0].Content, noise(0, 100))
}
