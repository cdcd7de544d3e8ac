package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

const attachmentsSQL = `SELECT tgrelid AS relation, 'trigger' AS kind, tgname AS name, tgenabled IN ('O', 'A') AS enabled FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT polrelid, 'policy', polname, true FROM pg_policy
UNION ALL SELECT ev_class, 'rule', rulename, true FROM pg_rewrite WHERE ev_type <> '1'
UNION ALL SELECT stxrelid, 'extended statistics', stxname, true FROM pg_statistic_ext
ORDER BY kind, name`

// readAttachments reads what belongs to a table and goes to no target.
func (r *catalogueReader) readAttachments(ctx context.Context) error {
	return r.link.each(ctx, attachmentsSQL, func(e entry) {
		switch t := r.tables[e.text("relation")]; {
		case t == nil:
		case e.text("kind") == "trigger":
			t.Triggers = append(t.Triggers, schema.Trigger{Name: e.text("name"), Enabled: e.is("enabled")})
		default:
			t.lackIf(true, e.text("kind")+" "+e.text("name"), false)
		}
	})
}

const othersSQL = `SELECT tableoid::regclass AS class, oid, pronamespace AS namespace, proname::text AS name,
	CASE prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END AS kind FROM pg_proc WHERE oid >= ` + firstUserOID + `
UNION ALL SELECT tableoid, oid, oprnamespace, oprname, 'operator' FROM pg_operator WHERE oid >= ` + firstUserOID + `
UNION ALL SELECT tableoid, oid, opcnamespace, opcname, 'operator class' FROM pg_opclass
UNION ALL SELECT tableoid, oid, cfgnamespace, cfgname, 'text search configuration' FROM pg_ts_config
UNION ALL SELECT tableoid, oid, dictnamespace, dictname, 'text search dictionary' FROM pg_ts_dict
UNION ALL SELECT tableoid, oid, 0, format_type(castsource, NULL) || ' to ' || format_type(casttarget, NULL), 'cast' FROM pg_cast
	WHERE oid >= ` + firstUserOID + ` AND (SELECT typtype <> 'm' FROM pg_type t WHERE t.oid = casttarget)
UNION ALL SELECT tableoid, oid, 0, evtname, 'event trigger' FROM pg_event_trigger
UNION ALL SELECT tableoid, oid, 0, pubname, 'publication' FROM pg_publication WHERE pubname !~ '^levada_'
UNION ALL SELECT tableoid, oid, 0, srvname, 'foreign server' FROM pg_foreign_server
UNION ALL SELECT 0, 0, 0, current_database(), 'large objects of database' WHERE EXISTS (SELECT FROM pg_largeobject_metadata)
UNION ALL SELECT 0, 0, 0, current_database(), 'grants on the tables of database' WHERE EXISTS (SELECT FROM pg_class
	WHERE oid >= ` + firstUserOID + ` AND relkind IN ('r', 'p') AND EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee <> relowner))`

func (r *catalogueReader) readOthers(ctx context.Context) error {
	others := r.catalogue.Others
	err := r.link.each(ctx, othersSQL, func(e entry) {
		name, users := r.name(e, "namespace", "name")
		if _, member := r.owners[address{e.text("class"), e.text("oid"), "0"}]; users && !member {
			others = append(others, schema.Object{Kind: e.text("kind"), Name: name})
		}
	})
	slices.SortFunc(others, func(a, b schema.Object) int {
		return cmp.Or(strings.Compare(a.Kind, b.Kind), compareNames(a.Name, b.Name))
	})
	r.catalogue.Others = slices.Compact(others)
	return err
}
