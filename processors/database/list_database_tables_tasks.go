package database

import (
	"context"
	"maps"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

// listTasks is ListDatabaseTables in a migration. It keeps its input until every task has a flowfile.
type listTasks struct{ migration *migrationService }

func (l *listTasks) Trigger(ctx context.Context, session *flow.Session) error {
	if ready, err := l.migration.ready(session); !ready {
		return err
	}
	input := session.Get()
	if input == nil {
		return nil
	}
	due, emitted, started := l.migration.Due(), 0, time.Now()
	for _, task := range due {
		attributes, relationship := l.migration.Attributes(task), string(task.Step)
		if task.Step == migration.Load {
			settings, err := l.migration.BeginLoad(ctx, session, task.Table)
			if err != nil {
				return stopUnlessTransient(err)
			}
			maps.Copy(attributes, settings)
			relationship = "success"
		}
		file := session.Create(input)
		if table := l.migration.Definition(task); table != nil {
			describeTable(file, table)
		}
		for name, text := range attributes {
			file.Set(name, text)
		}
		session.Transfer(file, relationship)
		if emitted++; session.Full() || time.Since(started) > trigger.Time {
			break
		}
	}
	if l.migration.Dispatched(session, emitted); emitted < len(due) {
		session.Keep(input)
	} else {
		session.Remove(input)
	}
	return nil
}
