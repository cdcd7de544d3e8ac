package database

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, putDatabaseRecordSpec) }

type putDatabaseRecord struct {
	config   flow.Config
	database *service
	// migration is nil outside one.
	migration *migrationService
	// oneTable says that every flowfile goes to the same table.
	oneTable bool
	tables   tableCache
	spelling *cell.Spelling
	// generations is nil under at-least-once delivery.
	generations *generations
}

func newPutDatabaseRecord(config flow.Config) (flow.Processor, error) {
	p := &putDatabaseRecord{
		config:   config,
		database: serviceOf(config),
		spelling: spellingOf(config),
		oneTable: !strings.Contains(config.Text("table_name")+" "+config.Text("schema_name")+" "+config.Text(catalogProperty), "${"),
	}
	if config.IsSet(migrationProperty.Name) {
		var err error
		if p.migration, err = migrationOf(config); err != nil {
			return nil, err
		}
	}
	var err error
	p.generations, err = generationsOf(config, p.database.Database)
	return p, err
}

// flowFileFault is a fault of one flowfile as a whole.
type flowFileFault struct{ error }

// setupFault is a table or a setting that does not suit the rows.
type setupFault struct{ error }

// smallFlowFile is the size up to which a flowfile may share a session with others.
const smallFlowFile = 256 << 10

// Trigger loads each flowfile in a transaction of its own. Small ones share a
// session, and so a sync of the repository, if a ledger makes their replay harmless.
func (p *putDatabaseRecord) Trigger(ctx context.Context, session *flow.Session) error {
	if p.migration != nil {
		if ready, err := p.migration.ready(session); !ready {
			return err
		}
	}
	started, first := time.Now(), true
	var deliveries int64
	for file := session.Get(); file != nil; file, first = session.Get(), false {
		if !first && file.Size() > smallFlowFile {
			session.Keep(file)
			break
		}
		if err := p.admit(file); err != nil {
			return err
		}
		chunk := newInputChunk(session, file)
		finished, err := p.loadUnlessSuperseded(ctx, chunk)
		if err != nil {
			return err
		}
		if chunk.entered {
			deliveries++
		}
		if !finished || p.generations == nil || time.Since(started) > trigger.Time {
			break
		}
	}
	if deliveries > 0 {
		p.generations.acknowledge(session, deliveries)
	}
	return nil
}

// load gives the chunk its fate, and reports whether it was loaded to its end.
func (p *putDatabaseRecord) load(ctx context.Context, chunk *inputChunk) (finished bool, err error) {
	flowCtx, limit := ctx, p.config.Duration("max_wait_time")
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	defer chunk.close()
	outcome, kept, err := p.deliver(ctx, chunk)
	if err != nil {
		// Whatever stops the flow is no fault of this flowfile.
		if flowCtx.Err() != nil {
			return false, chunk.wrap(err)
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("not done within max_wait_time (%s)", limit)
		}
		return false, p.fail(chunk, err)
	}
	if kept {
		chunk.session.Keep(chunk.file)
		return false, nil
	}
	// The rows are in. From here on an error can only be mended by a replay.
	p.report(chunk.session, chunk.file, chunk.outcomeOf(outcome))
	if err := chunk.dispose(outcome); err != nil {
		return false, chunk.wrap(err)
	}
	return outcome.Done, nil
}

// deliver loads the chunk from its cursor. If the ledger has to be opened first
// it does only that, and the chunk is to be kept for the next trigger.
func (p *putDatabaseRecord) deliver(ctx context.Context, chunk *inputChunk) (outcome delivery.Outcome, kept bool, err error) {
	job, err := p.jobFor(ctx, chunk)
	if job == nil {
		return delivery.Outcome{Done: err == nil}, false, err
	}
	if p.generations != nil {
		if job.Ledger, err = p.generations.opened(ctx, chunk.session); job.Ledger == nil {
			return outcome, true, err
		}
	}
	outcome, err = delivery.Deliver(ctx, *job)
	chunk.entered = err == nil && job.Ledger != nil
	return outcome, false, err
}

