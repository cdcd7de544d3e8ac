package postgres

import (
	"context"
	"slices"
	"strings"
)

// changesSQL counts the rows that sessions have reported writing in this database,
// those of the catalogue too, so that DDL and TRUNCATE count.
const changesSQL = `SELECT pg_catalog.concat_ws(' ', pg_catalog.pg_stat_get_db_tuples_inserted(oid), pg_catalog.pg_stat_get_db_tuples_updated(oid),
	pg_catalog.pg_stat_get_db_tuples_deleted(oid), pg_catalog.pg_stat_get_db_stat_reset_time(oid)) AS changes
FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()`

// circumstancesSQL has in its epoch the time at which a crash last reset the
// statistics, and emptied the unlogged tables. Autovacuum has no user.
const circumstancesSQL = `SELECT pg_catalog.concat_ws(' ', oid, pg_catalog.pg_postmaster_start_time(), pg_catalog.pg_stat_get_bgwriter_stat_reset_time()) AS epoch,
	pg_catalog.pg_is_in_recovery() AS standby,
	pg_catalog.current_setting('server_version_num')::int >= 150000 AND pg_catalog.current_setting('track_counts')::boolean
		AND NOT EXISTS (SELECT FROM pg_catalog.pg_db_role_setting WHERE setconfig::text ILIKE '%track_counts%') AS counting,
	ARRAY(SELECT pid FROM pg_catalog.pg_stat_activity WHERE datid = d.oid AND usesysid IS NOT NULL) AS sessions
FROM pg_catalog.pg_database d WHERE datname = pg_catalog.current_database()`

// takeMark has two proofs that nothing changed, and needs the count of changes
// from just before the snapshot.
//
//  1. Equal snapshots see the same. But every database of the server moves them
//     on, the target's too. A standby does not show which transactions are open.
//  2. From release 15, a session reports its writes before it leaves. So if no other
//     is in the database, the count covers all that the snapshot sees, and if the
//     count has not moved since before the snapshot, it covers nothing more.
func (v *view) takeMark(ctx context.Context, exporter *link, before string) (string, error) {
	now, err := exporter.first(ctx, circumstancesSQL)
	if err != nil {
		return "", err
	}
	after, err := exporter.first(ctx, changesSQL)
	if err != nil {
		return "", err
	}
	alone := !slices.ContainsFunc(now.numbers("sessions"), func(pid string) bool {
		_, harmless := v.db.harmless.Load(pid)
		return !harmless
	})
	proof := "snapshot " + v.sees
	switch bounds := strings.Split(v.sees, ":"); {
	case now.is("standby") && bounds[0] != bounds[1]:
		return "", nil
	case !now.is("standby") && now.is("counting") && alone && after.text("changes") == before:
		proof = "changes " + before
	}
	return digest(now.text("epoch") + " " + proof), nil
}
