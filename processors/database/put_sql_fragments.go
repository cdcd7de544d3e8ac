package database

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// placeOf tells where a flowfile waits, if it is one of a set of fragments.
func (p *putSQL) placeOf(file *flow.FlowFile) (place flow.Place, isFragment bool, err error) {
	place.Bin, _ = file.Attribute("fragment.identifier")
	count, _ := file.Attribute("fragment.count")
	if !p.config.Bool("support_fragmented_transactions") || place.Bin == "" || count == "" || count == "1" {
		return place, false, nil
	}
	if place.Expected, err = fragmentNumber(file, "fragment.count", 1); err == nil {
		place.Rank, err = fragmentNumber(file, "fragment.index", 0)
	}
	return place, err == nil, err
}

func fragmentNumber(file *flow.FlowFile, name string, least int64) (int64, error) {
	text, _ := file.Attribute(name)
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least {
		return 0, refusal(fmt.Errorf("the attribute %s is %.40q, which is not a number from %d; "+
			"correct it, or set `support_fragmented_transactions: false`", name, text, least))
	}
	return n, nil
}

func fragmentsDue(config flow.Config, bin flow.Bin) time.Time {
	if bin.Count >= bin.Expected {
		return bin.Opened
	}
	if timeout := config.Duration("transaction_timeout"); timeout > 0 {
		return bin.Opened.Add(timeout)
	}
	return time.Time{}
}

// Empty runs a set of fragments in one transaction.
func (p *putSQL) Empty(ctx context.Context, session *flow.Session, bin flow.Bin) (string, map[string]string, error) {
	// The ledger was open when they were gathered, unless the state or the flow has changed since.
	executor, ready, err := p.executor(ctx, session)
	if !ready {
		return "", nil, p.explain(err)
	}
	reason, err := p.runSet(ctx, session, executor, bin)
	if dialect.IsRefusal(err) {
		if reason, err = briefly(err), nil; p.config.Bool(rollbackOnFailure.Name) {
			return "", nil, stopOnFailure(reason)
		}
	}
	if err != nil {
		return "", nil, p.explain(err)
	}
	attributes := map[string]string{putSQLError: reason, nifiSQLError: reason}
	if reason != "" {
		return "failure", attributes, nil
	}
	session.Count(bin.Count)
	return "success", attributes, nil
}

func (p *putSQL) runSet(ctx context.Context, session *flow.Session, executor delivery.Executor, bin flow.Bin) (reason string, err error) {
	if bin.Count != bin.Expected {
		when := ""
		if timeout := p.config.Duration("transaction_timeout"); bin.Count < bin.Expected && timeout > 0 && time.Since(bin.Opened) >= timeout {
			when = fmt.Sprintf(" within transaction_timeout (%s)", timeout)
		}
		return "", refusal(fmt.Errorf("%d fragments of the set came%s and fragment.count is %d, so none was run; "+
			"send them all again, or set `support_fragmented_transactions: false`", bin.Count, when, bin.Expected))
	}
	plain := true
	if err := p.eachFragment(session, func(s userStatement) error { plain = plain && s.plain; return nil }); err != nil {
		return "", err
	}
	// The key of a merger stands for just these members, on this visit.
	merged := session.Merge()
	work := delivery.Work{Key: merged.DeliveryKey(), Run: func(conn dialect.Conn) error {
		return p.eachFragment(session, func(s userStatement) error { return s.run(ctx, conn) })
	}}
	session.Remove(merged)
	verdicts, err := p.execute(ctx, session, executor, []delivery.Work{work}, plain, true)
	if err != nil {
		return "", err
	}
	return verdicts[0].Refusal, nil
}

// eachFragment visits the statements of the bin in order, and holds one at a time.
func (p *putSQL) eachFragment(session *flow.Session, visit func(userStatement) error) error {
	previous := int64(-1)
	for member, err := range session.Members() {
		if err != nil {
			return err
		}
		index, err := fragmentNumber(member, "fragment.index", 0)
		if err != nil {
			return err
		}
		if index == previous {
			return refusal(fmt.Errorf("two fragments of the set have the index %d, so none was run", index))
		}
		previous = index
		statement, err := p.statement(session, member)
		if err == nil {
			err = visit(statement)
		}
		if err != nil {
			return fmt.Errorf("fragment %d: %w", index, err)
		}
	}
	return nil
}
