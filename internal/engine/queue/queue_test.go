package queue

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/levada-flow/levada/repository"
)

// A queue several windows deep is compared with a sorted slice, through arrivals
// ahead of the window, returns, removals and restarts.
func TestADeepQueueDeliversInOrderFromABoundedWindow(t *testing.T) {
	const seed = 1
	random := rand.New(rand.NewPCG(seed, seed))
	repo, err := repository.Open(t.TempDir(), repository.Options{})
	must(t, err)
	defer repo.Close()
	var q *Queue
	restart := func() {
		set, err := Open(repo)
		must(t, err)
		must(t, set.Rearrange(Layout{Queues: []Settings{{Name: "a:b", From: "a", To: "b", Prioritizer: "priority"}}}))
		q, err = set.Queue("a:b")
		must(t, err)
	}
	restart()

	type member struct{ priority, n int }
	var model []member
	made := 0
	add := func(count int) {
		var commit Commit
		for range count {
			made++
			m := member{random.IntN(50), made}
			model = append(model, m)
			commit.Add = append(commit.Add, Arrival{Queue: q, File: repository.FlowFile{
				Attributes: map[string]string{"priority": strconv.Itoa(m.priority), "n": strconv.Itoa(m.n)},
			}})
		}
		must(t, q.set.Commit(commit))
		slices.SortStableFunc(model, func(a, b member) int { return cmp.Compare(a.priority, b.priority) })
	}
	for len(model) < 3*windowItems {
		add(CommitItems)
	}
	for round := 0; len(model) > 0; round++ {
		var taken []*Item
		for _, want := range model[:min(len(model), 1+random.IntN(CommitItems))] {
			item, _, err := q.Take(time.Now())
			must(t, err)
			if item == nil || item.Attributes["n"] != strconv.Itoa(want.n) {
				t.Fatalf("seed %d, round %d: got %+v, want %+v", seed, round, item, want)
			}
			taken = append(taken, item)
		}
		removed := len(taken)
		if random.IntN(4) == 0 {
			removed = 0
		}
		model = model[removed:]
		if round < 30 {
			add(random.IntN(CommitItems))
		}
		must(t, q.set.Commit(Commit{Remove: taken[:removed]}))
		for _, item := range taken[removed:] {
			item.Return(time.Time{})
		}
		if inMemory := q.ready.window.Len() + len(q.away); inMemory > windowItems || q.Depth().Count != int64(len(model)) {
			t.Fatalf("seed %d, round %d: %d in memory and depth %d of %d", seed, round, inMemory, q.Depth().Count, len(model))
		}
		if random.IntN(15) == 0 {
			restart()
		}
	}
	if item, _, _ := q.Take(time.Now()); item != nil {
		t.Fatalf("left over: %+v", item)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
