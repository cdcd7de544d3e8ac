package database

import (
	"context"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/delivery"
)

const atLeastOnce = "at-least-once"

// ledgerProperties are those of every processor that writes exactly once.
var ledgerProperties = []flow.Property{
	{
		Name: "delivery", Type: flow.Choice, Default: "exactly-once", Choices: []string{"exactly-once", atLeastOnce},
		Description: "With at-least-once there is no ledger, and a crash or a lost connection may load a flowfile twice.",
	},
	{
		Name: "ledger_table", Default: delivery.DefaultLedger,
		Description: "The ledger's table on the target, as `table` or `schema.table`. It is created if it does not exist.",
	},
	{
		Name: "drop_ledger", Type: flow.Boolean, Default: "false",
		Description: "Whether to leave the ledger when the flow is idle with nothing held, and to drop it if no other run uses it. " +
			"The repository then no longer knows its target.",
	},
}

var rollbackOnFailure = flow.Property{
	Name: "rollback_on_failure", Aliases: []string{"Rollback On Failure"}, Type: flow.Boolean, Default: "false",
	Description: "Whether a flowfile that would go to `failure`, in whole or in part, is rolled back, stays queued and stops the flow.",
}

func stopOnFailure(reason string) error {
	return flow.Fatal(fmt.Errorf("%s; under rollback_on_failure the flowfile stays queued, "+
		"so mend the cause, drop the flowfile, or turn that off", reason))
}

func checkLedger(config flow.Config) (findings []flow.Finding) {
	if _, err := parseTableName(config.Text("ledger_table")); err != nil {
		findings = append(findings, flow.Finding{Property: "ledger_table", Message: err.Error()})
	}
	if config.Text("delivery") == atLeastOnce {
		findings = append(findings, flow.Finding{
			Property: "delivery", Warning: true,
			Message: "at-least-once keeps no ledger, so a crash or a lost connection may load a flowfile twice",
		})
	}
	return findings
}

// generationsOf returns nil under at-least-once delivery.
func generationsOf(config flow.Config, database dialect.Database) (*generations, error) {
	if config.Text("delivery") == atLeastOnce {
		return nil, nil
	}
	table, err := parseTableName(config.Text("ledger_table"))
	return newGenerations(config, database, table), err
}

// settleLedger checks the ledger, if there is one, and prunes it or drops it.
func settleLedger(ctx context.Context, g *generations, session *flow.Session, held int64) error {
	if g == nil {
		return nil
	}
	err := g.settle(ctx, session, held)
	if errors.Is(err, delivery.ErrOutOfStep) {
		return stopOnLedger(g.config, err)
	}
	return err
}

func isLedgerFault(err error) bool {
	return errors.Is(err, delivery.ErrNoLedger) || errors.Is(err, delivery.ErrOutOfStep)
}

// stopOnLedger offers a migration no setting that does without the ledger, for it has none.
func (p *putDatabaseRecord) stopOnLedger(err error) error {
	if p.migration != nil && errors.Is(err, delivery.ErrNoLedger) {
		return flow.Fatal(fmt.Errorf("%w; allow this user to create, change and drop that table on the target", err))
	}
	return stopOnLedger(p.config, err)
}

func stopOnLedger(config flow.Config, err error) error {
	if errors.Is(err, delivery.ErrNoLedger) {
		return flow.Fatal(fmt.Errorf("%w; allow this user to create and change that table, name another in "+
			"ledger_table, or set `delivery: at-least-once` and accept that a crash may load rows twice", err))
	}
	return flow.Fatal(fmt.Errorf("%w. If the url is wrong, correct it. To copy everything again, use a new repository and an empty table. "+
		"If the target has its rows and the ledger was merely dropped, `levada state reset %s --force` "+
		"starts a new run, which loads what is queued", err, config.Name()))
}
