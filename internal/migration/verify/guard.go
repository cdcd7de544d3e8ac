package verify

import (
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// guardedRows is how many rows one query of a guard asks about.
const guardedRows = 100

// guard finds the rows that a change would reach beyond its own. A foreign key may
// cascade or, where a session skips its checks, be left broken.
type guard struct {
	// query gives a row if there is any, once it has the conditions of the changed rows.
	query  dialect.Select
	reason string
	// watched, unless it is nil, are the pairs of which one must change for it to matter.
	watched []int
}

// targetCatalogue reads every schema, since a table of any may refer to ours.
func (c *Checker) targetCatalogue(ctx context.Context, target access) (*schema.Catalogue, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.catalogue != nil {
		return c.catalogue, nil
	}
	err := target.inSlot(ctx, func() (err error) {
		c.catalogue, err = dialect.ReadCatalogue(ctx, target.lease, func(string) bool { return true })
		return err
	})
	return c.catalogue, err
}

// planGuards returns those for deleting rows of the copy, and those for updating them.
func (m *comparison) planGuards(catalogue *schema.Catalogue) (deleting, updating []guard) {
	heirs := heirsOf(catalogue, m.copy.Name)
	names := m.targetNames()
	for _, table := range catalogue.Tables {
		if m.only && slices.Contains(table.Parents, m.copy.Name) {
			g := guard{query: dialect.Select{Table: table.Name}, reason: "the change would also reach a row of its heir " + table.Name.String()}
			deleting, updating = append(deleting, g), append(updating, g)
		}
		for _, key := range table.ForeignKeys {
			if key.Parent != m.copy.Name && (m.only || !slices.Contains(heirs, key.Parent)) &&
				(!m.copy.Partition || !slices.Contains(heirsOf(catalogue, key.Parent), m.copy.Name)) {
				continue
			}
			g := guard{query: m.referredTo(table.Name, key), reason: "a row of " + table.Name.String() + " refers to it"}
			deleting = append(deleting, g)
			for _, name := range key.ParentColumns {
				if at := slices.Index(names, name); at >= m.keys {
					g.watched = append(g.watched, at)
				}
			}
			if g.watched != nil {
				updating = append(updating, g)
			}
		}
	}
	return deleting, updating
}

// heirsOf includes partitions, and the heirs of heirs.
func heirsOf(catalogue *schema.Catalogue, parent schema.TableName) (heirs []schema.TableName) {
	for _, table := range catalogue.Tables {
		if slices.Contains(table.Parents, parent) {
			heirs = append(append(heirs, table.Name), heirsOf(catalogue, table.Name)...)
		}
	}
	return heirs
}

// referredTo has the parent's columns on the left, so that their collations decide.
func (m *comparison) referredTo(child schema.TableName, key schema.ForeignKey) dialect.Select {
	syntax := m.checker.Target
	var equal []string
	for i, name := range key.ParentColumns {
		equal = append(equal, syntax.QuoteTable(m.copy.Name)+"."+syntax.Quote(name)+" = levada_child."+syntax.Quote(key.Columns[i]))
	}
	exists := "EXISTS (SELECT 1 FROM " + syntax.QuoteTable(child) + " levada_child WHERE " + strings.Join(equal, " AND ") + ")"
	return dialect.Select{Table: m.copy.Name, Only: m.only, Where: []string{exists}}
}

// checkGuards refuses a batch, as bad data, if a guard finds anything.
func (r *repairer) checkGuards(ctx context.Context, c *change, b batch) error {
	for _, g := range c.guards {
		for rest := b; rest.len() > 0; {
			if err := r.checkGuard(ctx, c, g, rest.cut(guardedRows)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *repairer) checkGuard(ctx context.Context, c *change, g guard, b batch) error {
	var e encoder
	var matches []string
	for b.len() > 0 {
		source, target, err := r.spool.nextRows(&b)
		if err != nil {
			return err
		}
		changes := func(i int) bool { return !e.same(&r.source.forms[i], &r.target.forms[i], &source[i], &target[i]) }
		if g.watched == nil || slices.ContainsFunc(g.watched, changes) {
			matches = append(matches, c.match(r.checker.Target, target))
		}
	}
	if len(matches) == 0 {
		return nil
	}
	query := g.query
	query.Columns, query.Limit = []string{"1"}, 1
	query.Where = slices.Concat(query.Where, []string{"(" + strings.Join(matches, ") OR (") + ")"})
	found := false
	err := dialect.EachRow(ctx, lend(r.conn), tag+r.checker.Target.Select(query), func(record.Row) { found = true })
	if err == nil && found {
		return dialect.Errorf(dialect.BadData, "%s", g.reason)
	}
	return err
}

// match spells a condition that holds of at least the rows that the change reaches.
func (c *change) match(syntax dialect.Syntax, target record.Row) string {
	conditions := []string{"1 = 1"}
	for _, key := range c.Keys {
		column, v := c.Columns[key], target[c.places[key]]
		if v.Kind == record.Null {
			conditions = append(conditions, syntax.Quote(column.Name)+" IS NULL")
		} else if literal, err := syntax.Literal(column, v); err == nil {
			conditions = append(conditions, syntax.Quote(column.Name)+" = "+literal)
		}
	}
	return strings.Join(conditions, " AND ")
}
