package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// checkFit refuses a flow that would lose or mix up what the repository holds.
// The flow of the last run always fits.
func (e *Engine) checkFit(layout queue.Layout) error {
	stored := e.queues.Layout()
	if len(stored.Processors) > 0 && stored.Flow != layout.Flow {
		return mismatch("%s belongs to %s, and this is %s; give each flow a repository of its own, with --repo",
			e.dir, describeFlow(stored.Flow), describeFlow(layout.Flow))
	}
	for _, old := range stored.Processors {
		if err := e.checkEdit(old, layout); err != nil {
			return err
		}
	}
	var stranded []string
	for _, q := range e.queues.Stranded(layout) {
		stranded = append(stranded, fmt.Sprintf("%s (%d)", q.Name, q.Depth().Count))
	}
	if len(stranded) > 0 {
		return mismatch("it has no place for the flowfiles queued in %s. Put the connection or hold back (a connection takes "+
			"over a queue with name: QUEUE), or empty the queue: levada queue retry QUEUE --to OTHER, or levada queue drop QUEUE --all",
			strings.Join(stranded, ", "))
	}
	return nil
}

func mismatch(format string, arguments ...any) error {
	return fmt.Errorf("%w: %s", ErrRepositoryMismatch, fmt.Sprintf(format, arguments...))
}

func describeFlow(name string) string {
	if name == "" {
		return "a flow with no name"
	}
	return fmt.Sprintf("the flow %q", name)
}

// checkEdit judges what the new layout does to one processor of the last run.
func (e *Engine) checkEdit(old queue.Processor, layout queue.Layout) error {
	marks, err := e.repo.Values(queue.MarkSpace(old.Name))
	if err != nil {
		return err
	}
	queued, held := e.queues.Count()
	open := slices.Contains(slices.Collect(maps.Values(marks)), queue.MarkOpen)
	abandon := "levada queue drop QUEUE --all for each queue that levada status shows in use"
	if open {
		abandon += ", then levada state reset " + old.Name
	}
	if _, kept := layout.Processor(old.Name); !kept {
		remembers, err := e.remembers(old.Name)
		if err != nil {
			return err
		}
		if open || queued > 0 && (remembers || len(marks) > 0) {
			return mismatch("%s is removed or renamed while its run is unfinished, and without what it remembers rows could be lost or "+
				"loaded twice. Finish that run with the old name first, or give it up: %s", old.Name, abandon)
		}
	}
	if changesSubject(old, e.queues.Layout(), layout) && (open || queued+held > 0) {
		return mismatch("%s was fetching something else (%s), and that work is not over: %d queued, %d held. Finish it with its own "+
			"settings first (levada queue retry QUEUE sends held flowfiles back), use another repository with --repo, or give it up: %s",
			old.Name, old.SubjectText, queued, held, abandon)
	}
	return nil
}

// remembers reports that a processor has state, or is partway through an input.
// Both are kept under its name.
func (e *Engine) remembers(processor string) (bool, error) {
	if state, err := e.repo.Values(queue.StateSpace(processor)); err != nil || len(state) > 0 {
		return true, err
	}
	for _, q := range e.queues.All() {
		if q.To != processor {
			continue
		}
		for entry, err := range q.Entries() {
			if err != nil || entry.Cursors[processor] != "" {
				return true, err
			}
		}
	}
	return false, nil
}

// changesSubject reports that a source fetches something else now, under its own
// name or a new one.
func changesSubject(old queue.Processor, stored, layout queue.Layout) bool {
	if old.Subject == "" {
		return false
	}
	if now, _ := layout.Processor(old.Name); now.Subject != "" {
		return now.Subject != old.Subject
	}
	replaced := false
	for _, p := range layout.Processors {
		if before, _ := stored.Processor(p.Name); p.Subject != "" && before.Subject == "" {
			if p.Subject == old.Subject {
				return false
			}
			replaced = true
		}
	}
	return replaced
}

// takeOver makes the repository that of a flow which fits it.
//
//  1. The run of a subject or source that is left behind is over.
//  2. Flowfiles that are queued, as by a retry, reopen the run that had drained,
//     so that this start resumes it, and so does the next after a kill.
//  3. The state of a removed processor can still be found.
func (e *Engine) takeOver(layout queue.Layout) error {
	queued, _ := e.queues.Count()
	changes := map[repository.Name]string{}
	for _, old := range e.queues.Layout().Processors {
		marks, err := e.repo.Values(queue.MarkSpace(old.Name))
		if err != nil {
			return err
		}
		now, kept := layout.Processor(old.Name)
		for subject, mark := range marks {
			switch name := (repository.Name{Space: queue.MarkSpace(old.Name), Key: subject}); {
			case subject != now.Subject && mark == queue.MarkFired:
				changes[name] = queue.MarkDrained
			case subject == now.Subject && mark == queue.MarkDrained && queued > 0:
				changes[name] = queue.MarkFired
			}
		}
		if !kept {
			queue.NoteStateOwner(changes, old.Name)
		}
	}
	if len(changes) > 0 {
		if err := e.queues.Commit(queue.Commit{Set: changes}); err != nil {
			return err
		}
	}
	if err := e.queues.Rearrange(layout); err != nil {
		return err
	}
	strays, err := e.queues.StrayState()
	for _, name := range strays {
		e.log.Warn(fmt.Sprintf("the repository has state for %q, which is no processor of this flow; "+
			"if the name is misspelt, import it under the right one, and to discard it: levada state reset %s", name, name))
	}
	return err
}
