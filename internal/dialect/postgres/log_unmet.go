package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// loggedTable is what decides whether a table can be in a stream.
type loggedTable struct {
	name                                    schema.TableName
	kind, owner                             string
	logged, owned, published, full, virtual bool
	// ofSuperuser says that whoever is granted the owner's role can act as a superuser.
	ofSuperuser bool
	// identity has the columns of the index that is the replica identity. Of the table's
	// generated columns, the log lacks those of unlogged.
	identity, unlogged []string
}

const loggedTablesSQL = `SELECT place, relkind, relpersistence = 'p' AS logged, relreplident = 'f' AS whole,
	pg_catalog.pg_get_userbyid(relowner) AS owner, pg_catalog.pg_has_role(relowner, 'USAGE') AS owned,
	(SELECT rolsuper FROM pg_catalog.pg_roles r WHERE r.oid = relowner) AS of_superuser,
	id IN (SELECT prrelid FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_rel ON prpubid = p.oid WHERE pubname = %s) AS published,
	(SELECT pg_catalog.json_agg(attname) FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute
		ON attrelid = indrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
		WHERE indrelid = id AND indisvalid AND indimmediate AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident)) AS identity,
	(SELECT pg_catalog.json_agg(attname) FROM pg_catalog.pg_attribute WHERE attrelid = id AND NOT attisdropped AND attgenerated = '%s') AS unlogged
FROM wanted LEFT JOIN pg_catalog.pg_class c ON c.oid = id ORDER BY place`

func (l *link) loggedTables(ctx context.Context, stream dialect.Stream) (tables []loggedTable, err error) {
	lacking, seen := "s", map[schema.TableName]bool{}
	if l.logsGenerated() {
		lacking = "v"
	}
	err = l.each(ctx, wantedSQL(stream.Tables)+fmt.Sprintf(loggedTablesSQL, quoteText(stream.Name), lacking), func(e entry) {
		t := loggedTable{
			name: stream.Tables[e.number("place")-1], kind: e.text("relkind"), owner: e.text("owner"),
			logged: e.is("logged"), owned: e.is("owned"), published: e.is("published"), full: e.is("whole"), ofSuperuser: e.is("of_superuser"),
			identity: decoded[[]string](e, "identity"), unlogged: decoded[[]string](e, "unlogged"),
		}
		if t.virtual = lacking == "v" && len(t.unlogged) > 0; !seen[t.name] {
			seen[t.name], tables = true, append(tables, t)
		}
	})
	return tables, err
}

// unmet lists what keeps the table from being published with the old values of some columns, or of all.
func (t loggedTable) unmet(columns []string, all bool) (needs []dialect.Requirement) {
	table := quoteTable(t.name)
	need := func(what, fix string) {
		needs = append(needs, dialect.Requirement{What: "table " + t.name.String() + " " + what, Fix: fix})
	}
	if t.kind != "r" {
		need("exists and holds rows of its own", "leave it out")
		return needs
	}
	if !t.logged {
		need("is logged", "ALTER TABLE "+table+" SET LOGGED")
	}
	toFull := "ALTER TABLE " + table + " REPLICA IDENTITY FULL"
	if t.virtual {
		// The server refuses to update a published table whose replica identity has a virtual column.
		toFull = "leave it out, or give it a key: ALTER TABLE " + table + " ADD PRIMARY KEY (...), REPLICA IDENTITY DEFAULT"
	}
	switch {
	case t.full && t.virtual:
		need("has a replica identity without its virtual column "+t.unlogged[0], toFull)
	case t.full:
	case len(t.identity) == 0:
		need("has a replica identity", toFull)
	case all, slices.ContainsFunc(columns, func(c string) bool { return !slices.Contains(t.identity, c) }),
		slices.ContainsFunc(t.identity, func(c string) bool { return slices.Contains(t.unlogged, c) }):
		need("logs the old values that are needed to find its rows", toFull)
	}
	return needs
}

// publishable fails for a table whose own writes would fail once it is published.
func (l *link) publishable(ctx context.Context, stream dialect.Stream) ([]loggedTable, error) {
	tables, err := l.loggedTables(ctx, stream)
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		if t.kind == "" {
			return nil, dialect.Errorf(dialect.Missing, "table %s does not exist", t.name)
		}
		if needs := t.unmet(nil, false); len(needs) > 0 {
			return nil, dialect.Errorf(dialect.Unusable, "change capture needs that %s: %s", needs[0].What, needs[0].Fix)
		}
	}
	return tables, nil
}

