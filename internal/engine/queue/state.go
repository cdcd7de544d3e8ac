package queue

import (
	"maps"
	"slices"

	"github.com/levada-flow/levada/repository"
)

// StateSpace is where a processor's state is stored.
func StateSpace(processor string) string { return "state/" + processor }

// SharedSpace is where the values and counters of the whole flow are stored.
const SharedSpace = "shared"

// ownersSpace lists the names that may have state without being in the layout.
const ownersSpace = "state-owner"

// NoteStateOwner adds to a commit's values what lets StrayState find the name.
func NoteStateOwner(values map[repository.Name]string, processor string) {
	values[repository.Name{Space: ownersSpace, Key: processor}] = "1"
}

// StrayState returns the names that have state and are not in the layout.
func (s *Set) StrayState() (names []string, err error) {
	owners, err := s.repo.Values(ownersSpace)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		state, err := s.repo.Values(StateSpace(name))
		if err != nil {
			return nil, err
		}
		if _, inFlow := s.layout.Processor(name); !inFlow && len(state) > 0 {
			names = append(names, name)
		}
	}
	return names, nil
}

// MarkSpace is where the progress of a source's firings is stored.
func MarkSpace(processor string) string { return "mark/" + processor }

// A source's mark says how far its last firing came. It commits with the
// firing's flowfiles, so that after a crash nothing is fetched twice or never.
// It is a stored format.
const (
	MarkOpen    = "open"    // the firing has more to do
	MarkFired   = "fired"   // it is over, but its flowfiles may still be on their way
	MarkDrained = "drained" // the flow has gone idle since
)
