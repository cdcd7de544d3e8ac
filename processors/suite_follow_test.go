package processors_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const changesFlow = `services:
  source: {type: Database, properties: {url: %q}}
  target: {type: Database, properties: {url: %q, skip_foreign_keys: true}}
processors:
  capture: {type: %s, properties: {database: source, from_position: %q, batch_size: 1KiB}}
  apply: {type: ApplyChanges, properties: {source: source, database: target}, terminate: [success]}
connections:
  - {from: capture, to: apply, ordered: true}
`

// follow has the rows come through a log, in one transaction for each file. The table has no key, so that a double shows.
func (o *orders) follow(t *testing.T, s *site, subject subject) {
	source := subject.follows(t)
	source.Exec(t, ordersTable)
	s.target.Exec(t, ordersTable)
	capture, position := "CaptureChangeMySQL", source.Name
	switch {
	case source.Engine == "postgres":
		capture = "CaptureChangePostgreSQL"
		source.Exec(t, "ALTER TABLE orders REPLICA IDENTITY FULL; CREATE PUBLICATION "+position+" FOR TABLE orders")
		source.Exec(t, "SELECT pg_create_logical_replication_slot('"+position+"', 'pgoutput')")
	case source.Server.IsMariaDB():
		position = source.Rows(t, "SELECT @@gtid_binlog_pos")[0]
	default:
		position = source.Rows(t, "SELECT @@gtid_executed")[0]
	}
	// One series would be too deep a recursion for MySQL.
	numbers := fmt.Sprintf("(SELECT 8 * (a - 1) + b AS seq FROM (SELECT seq AS a FROM %s) x, (SELECT seq AS b FROM %s) y) z", dbtest.Series(o.rows/8), dbtest.Series(8))
	for part := range o.files {
		source.Exec(t, fmt.Sprintf("INSERT INTO orders SELECT seq + %d, concat(seq, '.50'), '%s' FROM %s", part*o.rows, o.note, numbers))
	}
	s.flow = fmt.Sprintf(changesFlow, source.URL, s.target.URL, capture, position)
	if subject.migrates != "" {
		t.Setenv("SOURCE_URL", source.URL)
		request := migrate.Request{Source: migrate.End{URL: source.URL}, Targets: []migrate.End{{URL: s.target.URL, Number: 1}}, Values: plan.Values{"follow": {"true"}}}
		var err error
		s.flow, err = request.Flow()
		s.followed = source
		must(t, err)
	}
}

// runUntilCutOver leaves out the run that cleans up.
func runUntilCutOver(ctx context.Context, engine *flow.Engine, group *migration.Group) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	obeyed := make(chan error, 1)
	go func() { obeyed <- group.Obey(ctx, migration.Order{}, func(string) {}) }()
	if err := engine.Run(ctx); !errors.Is(err, migration.ErrRestart) {
		stop()
		return errors.Join(err, <-obeyed)
	}
	return <-obeyed
}

// cutOver asks until the follower in dir has begun, and has obeyed.
func cutOver(ctx context.Context, binary, dir string, s *site) {
	for ctx.Err() == nil {
		time.Sleep(time.Second)
		command := exec.CommandContext(ctx, binary, "cutover", s.followed.URL, s.target.URL, "--repo", ".levada")
		if command.Dir = dir; command.Run() == nil {
			return
		}
	}
}
