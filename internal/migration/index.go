package migration

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/internal/dialect"
)

// maxProblemBytes keeps a server's message, which may quote a whole row, fit for a record.
const maxProblemBytes = 1000

// Index builds the indexes of a table whose load has ended, sets its counters and
// gathers its statistics. It returns what could not be built.
func (m *Migration) Index(ctx context.Context, store Store, file Attributed) (problems []string, err error) {
	t, record := m.tableOf(file)
	if t == nil || record.Status >= Indexed {
		return nil, nil
	}
	if err := m.CheckRejects(); err != nil {
		return nil, Stop{err}
	}
	s, began := m.state.Load(), time.Now()
	// A small table is indexed in less time than a commit takes.
	if record.Status < Loaded && (t.ChunkRows > 0 || t.Source.Bytes > m.Settings.ChunkBytes) {
		record.Status = Loaded
		early := &batch{Store: store}
		s.saveTable(early, t.Name, record)
		if err := early.Flush(); err != nil {
			return nil, err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	// The snapshot that the rows came from ends with the process, so the count is not left for later.
	if record.SourceRows == nil && m.sameData && !record.Recheck && !record.Bare && !t.Hollow {
		group.Go(func() (err error) {
			record.SourceRows, err = m.countSource(groupCtx, t)
			return err
		})
	}
	group.Go(func() (err error) {
		problems, err = m.build(groupCtx, t)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	record.Status, record.Unbuilt = Indexed, problems
	s.saveTable(store, t.Name, record)
	store.OnCommit(m.group.moved.fire)
	m.countTime(store, t, time.Since(began))
	return problems, nil
}

// Stop is an error that trying again does not mend.
type Stop struct{ error }

func (s Stop) Unwrap() error { return s.error }

func (m *Migration) build(ctx context.Context, t *table) (problems []string, err error) {
	for _, wave := range t.Design.Index {
		failures := make([]string, len(wave))
		group, groupCtx := errgroup.WithContext(ctx)
		for i, step := range wave {
			group.Go(func() (err error) {
				failures[i], err = m.attempt(groupCtx, step, !t.made)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		problems = appendProblems(problems, failures...)
	}
	for _, step := range t.Design.Finish {
		failure, err := m.attempt(ctx, step, false)
		if err != nil {
			return nil, err
		}
		problems = appendProblems(problems, failure)
	}
	return problems, nil
}

func appendProblems(problems []string, failures ...string) []string {
	for _, failure := range failures {
		if failure != "" {
			problems = append(problems, failure)
		}
	}
	return problems
}

// attempt runs a step that the rest of the migration can do without. The target's
// refusal of it is a problem, and no error.
func (m *Migration) attempt(ctx context.Context, step dialect.Step, mayBeDone bool) (problem string, err error) {
	if err := m.builders.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer m.builders.Release(1)
	err = dialect.Apply(ctx, m.Target, step, mayBeDone)
	switch dialect.CauseOf(err) {
	case dialect.BadData, dialect.Duplicate, dialect.BadStatement, dialect.Missing:
		return fmt.Sprintf("%.*s", maxProblemBytes, err), nil
	}
	return "", err
}
