package repository

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Badger transaction holds 15% of a memtable, and a memtable that took the
// largest Change would not fit in the memory budget. So the rare commit that
// is too large goes through a journal.
//
//  1. The pages hold the commit's updates. The last is written together with the
//     end mark, and that write is the commit.
//  2. Updates set or delete, and never add, so applying them twice is harmless.
//  3. No other commit runs until pages and mark are gone. Open applies a journal
//     that has its mark, and drops one that has not.

const (
	// The limits of one transaction, a little under Badger's.
	maxTransactionBytes   = recordMemtable * 14 / 100
	maxTransactionUpdates = maxTransactionBytes / 100
	updateOverhead        = 12

	journalPageBytes = 768 << 10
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
		journal = protowire.AppendBytes(protowire.AppendBytes(journal, u.key), u.value)
	}
	var cleanup []update
	for page := range slices.Chunk(journal, journalPageBytes) {
		key := numberedKey(tagJournal, uint64(len(cleanup)))
		cleanup = append(cleanup, update{key: key})
		step := []update{seal(key, page)}
		if len(cleanup)*journalPageBytes >= len(journal) {
			step = append(step, seal([]byte{tagJournalEnd}, encodeNumbers(int64(len(journal)))))
		}
		if err := s.apply(step); err != nil {
			return err
		}
	}
	return s.applyJournal(updates, cleanup)
}

// applyJournal applies the updates, and then deletes the mark and the pages.
func (s *recordStore) applyJournal(updates, pages []update) error {
	s.whole.Lock()
	defer s.whole.Unlock()
	for rest := slices.Concat(updates, []update{{key: []byte{tagJournalEnd}}}, pages); len(rest) > 0; {
		count, _ := fitting(rest)
		if err := s.apply(rest[:count]); err != nil {
			s.torn = true
			return err
		}
		rest = rest[count:]
	}
	return nil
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
		u := update{d.bytes(&journal), d.bytes(&journal)}
		if len(u.value) == 0 {
			u.value = nil
		}
		updates = append(updates, u)
	}
	if err := d.err("an unfinished commit"); err != nil {
		return err
	}
	return s.applyJournal(updates, pages)
}
