package repository

import (
	"strconv"
	"strings"
	"testing"
)

func TestACommitCannotReferToContentThatMayNotBeThere(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	for _, size := range []int{100, blockSize, blockSize + 100} {
		spool := r.NewSpool(false)
		w := spool.NewWriter()
		_, err := w.Write(noise(1, size))
		check(t, err)
		check(t, spool.Sync()) // Too early: the writer is still open.
		content, err := w.Finish()
		check(t, err)
		entries := []Entry{{"q", "1", FlowFile{Content: content}}}
		failsWith(t, r.Commit(Change{Put: entries}), "not synced")
		check(t, spool.Sync())
		check(t, r.Commit(Change{Put: entries}))
		spool.Release()
		check(t, r.Commit(Change{Delete: entries}))
		failsWith(t, r.Commit(Change{Put: entries}), "freed")
	}
	drain(t, r)
}

func emptyEntries(queue string, from, count int, attribute string) []Entry {
	entries := make([]Entry, count)
	for i := range entries {
		entries[i] = Entry{queue, position(uint64(from + i)), FlowFile{Attributes: map[string]string{"a": attribute}}}
	}
	return entries
}

func TestARefusedCommitLeavesNoTrace(t *testing.T) {
	r := open(t, t.TempDir(), Options{})
	large := strings.Repeat("v", maxItemBytes+1)
	for want, change := range map[string]Change{
		"5002 entries is over the limit of 5000": {Put: emptyEntries("q", 0, maxChangeEntries+1, "")},
		"flowfile on queue q takes":              {Put: emptyEntries("q", 0, 1, large)},
		"a commit takes":                         {Put: emptyEntries("q", 0, 6, large[10:])},
		`the stored value "k"`:                   {Set: map[Name]string{{"s", "k"}: large}},
		"a name or a queue position":             {Put: []Entry{{Queue: "q", Position: large}}},
		"has no position":                        {Put: []Entry{{Queue: "q"}}},
		"deletes more than queue q holds":        {Delete: emptyEntries("q", 0, 1, "")},
	} {
		change.Add = map[Name]int64{{"s", "n"}: 1}
		failsWith(t, r.Commit(change), want)
	}
	same(t, "keys", storedKeys(t, r.records.store), map[byte]int{tagMeta: 1})
	check(t, r.Commit(Change{Put: emptyEntries("q", 0, 1, "")}))
}

func TestAnOversizedCommitIsPublishedByOneWrite(t *testing.T) {
	entries := emptyEntries("q", 0, maxChangeEntries, strings.Repeat("v", 200))
	var outcomes string
	for at := int64(2); ; at++ {
		f := &fault{at: at}
		r := open(t, t.TempDir(), Options{Hook: f.hook})
		if err := r.Commit(Change{Put: entries}); err == nil {
			break
		}
		// Before the restart, too, nobody sees a part of it.
		for _, err := range r.Scan("q", "") {
			wantError(t, err, errInjected)
		}
		r = reopen(t, r, Options{})
		keys := storedKeys(t, r.records.store)
		same(t, "keys of the journal", keys[tagJournal]+keys[tagJournalEnd], 0)
		if keys[tagEntry] > 0 {
			same(t, "entries", all(t, r.Scan("q", "")), entries)
		}
		outcomes += strconv.Itoa(keys[tagEntry]) + " "
		check(t, r.Close())
	}
	same(t, "entries after a failure of each write", outcomes, "0 0 0 5000 5000 5000 ")
}
