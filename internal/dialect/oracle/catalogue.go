package oracle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// cataloguer is one call of Catalogue. It reads only ALL_ and USER_ views, which need no privilege.
type cataloguer struct {
	*schema.Catalogue
	link    *link
	schemas []string
	tables  map[schema.TableName]*schema.Definition
	// stamps has the number of each object.
	stamps    map[schema.TableName]string
	sequences map[schema.TableName]*sequence
	// parts has the columns of each constraint, and indexes each index by its own name.
	parts   map[schema.TableName][]string
	indexes map[schema.TableName]*indexFacts
	// order has the indexes as they were found.
	order []*indexFacts
}

// nativeTable is what only Oracle has of a table.
type nativeTable struct {
	// keyword is how DROP names it.
	keyword string
}

// reading is a query, in which {column} stands for a test that the column has one
// of the schemas, and what to do with each of its rows.
type reading struct {
	sql   string
	visit func(row []string)
}

func (c *conn) Catalogue(ctx context.Context, also func(schema string) bool) (catalogue *schema.Catalogue, err error) {
	err = c.do(ctx, func() error {
		catalogue, err = c.link.catalogue(ctx, also)
		return err
	})
	return catalogue, err
}

// schemas returns the default one and those of users that also accepts, and then the rest.
func (l *link) schemas(ctx context.Context, also func(string) bool) (read, others []string, _ error) {
	users, err := l.texts(ctx, "SELECT username FROM all_users WHERE oracle_maintained = 'N' ORDER BY username")
	read = []string{l.server.schema}
	for _, row := range append(users, []string{publicSchema}) {
		switch name := row[0]; {
		case name == l.server.schema:
		case also != nil && also(name):
			read = append(read, name)
		default:
			others = append(others, name)
		}
	}
	return read, others, err
}

// among spells a test for one of the names. A list has at most 1000.
func among(column string, names []string) string {
	return "(" + dialect.JoinWith(slices.Collect(slices.Chunk(names, 1000)), " OR ", func(some []string) string {
		return column + " IN (" + dialect.JoinWith(some, ", ", quoteText) + ")"
	}) + ")"
}

func (l *link) catalogue(ctx context.Context, also func(string) bool) (_ *schema.Catalogue, err error) {
	r := &cataloguer{
		Catalogue: &schema.Catalogue{}, link: l, tables: map[schema.TableName]*schema.Definition{}, stamps: map[schema.TableName]string{},
		sequences: map[schema.TableName]*sequence{}, parts: map[schema.TableName][]string{}, indexes: map[schema.TableName]*indexFacts{},
	}
	if r.Server, err = l.survey(ctx); err != nil {
		return nil, err
	}
	if r.schemas, _, err = l.schemas(ctx, also); err != nil {
		return nil, err
	}
	for _, step := range slices.Concat(r.tableReadings(), r.columnReadings(), r.keyReadings()) {
		before, rest, filtered := strings.Cut(step.sql, "{")
		if column, after, _ := strings.Cut(rest, "}"); filtered {
			step.sql = before + among(column, r.schemas) + after
		}
		rows, err := l.texts(ctx, step.sql)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			step.visit(row)
		}
	}
	guarded, err := l.policies(ctx)
	r.complete(guarded)
	return r.Catalogue, err
}

func nameOf(row []string) schema.TableName { return schema.TableName{Schema: row[0], Name: row[1]} }

// ofTable is for rows that start with a table's schema and name. It passes over those of tables that are left out.
func (r *cataloguer) ofTable(visit func(table *schema.Definition, facts []string)) func([]string) {
	return func(row []string) {
		if table := r.tables[nameOf(row)]; table != nil {
			visit(table, row[2:])
		}
	}
}

func (r *cataloguer) add(name schema.TableName, form schema.Form, keyword string) *schema.Definition {
	table := &schema.Definition{Name: name, Was: name, Form: form, Transactional: true, Stamp: r.stamps[name], Native: nativeTable{keyword}}
	r.tables[name] = table
	return table
}

func (r *cataloguer) other(kind string, name schema.TableName) {
	r.Others = append(r.Others, schema.Object{Kind: kind, Name: name})
}

