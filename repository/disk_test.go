package repository

import (
	"sync/atomic"
	"testing"
)

func TestAFillingDiskStopsSourcesFirstAndLosesNothing(t *testing.T) {
	var free atomic.Int64
	free.Store(1 << 40)
	options := Options{freeSpace: func(string) (int64, error) { return free.Load(), nil }}
	r := open(t, t.TempDir(), options)
	kept, consumed := enqueue(t, r, "q", noise(1, mib)), enqueue(t, r, "q", noise(2, 6*mib))
	r = reopen(t, r, options)
	write := func(ingests bool) error {
		spool := r.NewSpool(ingests)
		defer spool.Release()
		_, err := spoolBytes(spool, noise(3, mib))
		return err
	}
	same(t, "low", r.LowOnDisk(), false)

	free.Store(500 * mib)
	same(t, "low", r.LowOnDisk(), true)
	check(t, write(true)) // A read that is under way may finish.

	free.Store(200 * mib)
	wantError(t, write(true), ErrDiskFull, r.directory.path, "200 MiB free", "256 MiB must stay free", "make room")
	check(t, write(false))

	free.Store(roomToWrite - 1)
	wantError(t, write(false), ErrDiskFull)
	wantError(t, r.Commit(Change{Put: emptyEntries("q", 0, 1, "")}), ErrDiskFull)
	check(t, r.Commit(Change{Delete: consumed}))
	check(t, r.Tidy())
	atMost(t, "bytes of content", contentSize(t, r), 4*mib)

	free.Store(roomToClose)
	wantError(t, r.Commit(Change{Delete: kept}), ErrDiskFull)
	check(t, r.Close())
	wantError(t, refusal(t, r.directory.path, options), ErrDiskFull)

	free.Store(1 << 40)
	r = reopen(t, r, options)
	same(t, "entries", len(all(t, r.Scan("q", ""))), 1)
	wantContent(t, r, kept[0].Content, noise(1, mib))
}

func TestBlocksOnTheirWayAreRefusedByADiskThatHasFilled(t *testing.T) {
	var free atomic.Int64
	free.Store(1 << 40)
	options := Options{freeSpace: func(string) (int64, error) { return free.Load(), nil }}
	r := open(t, t.TempDir(), options)
	spool := r.NewSpool(false)
	_, err := spoolBytes(spool, noise(1, 2*blockSize))
	check(t, err)
	free.Store(0)
	wantError(t, spool.Sync(), ErrDiskFull)
	spool.Release()

	free.Store(1 << 40)
	wantContent(t, r, enqueue(t, r, "q", noise(2, mib))[0].Content, noise(2, mib))
}
