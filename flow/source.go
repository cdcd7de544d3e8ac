package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// source is the firing schedule of a processor with no input.
type source struct {
	// subject identifies what it fetches. Each subject has a mark of its own, so
	// that "once" copies a second table too.
	subject string
	mark    string
	// due is the start of the next firing, or zero.
	due time.Time
}

func subjectOf(p plannedProcessor) string {
	digest := sha256.New()
	for _, property := range p.spec.Properties {
		if property.Subject && p.config.IsSet(property.Name) {
			fmt.Fprintf(digest, "%q=%q;", property.Name, p.config.Text(property.Name))
		}
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

func describeSubject(p plannedProcessor) string {
	var parts []string
	for _, property := range p.spec.Properties {
		if property.Subject && p.config.IsSet(property.Name) {
			parts = append(parts, fmt.Sprintf("%s %q", property.Name, p.config.Text(property.Name)))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "with no table or query set")
}

func (p plannedProcessor) incremental() bool {
	return p.spec.Incremental != nil && p.spec.Incremental(p.config)
}

func (n *node) loadSource() error {
	marks, err := n.engine.repo.Values(queue.MarkSpace(n.Name))
	subject := subjectOf(n.plannedProcessor)
	n.source.subject, n.source.mark = subject, marks[subject]
	return err
}

// scheduleFirst decides whether the source fires at this start.
func (n *node) scheduleFirst(now time.Time) {
	interrupted := n.source.mark == queue.MarkOpen || n.source.mark == queue.MarkFired
	switch {
	case n.schedule.kind == once && n.source.mark == queue.MarkDrained:
		n.log.Warn("it has already run in this repository, and its schedule is once; to run it again: levada state reset " + n.Name)
	case n.schedule.kind == once && interrupted:
	case n.schedule.kind == onCron && !n.engine.options.UntilIdle:
		n.source.due = n.schedule.cron.Next(now)
	case !interrupted || n.incremental():
		n.source.due = now
	default:
		n.source.due = n.nextFiring(now)
	}
}

// nextFiring is the firing after one that ends now, or zero.
func (n *node) nextFiring(now time.Time) time.Time {
	switch {
	case n.engine.options.UntilIdle:
	case n.refires():
		return now
	case n.schedule.kind == onInterval:
		return now.Add(n.schedule.interval)
	case n.schedule.kind == onCron:
		return n.schedule.cron.Next(now)
	}
	return time.Time{}
}

func (s *source) wantsTrigger(now time.Time) bool {
	return s.mark == queue.MarkOpen || !s.due.IsZero() && !s.due.After(now)
}

func (n *node) markName() repository.Name {
	return repository.Name{Space: queue.MarkSpace(n.Name), Key: n.source.subject}
}

// markAfter is the mark that a session of a firing commits.
func markAfter(session *Session) string {
	if session.again {
		return queue.MarkOpen
	}
	return queue.MarkFired
}

// noteFiring spares an Endless source that found nothing a write to the disk.
func (n *node) noteFiring(session *Session, idle bool) {
	n.engine.mu.Lock()
	defer n.engine.mu.Unlock()
	if mark := markAfter(session); !n.spec.Endless || !idle || mark != n.source.mark {
		session.pending.Set[n.markName()] = mark
	}
}

// advance follows the commit of a session of a firing.
func (n *node) advance(session *Session, now time.Time) {
	if n.source.mark != queue.MarkOpen {
		n.source.due = time.Time{}
	}
	n.source.mark = markAfter(session)
	// A firing that is still due was owed at a start that first had one to finish.
	if !session.again && n.source.due.IsZero() {
		n.source.due = n.nextFiring(now)
	}
}

// markDrained ends the run of every source that has fired.
func (e *Engine) markDrained() error {
	marks := map[repository.Name]string{}
	e.mu.Lock()
	for _, n := range e.nodes {
		if n.source != nil && n.source.mark == queue.MarkFired {
			n.source.mark, marks[n.markName()] = queue.MarkDrained, queue.MarkDrained
		}
	}
	e.mu.Unlock()
	if len(marks) == 0 {
		return nil
	}
	return e.queues.Commit(queue.Commit{Set: marks, Patient: true})
}
