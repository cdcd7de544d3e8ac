package postgres

import (
	"context"
	"fmt"

	"github.com/levada-flow/levada/internal/dialect"
)

// captureSQL knows that Amazon's service grants replication through a role.
const captureSQL = `SELECT pg_catalog.current_setting('wal_level') = 'logical' AS logical,
	pg_catalog.current_setting('max_replication_slots')::int > (SELECT count(*) FROM pg_catalog.pg_replication_slots) AS slot,
	pg_catalog.current_setting('max_wal_senders')::int > (SELECT count(*) FROM pg_catalog.pg_stat_replication) AS sender,
	EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = session_user AND (rolreplication OR rolsuper)
		OR rolname = 'rds_replication' AND pg_catalog.pg_has_role(oid, 'USAGE')) AS replicates,
	pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE') AS publishes,
	NOT pg_catalog.pg_is_in_recovery() AS is_primary,
	count(*) FILTER (WHERE NOT owned) AS unowned, min(name) FILTER (WHERE NOT owned) AS first_unowned,
	count(*) FILTER (WHERE NOT logged) AS unlogged, min(name) FILTER (WHERE NOT logged) AS first_unlogged,
	count(*) FILTER (WHERE NOT identified) AS keyless, min(name) FILTER (WHERE NOT identified) AS first_keyless
FROM (SELECT nspname || '.' || relname AS name, pg_catalog.pg_has_role(relowner, 'USAGE') AS owned, relpersistence = 'p' AS logged,
		relreplident = 'f' OR EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = c.oid AND indimmediate
			AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident)) AS identified
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
	WHERE relkind = 'r' AND relpersistence <> 't' AND c.oid >= ` + firstUserOID + ` AND nspname <> 'information_schema'
		AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')) tables`

func (c *conn) Capture(ctx context.Context) ([]dialect.Requirement, error) {
	if err := c.settle(ctx); err != nil {
		return nil, err
	}
	e, err := c.link.first(ctx, captureSQL)
	if err != nil {
		return nil, err
	}
	var needs []dialect.Requirement
	need := func(what string, met bool, fix string) {
		if met {
			fix = ""
		}
		needs = append(needs, dialect.Requirement{What: what, Met: met, Fix: fix})
	}
	ofEveryTable := func(what, failing, fix string) {
		if more := e.number(failing) - 1; more > 0 {
			fix += fmt.Sprintf(" %s and %d more", e.text("first_"+failing), more)
		} else {
			fix += " " + e.text("first_"+failing)
		}
		need(what, e.number(failing) == 0, fix)
	}
	need("wal_level is logical", e.is("logical"), "set wal_level = logical and restart the server")
	need("a replication slot is free", e.is("slot"), "drop an unused slot, or raise max_replication_slots and restart the server")
	need("a WAL sender is free", e.is("sender"), "raise max_wal_senders and restart the server")
	need("the server is a primary", e.is("is_primary"), "name the primary in the URL")
	need("the user has REPLICATION", e.is("replicates"), "run ALTER ROLE ... REPLICATION, or grant the service's replication role")
	need("the user may create a publication", e.is("publishes"), "grant the user CREATE on the database")
	ofEveryTable("the user owns every table", "unowned", "grant the user the role that owns")
	ofEveryTable("every table is logged", "unlogged", "run ALTER TABLE ... SET LOGGED on")
	ofEveryTable("every table has a replica identity", "keyless", "add a primary key or REPLICA IDENTITY FULL to")
	return needs, nil
}
