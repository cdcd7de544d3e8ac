package repository

import (
	"os"
	"strconv"
	"strings"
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
	// The limit is kept before each commit, so the last may exceed it.
	check(t, r.Commit(Change{Add: map[Name]int64{{"s", "n"}: 1}}))
	stored := apparentSize(t, r.provenance.dir, "*-*")
	same(t, "the count of stored bytes", r.provenance.archived, stored)
	same(t, "pages among the records", storedKeys(t, r.records.store)[tagEvents], 0)
	atMost(t, "stored bytes", stored, limit)
	atMost(t, "unused bytes", limit-stored, limit/4)
	events := history(t, r)
	for i, event := range events {
		same(t, "event", event.Size, int64(commits*each-len(events)+i))
	}
}

func TestProvenanceDropsOldEvents(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	commitEvents(t, r, 0, 3)
	commitEvents(t, r, 3, 3)
	same(t, "events", len(history(t, r)), 6)
	r = reopen(t, r, Options{ProvenanceAge: time.Microsecond})
	commitEvents(t, r, 6, 1)
	events := history(t, r)
	same(t, "events, and the first", []int64{int64(len(events)), events[0].Size}, []int64{1, 6})
}

func TestDamagedProvenanceDoesNotStopTheFlow(t *testing.T) {
	options := Options{ProvenanceBytes: 100 << 10}
	r := open(t, t.TempDir(), options)
	for n := range 3 {
		commitEvents(t, r, n*500, 500)
	}
	damaged := files(t, r.provenance.dir, "*")[0]
	flip(t, damaged, 100)
	r = reopen(t, r, options)
	commitEvents(t, r, 1500, 500)
	var err error
	for _, err = range r.Events() {
	}
	wantError(t, err, ErrCorrupt, damaged, "can be deleted")
	check(t, os.Remove(damaged))
	same(t, "events", len(history(t, r)), 1500)
}

func TestEventsKeepTheirAttributesAndNotesWithinBounds(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	var events []Event
	for n := range 500 {
		attributes := map[string]string{"table": "orders", "n": strconv.Itoa(n), "": "", strconv.Itoa(n % 7): "\xff"}
		events = append(events, Event{Type: "FORK", Note: strconv.Itoa(n), Attributes: attributes})
	}
	long, many := strings.Repeat("x", mib), map[string]string{}
	for n := range 1000 {
		many[strconv.Itoa(n)] = long
	}
	check(t, r.Commit(Change{Events: append(events, Event{Note: long, Attributes: many})}))
	got := history(t, r)
	same(t, "events", got[:500], events)
	same(t, "the length of a long note", len(got[500].Note), maxNoteBytes)
	atMost(t, "bytes of long attributes", int64(pairBytes(got[500].Attributes)), maxPairsBytes+2*maxPairBytes)
}
