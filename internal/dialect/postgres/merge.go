package postgres

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// analyzeAbove is the number of staged rows from which the planner needs
// statistics to choose a join that is not quadratic.
const analyzeAbove = 1000

// merge is a load that COPY alone cannot do. The rows are copied into a
// temporary table, the stage, and applied from there. In its SQL the stage is s
// and the target is t.
//
//  1. Each staged row carries its ordinal, which alone decides order and which
//     of the rows with one key wins.
//  2. One transaction reuses its stage. A table for each load would hold locks
//     until the commit, and a search for bad rows makes thousands of loads.
//  3. Where a trigger or a rule can skip rows, the outcome is counted.
type merge struct {
	*target
	link           *link
	stage, ordinal string
	// staged are the columns in the stage. Of those that are not keys, an
	// update can set the settable and not the fixed.
	staged, settable, fixed []int
	// nullKeys are the keys that are NULL in some row.
	nullKeys []int
}

func newMerge(l *link, t *target) *merge {
	m := &merge{target: t, link: l, staged: indexes(t.Columns)}
	if t.Statement == dialect.Delete {
		m.staged = slices.Compact(slices.Sorted(slices.Values(t.Keys)))
	}
	for _, column := range m.staged {
		switch {
		case slices.Contains(t.Keys, column):
		case slices.Contains(t.identities, t.Columns[column].Name):
			m.fixed = append(m.fixed, column)
		default:
			m.settable = append(m.settable, column)
		}
	}
	for n := 0; m.ordinal == ""; n++ {
		name := fmt.Sprint("levada_row_", n)
		if !slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Name == name }) {
			m.ordinal = name
		}
	}
	shape := fnv.New64a()
	fmt.Fprint(shape, t.table, m.ordinal, t.list("", m.staged), t.types)
	m.stage = fmt.Sprintf("pg_temp.levada_stage_%x", shape.Sum64())
	return m
}

func (m *merge) run(ctx context.Context, rows dialect.RowSource) (int64, error) {
	err := m.link.run(ctx, fmt.Sprintf(
		"CREATE TEMP TABLE IF NOT EXISTS %[1]s ON COMMIT DROP AS SELECT %[2]s, 0::bigint AS %[3]s FROM %[4]s WITH NO DATA; TRUNCATE %[1]s",
		m.stage, m.list("", m.staged), m.ordinal, m.table))
	if err != nil {
		return 0, err
	}
	e := newEncoder(m.target, m.staged, m.ordinal)
	sent, _, err := m.link.copyIn(ctx, m.stage, e, rows)
	if err != nil || sent == 0 {
		return sent, err
	}
	for _, s := range e.plan {
		if s.sawNull && slices.Contains(m.Keys, s.column) {
			m.nullKeys = append(m.nullKeys, s.column)
		}
	}
	return sent, blame(m.apply(ctx, sent), m.Columns)
}

func (m *merge) apply(ctx context.Context, sent int64) error {
	if sent > analyzeAbove && len(m.Keys) > 0 {
		if err := m.link.run(ctx, "ANALYZE "+m.stage+" ("+m.list("", m.Keys)+", "+m.ordinal+")"); err != nil {
			return err
		}
	}
	switch m.Statement {
	case dialect.Insert:
		done, err := m.link.script(ctx, m.insert(m.stage))
		if err != nil {
			return err
		}
		return m.checkInserted(ctx, m.link, sent, done.count())
	case dialect.InsertIgnore:
		return m.insertMissing(ctx)
	case dialect.Upsert:
		return m.upsert(ctx)
	}
	for _, match := range m.matches() {
		if err := m.change(ctx, match); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) insert(source string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s s ORDER BY s.%s",
		m.table, m.list("", m.staged), m.list("s.", m.staged), source, m.ordinal)
}

// winners selects the last row of each key.
func (m *merge) winners() string {
	groups := m.list("", m.Keys)
	if m.Statement == dialect.Upsert && len(m.nullKeys) > 0 {
		// To a unique index, each key with a NULL in it is a new one.
		groups += ", CASE WHEN " + m.anyNull("") + " THEN " + m.ordinal + " END"
	}
	return fmt.Sprintf("(SELECT * FROM %[1]s WHERE %[2]s IN (SELECT max(%[2]s) FROM %[1]s GROUP BY %[3]s))", m.stage, m.ordinal, groups)
}

func (m *merge) anyNull(prefix string) string {
	return "(" + m.spell(m.nullKeys, " OR ", func(name string) string { return prefix + name + " IS NULL" }) + ")"
}

