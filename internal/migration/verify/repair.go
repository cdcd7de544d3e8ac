package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// mostSearches bounds the searches inside one transaction.
	mostSearches = 3
	// With no index, each extra row may cost a scan of the table. From so many on it
	// is quicker to write the table again, whatever its size.
	manyExtraRows = 200
)

// repairer mends one table in one transaction.
//
//  1. It changes no row of another table, unless a trigger does.
//  2. A row that the target refuses stays as it was, and the rest are mended.
//  3. With no unique key, a statement may reach right rows that are like a wrong
//     one. The table is then searched again before the commit, and those are put
//     back. If they cannot be, whole, nothing is committed.
type repairer struct {
	*comparison
	changes [kinds]*change
	// ownColumns says that the copy stores values that the source knows nothing of.
	ownColumns bool

	conn  dialect.Conn
	spool *spool
	// inexact says that a statement may have reached more rows than its own.
	inexact bool
	// overreached says that one has. Updates by such a key would undo each other for ever.
	overreached bool
	inserted    bool
	obstacle    string
}

func (m *comparison) repair(ctx context.Context) (Result, error) {
	if m.copy.Form == schema.View || !m.copy.Transactional {
		result, err := m.result(ctx, ignoreProgress)
		if !result.Clean() {
			result.Obstacle = "a repair needs a table with transactions; copy it again with migrate --reload"
		}
		return result, err
	}
	changes, err := m.planChanges(ctx)
	if err != nil {
		return Result{}, err
	}
	found, err := m.search(ctx, ignoreProgress, true)
	defer found.close()
	if err != nil || found.Clean() || found.Fault != "" {
		return found.Result, err
	}
	before := found.Result
	catalogue, err := m.checker.targetCatalogue(ctx, m.target.access)
	if err != nil {
		return before, fmt.Errorf("read the target's foreign keys: %w", err)
	}
	r := newRepairer(m, changes, catalogue, before)
	writer := access{m.target.slots, m.checker.Target.Writer}
	if err := writer.use(ctx, func(conn dialect.Conn) error { return r.transact(ctx, conn, &found) }); err != nil {
		return before, fmt.Errorf("repair the target: %w", err)
	}
	found.close()
	if err := r.advanceCounters(ctx, catalogue.Server); err != nil {
		return before, fmt.Errorf("rows were inserted, but the table's counters may be behind them: %w", err)
	}
	after, err := m.result(ctx, ignoreProgress)
	if after.Repaired = max(before.differences()-after.differences(), 0); !after.Clean() {
		after.Obstacle = r.obstacle
		if r.obstacle == "" {
			after.Obstacle = "the target stores other values than it is given, as a trigger or a generated column does"
		}
	}
	return after, err
}

func newRepairer(m *comparison, changes [kinds]*change, catalogue *schema.Catalogue, found Result) *repairer {
	r := &repairer{comparison: m, changes: changes}
	names := m.targetNames()
	r.ownColumns = slices.ContainsFunc(m.copy.Columns, func(c schema.ColumnDefinition) bool {
		return !c.Generated && !slices.Contains(names, c.Name)
	})
	changes[extra].guards, changes[different].guards = m.planGuards(catalogue)
	if len(m.copy.Indexes) == 0 && !r.ownColumns && len(changes[extra].guards) == 0 && found.Extra >= manyExtraRows {
		changes[extra] = &change{Load: dialect.Load{Table: m.copy.Name, Statement: dialect.Delete}}
	}
	return r
}

// transact replaces found with what it finds later.
func (r *repairer) transact(ctx context.Context, conn dialect.Conn, found *findings) error {
	r.conn = conn
	if err := conn.Begin(ctx); err != nil {
		return err
	}
	left, err := r.mend(ctx, found.spool)
	if err != nil {
		return err
	}
	inside := *r.comparison
	inside.target.access, inside.target.pages = access{make(chan struct{}, 1), lend(conn)}, nil
	for searches := 1; r.inexact; searches++ {
		found.close()
		if *found, err = inside.search(ctx, ignoreProgress, true); err != nil {
			return err
		}
		if found.differences() <= left && found.Fault == "" {
			break
		}
		if searches == mostSearches || r.ownColumns || found.Fault != "" {
			r.obstacle = "nothing was changed, since with no key the right rows could not be kept whole; give the target's table a primary key"
			return nil
		}
		r.overreached = true
		if _, err := r.mend(ctx, found.spool); err != nil {
			return err
		}
	}
	return conn.Commit(ctx)
}

// advanceCounters keeps the target from giving out a key that has just been inserted.
func (r *repairer) advanceCounters(ctx context.Context, server schema.Server) error {
	if !r.inserted || !slices.ContainsFunc(r.copy.Columns, func(c schema.ColumnDefinition) bool { return c.Counter != nil }) {
		return nil
	}
	for _, step := range r.checker.Target.Finish(r.copy, nil, server) {
		if err := dialect.Apply(ctx, r.checker.Target, step, false); err != nil {
			return err
		}
	}
	return nil
}
