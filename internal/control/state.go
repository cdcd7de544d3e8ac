package control

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/queue"
	"github.com/levada-flow/levada/repository"
)

// State is the state of processors, by name.
type State map[string]map[string]string

func (d *Desk) state() (State, error) {
	state := State{}
	for _, processor := range d.Queues.Layout().Processors {
		values, err := d.Repo.Values(queue.StateSpace(processor.Name))
		if err != nil {
			return nil, err
		}
		if state[processor.Name] = values; values == nil {
			state[processor.Name] = map[string]string{}
		}
	}
	return state, nil
}

// replaceState also forgets the processor's firings, and seals the batches that
// only its old state knew of. Before a repository's first run any name will do.
func (d *Desk) replaceState(processor string, values map[string]string) error {
	var names []string
	for _, known := range d.Queues.Layout().Processors {
		names = append(names, known.Name)
	}
	if len(names) > 0 && !slices.Contains(names, processor) {
		return notFound{fmt.Errorf("there is no processor %q; the processors are: %s", processor, strings.Join(names, ", "))}
	}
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
