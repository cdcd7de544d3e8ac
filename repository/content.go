package repository

import (
	"cmp"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	valueThreshold  = 64
	valueLogSize    = 16 << 20
	valueLogEntries = 4000
	// unmapAfter is how much of the value logs may become resident.
	unmapAfter = 48 << 20
)

func contentOptions(path string) badger.Options {
	return storeOptions(path).
		WithMemTableSize(3 << 20).
		WithNumMemtables(2).
		WithMaxLevels(2).
		WithNumLevelZeroTables(1).
		WithValueThreshold(valueThreshold).
		WithValueLogFileSize(valueLogSize).
		WithValueLogMaxEntries(valueLogEntries).
		// Without this check, a damaged entry header leaves its file locked for good.
		WithVerifyValueChecksum(true)
}

// contentStore holds the blocks, and nothing else: among other keys, the
// compaction that tells Badger of dead values would seldom reach them.
//
//  1. A read holds moving from the lookup to the end of the copy. Otherwise a
//     collection can move the block in between, and the read comes back empty.
//  2. A write holds writing, because Badger fails writes during a forced flush,
//     and its collection reads the memtable's version without a lock.
//  3. Only a write or a collection changes how the value logs are mapped, so
//     whoever holds both locks (moving first) knows the mappings.
//  4. We number the transactions, and read the latest of each key. If Badger did,
//     every read would wait for the sync of the write in progress. No block is
//     read before it is synced or after it is doomed, so no snapshot is needed.
type contentStore struct {
	*store
	moving  sync.RWMutex
	writing sync.Mutex
	// version is that of the last write, under writing.
	version uint64
	// values and keys are the logs that the next write goes to, under writing.
	values, keys frontier
	// live is what the stored blocks take in the value logs.
	live    atomic.Int64
	touched atomic.Int64
}

func (s *contentStore) put(blocks []update) error {
	var size int64
	for _, block := range blocks {
		size += footprint(block)
	}
	defer s.touch(size)
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.allocate(blocks); err != nil {
		return err
	}
	s.live.Add(size)
	return s.apply(blocks)
}

// allocate comes before apply. Only a put can be refused, since the other writes free disk.
func (s *contentStore) allocate(updates []update) error {
	const longestKeyEntry = 64 + valueThreshold
	var size int64
	for _, u := range updates {
		size += footprint(u)
	}
	return cmp.Or(s.values.advance(size), s.keys.advance(int64(len(updates))*longestKeyEntry))
}

func (s *contentStore) change(updates []update) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.allocate(updates)
	return s.apply(updates)
}

// apply writes the updates as one transaction. The caller holds writing.
func (s *contentStore) apply(updates []update) error {
	return s.write(func() error {
		txn := s.db.NewTransactionAt(s.version, true)
		defer txn.Discard()
		if err := stage(txn, updates); err != nil {
			return err
		}
		s.version++
		if err := txn.CommitAt(s.version, nil); err != nil {
			return err
		}
		s.db.SetDiscardTs(s.version)
		return nil
	})
}

// latest must be discarded.
func (s *contentStore) latest() *badger.Txn { return s.db.NewTransactionAt(math.MaxUint64, false) }

// footprint is what Badger's EstimatedSize says of a block, once it is stored.
func footprint(block update) int64 {
	size := len(block.key) + len(block.value)
	if len(block.value) >= valueThreshold {
		const headerVersionChecksum = 4 + 8 + 4
		size += headerVersionChecksum + protowire.SizeVarint(uint64(len(block.value)))
	}
	return int64(size)
}

// get returns the data of a block, in buffer if it fits.
func (s *contentStore) get(id blockID, buffer []byte) (data []byte, err error) {
	// The kernel maps the pages around those that are read.
	defer func() { s.touch(int64(len(data)) + 64<<10) }()
	s.moving.RLock()
	defer s.moving.RUnlock()
	txn := s.latest()
	defer txn.Discard()
	key := id.key()
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, s.damaged(id, "is missing")
	}
	if err != nil {
		return nil, err
	}
	err = item.Value(func(stored []byte) error {
		var ok bool
		if data, ok = decodeBlock(key, stored, buffer); !ok {
			return s.damaged(id, "is unreadable or fails its checksum")
		}
		return nil
	})
	return data, err
}

func (s *contentStore) damaged(id blockID, how string) error {
	return corrupt("block %d of claim %d in %s %s", id.number, id.claim, s.path, how)
}

// touch counts traffic, and now and then takes the pages that it has mapped out
// of the resident set. They stay in the page cache.
func (s *contentStore) touch(bytes int64) {
	if s.touched.Add(bytes) < unmapAfter {
		return
	}
	s.touched.Store(0)
	s.moving.RLock()
	defer s.moving.RUnlock()
	s.writing.Lock()
	defer s.writing.Unlock()
	unmapValueLogs(s.path)
}
