package control

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/queue"
	"github.com/levada-flow/levada/repository"
)

// State is the state of processors, by name.
type State map[string]map[string]string

func (d *Desk) processorNames() (names []string) {
	for _, processor := range d.Queues.Layout().Processors {
		names = append(names, processor.Name)
	}
	return names
}

// checkNames accepts any name before a repository's first run.
func (d *Desk) checkNames(names []string) error {
	known := d.processorNames()
	for _, name := range names {
		if len(known) > 0 && !slices.Contains(known, name) {
			return notFound{fmt.Errorf("there is no processor %q; the processors are: %s", name, strings.Join(known, ", "))}
		}
	}
	return nil
}

// state leaves out the processors that have none.
func (d *Desk) state(names []string) (State, error) {
	if len(names) == 0 {
		names = d.processorNames()
	}
	state := State{}
	for _, name := range names {
		values, err := d.Repo.Values(queue.StateSpace(name))
		if err != nil {
			return nil, err
		}
		if len(values) > 0 {
			state[name] = values
		}
	}
	return state, d.checkNames(names)
}

func (d *Desk) replaceStates(state State) error {
	names := slices.Sorted(maps.Keys(state))
	if err := d.checkNames(names); err != nil {
		return err
	}
	for _, name := range names {
		if err := d.replaceState(name, state[name]); err != nil {
			return err
		}
	}
	return nil
}

// replaceState also forgets the processor's firings, and seals the batches that
// only its old state knew of.
func (d *Desk) replaceState(processor string, values map[string]string) error {
	replace := func() error {
		commit := queue.Commit{Set: map[repository.Name]string{}, Seal: d.Queues.UnsealedBy(processor)}
		for _, space := range []string{queue.StateSpace(processor), queue.MarkSpace(processor)} {
			old, err := d.Repo.Values(space)
			if err != nil {
				return err
			}
			for key := range old {
				commit.Set[repository.Name{Space: space, Key: key}] = ""
			}
		}
		for key, value := range values {
			commit.Set[repository.Name{Space: queue.StateSpace(processor), Key: key}] = value
		}
		return d.Queues.Commit(commit)
	}
	if d.Engine == nil {
		return replace()
	}
	return d.Engine.WhileStopped(processor, replace)
}
