package database

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

var _ loan.Writer[*flow.Session, *flow.FlowFile] = (*putDatabaseRecord)(nil)

// ticketFormat names a run and its generation. Tickets are stored. One of at-least-once delivery is empty.
const ticketFormat = "%s %d"

func ticketOf(ledger *delivery.Ledger) string {
	return fmt.Sprintf(ticketFormat, ledger.Run, ledger.Generation)
}

func (p *putDatabaseRecord) loanOf(id, ticket string) (lent delivery.Loan, err error) {
	if lent = (delivery.Loan{Database: p.database.Database, ID: id}); ticket == "" {
		return lent, nil
	}
	lent.Ledger = &delivery.Ledger{Database: lent.Database}
	if lent.Ledger.Table, err = parseTableName(p.config.Text("ledger_table")); err == nil {
		_, err = fmt.Sscanf(ticket, ticketFormat, &lent.Ledger.Run, &lent.Ledger.Generation)
	}
	return lent, flow.Fatal(err)
}

// isCurrent is false of a ticket whose run has been given up.
func (p *putDatabaseRecord) isCurrent(session *flow.Session, ticket string) bool {
	if p.generations == nil {
		return false
	}
	ledger, err := p.generations.ledger(session.State())
	return err == nil && ticketOf(ledger) == ticket
}

func (p *putDatabaseRecord) Issue(ctx context.Context, session *flow.Session, file *flow.FlowFile) (ticket string, ready bool, err error) {
	if m := p.migration; m != nil {
		if !m.Group().Lendable() {
			return "", false, errUnlendable
		}
		if err := m.check(); err != nil {
			return "", false, err
		}
		if err := p.admit(file); err != nil {
			return "", false, err
		}
		if !m.source.exported {
			m.ReadApart(session, file)
		}
	}
	if p.generations == nil {
		return "", true, nil
	}
	switch ledger, err := p.generations.opened(ctx, session); {
	case isLedgerFault(err):
		return "", false, p.stopOnLedger(err)
	case ledger == nil:
		return "", false, stopIfHopeless(err)
	default:
		return ticketOf(ledger), true, nil
	}
}

func (p *putDatabaseRecord) LoadLoan(ctx context.Context, session *flow.Session, files []*flow.FlowFile, id, ticket string) (string, error) {
	lent, err := p.loanOf(id, ticket)
	if err != nil {
		return "", err
	}
	var chunks []*inputChunk
	var pieces []*delivery.Job
	var bytes int64
	// Every piece is planned first, as that takes a connection of its own.
	for _, file := range files {
		bytes += file.Size()
		chunk := newInputChunk(session, file)
		defer chunk.close()
		piece, err := p.jobFor(ctx, chunk)
		switch {
		case err != nil:
			return "", unsuitedIfBad(chunk.wrap(err))
		case piece == nil:
			chunk.close()
			p.Pass(session, file)
		case !piece.Plan.Transactional:
			return "", loan.Unsuited{Reason: "its table is not transactional"}
		default:
			chunks, pieces = append(chunks, chunk), append(pieces, piece)
			if len(files) > 1 {
				p.openOnlyInTurn(chunks, piece)
			}
		}
	}
	var receipt delivery.Receipt
	var outcomes []delivery.Outcome
	err = within(ctx, p.config.Duration("max_wait_time"), func(ctx context.Context) (err error) {
		receipt, outcomes, err = lent.Deliver(ctx, pieces, bytes)
		return err
	})
	if err != nil {
		return "", unsuitedIfBad(err)
	}
	for i, chunk := range chunks {
		if outcomes == nil {
			p.Pass(session, chunk.file)
		} else if err := chunk.dispose(outcomes[i]); err != nil {
			return "", err
		}
	}
	return receipt.String(), nil
}

// openOnlyInTurn closes the last of the chunks until its piece is loaded, since each reader has a buffer.
func (p *putDatabaseRecord) openOnlyInTurn(chunks []*inputChunk, piece *delivery.Job) {
	chunk := chunks[len(chunks)-1]
	chunk.close()
	piece.Rows = func() (dialect.RowSource, error) {
		chunks[max(len(chunks)-2, 0)].close()
		config, err := p.config.For(chunk.file)
		if err == nil {
			err = chunk.open(recordio.ReaderOf(config))
		}
		return chunk, err
	}
}

// unsuitedIfBad tells what any worker would meet from what may be this one's fault. It quotes no row.
func unsuitedIfBad(err error) error {
	_, refused := errors.AsType[*delivery.Refusal](err)
	_, ofFlowFile := errors.AsType[flowFileFault](err)
	switch cause := dialect.CauseOf(err); {
	case refused || cause == dialect.BadData || cause == dialect.Duplicate:
		return loan.Unsuited{Reason: "it has a row that the table refuses"}
	case ofFlowFile:
		return loan.Unsuited{Reason: "its rows cannot be read"}
	case errors.Is(err, delivery.ErrBegun), errors.Is(err, delivery.ErrClosed):
		return loan.Unsuited{Reason: err.Error()}
	}
	return err
}

func (p *putDatabaseRecord) Pass(session *flow.Session, file *flow.FlowFile) {
	chunk := newInputChunk(session, file)
	rows := max(chunk.count, 0)
	_ = chunk.dispose(delivery.Outcome{End: rows, Loaded: rows, Done: true}) // with no rejects it reads nothing
}

func (p *putDatabaseRecord) Account(session *flow.Session, file *flow.FlowFile, ticket, text string) error {
	receipt, err := delivery.ParseReceipt(text)
	if err != nil {
		return flow.Fatal(fmt.Errorf("a worker's receipt %w", err))
	}
	p.account(session, file, ticket, receipt)
	return nil
}

func (p *putDatabaseRecord) account(session *flow.Session, file *flow.FlowFile, ticket string, receipt delivery.Receipt) {
	if p.isCurrent(session, ticket) {
		p.generations.acknowledge(session, 1+receipt.Pieces)
	}
	if receipt.Pieces > 0 {
		retried := newInputChunk(session, file).retried()
		p.report(session, file, chunkOutcome{Written: receipt.Loaded, Retried: retried, Bytes: receipt.Bytes, Mended: receipt.Mended})
	}
}

// patienceForRecall is ample to end a session, where the server lets us.
const patienceForRecall = 10 * time.Second

func (p *putDatabaseRecord) Recall(ctx context.Context, session *flow.Session, file *flow.FlowFile, id, ticket string) (loaded bool, err error) {
	lent, err := p.loanOf(id, ticket)
	if err != nil {
		return false, err
	}
	defer time.AfterFunc(patienceForRecall, func() {
		p.config.Log().Warn("waiting for a silent worker's transaction on the target to end; wake or kill that worker, or end its session there")
	}).Stop()
	switch receipt, err := lent.Recall(ctx); {
	case err == nil:
		p.account(session, file, ticket, receipt)
		return receipt.Pieces > 0, nil
	case !isLedgerFault(err):
		return false, stopIfHopeless(err)
	case p.isCurrent(session, ticket):
		return false, p.stopOnLedger(fmt.Errorf("%w: %w", loan.ErrUnknown, err))
	}
	return false, nil
}
