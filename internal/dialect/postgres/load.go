package postgres

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The bits of pg_trigger.tgtype that say what a trigger fires on.
const (
	onInsert = 4
	onDelete = 8
	onUpdate = 16
)

// insertedSQL counts the rows that this transaction has put into a family.
const insertedSQL = `(SELECT sum(pg_catalog.pg_stat_get_xact_tuples_inserted(member)) FROM family)`

// targetSQL finds the row triggers that run BEFORE (3) or INSTEAD (65), and so
// can skip a row. The one that skips an update that changes nothing is harmless.
// It also finds the rules on INSERT (3), which COPY would ignore.
const targetSQL = `SELECT relkind = 'v' OR EXISTS (SELECT FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_type = '3' AND ev_enabled IN ('O', 'A')),
	relhasrules, pg_catalog.row_security_active(c.oid),
	(SELECT bit_or(tgtype) FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (ARRAY(SELECT member FROM family))
		AND (tgtype & 3 = 3 OR tgtype & 65 = 65) AND tgfoid <> 'pg_catalog.suppress_redundant_updates_trigger'::pg_catalog.regproc),
	(SELECT coalesce(json_agg(attname), '[]') FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attidentity = 'a'),
	` + insertedSQL + ` FROM pg_catalog.pg_class c WHERE c.oid = $1`

// target is a load's table as it is now, locked against change.
type target struct {
	dialect.Load
	// table is quoted.
	table string
	types []typeInfo
	// indirect says that COPY does not write here as INSERT does: a view, or a
	// table with a rule or under row security.
	indirect bool
	// triggers has a bit for each statement whose rows a trigger or a rule may skip.
	triggers int64
	// identities are the GENERATED ALWAYS AS IDENTITY columns.
	identities []string
	// inserted is insertedSQL before the load.
	inserted int64
}

func (c *conn) Load(ctx context.Context, load dialect.Load, rows dialect.RowSource) (int64, error) {
	if err := checkLoad(load); err != nil {
		return 0, err
	}
	if err := c.inTransaction(ctx); err != nil {
		return 0, err
	}
	t, err := c.inspect(ctx, load)
	if err != nil {
		return 0, err
	}
	inserts := load.Statement == dialect.Insert || load.Statement == dialect.InsertIgnore
	if load.Frequent && !inserts || load.Statement == dialect.DeleteOne {
		return c.link.unnest(ctx, t, rows)
	}
	if load.Statement != dialect.Insert || t.indirect {
		return newMerge(c.link, t).run(ctx, rows)
	}
	every := indexes(load.Columns)
	sent, stored, err := c.link.copyIn(ctx, t.table, newEncoder(t, every, ""), rows)
	if err != nil {
		return sent, err
	}
	return sent, t.checkInserted(ctx, c.link, sent, stored)
}

func checkLoad(load dialect.Load) error {
	needsKeys := []dialect.Statement{dialect.Upsert, dialect.Update, dialect.Delete, dialect.DeleteOne}
	switch {
	case len(load.Columns) == 0:
		return dialect.Errorf(dialect.BadStatement, "a load of %s needs at least one column", load.Table)
	case slices.ContainsFunc(load.Keys, func(key int) bool { return key < 0 || key >= len(load.Columns) }):
		return dialect.Errorf(dialect.BadStatement, "a key of %s is not among the columns to load", load.Table)
	case load.Statement == dialect.Insert || load.Statement == dialect.InsertIgnore:
	case !slices.Contains(needsKeys, load.Statement):
		return dialect.Errorf(dialect.BadStatement, "%q is not a statement that can be loaded", load.Statement)
	case len(load.Keys) == 0:
		return dialect.Errorf(dialect.BadStatement, "%s on %s needs key columns", load.Statement, load.Table)
	}
	return nil
}

// inspect does not trust the load's columns to be current: binary data for one
// type is often valid, and wrong, as another.
func (c *conn) inspect(ctx context.Context, load dialect.Load) (*target, error) {
	t := &target{Load: load, table: quoteTable(load.Table)}
	// This is prepared and never run, so it needs no privilege.
	sql := "SELECT " + t.list("", indexes(load.Columns)) + " FROM " + t.table
	err := checkSQL(sql)
	if err == nil {
		_, t.types, err = c.prepare(ctx, &pgproto3.Parse{Query: sql})
	}
	if err != nil {
		return nil, err
	}
	for i, column := range load.Columns {
		if now := t.types[i]; !holdsSame(column.Type, now.describe(now.sql)) {
			return nil, dialect.Errorf(dialect.BadStatement, "column %s of %s has changed from %s to %s; run again to use the new type",
				column.Name, load.Table, column.Type.SQL, now.sql)
		}
	}
	row, known := c.link.targets.Recall(load)
	if !known {
		facts, err := c.link.ask(ctx, familySQL+targetSQL, t.table)
		if err != nil {
			return nil, err
		}
		row = facts.rows[0]
	}
	rewritten, hasRules, secured := row[0] == "t", row[1] == "t", row[2] == "t"
	if secured && (load.Statement == dialect.Update || load.Statement == dialect.Delete || load.Statement == dialect.DeleteOne) {
		return nil, dialect.Errorf(dialect.Denied, "%s would pass over the rows of %s that row-level security hides; %s", load.Statement, load.Table, bypassHint)
	}
	t.indirect, t.triggers, t.inserted = rewritten || secured, number(row[3]), number(row[5])
	if hasRules { // as every view has
		t.triggers = onInsert | onDelete | onUpdate
	}
	if t.triggers&onInsert == 0 { // otherwise the count of rows must be fresh
		c.link.targets.Keep(load, row)
	}
	if err := json.Unmarshal([]byte(row[4]), &t.identities); err != nil {
		return nil, c.link.abandon(err)
	}
	return t, nil
}

func holdsSame(a, b schema.Type) bool {
	for _, t := range []*schema.Type{&a, &b} {
		t.SQL, t.Special, t.MaxBytes = "", nil, 0
	}
	return reflect.DeepEqual(a, b)
}

// checkInserted compares the rows sent with those that the server counted. A
// trigger or a rule that moves a row to an heir of the table keeps it out of that count.
func (t *target) checkInserted(ctx context.Context, l *link, sent, stored int64) error {
	if stored == sent {
		return nil
	}
	now, err := l.ask(ctx, familySQL+"SELECT "+insertedSQL, t.table)
	if err != nil || number(now.rows[0][0])-t.inserted == sent {
		return err
	}
	return t.skipped()
}

func (t *target) skipped() error {
	return dialect.Errorf(dialect.BadData, "a trigger or a rule on %s skipped the row without an error", t.Table)
}

// list spells the given columns, each after prefix.
func (t *target) list(prefix string, columns []int) string {
	return t.spell(columns, ", ", func(name string) string { return prefix + name })
}

// spell joins what format makes of the quoted names of the given columns.
func (t *target) spell(columns []int, separator string, format func(name string) string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = format(quote(t.Columns[column].Name))
	}
	return strings.Join(parts, separator)
}

func indexes(columns []schema.Column) []int {
	all := make([]int, len(columns))
	for i := range all {
		all[i] = i
	}
	return all
}
