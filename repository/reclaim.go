package repository

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// Deleting a block frees no disk. Badger removes a value log only when asked
// to, and only if compaction has told it of dead values there; and blocks put
// so little in the memtable that it would never compact by itself. So reclaim
// forces a compaction, and then asks.
//
//  1. Badger considers only the log with the most dead bytes, so logs go in that
//     order. If that is the one it is writing, that log is ended first.
//  2. A log that is wholly dead goes, and so does one that could stand in its way.
//  3. Other live blocks are moved only while the logs exceed their allowance. In
//     a queue, the rest of a half dead log is about to die anyway.
//  4. A damaged log stays for as long as collecting it would lose a live block.

const (
	reclaimAfter = 2 * valueLogSize
	busySlack    = valueLogSize
	idleSlack    = 4 << 20
)

// reclaim gives back disk space. The caller holds collector.working.
func (r *Repository) reclaim(slack int64) error {
	r.collector.freed = 0
	if err := r.deleteDoomed(); err != nil {
		return err
	}
	for _, endLog := range []bool{false, true} {
		if r.disk.require(roomToDelete) != nil {
			r.collector.freed = reclaimAfter // so that it is due again
			return nil                       //nolint:nilerr // it can wait
		}
		if err := r.content.flush(endLog); err != nil {
			return err
		}
		if blocked, err := r.collectLogs(slack); err != nil || !blocked {
			return err
		}
	}
	return nil
}

// collectLogs reports whether the log being written kept it from finishing.
func (r *Repository) collectLogs(slack int64) (blocked bool, err error) {
	s := &r.content
	logs, err := valueLogs(s.path)
	if err != nil || len(logs) == 0 {
		return false, err
	}
	newest, excess := logs[len(logs)-1].number, sealedSize(logs)-s.allowance(slack)
	slices.SortStableFunc(logs, func(a, b valueLog) int { return cmp.Compare(b.dead, a.dead) })
	for _, log := range logs {
		if log.dead == 0 {
			break
		}
		if log.number == newest {
			return excess > 0, nil
		}
		partlyLive := log.dead < log.size-logHeaderSize
		if partlyLive {
			if (excess <= 0 && log.dead < valueLogSize) || r.disk.require(roomToRewrite) != nil {
				break
			}
			if safe, err := s.safeToCollect(log); err != nil || !safe {
				return false, err
			}
		}
		if partlyLive {
			s.expectMoves(log.size - log.dead)
		}
		if err := s.collectLog(); err != nil {
			return false, err
		}
		excess -= log.cost()
		if partlyLive {
			s.touch(log.size)
			// The count of dead bytes may be short, so what was moved is measured.
			now, err := valueLogs(s.path)
			if err != nil {
				return false, err
			}
			excess = sealedSize(now) - s.allowance(slack)
		}
	}
	return false, nil
}

func (s *contentStore) allowance(slack int64) int64 { return s.live.Load()*3/2 + slack }

// flush compacts the whole store, by dropping keys that it sets for the purpose.
// With endLog it sets so many that Badger starts a new value log.
func (s *contentStore) flush(endLog bool) error {
	low, high := []byte{tagScratchLow}, []byte{tagScratchHigh}
	scratch := []update{{low, low}, {high, high}}
	if endLog {
		filler := bytes.Repeat(low, valueThreshold)
		for i := range uint64(valueLogEntries + 1) {
			scratch = append(scratch, update{numberedKey(tagScratchLow, i), filler})
		}
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.allocate(scratch)
	if err := s.apply(scratch); err != nil {
		return err
	}
	return s.write(func() error { return s.db.DropPrefix(low, high) })
}

func (s *contentStore) expectMoves(bytes int64) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.values.advance(bytes)
}

// collectLog removes the log with the most dead bytes, after moving its live blocks.
func (s *contentStore) collectLog() error {
	const anyShare = 1e-9
	s.moving.Lock()
	defer s.moving.Unlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.write(func() error {
		if err := s.db.RunValueLogGC(anyShare); !errors.Is(err, badger.ErrNoRewrite) {
			return err
		}
		return nil
	})
}

// safeToCollect reports that no live block lies where Badger will not look for
// it. Past damage the entries have no known bounds, so it looks for their keys.
func (s *contentStore) safeToCollect(log valueLog) (bool, error) {
	rest, err := unreachable(log.path(s.path))
	if err != nil {
		return false, err
	}
	txn := s.latest()
	defer txn.Discard()
	keySize := len(blockID{}.key())
	for ; len(rest) >= keySize; rest = rest[1:] {
		if rest[0] != tagBlock || rest[1] != 0 {
			continue
		}
		if _, err := txn.Get(rest[:keySize]); !errors.Is(err, badger.ErrKeyNotFound) {
			s.health.log.Warn("a damaged file holds up the freeing of disk space until its flowfiles have left; check the disk", "file", log.path(s.path))
			return false, err
		}
	}
	return true, nil
}
