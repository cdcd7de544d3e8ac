package queue

import (
	"errors"
	"testing"

	"github.com/levada-flow/levada/internal/engine/storehook"
	"github.com/levada-flow/levada/repository"
)

func TestABinCanBeEmptiedAfterALowDiskRefusedAMember(t *testing.T) {
	low := false
	repo, err := repository.Open(t.TempDir(), repository.Options{Hook: func(_ storehook.Store, write func() error) error {
		if low {
			return repository.ErrDiskFull
		}
		return write()
	}})
	must(t, err)
	defer repo.Close()
	set, err := Open(repo)
	must(t, err)
	must(t, set.Rearrange(Layout{Queues: []Settings{{Name: BinsName("join"), From: "join", To: "join"}}}))
	q, err := set.Queue(BinsName("join"))
	must(t, err)
	gather := func() error {
		return set.Commit(Commit{Add: []Arrival{q.Member(repository.FlowFile{}, BinID("a"), 0, 0, 0)}})
	}
	must(t, gather())
	if low = true; !errors.Is(gather(), repository.ErrDiskFull) {
		t.Fatal("the commit was not refused")
	}
	if bins, _ := q.Bins(); bins[0].Count != 1 || !q.Reserve(bins[0]) {
		t.Fatalf("the bin, of %d, cannot be reserved", bins[0].Count)
	}
}