func (r *cataloguer) tableReadings() []reading {
	return []reading{
		{`SELECT owner, object_name, object_type, object_id FROM all_objects WHERE {owner} AND owner <> 'PUBLIC' AND secondary = 'N'
AND object_name NOT LIKE 'BIN$%' AND object_name NOT LIKE 'SYS_PLSQL%'
AND object_type IN ('TABLE', 'VIEW', 'MATERIALIZED VIEW', 'PROCEDURE', 'FUNCTION', 'PACKAGE', 'TYPE', 'JOB') ORDER BY owner, object_name, object_type`, r.readObject},
		{`SELECT owner, table_name, num_rows, avg_row_len, partitioned, temporary, iot_type FROM all_all_tables
WHERE {owner} AND dropped = 'NO' AND nested = 'NO' AND secondary = 'N' AND (iot_type IS NULL OR iot_type = 'IOT')
AND table_name NOT LIKE 'MLOG$%' AND table_name NOT LIKE 'RUPD$%' ORDER BY owner, table_name`, r.readTable},
		{"SELECT owner, table_name FROM all_external_tables WHERE {owner}", r.ofTable(func(table *schema.Definition, _ []string) {
			table.Form, table.Transactional = schema.View, false
		})},
		{`SELECT owner, synonym_name FROM all_synonyms WHERE {owner}
AND (owner <> 'PUBLIC' OR table_owner IN (SELECT username FROM all_users WHERE oracle_maintained = 'N'))`, func(row []string) {
			r.add(nameOf(row), schema.View, dialect.When(row[0] == publicSchema, "PUBLIC ")+"SYNONYM")
		}},
		// Statistics may be absent, and leave out LOBs. Segments are told only of the user's own tables.
		{`SELECT USER, COALESCE(l.table_name, s.segment_name), SUM(s.bytes), SUM(CASE WHEN l.table_name IS NOT NULL THEN s.bytes END)
FROM user_segments s LEFT JOIN user_lobs l ON l.segment_name = s.segment_name
WHERE s.segment_type LIKE 'TABLE%' OR l.table_name IS NOT NULL GROUP BY COALESCE(l.table_name, s.segment_name)`, r.ofTable(readSegments)},
		{"SELECT owner, table_name, comments FROM all_tab_comments WHERE {owner} AND comments IS NOT NULL", r.ofTable(func(table *schema.Definition, facts []string) {
			table.Comment = facts[0]
		})},
		{"SELECT table_owner, table_name, trigger_name, status FROM all_triggers WHERE {table_owner} ORDER BY trigger_name", r.ofTable(func(table *schema.Definition, facts []string) {
			table.Triggers = append(table.Triggers, schema.Trigger{Name: facts[0], Enabled: facts[1] == "ENABLED"})
		})},
	}
}

func (r *cataloguer) readObject(row []string) {
	switch name, kind := nameOf(row), row[2]; kind {
	case "TABLE":
		r.stamps[name] = row[3]
	case "VIEW", "MATERIALIZED VIEW":
		r.add(name, schema.View, kind).Stamp = row[3]
	default:
		r.other(strings.ToLower(kind), name)
	}
}

func (r *cataloguer) readTable(row []string) {
	name := nameOf(row)
	if row[5] == "Y" {
		r.other("temporary table", name)
		return
	}
	table := r.tables[name] // a materialized view is a table too
	if table == nil {
		table = r.add(name, schema.Base, "TABLE")
	}
	table.Rows, table.Bytes, table.Partitioned = toInt64(row[2]), toInt64(row[2])*toInt64(row[3]), row[4] == "YES"
	if row[6] != "" {
		table.Lacks = append(table.Lacks, schema.Lack{Subject: "ORGANIZATION INDEX"})
	}
}

func readSegments(table *schema.Definition, facts []string) {
	const usualRow, firstExtents = 100, 1 << 20
	all, lobs := toInt64(facts[0]), toInt64(facts[1])
	if table.Rows == 0 && all-lobs > firstExtents { // statistics of the empty table say no more than none
		table.Rows, table.Bytes = (all-lobs)/usualRow, all-lobs
	}
	if lobs > firstExtents {
		table.Bytes += lobs
	}
}

func (r *cataloguer) complete(guarded policies) {
	r.addPlainIndexes()
	for _, name := range slices.SortedFunc(maps.Keys(r.tables), func(a, b schema.TableName) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	}) {
		table := r.tables[name]
		if len(table.Columns) == 0 { // a synonym for something else, or a view that is not valid
			r.other(strings.ToLower(table.Native.(nativeTable).keyword), name)
			continue
		}
		if guarded[name] != "" {
			table.Lacks = append(table.Lacks, schema.Lack{Subject: "its policy of access or redaction"})
		}
		r.readExpressions(table)
		r.Tables = append(r.Tables, table)
	}
	own := &r.link.server
	for _, name := range r.schemas {
		if name != own.user && name != publicSchema && !own.grants("SELECT ANY TABLE") && !own.grants("READ ANY TABLE") {
			r.PartlySeen = append(r.PartlySeen, name)
		}
	}
}

var _ dialect.ReferrerFinder = (*conn)(nil)

func (c *conn) Referrers(ctx context.Context, also func(schema string) bool) (names []string, err error) {
	err = c.do(ctx, func() error {
		read, others, err := c.link.schemas(ctx, also)
		if err != nil {
			return err
		}
		found, err := c.link.texts(ctx, "SELECT DISTINCT owner FROM all_constraints WHERE constraint_type = 'R' AND "+among("r_owner", read)+" ORDER BY owner")
		for _, row := range found {
			if slices.Contains(others, row[0]) {
				names = append(names, row[0])
			}
		}
		return err
	})
	return names, err
}
