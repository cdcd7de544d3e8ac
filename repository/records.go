package repository

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
)

const (
	// Badger keeps up to eight buffers for building tables, each of twice the
	// table size, and a flush that outgrows one triples it for good. So a memtable
	// must fit in one, and so must most values in a block.
	recordTable    = 2 << 20
	recordMemtable = 2 * recordTable * 7 / 8
	recordBlock    = 16 << 10
	// maxRecordBytes keeps every value out of the record store's value log,
	// which is never collected.
	maxRecordBytes = maxTransactionBytes - maxKeyBytes - 1<<10
	// flattenAfter is the traffic that makes it worth flattening the store.
	flattenAfter = 4 * recordMemtable
	// numberStep is more numbers than can be taken between two commits.
	numberStep = 1 << 32
)

func recordOptions(path string) badger.Options {
	return storeOptions(path).
		WithMemTableSize(recordMemtable).
		WithNumMemtables(1).
		WithNumLevelZeroTables(2).
		WithNumLevelZeroTablesStall(12).
		WithBaseTableSize(recordTable).
		WithBlockSize(recordBlock).
		WithValueThreshold(maxRecordBytes + 1).
		WithValueLogFileSize(2 << 20)
}

// recordStore holds everything but content.
type recordStore struct {
	*store
	// whole is held while a journal is applied, so that no view shows a part of
	// it. torn says that this failed half way.
	whole sync.RWMutex
	torn  bool

	flattening  sync.Mutex
	unflattened atomic.Int64
	touched     atomic.Int64
}

// apply writes the updates as one transaction.
func (s *recordStore) apply(updates []update) error {
	return s.write(func() error {
		return s.db.Update(func(txn *badger.Txn) error { return stage(txn, updates) })
	})
}

// view is a snapshot of the records. It must be discarded.
type view struct {
	*badger.Txn
	store *recordStore
}

func (s *recordStore) view() (view, error) {
	s.whole.RLock()
	defer s.whole.RUnlock()
	if s.torn {
		return view{}, s.health.err()
	}
	return view{s.db.NewTransaction(false), s}, nil
}

// read runs use on a snapshot, for a caller from outside.
func (r *Repository) read(use func(view) error) error {
	if err := r.enter(); err != nil {
		return err
	}
	defer r.users.Done()
	v, err := r.records.view()
	if err != nil {
		return err
	}
	defer v.Discard()
	return use(v)
}

// numbers reads a record of encodeNumbers, and leaves them alone if it is absent.
func (v view) numbers(key []byte, numbers ...*int64) error {
	item, err := v.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return v.open(item, func(_, body []byte) error { return decodeNumbers(body, numbers...) })
}

// errStop ends a walk early, and is not reported.
var errStop = errors.New("stop")

// walk visits the records that have the prefix, from a key on. The slices are
// valid only during the visit.
func (v view) walk(prefix, from []byte, visit func(key, body []byte) error) error {
	// With Prefix, the iterator stops short of the tombstones of later keys.
	it := v.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	for it.Seek(from); it.Valid(); it.Next() {
		if err := v.open(it.Item(), visit); errors.Is(err, errStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (v view) open(item *badger.Item, visit func(key, body []byte) error) error {
	v.store.touch(item.EstimatedSize())
	return item.Value(func(value []byte) error {
		body, ok := unseal(item.Key(), value)
		if !ok {
			return corrupt("a record in %s fails its checksum", v.store.path)
		}
		return visit(item.Key(), body)
	})
}

// touch counts traffic, and now and then keeps the tables of a deep queue from
// filling the resident set.
func (s *recordStore) touch(bytes int64) {
	if s.touched.Add(bytes) >= recordMemtable {
		s.touched.Store(0)
		pageOutTables(s.path)
	}
}

// flatten compacts away the records that were deleted, and their tombstones.
func (s *recordStore) flatten() error {
	s.flattening.Lock()
	defer s.flattening.Unlock()
	if s.unflattened.Load() < flattenAfter {
		return nil
	}
	s.unflattened.Store(0)
	defer pageOutTables(s.path)
	return s.write(func() error { return s.db.Flatten(1) })
}

// loadRecords reads what is kept in memory, and takes a new range of numbers.
func (r *Repository) loadRecords() error {
	var number int64
	err := r.read(func(v view) error {
		return errors.Join(v.numbers([]byte{tagMeta}, &number), r.queues.load(v), r.provenance.load(v))
	})
	if err != nil {
		return err
	}
	if number == 0 && !r.directory.fresh {
		return corrupt("%s has lost its records", r.records.path)
	}
	r.number.Store(uint64(number) + numberStep)
	return r.records.apply([]update{r.meta()})
}

// meta is the record that every commit rewrites.
func (r *Repository) meta() update {
	return seal([]byte{tagMeta}, encodeNumbers(int64(r.number.Load())))
}

// Values returns the values in a space, by key.
func (r *Repository) Values(space string) (map[string]string, error) {
	return readSpace(r, tagValue, space, func(body []byte) (string, error) { return string(body), nil })
}

// Counters returns the counters in a space, by key.
func (r *Repository) Counters(space string) (map[string]int64, error) {
	return readSpace(r, tagCounter, space, func(body []byte) (count int64, err error) {
		err = decodeNumbers(body, &count)
		return count, err
	})
}

func readSpace[T any](r *Repository, tag byte, space string, decode func([]byte) (T, error)) (map[string]T, error) {
	prefix := namedKey(tag, space, "")
	found := map[string]T{}
	err := r.read(func(v view) error {
		return v.walk(prefix, prefix, func(key, body []byte) (err error) {
			found[string(key[len(prefix):])], err = decode(body)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}
