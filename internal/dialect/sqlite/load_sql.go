package sqlite

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// loadSQL is the statement that a load runs for each row.
type loadSQL struct {
	write string
	// sources gives the index in a row of each parameter of write.
	sources []int
	// witness counts the rows that a key matches, or is the plain insert.
	witness string
}

// spellLoad overrides the table's conflict clauses only where it may have some,
// because OR ABORT also overrides the INSERT OR IGNORE in a trigger's body.
func spellLoad(load dialect.Load, target *table, conflictClauses bool) (loadSQL, error) {
	var all, others []int
	for i := range load.Columns {
		if all = append(all, i); !slices.Contains(load.Keys, i) {
			others = append(others, i)
		}
	}
	// list spells a pattern for each column, in which @ stands for its name.
	list := func(columns []int, pattern, separator string) string {
		parts := make([]string, len(columns))
		for i, column := range columns {
			parts[i] = strings.ReplaceAll(pattern, "@", quote(load.Columns[column].Name))
		}
		return strings.Join(parts, separator)
	}
	table, abort := quoteTable(load.Table), ""
	if conflictClauses {
		abort = " OR ABORT"
	}
	// The alias keeps a table named "excluded" apart from the new row.
	insert := "INSERT" + abort + " INTO " + table + " AS target (" + list(all, "@", ", ") + ") VALUES (" + list(all, "?", ", ") + ")"
	switch load.Statement {
	case dialect.Insert:
		return loadSQL{insert, all, insert}, nil
	case dialect.InsertIgnore:
		if len(load.Keys) > 0 {
			return loadSQL{insert + " ON CONFLICT (" + list(load.Keys, "@", ", ") + ") DO NOTHING", all, insert}, nil
		}
		return loadSQL{insert + " ON CONFLICT DO NOTHING", all, insert}, nil
	}
	if len(load.Keys) == 0 {
		return loadSQL{}, dialect.Errorf(dialect.BadStatement, "%s of %s needs key columns", load.Statement, load.Table)
	}
	where := " WHERE " + list(load.Keys, "@ IS ?", " AND ")
	count := "SELECT count(*) FROM " + table + where
	switch load.Statement {
	case dialect.Upsert:
		if len(others) == 0 {
			others = load.Keys
		}
		conflict := " ON CONFLICT (" + list(load.Keys, "@", ", ") + ") DO UPDATE SET "
		return loadSQL{insert + conflict + list(others, "@ = excluded.@", ", "), all, insert}, nil
	case dialect.Update:
		set := list(others, "@ = ?", ", ")
		if len(others) == 0 {
			set = list(load.Keys, "@ = @", ", ")
		}
		return loadSQL{"UPDATE" + abort + " " + table + " SET " + set + where, slices.Concat(others, load.Keys), count}, nil
	case dialect.Delete:
		return loadSQL{"DELETE FROM " + table + where, load.Keys, count}, nil
	case dialect.DeleteOne:
		// The first comparison is for an index, and the second is exact.
		where = " WHERE " + list(load.Keys, "@ IS ?", " AND ") + " AND " + list(load.Keys, "@ IS ? COLLATE BINARY", " AND ")
		locator := target.locator()
		return loadSQL{"DELETE FROM " + table + " WHERE (" + locator + ") = (SELECT " + locator + " FROM " + table + where + " LIMIT 1)",
			slices.Concat(load.Keys, load.Keys), count}, nil
	}
	return loadSQL{}, dialect.Errorf(dialect.BadStatement, "%q is not a statement of a load", load.Statement)
}

// locator spells what tells one row from all others.
func (t *table) locator() string {
	var key []string
	for _, c := range t.Columns {
		if c.NotNull && slices.Contains(t.PrimaryKey, c.Name) {
			key = append(key, quote(c.Name))
		}
	}
	if len(key) > 0 && len(key) == len(t.PrimaryKey) { // as in every table with no rowid
		return strings.Join(key, ", ")
	}
	for _, name := range []string{"rowid", "oid"} {
		if !slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) }) {
			return name
		}
	}
	return "_rowid_"
}
