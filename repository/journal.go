package repository

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Badger transaction holds 15% of a memtable, and a memtable that took the
// largest Change would not fit in the memory budget. So the rare commit that
// is too large goes through a journal.
//
//  1. The pages hold the commit's updates. The end mark is written with or after
//     the last, and that write is the commit.
//  2. Updates set or delete, and never add, so applying them twice is harmless.
//  3. No other commit runs until pages and mark are gone. Open applies a journal
//     that has its mark, and drops one that has not.

const (
	// The limits of one transaction, a little under Badger's.
	maxTransactionBytes   = recordMemtable * 14 / 100
	maxTransactionUpdates = maxTransactionBytes / 100
	updateOverhead        = 12

	// Two pages fill a block of a table.
	journalPageBytes = recordBlock/2 - 128
)

func (u update) size() int { return len(u.key) + len(u.value) + updateOverhead }

// fitting counts the leading updates that fit in one transaction, and their size.
func fitting(updates []update) (count, size int) {
	for _, u := range updates {
		if count == maxTransactionUpdates || size+u.size() > maxTransactionBytes {
			break
		}
		count, size = count+1, size+u.size()
	}
	return count, size
}

// commit makes any number of updates durable, all or none.
func (s *recordStore) commit(updates []update) error {
	count, size := fitting(updates)
	s.unflattened.Add(int64(size))
	defer s.touch(int64(size))
	if count == len(updates) {
		return s.apply(updates)
	}
	var journal []byte
	for _, u := range updates {
		journal = appendUpdate(journal, u)
	}
	var pages, cleanup []update
	for page := range slices.Chunk(journal, journalPageBytes) {
		key := numberedKey(tagJournal, uint64(len(pages)))
		pages, cleanup = append(pages, seal(key, page)), append(cleanup, update{key: key})
	}
	if err := s.applyInTurn(append(pages, seal([]byte{tagJournalEnd}, encodeNumbers(int64(len(journal)))))); err != nil {
		return err
	}
	return s.applyJournal(updates, cleanup)
}

func (s *recordStore) applyInTurn(updates []update) error {
	for len(updates) > 0 {
		count, _ := fitting(updates)
		if err := s.apply(updates[:count]); err != nil {
			return err
		}
		updates = updates[count:]
	}
	return nil
}

// applyJournal applies the updates, and then deletes the mark and the pages.
func (s *recordStore) applyJournal(updates, pages []update) error {
	s.whole.Lock()
	defer s.whole.Unlock()
	err := s.applyInTurn(slices.Concat(updates, []update{{key: []byte{tagJournalEnd}}}, pages))
	s.torn = err != nil
	return err
}

func appendUpdate(dst []byte, u update) []byte {
	return protowire.AppendBytes(protowire.AppendBytes(dst, u.key), u.value)
}

func (d *decoder) update(data *[]byte) update {
	u := update{d.bytes(data), d.bytes(data)}
	if len(u.value) == 0 {
		u.value = nil
	}
	return u
}

func (s *recordStore) recoverJournal() error {
	v, err := s.view()
	if err != nil {
		return err
	}
	defer v.Discard()
	var length int64
	if err := v.numbers([]byte{tagJournalEnd}, &length); err != nil {
		return err
	}
	var journal []byte
	var updates, pages []update
	err = v.walk([]byte{tagJournal}, nil, func(key, body []byte) error {
		journal = append(journal, body...)
		pages = append(pages, update{key: slices.Clone(key)})
		return nil
	})
	if err != nil || (length == 0 && len(pages) == 0) {
		return err
	}
	d := decoder{malformed: length > 0 && length != int64(len(journal))}
	for length > 0 && len(journal) > 0 {
		updates = append(updates, d.update(&journal))
	}
	if err := d.err("an unfinished commit"); err != nil {
		return err
	}
	return s.applyJournal(updates, pages)
}
