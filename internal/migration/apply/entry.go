package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// place is that of a transaction: its batch, and the number of those before it there.
type place struct{ batch, in int64 }

func (p place) before(other place) bool {
	return p.batch < other.batch || p.batch == other.batch && p.in < other.in
}

// entry is what the run's row holds. Copies share Doubted, so that is never changed in place.
type entry struct {
	Standing
	// next is the first transaction that the target lacks. Its batch is 0 while any may come first.
	next place
}

// Every later version of Levada must read this. It is ASCII, with a further line for each doubted table.
const (
	entryFormat   = "levada/1 follow batch=%d next=%d in=%d tracking=%t refetched=%+q"
	doubtedFormat = "doubted %+q"
)

var errUnreadable = errors.New("is damaged, or was written by a newer Levada")

func (e entry) String() string {
	text := fmt.Appendf(nil, entryFormat, e.Batch, e.next.batch, e.next.in, e.Tracking, e.Refetched)
	for _, name := range e.Doubted {
		text = fmt.Appendf(text, "\n"+doubtedFormat, name)
	}
	return string(text)
}

func parseEntry(text string) (e entry, err error) {
	scanning := strings.NewReplacer("%+q", "%q").Replace
	lines := strings.Split(text, "\n")
	if _, err := fmt.Sscanf(lines[0], scanning(entryFormat), &e.Batch, &e.next.batch, &e.next.in, &e.Tracking, &e.Refetched); err != nil {
		return e, errUnreadable
	}
	for _, line := range lines[1:] {
		var name string
		if _, err := fmt.Sscanf(line, scanning(doubtedFormat), &name); err != nil {
			return e, errUnreadable
		}
		e.doubt(name)
	}
	return e, nil
}

func (e *entry) doubts(name string) bool {
	_, found := slices.BinarySearch(e.Doubted, name)
	return found
}

func (e *entry) doubt(name string) {
	if at, found := slices.BinarySearch(e.Doubted, name); !found {
		e.Doubted = slices.Concat(e.Doubted[:at], []string{name}, e.Doubted[at:])
	}
}

func (e *entry) trust(name string) {
	if at, found := slices.BinarySearch(e.Doubted, name); found {
		e.Doubted = slices.Concat(e.Doubted[:at], e.Doubted[at+1:])
	}
}
