package flow

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/repository"
)

// abandonedAttribute says why a flowfile is in a queue of abandoned ones.
const abandonedAttribute = "workers.error"

// see follows a taken item until it is done, held, or back on its queue. An error stops the flow.
func (l *lender) see(ctx context.Context, line *line, item *queue.Item, announced func()) error {
	amend := func(change func(*Session, *FlowFile) error) error {
		return line.clerk.amend(ctx, item, l.engine.options.UntilIdle, change)
	}
	for {
		var lent loan.Loan
		for lent.ID == "" {
			if err := amend(func(session *Session, file *FlowFile) (err error) {
				lent, err = line.open(session, file)
				return err
			}); err != nil {
				return err
			}
		}
		ended := l.round.Lend(lent, markOf(&item.FlowFile).Deaths)
		announced()
		var ending loan.Ending
		select {
		case ending = <-ended:
		case <-ctx.Done():
			return nil
		}
		done, gone := ending.Report != nil && ending.Report.HandedBack == "", false
		err := amend(func(session *Session, file *FlowFile) (err error) {
			if done {
				err = line.accept(session, file, ending)
			} else {
				err = l.takeBack(session, line, file, ending)
			}
			gone = file.fate != undecided
			return err
		})
		if err != nil {
			return err
		}
		if ending.Acknowledge(); gone {
			return nil
		}
		// One that may have killed workers goes to another, and not to the coordinator, while there is a way to them.
		if mark := markOf(&item.FlowFile); mark.Stays || mark.Deaths < loan.SuspectDeaths || !l.round.Status().Connected {
			item.Return(time.Time{})
			return nil
		}
	}
}

// open marks a flowfile as lent. The loan is zero if the writer has to commit something first.
func (l *line) open(session *Session, file *FlowFile) (lent loan.Loan, err error) {
	mark := markOf(&file.stored)
	if l.Writer != "" {
		var ready bool
		if mark.Ticket, ready, err = session.node.processor.(loanWriter).Issue(session.ctx, session, file); !ready {
			return lent, err
		}
	}
	mark.Loans, mark.Writer = mark.Loans+1, l.Writer
	mark.ID = loanID(file, l.Queue, mark.Loans)
	file.setMark(mark)
	session.record("SEND", file, "to the workers")
	packed, err := session.pack(file)
	return loan.Loan{ID: mark.ID, Queue: l.Queue, Ticket: mark.Ticket, File: packed}, err
}

// accept replaces a flowfile with what a worker has made of it.
func (l *line) accept(session *Session, file *FlowFile, ending loan.Ending) error {
	mark, report := markOf(&file.stored), ending.Report
	if l.Writer != "" {
		if err := session.node.processor.(loanWriter).Account(session, file, mark.Ticket, report.Receipt); err != nil {
			return err
		}
	}
	for _, returned := range report.Returns {
		exit := l.exits[returned.Queue]
		if exit == nil {
			return Fatal(fmt.Errorf("worker %s has returned a flowfile for %q, which is no queue of its part of the flow", ending.Worker, returned.Queue))
		}
		output, err := session.unpack(returned.File)
		if err != nil {
			return err
		}
		output.stored.Batches = file.stored.Batches
		if output.stored.ID != file.stored.ID {
			output.parent = file.stored.ID
		}
		// It may be the same flowfile, and be lent again.
		output.setMark(loanMark{Loans: mark.Loans})
		session.record("RECEIVE", output, "from worker "+ending.Worker)
		session.deliver(output, exit)
	}
	session.decide(file, gone)
	session.record("DROP", file, "done by worker "+ending.Worker)
	session.OnCommit(func() {
		for _, n := range l.stations {
			done := report.Work[n.Name]
			n.count(work{in: done.In, out: done.Out, bytes: done.Bytes, rows: done.Rows})
		}
	})
	return nil
}

// takeBack recalls a loan that no worker has finished.
func (l *lender) takeBack(session *Session, line *line, file *FlowFile, ending loan.Ending) error {
	why := "no worker has answered"
	if ending.Report != nil {
		why = fmt.Sprintf("worker %s has handed it back: %s", ending.Worker, ending.Report.HandedBack)
		l.warnOnce(ending)
	}
	loaded, err := session.recall(file, why)
	if err != nil {
		return err
	}
	mark := markOf(&file.stored)
	if !ending.Deadly || loaded {
		file.setMark(loanMark{Loans: mark.Loans, Deaths: ending.Deaths, Stays: loaded || ending.Report != nil})
		return nil
	}
	reason := fmt.Sprintf("%d workers have died or gone silent while they had it, and none of its rows is loaded; "+
		"see their logs for why, then send it again with levada queue retry %s", ending.Deaths, spelling.ShellWord(line.abandoned.Name))
	file.setMark(loanMark{Loans: mark.Loans})
	file.Set(abandonedAttribute, reason)
	file.stored.Origin = line.Queue
	session.record("ROUTE", file, abandoned)
	session.deliver(file, line.abandoned)
	session.OnCommit(func() {
		l.engine.log.Warn("a flowfile is held: "+reason, "queue", line.abandoned.Name, "uuid", file.uuid())
	})
	return nil
}

// warnOnce goes by the worker for a fault, whose text may be new each time.
func (l *lender) warnOnce(ending loan.Ending) {
	kind := ending.Report.HandedBack
	if ending.Report.Faulted {
		kind = ending.Worker
	}
	if _, warned := l.warned.LoadOrStore(kind, true); !warned {
		l.engine.log.Warn("a worker has handed a flowfile back, so the coordinator does it", "worker", ending.Worker, "reason", ending.Report.HandedBack)
	}
}

// deliver puts a flowfile on a queue, with no relationship.
func (s *Session) deliver(file *FlowFile, to *queue.Queue) {
	if s.decide(file, gone) {
		s.send(file, Ordinary, outlet{queue: to})
	}
}

func (s *Session) pack(file *FlowFile) (loan.File, error) {
	content, err := io.ReadAll(s.Read(file))
	stored := &file.stored
	return loan.File{ID: stored.ID, Key: stored.Key, Children: stored.Children, Entered: stored.Entered, Attributes: stored.Attributes, Content: content}, err
}

func (s *Session) unpack(packed loan.File) (*FlowFile, error) {
	file := s.Create(nil)
	file.stored = repository.FlowFile{ID: packed.ID, Key: packed.Key, Children: packed.Children, Entered: packed.Entered, Attributes: copyOf(packed.Attributes)}
	content := s.Write(file)
	if _, err := content.Write(packed.Content); err != nil {
		return nil, err
	}
	return file, content.Close()
}