// readinessSQL knows that Amazon's service grants replication through a role.
const readinessSQL = `SELECT session_user AS login, current_user AS role, pg_catalog.current_database() AS database,
	pg_catalog.current_setting('wal_level') = 'logical' AS logical, NOT pg_catalog.pg_is_in_recovery() AS is_primary,
	pg_catalog.current_setting('max_replication_slots') AS slots, pg_catalog.current_setting('max_wal_senders') AS senders,
	(SELECT count(*) FROM pg_catalog.pg_replication_slots WHERE slot_name <> %[1]s) AS used_slots,
	(SELECT count(*) FROM pg_catalog.pg_stat_replication WHERE NOT EXISTS (
		SELECT FROM pg_catalog.pg_replication_slots WHERE slot_name = %[1]s AND active_pid = pid)) AS used_senders,
	EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = session_user AND (rolreplication OR rolsuper)
		OR rolname = 'rds_replication' AND pg_catalog.pg_has_role(oid, 'USAGE')) AS replicates,
	EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = 'rds_replication') AS amazon,
	pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')
		OR EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname = %[1]s) AS publishes,
	pg_catalog.current_setting('synchronous_standby_names') LIKE '%%*%%' AS any_standby,
	EXISTS (SELECT FROM pg_catalog.pg_settings WHERE name = 'max_slot_wal_keep_size' AND setting::bigint BETWEEN 0 AND 1023) AS keeps_little,
	EXISTS (SELECT FROM pg_catalog.pg_settings WHERE name = 'idle_replication_slot_timeout' AND setting::bigint BETWEEN 1 AND 86399) AS keeps_briefly`

func (g *changeLog) Unmet(ctx context.Context, stream dialect.Stream, keys map[schema.TableName][]string) (needs []dialect.Requirement, err error) {
	var e entry
	var tables []loggedTable
	err = g.with(ctx, func(c *conn) (err error) {
		if e, err = c.link.first(ctx, fmt.Sprintf(readinessSQL, quoteText(stream.Name))); err == nil {
			tables, err = c.link.loggedTables(ctx, stream)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	need := func(what string, met bool, fix string) {
		if !met {
			needs = append(needs, dialect.Requirement{What: what, Fix: fix})
		}
	}
	const restart, reload = "; then restart the server", "; SELECT pg_reload_conf()"
	login, role := quote(e.text("login")), quote(e.text("role"))
	replicate := "ALTER ROLE " + login + " REPLICATION"
	if e.is("amazon") {
		replicate = "GRANT rds_replication TO " + login
	}
	need("the server is a primary", e.is("is_primary"), "name the primary in the URL")
	need("wal_level is logical", e.is("logical"), "ALTER SYSTEM SET wal_level = logical"+restart)
	need("a replication slot is free", e.number("used_slots") < e.number("slots"),
		fmt.Sprint("ALTER SYSTEM SET max_replication_slots = ", e.number("slots")+1, restart))
	need("a WAL sender is free", e.number("used_senders") < e.number("senders"),
		fmt.Sprint("ALTER SYSTEM SET max_wal_senders = ", e.number("senders")+1, restart))
	need("a slot may keep at least 1 GB of log", !e.is("keeps_little"), "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB'"+reload)
	need("a slot may be idle for at least a day", !e.is("keeps_briefly"), "ALTER SYSTEM SET idle_replication_slot_timeout = '7d'"+reload)
	need("synchronous_standby_names has no *, by which commits would wait for Levada", !e.is("any_standby"),
		"ALTER SYSTEM SET synchronous_standby_names = 'the names of the standbys'"+reload)
	need("the user has REPLICATION", e.is("replicates"), replicate)
	need("the user may create a publication", e.is("publishes"), "GRANT CREATE ON DATABASE "+quote(e.text("database"))+" TO "+role)
	for _, t := range tables {
		own := "GRANT " + quote(t.owner) + " TO " + role
		if t.ofSuperuser {
			own = "ALTER TABLE " + quoteTable(t.name) + " OWNER TO " + role
		}
		need("the user owns table "+t.name.String(), t.kind != "r" || t.owned || t.published, own)
		columns, asked := keys[t.name]
		needs = append(needs, t.unmet(columns, asked && len(columns) == 0)...)
	}
	return needs, nil
}
