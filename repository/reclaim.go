package repository

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

// Deleting a block frees no disk. Badger removes a value log only when asked
// to, and only if compaction has told it of dead values there; and blocks put
// so little in the memtable that it would never compact by itself. So reclaim
// forces a compaction, and then asks.
//
//  1. Logs that are wholly dead always go.
//  2. Live blocks are moved only while the logs exceed their allowance. In a
//     queue, the rest of a half dead log is about to die anyway.
//  3. Badger considers only the log with the most dead bytes, and gives up if
//     that is the one it is writing. Then that log is ended.

const (
	reclaimAfter = 2 * valueLogSize
	busySlack    = 2 * valueLogSize
	idleSlack    = 4 << 20

	// The share of a log that must be dead for it to be collected.
	whollyDead = 0.99
	anyDead    = 1e-9
)

// reclaim gives back disk space. The caller holds collector.working.
func (r *Repository) reclaim(slack int64) error {
	s := &r.content
	r.collector.freed = 0
	if err := s.flush(false); err != nil {
		return err
	}
	// Writers add logs all the while, so the loop is bounded by what was there.
	logs, err := valueLogs(s.path)
	if err != nil {
		return err
	}
	ended := false
	for range len(logs) + 2 {
		if found, err := s.collectLog(whollyDead); err != nil {
			return err
		} else if found {
			continue
		}
		size, err := s.sealedSize()
		if err != nil || size <= s.allowance(slack) || r.disk.require(roomToRewrite) != nil {
			return err
		}
		found, err := s.collectLog(anyDead)
		if err != nil || (!found && ended) {
			return err
		}
		if !found {
			ended = true
			if err := s.flush(true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *contentStore) allowance(slack int64) int64 { return s.live.Load()*3/2 + slack }

// flush compacts the whole store, by dropping keys that it sets for the purpose.
// With endLog it sets so many that Badger starts a new value log.
func (s *contentStore) flush(endLog bool) error {
	low, high := []byte{tagScratchLow}, []byte{tagScratchHigh}
	scratch := []update{{low, low}, {high, high}}
	if endLog {
		filler := make([]byte, valueThreshold)
		for i := range uint64(valueLogEntries + 1) {
			scratch = append(scratch, update{numberedKey(tagScratchLow, i), filler})
		}
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.apply(scratch); err != nil {
		return err
	}
	return s.write(func() error { return s.db.DropPrefix(low, high) })
}

// collectLog removes the log with the most dead bytes, if they are at least
// that share of it, after moving its live blocks.
func (s *contentStore) collectLog(share float64) (found bool, err error) {
	s.moving.Lock()
	err = s.write(func() error {
		err := s.db.RunValueLogGC(share)
		if found = err == nil; errors.Is(err, badger.ErrNoRewrite) {
			return nil
		}
		return err
	})
	s.moving.Unlock()
	if found && share < whollyDead {
		s.touch(valueLogSize)
	}
	return found, err
}

// sealedSize is the size of the value logs, but for the one being written,
// which is sparse.
func (s *contentStore) sealedSize() (int64, error) {
	logs, err := valueLogs(s.path)
	var size int64
	var newest uint32
	for number, bytes := range logs {
		size, newest = size+bytes, max(newest, number)
	}
	return size - logs[newest], err
}

// valueLogs returns the size of each value log, by number.
func valueLogs(dir string) (map[uint32]int64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	logs := map[uint32]int64{}
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), ".vlog")
		number, err := strconv.ParseUint(name, 10, 32)
		if !isLog || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		logs[uint32(number)] = info.Size()
	}
	return logs, nil
}

// nominateValueLogs credits each log with at least one dead byte, before the
// store is opened. Badger never collects a log that has none, and a crash can
// leave one that is all dead and unknown to its index.
func nominateValueLogs(options badger.Options) error {
	logs, err := valueLogs(options.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	stats, err := badger.InitDiscardStats(options.WithLogger(nil))
	if err != nil {
		return err
	}
	const headerOnly = 20 // Badger removes such a log by itself.
	for number, size := range logs {
		if size > headerOnly && stats.Update(number, 0) == 0 {
			stats.Update(number, 1)
		}
	}
	return stats.Close(-1)
}
