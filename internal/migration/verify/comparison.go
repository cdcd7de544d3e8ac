package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// comparison is one table and its copy, ready to be read any number of times.
type comparison struct {
	checker *Checker
	table   *plan.Table
	copy    *schema.Definition
	// pairs are in the order of the rows' values. The first keys of them identify a row.
	pairs []plan.Pair
	keys  int
	// only leaves out the rows of the copy's heirs.
	only bool
	// byKeys says that the job has Keys, and so may be one of very many.
	byKeys         bool
	source, target side
}

func (c *Checker) newComparison(ctx context.Context, job Job, pairs []plan.Pair) (*comparison, error) {
	t := job.Table
	m := &comparison{checker: c, table: t, copy: job.Target, byKeys: job.Keys != nil}
	m.only = t.Hollow || job.Target.Form == schema.Base && (t.Only || len(t.Parts) > 0)
	m.pairs, m.keys = keyFirst(pairs, t.Identity, job.Target)

	m.source = side{access: access{c.sourceSlots, c.Read}, count: c.Source.Count(), keys: m.keys, rules: m.rules()}
	if c.Read == nil {
		m.source.lease = c.Source.Reader
	}
	m.source.query = func(columns []string, where ...string) string {
		if t.Hollow {
			where = []string{"1 = 0"}
		}
		return t.Select(c.Source, columns, where...)
	}
	m.target = side{access: access{c.targetSlots, c.Target.Reader}, count: c.Target.Count(), keys: m.keys, isTarget: true}
	if c.ReadTarget != nil && !job.Repair {
		m.target.lease = c.ReadTarget
	}
	m.target.query = func(columns []string, where ...string) string {
		return c.Target.Select(dialect.Select{Columns: columns, Table: m.copy.Name, Only: m.only, Where: where})
	}
	for _, pair := range m.pairs {
		from, to := chooseForms(columnOf(c.Source, pair.From), columnOf(c.Target, m.copy.Column(pair.To.Name)))
		m.source.columns, m.source.forms = append(m.source.columns, c.Source.Quote(pair.From.Name)), append(m.source.forms, from)
		m.target.columns, m.target.forms = append(m.target.columns, c.Target.Quote(pair.To.Name)), append(m.target.forms, to)
	}

	var err error
	if len(t.Rules) > 0 {
		if m.source.loadedTo, err = m.loadedColumns(ctx); err != nil {
			return nil, err
		}
		for i, pair := range m.pairs {
			m.source.interpreters = append(m.source.interpreters, schema.NewInterpreter(pair.From.Type, m.source.loadedTo[i].Type))
		}
	}
	return m, nil
}

// loadedColumns are the copy's, as a load sees them. A server that enforces types has told that in its catalogue.
func (m *comparison) loadedColumns(ctx context.Context) (columns []schema.Column, err error) {
	for _, name := range m.targetNames() {
		definition := m.copy.Column(name)
		if !m.byKeys || columnOf(m.checker.Target, definition).loose {
			return m.target.loadColumns(ctx, m.copy.Name, m.targetNames())
		}
		columns = append(columns, definition.Column)
	}
	return columns, nil
}

// rules follow a column that the copy has in another letter case than was wanted.
func (m *comparison) rules() []rules.Rule {
	all := slices.Clone(m.table.Rules)
	for i, rule := range all {
		for _, name := range m.targetNames() {
			if strings.EqualFold(name, rule.Column) && m.copy.Column(rule.Column) == nil {
				all[i].Column = name
			}
		}
	}
	return all
}

// keyFirst takes the source's key or else one of the target's, which still pairs rows.
func keyFirst(pairs []plan.Pair, identity []string, target *schema.Definition) ([]plan.Pair, int) {
	var key, rest []plan.Pair
	gather := func(names []string, nameOf func(plan.Pair) string) bool {
		key, rest = nil, slices.Clone(pairs)
		for _, name := range names {
			at := slices.IndexFunc(rest, func(pair plan.Pair) bool { return nameOf(pair) == name })
			if at < 0 {
				return false
			}
			key = append(key, rest[at])
			rest = slices.Delete(rest, at, at+1)
		}
		return len(key) > 0
	}
	found := gather(identity, func(pair plan.Pair) string { return pair.From.Name })
	for _, names := range uniqueKeys(target) {
		found = found || gather(names, func(pair plan.Pair) string { return pair.To.Name })
	}
	if !found {
		return pairs, 0
	}
	return append(key, rest...), len(key)
}

// uniqueKeys lists the sets of columns that single out every row, the primary key first.
func uniqueKeys(table *schema.Definition) (keys [][]string) {
	for _, index := range table.Indexes {
		var names []string
		for _, part := range index.Parts {
			if column := table.Column(part.Column); column != nil && (column.NotNull || index.Primary) {
				names = append(names, column.Name)
			}
		}
		switch {
		case len(names) == 0 || len(names) < len(index.Parts) || index.Where != nil:
		case index.Primary:
			keys = slices.Insert(keys, 0, names)
		case index.Unique:
			keys = append(keys, names)
		}
	}
	return keys
}

func (m *comparison) targetNames() []string {
	names := make([]string, len(m.pairs))
	for i, pair := range m.pairs {
		names[i] = pair.To.Name
	}
	return names
}

// loadColumns gives columns as loads and pages see them. A catalogue tells what a
// type is meant for, which may be less than it holds.
func (s *side) loadColumns(ctx context.Context, name schema.TableName, names []string) ([]schema.Column, error) {
	var table *schema.Table
	err := s.try(ctx, func(conn dialect.Conn) (err error) {
		table, err = conn.Describe(ctx, name)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", name, err)
	}
	columns := make([]schema.Column, len(names))
	for i, wanted := range names {
		at := slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.Name == wanted })
		if at < 0 {
			return nil, dialect.Errorf(dialect.BadStatement, "column %s of %s has just been dropped or renamed; run again", wanted, name)
		}
		columns[i] = table.Columns[at]
	}
	return columns, nil
}
