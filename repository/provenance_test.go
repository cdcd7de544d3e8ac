package repository

import (
	"testing"
	"time"
)

func commitEvents(t *testing.T, r *Repository, from, count int) {
	events := make([]Event, count)
	for i := range events {
		events[i] = Event{Time: time.Now(), Type: "ROUTE", Processor: "route", FlowFile: [16]byte{1}, Size: int64(from + i)}
	}
	check(t, r.Commit(Change{Events: events}))
}

func TestProvenanceKeepsTheNewestEventsWithinItsSize(t *testing.T) {
	const limit, commits, each = 100 << 10, 40, 500
	options := Options{ProvenanceBytes: limit}
	r := open(t, t.TempDir(), options)
	for n := range commits {
		commitEvents(t, r, n*each, each)
		if n%15 == 14 {
			r = reopen(t, r, options)
		}
	}
	var stored int64
	check(t, r.read(func(v view) error {
		return v.walk([]byte{tagEvents}, nil, func(key, body []byte) error {
			stored += int64(len(seal(key, body[:len(body):len(body)]).value) + len(key))
			return nil
		})
	}))
	same(t, "the count of stored bytes", r.provenance.bytes, stored)
	atMost(t, "stored bytes", stored, limit)
	atMost(t, "unused bytes", limit-stored, eventPageBytes)
	events := all(t, r.Events())
	for i, event := range events {
		same(t, "event", event.Size, int64(commits*each-len(events)+i))
	}
}

func TestProvenanceDropsOldEvents(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	commitEvents(t, r, 0, 3)
	commitEvents(t, r, 3, 3)
	same(t, "events", len(all(t, r.Events())), 6)
	r = reopen(t, r, Options{ProvenanceAge: time.Microsecond})
	commitEvents(t, r, 6, 1)
	events := all(t, r.Events())
	same(t, "events, and the first", []int64{int64(len(events)), events[0].Size}, []int64{1, 6})
}
