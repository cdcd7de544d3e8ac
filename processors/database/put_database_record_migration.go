package database

import (
	"context"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
)

// Start begins a new run if a migration's target has lost the ledger, unless a load
// is to be resumed. The migration has itself looked at what else the target holds.
func (p *putDatabaseRecord) Start(ctx context.Context, session *flow.Session) error {
	if p.migration == nil || !p.migration.planned || p.generations == nil {
		return nil
	}
	if _, absent := p.migration.Absent(); absent || p.migration.Group().Ended() {
		return nil
	}
	if lost, err := p.generations.lost(ctx, session.State()); !lost {
		return stopUnlessTransient(err)
	}
	if err := p.migration.CheckWithoutLedger(); err != nil {
		return flow.Fatal(err)
	}
	p.generations.forget(session)
	return nil
}

// admit lets the migration, if there is one, stop the load or change its rules.
func (p *putDatabaseRecord) admit(file *flow.FlowFile) error {
	if p.migration == nil {
		return nil
	}
	if rules, found := p.migration.Rules(file); found {
		file.Set(migration.RulesAttribute, rules)
	}
	return flow.Fatal(p.migration.CheckRejects())
}

// loadUnlessSuperseded drops a row that was set aside, if the source's log has since changed it.
func (p *putDatabaseRecord) loadUnlessSuperseded(ctx context.Context, chunk *inputChunk) (finished bool, err error) {
	if p.migration == nil {
		return p.load(ctx, chunk)
	}
	chunk.digest = p.migration.NoteSetAside
	superseded, err := p.migration.Retry(ctx, chunk.session, chunk.file, func() (err error) {
		finished, err = p.load(ctx, chunk)
		return err
	})
	if superseded {
		chunk.session.Remove(chunk.file)
	}
	return finished, err
}

// report counts an outcome for the migration, in the session that commits it.
func (p *putDatabaseRecord) report(session *flow.Session, file *flow.FlowFile, outcome chunkOutcome) {
	if p.migration == nil {
		return
	}
	mended := map[string]int64{}
	for rule, count := range outcome.Mended {
		mended[rule.Name+"="+rule.Action] += count
	}
	p.migration.Delivered(session, file, migration.Delivery{
		Written: outcome.Written, SetAside: outcome.SetAside, Retried: outcome.Retried, Bytes: outcome.Bytes, Mended: mended,
	})
}
