package queue

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/levada-flow/levada/repository"
)

// ErrNoOrigin refuses to requeue flowfiles that no processor has failed.
var ErrNoOrigin = errors.New("no queue to go back to")

// Match chooses flowfiles; nil chooses all. It runs under the set's lock.
type Match func(*repository.Entry) bool

// drain removes the chosen entries that no session has, a commit's worth at a
// time. For each, then may add to that commit.
func (q *Queue) drain(match Match, then func(*Item, *Commit) error) (drained int64, err error) {
	for after, more := "", true; more; {
		var commit Commit
		commit.Remove, after, more, err = q.claim(after, match)
		for _, item := range commit.Remove {
			if err == nil {
				err = then(item, &commit)
			}
		}
		if err == nil && len(commit.Remove) > 0 {
			err = q.set.Commit(commit)
		}
		if err != nil {
			for _, item := range commit.Remove {
				item.Return(time.Time{})
			}
			return drained, err
		}
		drained += int64(len(commit.Remove))
	}
	return drained, nil
}

// TakeAll takes the chosen entries that no session has.
func (q *Queue) TakeAll(match Match) (taken []*Item, err error) {
	for after, more := "", true; more && err == nil; {
		var items []*Item
		items, after, more, err = q.claim(after, match)
		taken = append(taken, items...)
	}
	return taken, err
}

// claim takes the chosen entries among the next page.
func (q *Queue) claim(after string, match Match) (items []*Item, last string, more bool, err error) {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	seen, weight := 0, 0
	for entry, err := range q.set.repo.Scan(q.Name, after) {
		if err != nil || seen == CommitItems || weight >= CommitWeight {
			return items, last, true, err
		}
		seen, last = seen+1, entry.Position
		if busy := q.away[entry.Position]; busy != nil && busy.parkedUntil.IsZero() || q.bins.guards(&entry) || match != nil && !match(&entry) {
			continue
		}
		if q.away[entry.Position] != nil {
			q.unparkAt = time.Unix(0, 0) // so that the next Take forgets the parked item
		}
		item := q.newItem(entry)
		q.withdraw(item)
		items, weight = append(items, item), weight+item.weight
	}
	return items, last, false, nil
}

// present narrows match to what is queued now, so that a drain ends however
// fast flowfiles come back.
func (q *Queue) present(match Match) Match {
	now := q.set.repo.NextNumber()
	return func(entry *repository.Entry) bool {
		return arrivalOf(entry.Position) < now && (match == nil || match(entry))
	}
}

func event(kind string, item *Item, detail string) repository.Event {
	return repository.Event{Time: time.Now(), Type: kind, FlowFile: item.ID, Size: item.Content.Size(), Detail: detail, Attributes: item.Attributes}
}

func (q *Queue) discard(item *Item, commit *Commit, kind, detail string) {
	commit.Seal = append(commit.Seal, q.set.UnsealedFor(&item.FlowFile)...)
	commit.Events = append(commit.Events, event(kind, item, detail))
}

// Drop discards the chosen flowfiles, at the wish of whoever is named.
func (q *Queue) Drop(match Match, by string) (int64, error) {
	return q.drain(q.present(match), func(item *Item, commit *Commit) error {
		q.discard(item, commit, "DROP", "by "+by+", from "+q.Name)
		return nil
	})
}

// Requeue moves the chosen flowfiles to a queue or, if that is nil, each to the
// one that it came from. They keep their delivery keys and cursors. Members of a
// bin that has been emptied stay, as their rows would go on twice.
func (q *Queue) Requeue(match Match, to *Queue) (int64, error) {
	if to != nil && to.bins != nil {
		return 0, fmt.Errorf("%w: only its processor fills %s; name that one's input with --to", ErrNoOrigin, to.Name)
	}
	chosen := q.present(match)
	return q.drain(func(entry *repository.Entry) bool { return !q.bins.released(entry) && chosen(entry) }, func(item *Item, commit *Commit) error {
		target := to
		if target == nil {
			var err error
			if target, err = q.set.Queue(item.Origin); err != nil {
				return fmt.Errorf("the flowfiles of %s have %w; name one with --to", q.Name, ErrNoOrigin)
			}
		}
		file := item.FlowFile
		file.Retries = 0
		if !target.Held {
			file.Origin = ""
		}
		commit.Add = append(commit.Add, Arrival{Queue: target, File: file})
		commit.Events = append(commit.Events, event("REPLAY", item, "from "+q.Name+" to "+target.Name))
		return nil
	})
}

// Expired reports whether a flowfile is too old for the queue.
func (q *Queue) Expired(file *repository.FlowFile, now time.Time) bool {
	return q.Expiration > 0 && now.Sub(file.Entered) >= q.Expiration
}

// NextExpiry returns the soonest that a flowfile can expire, or the zero time.
func (q *Queue) NextExpiry() time.Time {
	q.set.mu.Lock()
	defer q.set.mu.Unlock()
	if q.Expiration == 0 || q.depth.Count == 0 || q.oldest.IsZero() {
		return time.Time{}
	}
	return q.oldest.Add(q.Expiration)
}

// Expire discards the flowfiles that are too old.
func (q *Queue) Expire(now time.Time) (int64, error) {
	q.set.mu.Lock()
	q.oldest = time.Time{}
	q.set.mu.Unlock()
	expired := func(entry *repository.Entry) bool {
		if q.Expired(&entry.FlowFile, now) {
			return true
		}
		q.oldest = Earlier(q.oldest, entry.Entered)
		return false
	}
	return q.drain(expired, func(item *Item, commit *Commit) error {
		commit.Patient = true
		q.discard(item, commit, "EXPIRE", q.Name)
		return nil
	})
}

// rerank puts the entries in the order of the queue's prioritizer.
func (q *Queue) rerank() error {
	wanted := func(entry *repository.Entry) string {
		return readyPosition(q.Prioritizer, &entry.FlowFile, arrivalOf(entry.Position))
	}
	misplaced := func(entry *repository.Entry) bool {
		return strings.HasPrefix(entry.Position, readyLane) && entry.Position != wanted(entry)
	}
	_, err := q.drain(misplaced, func(item *Item, commit *Commit) error {
		commit.Add = append(commit.Add, Arrival{Queue: q, File: item.FlowFile, position: wanted(&item.Entry)})
		return nil
	})
	return err
}

// Entries yields the queue's flowfiles in order. However slow the loop, it
// holds nothing open in the repository.
func (q *Queue) Entries() iter.Seq2[repository.Entry, error] { return q.EntriesAfter("") }

// EntriesAfter is Entries from behind a position.
func (q *Queue) EntriesAfter(position string) iter.Seq2[repository.Entry, error] {
	const pageSize = 100
	return func(yield func(repository.Entry, error) bool) {
		for after := position; ; {
			var page []repository.Entry
			for entry, err := range q.set.repo.Scan(q.Name, after) {
				if err != nil {
					yield(entry, err)
					return
				}
				if page = append(page, entry); len(page) == pageSize {
					break
				}
			}
			for _, entry := range page {
				if !yield(entry, nil) {
					return
				}
				after = entry.Position
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// At returns the entry at a position, or nil.
func (q *Queue) At(position string) (*repository.Entry, error) {
	// Only a neighbour in the last byte of its arrival number can come between.
	for entry, err := range q.set.repo.Scan(q.Name, position[:max(len(position)-1, 0)]) {
		if err != nil || entry.Position > position {
			return nil, err
		}
		if entry.Position == position {
			return &entry, nil
		}
	}
	return nil, nil
}
