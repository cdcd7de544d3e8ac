package queue

import (
	"strings"

	"github.com/google/btree"
)

// The most that one lane keeps in memory.
const (
	windowItems = 4096
	windowBytes = 4 << 20
)

// lane is a window onto the head of a sorted run of entries on disk.
//
//  1. The window holds every entry up to loadedTo that is not away.
//  2. If complete, it holds every entry that is not away, and loadedTo is unused.
//
// So the disk is read only when the window runs dry, and only past loadedTo,
// where the deleted entries are not.
type lane struct {
	prefix   string
	window   *btree.BTreeG[*Item]
	bytes    int
	loadedTo string
	complete bool
}

func newLane(prefix string, empty bool) *lane {
	byPosition := func(a, b *Item) bool { return a.Position < b.Position }
	return &lane{prefix: prefix, window: btree.NewG(32, byPosition), loadedTo: prefix, complete: empty}
}

func (l *lane) add(item *Item) {
	if !l.complete && item.Position > l.loadedTo {
		return
	}
	l.insert(item)
	for l.overfull() {
		last, _ := l.window.Max()
		l.remove(last)
		last, _ = l.window.Max()
		l.loadedTo, l.complete = last.Position, false
	}
}

func (l *lane) insert(item *Item) {
	l.window.ReplaceOrInsert(item)
	l.bytes += item.weight
}

func (l *lane) remove(item *Item) {
	if removed, ok := l.window.Delete(item); ok {
		l.bytes -= removed.weight
	}
}

func (l *lane) overfull() bool {
	return l.window.Len() > windowItems || l.window.Len() > 1 && l.bytes > windowBytes
}

// head returns the first entry that is not away, or nil.
func (l *lane) head(q *Queue) (*Item, error) {
	if l.window.Len() == 0 && !l.complete {
		if err := l.refill(q); err != nil {
			return nil, err
		}
	}
	first, _ := l.window.Min()
	return first, nil
}

func (l *lane) refill(q *Queue) error {
	for entry, err := range q.set.repo.Scan(q.Name, l.loadedTo) {
		if err != nil {
			return err
		}
		if !strings.HasPrefix(entry.Position, l.prefix) {
			break
		}
		// Half a window leaves room for what comes back.
		if l.window.Len() >= windowItems/2 || l.bytes >= windowBytes/2 {
			return nil
		}
		l.loadedTo = entry.Position
		if q.away[entry.Position] == nil {
			l.insert(q.newItem(entry))
		}
	}
	l.complete = true
	return nil
}
