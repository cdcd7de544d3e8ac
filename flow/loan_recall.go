package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

// recallAll ends the loans that an earlier run has left open, whether or not this one has workers.
// If it is lenient, it leaves those open of which the ledger cannot tell.
func (e *Engine) recallAll(ctx context.Context, lenient bool) error {
	if values, err := e.repo.Values(loansName.Space); err != nil || values[loansName.Key] == "" {
		return err
	}
	left := false
	for _, q := range e.queues.All() {
		items, err := q.TakeAll(func(entry *repository.Entry) bool { return markOf(&entry.FlowFile).ID != "" })
		for _, item := range items {
			if err == nil {
				clerk := cmp.Or(e.node(markOf(&item.FlowFile).Writer), e.nodes[0])
				err = clerk.amend(ctx, item, true, func(session *Session, file *FlowFile) error {
					_, err := session.recall(file, "recalled at the start")
					return err
				})
			}
			if lenient && errors.Is(err, loan.ErrUnknown) {
				left, err = true, nil
			}
			item.Return(time.Time{})
		}
		if err != nil {
			return err
		}
	}
	if left {
		return nil
	}
	return e.queues.Commit(queue.Commit{Set: map[repository.Name]string{loansName: ""}, Patient: true})
}

// amend commits a change to a taken item, in a session of this processor that is no trigger.
// Unless the change sends the flowfile away, it stays on its queue, and stays taken.
func (n *node) amend(ctx context.Context, item *queue.Item, givesUp bool, change func(*Session, *FlowFile) error) error {
	err := n.persist(ctx, givesUp, func() error {
		n.gate.RLock()
		defer n.gate.RUnlock()
		session := n.newSession(ctx)
		file := session.admit(item)
		err := session.run(func() error {
			err := change(session, file)
			if err == nil && file.fate == undecided {
				session.decide(file, kept)
			}
			return err
		})
		session.inputs = nil
		return errors.Join(err, session.end(time.Time{}))
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%s: %w", n.Name, err)
	}
	return nil
}

// recall closes a flowfile's loan. It reports whether a worker has loaded its rows.
func (s *Session) recall(file *FlowFile, why string) (loaded bool, err error) {
	mark := markOf(&file.stored)
	if writer, writes := s.node.processor.(loanWriter); writes && s.node.Name == mark.Writer {
		if loaded, err = writer.Recall(s.ctx, s, file, mark.ID, mark.Ticket); err != nil {
			return false, err
		}
	}
	if loaded {
		file.setEngineCursor(loadedCursor, mark.Writer)
		why += ", with its rows loaded"
	}
	file.setMark(loanMark{Loans: mark.Loans, Deaths: mark.Deaths})
	s.record("RECEIVE", file, why)
	return loaded, nil
}