// matches returns the conditions that pair s with t: one for whole keys and,
// if there are any, one for keys with NULLs.
func (m *merge) matches() []string {
	equal := func(name string) string { return "t." + name + " = s." + name }
	whole := m.spell(m.Keys, " AND ", equal)
	if len(m.nullKeys) == 0 {
		return []string{whole}
	}
	// Arrays take NULLs as equal and, unlike IS NOT DISTINCT FROM, can be hashed.
	conditions := []string{m.anyNull("t."), m.anyNull("s."), m.spell(m.nullKeys, " AND ", func(name string) string {
		return fmt.Sprintf("ARRAY[t.%[1]s] = ARRAY[s.%[1]s] AND (t.%[1]s IS NULL) = (s.%[1]s IS NULL)", name)
	})}
	for _, key := range m.Keys {
		if !slices.Contains(m.nullKeys, key) {
			conditions = append(conditions, equal(quote(m.Columns[key].Name)))
		}
	}
	return []string{whole, strings.Join(conditions, " AND ")}
}

func (m *merge) assignments(source string) string {
	return m.spell(m.settable, ", ", func(name string) string { return name + " = " + source + "." + name })
}

func (m *merge) insertMissing(ctx context.Context) error {
	if len(m.Keys) == 0 {
		return m.link.run(ctx, m.insert(m.stage)+" ON CONFLICT DO NOTHING")
	}
	err := m.link.run(ctx, m.insert(m.stage)+" ON CONFLICT ("+m.list("", m.Keys)+") DO NOTHING")
	if err != nil || m.triggers&onInsert == 0 {
		return err
	}
	absent := fmt.Sprintf("%s s WHERE NOT EXISTS (SELECT FROM %s t WHERE %s)", m.stage, m.table, m.matches()[0])
	if len(m.nullKeys) > 0 {
		absent += " AND NOT " + m.anyNull("s.")
	}
	if missing, err := m.count(ctx, absent); err != nil || missing == 0 {
		return err
	}
	return m.skipped()
}

func (m *merge) upsert(ctx context.Context) error {
	var err error
	if len(m.settable) == 0 {
		err = m.insertMissing(ctx)
	} else {
		err = m.counted(ctx, onInsert|onUpdate, m.winners()+" s",
			m.insert(m.winners())+" ON CONFLICT ("+m.list("", m.Keys)+") DO UPDATE SET "+m.assignments("excluded"))
	}
	if err != nil {
		return err
	}
	return m.checkFixed(ctx, m.matches()[0])
}

// change updates or deletes the rows that match.
func (m *merge) change(ctx context.Context, match string) error {
	matching := fmt.Sprintf("%s t WHERE EXISTS (SELECT FROM %s s WHERE %s)", m.table, m.stage, match)
	if m.Statement == dialect.Delete {
		return m.counted(ctx, onDelete, matching, "DELETE FROM "+matching)
	}
	if err := m.checkFixed(ctx, match); err != nil || len(m.settable) == 0 {
		return err
	}
	return m.counted(ctx, onUpdate, matching,
		fmt.Sprintf("UPDATE %s t SET %s FROM %s s WHERE %s", m.table, m.assignments("s"), m.winners(), match))
}

// counted runs a statement that must affect as many rows as expected selects.
func (m *merge) counted(ctx context.Context, events int64, expected, statement string) error {
	if m.triggers&events == 0 {
		return m.link.run(ctx, statement)
	}
	want, err := m.count(ctx, expected)
	if err != nil {
		return err
	}
	done, err := m.link.script(ctx, statement)
	if err == nil && done.count() < want {
		return m.skipped()
	}
	return err
}

// checkFixed refuses a row that would change what no UPDATE may change.
func (m *merge) checkFixed(ctx context.Context, match string) error {
	for _, column := range m.fixed {
		name := m.Columns[column].Name
		differing, err := m.count(ctx, fmt.Sprintf("%s t, %s s WHERE %s AND t.%[4]s IS DISTINCT FROM s.%[4]s", m.table, m.winners(), match, quote(name)))
		if err != nil {
			return err
		}
		if differing > 0 {
			return errIdentity(name)
		}
	}
	return nil
}

func errIdentity(column string) error {
	return badValue(column, fmt.Errorf("a row's identity cannot be changed while %s is GENERATED ALWAYS", column))
}

func (m *merge) count(ctx context.Context, from string) (int64, error) {
	found, err := m.link.script(ctx, "SELECT count(*) FROM "+from)
	if err != nil {
		return 0, err
	}
	return number(found.rows[0][0]), nil
}
