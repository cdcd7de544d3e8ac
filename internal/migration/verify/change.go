package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// change is the statement that mends one kind of difference.
type change struct {
	// Its Keys take their values from the target's row, and the other columns from the source's.
	dialect.Load
	// places has the index in those rows of each column.
	places  []int
	fitters []*schema.Fitter
	// interpreters has one for each column after the Keys.
	interpreters []schema.Interpreter
	// exact says that its Keys match no more than one row.
	exact  bool
	guards []guard
}

// matchable are the families whose values every server can compare for equality.
var matchable = []schema.Family{
	schema.Boolean, schema.Integer, schema.Decimal, schema.Float32, schema.Float64, schema.Text, schema.Binary,
	schema.Date, schema.Time, schema.Duration, schema.Timestamp, schema.Instant, schema.UUID, schema.Enum, schema.Untyped,
}

// planChanges may add columns to those that are read of the target, to find its rows by.
func (m *comparison) planChanges(ctx context.Context) (changes [kinds]*change, err error) {
	names, unique := m.targetNames(), uniqueKeys(m.copy)
	var key, locator, stored []int
	for i, pair := range m.pairs {
		if i < m.keys {
			key = append(key, i)
		}
		if !pair.To.Generated {
			stored = append(stored, i)
		}
		if len(unique) == 0 && (i < m.keys || m.keys == 0 && slices.Contains(matchable, m.copy.Column(pair.To.Name).Family)) {
			locator = append(locator, i)
		}
	}
	if len(unique) > 0 {
		for _, name := range unique[0] {
			if !slices.Contains(names, name) {
				names, m.target.columns = append(names, name), append(m.target.columns, m.checker.Target.Quote(name))
			}
			locator = append(locator, slices.Index(names, name))
		}
	}
	columns, err := m.target.loadColumns(ctx, m.copy.Name, names)
	if err != nil {
		return changes, err
	}
	newChange := func(statement dialect.Statement, keys, values []int) *change {
		c := &change{Load: dialect.Load{Table: m.copy.Name, Statement: statement}, places: slices.Concat(keys, values)}
		for i, at := range c.places {
			if i < len(keys) {
				c.Keys = append(c.Keys, i)
			}
			c.Columns, c.fitters = append(c.Columns, columns[at]), append(c.fitters, schema.NewFitter(columns[at]))
		}
		for _, at := range values {
			c.interpreters = append(c.interpreters, schema.NewInterpreter(m.pairs[at].From.Type, columns[at].Type))
		}
		c.exact = statement == dialect.Insert || slices.ContainsFunc(unique, c.isKeyedBy)
		return c
	}
	changes[extra] = newChange(dialect.Delete, locator, nil)
	changes[different] = newChange(dialect.Update, key, slices.DeleteFunc(slices.Clone(stored), func(at int) bool { return at < m.keys }))
	changes[missing] = newChange(dialect.Insert, nil, stored)
	return changes, nil
}

// isKeyedBy also wants NOT NULL, which some servers do not demand of a primary key.
func (c *change) isKeyedBy(unique []string) bool {
	found := 0
	for _, column := range c.Columns[:len(c.Keys)] {
		if column.NotNull && slices.Contains(unique, column.Name) {
			found++
		}
	}
	return found == len(unique)
}

// row makes the row to load. A value that the target cannot hold is bad data.
func (c *change) row(source, target record.Row) (record.Row, error) {
	row := make(record.Row, len(c.places))
	for i, at := range c.places {
		if i < len(c.Keys) {
			row[i] = target[at]
			continue
		}
		row[i] = source[at]
		if err := c.interpreters[i-len(c.Keys)].Apply(&row[i]); err != nil {
			return nil, c.refusal(i, err)
		}
	}
	if at, err := schema.FitRow(c.fitters, row); err != nil {
		return nil, c.refusal(at, err)
	}
	return row, nil
}

func (c *change) refusal(column int, why error) error {
	return &dialect.Error{Cause: dialect.BadData, Err: fmt.Errorf("column %s: %w", c.Columns[column].Name, why)}
}

// changedRows is a dialect.RowSource.
type changedRows struct {
	*change
	spool *spool
	rest  batch
}

func (r *changedRows) Read() (record.Row, error) {
	source, target, err := r.spool.nextRows(&r.rest)
	if err != nil {
		return nil, err
	}
	return r.row(source, target)
}

func (s *spool) nextRows(b *batch) (source, target record.Row, err error) {
	d, err := b.next()
	if err != nil {
		return nil, nil, err
	}
	return s.rows(d)
}
