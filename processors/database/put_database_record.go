package database

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/avro"
	"github.com/levada-flow/levada/internal/delivery"
	"github.com/levada-flow/levada/internal/dialect"
)

func init() { specs = append(specs, putDatabaseRecordSpec) }

type putDatabaseRecord struct {
	config   flow.Config
	database dialect.Database
	// oneTable says that every flowfile goes to the same table.
	oneTable bool
	tables   tableCache
	// generations is nil under at-least-once delivery.
	generations *generations
}

func newPutDatabaseRecord(config flow.Config) (flow.Processor, error) {
	p := &putDatabaseRecord{
		config:   config,
		database: serviceOf(config).Database,
		oneTable: !strings.Contains(config.Text("table_name")+" "+config.Text("schema_name"), "${"),
	}
	if config.Text("delivery") == atLeastOnce {
		return p, nil
	}
	ledgerTable, err := parseTableName(config.Text("ledger_table"))
	p.generations = newGenerations(config, p.database, ledgerTable)
	return p, err
}

// flowFileFault is a fault of one flowfile as a whole.
type flowFileFault struct{ error }

// setupFault is a table or a setting that does not suit the rows.
type setupFault struct{ error }

func (p *putDatabaseRecord) Trigger(ctx context.Context, session *flow.Session) error {
	file := session.Get()
	if file == nil {
		return nil
	}
	if limit := p.config.Duration("max_wait_time"); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("not done within max_wait_time (%s)", limit))
		defer cancel()
	}
	chunk := &inputChunk{session: session, file: file}
	outcome, kept, err := p.deliver(ctx, chunk)
	if err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			err = context.Cause(ctx)
		}
		return p.fail(chunk, err)
	}
	if kept {
		session.Keep(file)
		return nil
	}
	// The rows are in. From here on an error can only be mended by a replay.
	if err := chunk.dispose(outcome); err != nil {
		return chunk.wrap(err)
	}
	if p.generations != nil {
		p.generations.acknowledge(session)
	}
	return nil
}

// deliver loads the chunk from its cursor. If the ledger has to be opened first
// it does only that, and the chunk is to be kept for the next trigger.
func (p *putDatabaseRecord) deliver(ctx context.Context, chunk *inputChunk) (outcome delivery.Outcome, kept bool, err error) {
	config, err := p.config.For(chunk.file)
	if err != nil {
		return outcome, false, flowFileFault{err}
	}
	if chunk.table, err = targetTable(config); err != nil {
		return outcome, false, setupFault{err}
	}
	if err := chunk.open(); err != nil {
		return outcome, false, err
	}
	job := delivery.Job{
		Database: p.database, Key: chunk.file.DeliveryKey(),
		Start: chunk.cursor.Position.Row, Batched: chunk.cursor.Batched, Rows: chunk.rows, Expected: chunk.count,
		AllOrNothing: config.Text("on_bad_row") == failChunk,
	}
	if job.Plan, job.Replan, err = p.plan(ctx, config, chunk); err != nil {
		return outcome, false, err
	}
	if p.generations != nil {
		if job.Ledger, err = p.generations.opened(ctx, chunk.session); job.Ledger == nil {
			return outcome, true, err
		}
	}
	outcome, err = delivery.Deliver(ctx, job)
	return outcome, false, err
}

// fail sends the flowfile to failure if it is to blame, and otherwise returns
// the error for the engine to retry or to stop on.
func (p *putDatabaseRecord) fail(chunk *inputChunk, err error) error {
	cause := dialect.CauseOf(err)
	refusal, refused := errors.AsType[*delivery.Refusal](err)
	_, ofFlowFile := errors.AsType[flowFileFault](err)
	_, ofSetup := errors.AsType[setupFault](err)
	switch {
	case errors.Is(err, delivery.ErrNoLedger):
		return flow.Fatal(chunk.wrap(fmt.Errorf("%w; allow this user to create and change that table, name another in "+
			"ledger_table, or set `delivery: at-least-once` and accept that a crash may load rows twice", err)))
	case errors.Is(err, delivery.ErrOutOfStep):
		return p.stopOutOfStep(chunk.wrap(err))
	case refused:
		return chunk.refuse(refusal.Reject)
	case cause == dialect.BadData || cause == dialect.Duplicate:
		err = fmt.Errorf("%w; the table is not transactional, so it may hold some of these rows, altered or not", err)
	case ofFlowFile || errors.Is(err, avro.ErrMalformed) || errors.Is(err, dialect.ErrRolledBackByRow):
	case ofSetup || setupFixes[cause] != "":
		if fix := setupFixes[cause]; fix != "" {
			err = fmt.Errorf("%w; %s", err, fix)
		}
		if p.oneTable {
			return flow.Fatal(chunk.wrap(err))
		}
	default:
		return stopIfHopeless(chunk.wrap(err))
	}
	chunk.fail(err)
	return nil
}

func (p *putDatabaseRecord) stopOutOfStep(err error) error {
	return flow.Fatal(fmt.Errorf("%w. If the url is wrong, correct it. To copy everything again, use a new repository and an empty table. "+
		"If the target has its rows and the ledger was merely dropped, `levada state reset %s --force` "+
		"starts a new run, which loads what is queued", err, p.config.Name()))
}

var setupFixes = map[dialect.Cause]string{
	dialect.Missing:      "create the table, or correct table_name",
	dialect.Denied:       hopeless[dialect.Denied],
	dialect.BadStatement: "check that the table suits statement_type, and that a unique index covers the keys of an upsert",
}

// Settle checks the ledger and prunes it.
func (p *putDatabaseRecord) Settle(ctx context.Context, session *flow.Session, held int64) error {
	if p.generations == nil {
		return nil
	}
	err := p.generations.settle(ctx, session, held)
	if errors.Is(err, delivery.ErrOutOfStep) {
		return p.stopOutOfStep(err)
	}
	return err
}