// jobFor opens the chunk and matches it to its table. The job has no ledger yet, and is nil for a chunk with no rows.
func (p *putDatabaseRecord) jobFor(ctx context.Context, chunk *inputChunk) (*delivery.Job, error) {
	config, err := p.config.For(chunk.file)
	if err != nil {
		return nil, flowFileFault{err}
	}
	if chunk.table, err = targetTable(config); err != nil {
		return nil, setupFault{err}
	}
	if err := chunk.open(recordio.ReaderOf(config)); err != nil {
		return nil, err
	}
	if p.migration != nil {
		chunk.reader.Reader = p.migration.StampRows(chunk.file, chunk.reader.Reader)
	}
	if empty, err := chunk.isEmpty(); empty || err != nil {
		return nil, err
	}
	if chunk.table, err = p.database.inCatalog(ctx, chunk.table, config.Text(catalogProperty)); err != nil {
		return nil, err
	}
	job := &delivery.Job{
		Database: p.database.Database, Key: chunk.deliveryKey(),
		Start: chunk.cursor.Position.Row, Batched: chunk.cursor.Batched, Rows: chunk.rows, Expected: chunk.count,
		AllOrNothing: config.Text("on_bad_row") == failChunk || config.Bool(rollbackOnFailure.Name),
	}
	if job.Plan, job.Replan, err = p.plan(ctx, config, chunk); err != nil {
		return nil, err
	}
	return job, nil
}

// fail sends the flowfile to failure if it is to blame, and otherwise returns
// the error for the engine to retry or to stop on.
func (p *putDatabaseRecord) fail(chunk *inputChunk, err error) error {
	cause, outcome := dialect.CauseOf(err), chunk.failedOutcome()
	refusal, refused := errors.AsType[*delivery.Refusal](err)
	_, ofFlowFile := errors.AsType[flowFileFault](err)
	_, ofSetup := errors.AsType[setupFault](err)
	switch {
	case isLedgerFault(err):
		return p.stopOnLedger(chunk.wrap(err))
	case refused:
		if err := chunk.refuse(refusal.Reject); err != nil {
			return err
		}
	case cause == dialect.BadData || cause == dialect.Duplicate:
		err = fmt.Errorf("%w; the table is not transactional, so it may hold some of these rows, altered or not", err)
	case ofFlowFile || errors.Is(err, dialect.ErrRolledBackByRow):
	case ofSetup || setupFixes[cause] != "":
		if fix := setupFixes[cause]; fix != "" {
			err = fmt.Errorf("%w; %s", err, fix)
		}
		if p.oneTable || p.migration != nil {
			return flow.Fatal(chunk.wrap(err))
		}
	default:
		return stopIfHopeless(chunk.wrap(err))
	}
	if !refused {
		chunk.fail(err)
	}
	if p.config.Bool(rollbackOnFailure.Name) {
		reason, _ := chunk.file.Attribute(putErrorAttribute)
		return stopOnFailure(reason)
	}
	p.report(chunk.session, chunk.file, outcome)
	chunk.file.Set(putSetAsideAttribute, strconv.FormatInt(outcome.SetAside, 10))
	chunk.session.Transfer(chunk.file, "failure")
	return nil
}

var setupFixes = map[dialect.Cause]string{
	dialect.Missing:      "create the table, or correct table_name",
	dialect.Denied:       hopeless[dialect.Denied],
	dialect.BadStatement: "check that the table suits statement_type, and that a unique index covers the keys of an upsert",
}

// Settle checks the ledger, and prunes it or drops it.
func (p *putDatabaseRecord) Settle(ctx context.Context, session *flow.Session, held int64) error {
	return settleLedger(ctx, p.generations, session, held)
}
