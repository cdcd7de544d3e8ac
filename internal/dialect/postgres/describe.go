package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// familySQL defines family as the table $1 and all its partitions and heirs.
const familySQL = `WITH RECURSIVE family (member) AS (
	SELECT $1::pg_catalog.regclass::pg_catalog.oid UNION SELECT inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = member) `

// requiredSQL is true of a row of pg_attribute that holds no NULL. From release 18,
// NOT NULL may be NOT VALID.
const requiredSQL = `attnotnull AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint
	WHERE conrelid = attrelid AND contype = 'n' AND conkey[1] = attnum AND NOT convalidated)`

// traitsSQL follows familySQL, and lists what some member of the family is or has.
const traitsSQL = `SELECT 'foreign', '', '' FROM pg_catalog.pg_foreign_table WHERE ftrelid IN (SELECT member FROM family)
UNION SELECT 'unique', '', '' FROM pg_catalog.pg_index WHERE indisunique AND indrelid IN (SELECT member FROM family)
UNION SELECT 'unlogged', nspname::text, relname::text FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
	WHERE relkind = 'r' AND relpersistence = 'u' AND c.oid IN (SELECT member FROM family)
UNION SELECT 'nullable', attname::text, '' FROM pg_catalog.pg_attribute
	WHERE attnum > 0 AND NOT (` + requiredSQL + `) AND attrelid IN (SELECT member FROM family WHERE member <> $1)`

// columnsSQL follows each domain down to its base type, collecting NOT NULL
// and defaults on the way. OFFSET 0 keeps the server from scanning every type.
const columnsSQL = `WITH RECURSIVE columns (place, name, type, modifier, required, defaulted, computed) AS (
	SELECT attnum, attname, atttypid, atttypmod, ` + requiredSQL + `, atthasdef OR attidentity <> '', attgenerated <> ''
	FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT place, name, typbasetype, typtypmod, required OR typnotnull, defaulted OR typdefault IS NOT NULL, computed
	FROM columns, LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = type AND typtype = 'd' OFFSET 0) domain)
SELECT name, type, modifier, pg_catalog.format_type(type, modifier), required, defaulted, computed,
	(SELECT pg_catalog.array_position(conkey, place) FROM pg_catalog.pg_constraint WHERE conrelid = $1 AND contype = 'p')
FROM columns WHERE (SELECT typtype FROM pg_catalog.pg_type WHERE oid = type) <> 'd' ORDER BY place`

func (c *conn) Describe(ctx context.Context, name schema.TableName) (*schema.Table, error) {
	table, err := c.describeTable(ctx, name)
	return table, c.link.explainEncoding(ctx, err)
}

func (c *conn) describeTable(ctx context.Context, name schema.TableName) (*schema.Table, error) {
	if err := c.settle(ctx); err != nil {
		return nil, err
	}
	name, oid, err := c.findTable(ctx, name)
	if err != nil {
		return nil, err
	}
	traits, err := c.link.ask(ctx, familySQL+traitsSQL, oid)
	if err != nil {
		return nil, err
	}
	columns, err := c.link.ask(ctx, columnsSQL, oid)
	if err != nil {
		return nil, err
	}
	table := &schema.Table{Name: name, Transactional: true}
	nullInHeirs := map[string]bool{}
	for _, row := range traits.rows {
		switch row[0] {
		case "foreign":
			table.Transactional = false
		case "unique":
			table.Unique = true
		case "unlogged":
			table.Unlogged = schema.TableName{Schema: row[1], Name: row[2]}
		case "nullable":
			nullInHeirs[row[1]] = true
		}
	}
	key := map[int64]string{}
	for _, row := range columns.rows {
		id := c.link.typeID(uint32(number(row[1])), int32(number(row[2])))
		table.Columns = append(table.Columns, schema.Column{
			Name: row[0], Type: id.describeIn(c.link.pg.ParameterStatus("server_encoding"), row[3]),
			NotNull: row[4] == "t", HasDefault: row[5] == "t", Generated: row[6] == "t", NullInHeirs: nullInHeirs[row[0]],
		})
		if row[7] != "" {
			key[number(row[7])] = row[0]
		}
	}
	for place := range int64(len(key)) {
		table.PrimaryKey = append(table.PrimaryKey, key[place+1])
	}
	return table, nil
}

func (c *conn) Identify(ctx context.Context) (dialect.Identity, error) {
	if err := c.settle(ctx); err != nil {
		return "", err
	}
	name, system, err := c.link.identify(ctx)
	if err != nil {
		return "", err
	}
	return dialect.NewIdentity("postgres", name, system), nil
}

// identify leaves system empty where the user may not see it.
func (l *link) identify(ctx context.Context) (database, system string, err error) {
	// Asking first spares a snapshot's transaction an error.
	e, err := l.first(ctx, `SELECT pg_catalog.current_database() AS name,
		pg_catalog.has_function_privilege(pg_catalog.to_regprocedure('pg_catalog.pg_control_system()')::oid, 'EXECUTE') AS allowed`)
	if err != nil {
		return "", "", err
	}
	if database = e.text("name"); !e.is("allowed") {
		return database, "", nil
	}
	if e, err = l.first(ctx, "SELECT system_identifier FROM pg_catalog.pg_control_system()"); err != nil {
		return "", "", err
	}
	return database, e.text("system_identifier"), nil
}

// findTable returns a table's full name and its oid. A name with no schema is
// looked for along the search path.
func (c *conn) findTable(ctx context.Context, name schema.TableName) (schema.TableName, string, error) {
	for _, matches := range []string{`%s = %s`, `lower(%s::text COLLATE "default") = lower(%s)`} {
		inSchema, args := "pg_catalog.pg_table_is_visible(c.oid)", []string{name.Name}
		if name.Schema != "" {
			inSchema, args = fmt.Sprintf(matches, "nspname", "$2"), append(args, name.Schema)
		}
		found, err := c.link.ask(ctx, `SELECT nspname, relname, c.oid
			FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
			WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND `+fmt.Sprintf(matches, "relname", "$1")+` AND `+inSchema, args...)
		if err != nil {
			return name, "", err
		}
		if len(found.rows) == 1 {
			row := found.rows[0]
			return schema.TableName{Schema: row[0], Name: row[1]}, row[2], nil
		}
		var names []string
		for _, row := range found.rows {
			names = append(names, row[0]+"."+row[1])
		}
		if slices.Sort(names); len(names) > 0 {
			return name, "", dialect.Errorf(dialect.Missing, "table %s does not exist in that letter case; write one of %s", name, strings.Join(names, ", "))
		}
	}
	return name, "", dialect.Errorf(dialect.Missing, "table %s does not exist", name)
}

// number reads an integer that the server spelled. NULL is 0.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
