package repository

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// workload is a series of commits after each of which the whole state is known.
// Step n queues a flowfile and a clone of part of it, removes those of an earlier
// step, and counts itself. Every third step is too large for one transaction.
type workload struct {
	queue string
	// size is that of the largest content, and window how many steps a clone stays.
	size, window int
}

func (w workload) content(n int) []byte {
	return noise(uint64(n), []int{w.size, w.size/2 + n, w.size - 1, 100}[n%4])
}

func (w workload) bulk(n int) map[Name]string {
	values := map[Name]string{}
	for _, key := range []string{"a", "b", "c"} {
		values[Name{w.queue, key}] = strconv.Itoa(n) + strings.Repeat(key, maxTransactionBytes/3)
	}
	return values
}

func (w workload) step(r *Repository, n int) error {
	spool := r.NewSpool(false)
	defer spool.Release()
	content, err := spoolBytes(spool, w.content(n))
	if err != nil {
		return err
	}
	part := spool.NewWriter()
	if err := part.Share(content, 10, 50); err != nil {
		return err
	}
	shared, err := part.Finish()
	if err != nil {
		return err
	}
	change := Change{
		Put: []Entry{
			{w.queue, position(uint64(n)), FlowFile{Content: content}},
			{w.queue + " clones", position(uint64(n)), FlowFile{Content: shared}},
		},
		Add:    map[Name]int64{{w.queue, "steps"}: 1},
		Events: []Event{{Processor: w.queue, Size: int64(n)}},
	}
	for queue, last := range map[string]int{w.queue: n - 1, w.queue + " clones": n - w.window} {
		for entry, err := range r.Scan(queue, "") {
			if err != nil {
				return err
			}
			if entry.Position == position(uint64(last)) {
				change.Delete = append(change.Delete, entry)
			}
		}
	}
	if n%3 == 0 {
		change.Set = w.bulk(n)
	}
	if err := spool.Sync(); err != nil {
		return err
	}
	return r.Commit(change)
}

func (w workload) steps(r *Repository) (int, error) {
	counters, err := r.Counters(w.queue)
	return int(counters["steps"]), err
}

// verify checks that the repository holds whole steps, from least to most of them.
func (w workload) verify(t testing.TB, r *Repository, least, most int) {
	t.Helper()
	steps, err := w.steps(r)
	check(t, err)
	if steps < least || steps > most {
		t.Fatalf("%s has %d steps; want %d to %d", w.queue, steps, least, most)
	}
	totals, err := r.Totals()
	check(t, err)
	for queue, window := range map[string]int{w.queue: 1, w.queue + " clones": w.window} {
		entries, total := all(t, r.Scan(queue, "")), Total{}
		same(t, fmt.Sprint("entries of ", queue, " after step ", steps), len(entries), min(window, steps))
		for i, entry := range entries {
			n := steps - len(entries) + 1 + i
			same(t, "position", entry.Position, position(uint64(n)))
			want := w.content(n)
			if queue != w.queue {
				want = want[10:60]
			}
			wantContent(t, r, entry.Content, want)
			total = Total{total.Count + 1, total.Bytes + int64(len(want))}
		}
		same(t, "depth of "+queue, totals[queue], total)
	}
	values, err := r.Values(w.queue)
	check(t, err)
	for name, want := range w.bulk(steps / 3 * 3) {
		if got := values[name.Key]; (steps < 3 && got != "") || (steps >= 3 && got != want) {
			t.Fatalf("after step %d, value %s is %.10q", steps, name.Key, got)
		}
	}
	events := slices.DeleteFunc(history(t, r), func(event Event) bool { return event.Processor != w.queue })
	for i, event := range events {
		same(t, "event", event.Size, int64(steps-len(events)+1+i))
	}
}
