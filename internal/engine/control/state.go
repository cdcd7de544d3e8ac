package control

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// State is the state of processors, by name.
type State map[string]map[string]string

// isLocal reports that a key means something only in its own repository.
func isLocal(key string) bool { return strings.HasPrefix(key, ".") }

// Portable returns the state without the keys that belong to one repository.
func (s State) Portable() State {
	portable := State{}
	for name, values := range s {
		values = maps.Clone(values)
		if maps.DeleteFunc(values, func(key, _ string) bool { return isLocal(key) }); len(values) > 0 {
			portable[name] = values
		}
	}
	return portable
}

// stateChange is a request to replace state.
type stateChange struct {
	State State `json:"state"`
	Force bool  `json:"force"`
}

// stateOwners names the flow's processors, then any others that have state.
func (d *Desk) stateOwners() (names []string, err error) {
	for _, processor := range d.Queues.Layout().Processors {
		names = append(names, processor.Name)
	}
	strays, err := d.Queues.StrayState()
	return append(names, strays...), err
}

// checkNames accepts any name before a repository's first run.
func (d *Desk) checkNames(names []string) error {
	known, err := d.stateOwners()
	if err != nil || len(d.Queues.Layout().Processors) == 0 {
		return err
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return noProcessor(name, known)
		}
	}
	return nil
}

func noProcessor(name string, known []string) error {
	return api.Refuse(http.StatusNotFound, "there is no processor %q; the processors are: %s", name, strings.Join(known, ", "))
}

// state leaves out the processors that have none.
func (d *Desk) state(names []string) (state State, err error) {
	if len(names) == 0 {
		names, err = d.stateOwners()
	} else {
		err = d.checkNames(names)
	}
	if err != nil {
		return nil, err
	}
	state = State{}
	for _, name := range names {
		values, err := d.Repo.Values(queue.StateSpace(name))
		if err != nil {
			return nil, err
		}
		if len(values) > 0 {
			state[name] = values
		}
	}
	return state, nil
}

func (d *Desk) replaceStates(change stateChange) error {
	names := slices.Sorted(maps.Keys(change.State))
	if err := d.checkNames(names); err != nil {
		return err
	}
	// A refusal should change nothing, and not wait for a long trigger to end.
	for _, name := range names {
		if err := d.checkAtRest(name, change.Force); err != nil {
			return err
		}
	}
	for _, name := range names {
		replace := func() error {
			if err := d.checkAtRest(name, change.Force); err != nil {
				return err
			}
			return d.replaceState(name, change.State[name])
		}
		var err error
		if d.runs(name) {
			err = d.Engine.WhileStopped(name, replace)
		} else {
			err = replace()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Desk) runs(processor string) bool {
	_, inFlow := d.Queues.Layout().Processor(processor)
	return inFlow && d.Engine != nil
}

func (d *Desk) checkAtRest(processor string, force bool) error {
	if _, inFlow := d.Queues.Layout().Processor(processor); force || !inFlow {
		return nil
	}
	const waysOut = "Let the run finish, or stop it and discard its flowfiles with levada queue drop QUEUE --all; " +
		"--force changes the state all the same"
	if d.Engine != nil && d.Engine.Fetching(processor) {
		return api.Refuse(http.StatusConflict, "%s is in the middle of a firing, which would start over and fetch rows twice. %s", processor, waysOut)
	}
	if queued, _ := d.Queues.Count(); queued > 0 {
		return api.Refuse(http.StatusConflict, "flowfiles are queued (%d), and with other state for %s their rows could be loaded twice. %s",
			queued, processor, waysOut)
	}
	return nil
}

// replaceState also forgets the processor's firings, and seals the batches that
// only its old state knew of. A firing that is running stays open, to start over.
func (d *Desk) replaceState(processor string, values map[string]string) error {
	stateSpace, markSpace := queue.StateSpace(processor), queue.MarkSpace(processor)
	old, err := d.Repo.Values(stateSpace)
	if err != nil {
		return err
	}
	marks, err := d.Repo.Values(markSpace)
	if err != nil {
		return err
	}
	commit := queue.Commit{Set: map[repository.Name]string{}, Seal: d.Queues.UnsealedBy(processor)}
	queue.NoteStateOwner(commit.Set, processor)
	for subject, mark := range marks {
		if mark != queue.MarkOpen || !d.runs(processor) {
			commit.Set[repository.Name{Space: markSpace, Key: subject}] = ""
		}
	}
	for key := range old {
		if values == nil || !isLocal(key) {
			commit.Set[repository.Name{Space: stateSpace, Key: key}] = ""
		}
	}
	for key, value := range values {
		if !isLocal(key) {
			commit.Set[repository.Name{Space: stateSpace, Key: key}] = value
		}
	}
	return d.Queues.Commit(commit)
}

// Retire readies a repository at rest for a flow without these processors: it drops their state,
// their input and what they hold.
func (d *Desk) Retire(processors []string) error {
	for _, q := range d.Queues.All() {
		if slices.Contains(processors, q.To) || q.Held && slices.Contains(processors, q.From) {
			if _, err := q.Drop(nil, "the removal of its processor"); err != nil {
				return err
			}
		}
	}
	for _, name := range processors {
		if err := d.replaceState(name, nil); err != nil {
			return err
		}
	}
	return nil
}
