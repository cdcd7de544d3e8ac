package database

import (
	"context"
	"errors"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
)

// maxBatchBytes ends a batch of long statements early.
const maxBatchBytes = 4 << 20

type putSQL struct {
	config   flow.Config
	database dialect.Database
	// generations is nil under at-least-once delivery.
	generations *generations
}

// sqlBatch is the flowfiles of one transaction.
type sqlBatch struct {
	files []*flow.FlowFile
	works []delivery.Work
	bytes int
	// plain says that every statement is. Otherwise there is just one.
	plain bool
}

func (p *putSQL) Trigger(ctx context.Context, session *flow.Session) error {
	file := session.Get()
	if file == nil {
		return nil
	}
	executor, ready, err := p.executor(ctx, session)
	if !ready {
		session.Keep(file)
		return p.explain(err)
	}
	batch, err := p.collect(ctx, session, file)
	if err != nil || len(batch.files) == 0 {
		return p.explain(err)
	}
	verdicts, err := p.execute(ctx, session, executor, batch.works, batch.plain, !p.config.Bool("database_session_autocommit"))
	if err != nil {
		return p.explain(err)
	}
	for i, file := range batch.files {
		p.route(session, file, verdicts[i].Refusal)
	}
	return nil
}

// executor is not ready if it took a step towards opening the ledger, which must commit first.
func (p *putSQL) executor(ctx context.Context, session *flow.Session) (x delivery.Executor, ready bool, err error) {
	x = delivery.Executor{Database: p.database, AllOrNothing: p.config.Bool(rollbackOnFailure.Name)}
	if p.generations != nil {
		x.Ledger, err = p.generations.opened(ctx, session)
	}
	return x, err == nil && (p.generations == nil || x.Ledger != nil), err
}

// collect takes inputs, from this one on, for one transaction. It deals with
// fragments and with unreadable flowfiles itself.
func (p *putSQL) collect(ctx context.Context, session *flow.Session, file *flow.FlowFile) (*sqlBatch, error) {
	batch := &sqlBatch{plain: true}
	for ; file != nil; file = session.Get() {
		place, isFragment, err := p.placeOf(file)
		if isFragment {
			session.Gather(file, place)
			continue
		}
		var statement userStatement
		if err == nil {
			statement, err = p.statement(session, file)
		}
		switch {
		case err != nil && !dialect.IsRefusal(err):
			return nil, err
		case !statement.plain && len(batch.files) > 0:
			session.Keep(file)
			return batch, nil
		case err != nil && p.config.Bool(rollbackOnFailure.Name):
			return nil, stopOnFailure(err.Error())
		case err != nil:
			p.route(session, file, briefly(err))
			continue
		}
		batch.add(ctx, file, statement)
		if !batch.plain || batch.bytes >= maxBatchBytes || int64(len(batch.files)) >= p.config.Int("batch_size") {
			break
		}
	}
	return batch, nil
}

func (b *sqlBatch) add(ctx context.Context, file *flow.FlowFile, statement userStatement) {
	b.files, b.plain = append(b.files, file), statement.plain
	b.works = append(b.works, delivery.Work{Key: file.DeliveryKey(), Run: func(conn dialect.Conn) error { return statement.run(ctx, conn) }})
	for _, part := range statement.parts {
		b.bytes += len(part)
	}
}

// execute runs plain works, or a single one of any kind.
func (p *putSQL) execute(ctx context.Context, session *flow.Session, x delivery.Executor, works []delivery.Work, plain, inTransaction bool) (
	verdicts []delivery.Verdict, err error,
) {
	if plain || inTransaction && p.database.Traits().TransactionalDDL {
		verdicts, err = x.Batch(ctx, works)
	} else {
		verdicts = make([]delivery.Verdict, 1)
		verdicts[0], err = x.Alone(ctx, works[0], inTransaction)
	}
	if err != nil {
		return nil, err
	}
	var entries int64
	for _, verdict := range verdicts {
		if verdict.Entered {
			entries++
		}
	}
	if entries > 0 {
		p.generations.acknowledge(session, entries)
	}
	return verdicts, nil
}

// route sends on a clone, which has a delivery key of its own and so runs if it is sent here again.
func (p *putSQL) route(session *flow.Session, file *flow.FlowFile, refusal string) {
	clone, relationship := session.Clone(file), "success"
	session.Remove(file)
	if refusal == "" {
		clone.Unset(putSQLError)
		clone.Unset(nifiSQLError)
		session.Count(1)
	} else {
		clone.Set(putSQLError, refusal)
		clone.Set(nifiSQLError, refusal)
		relationship = "failure"
	}
	session.Transfer(clone, relationship)
}

// explain makes an error fatal if no retry mends it. It keeps nil.
func (p *putSQL) explain(err error) error {
	if refused, ok := errors.AsType[*delivery.Refusal](err); ok {
		return stopOnFailure(refused.Reason)
	}
	if isLedgerFault(err) {
		return stopOnLedger(p.config, err)
	}
	return stopIfHopeless(err)
}

// Settle checks the ledger, and prunes it or drops it.
func (p *putSQL) Settle(ctx context.Context, session *flow.Session, held int64) error {
	return settleLedger(ctx, p.generations, session, held)
}
