package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

// nativeServer is schema.Server.Native: what a design must know of its target.
type nativeServer struct {
	// path is the schemas of the search path that exist.
	path []string
	// extensions has all that are available, with the schema of those that are installed.
	extensions map[string]string
	// collations are the built-in ones. Like extensions, it is nil if that is not known.
	collations map[string]bool
	// enums has the labels of each, by schema and name.
	enums      map[schema.TableName][]string
	moneyScale int
	// types are the user's, by the name that a result gives them. Only a catalogue has them.
	types map[string]reference
	// schemaComments go by name. Only a catalogue has them.
	schemaComments map[string]string
}

func nativeServerOf(server schema.Server) *nativeServer {
	if native, ok := server.Native.(*nativeServer); ok {
		return native
	}
	return &nativeServer{path: []string{cmp.Or(server.DefaultSchema, "public")}, moneyScale: plainMoneyScale}
}

func (syntax) Typical(string) schema.Server {
	return schema.Server{Engine: "postgres", Product: "PostgreSQL", Version: "17", Major: 17, DefaultSchema: "public", Charset: "UTF8"}
}

const surveySQL = `SELECT pg_catalog.current_setting('server_version') AS version, pg_catalog.current_setting('server_version_num') AS release,
	d.oid, datdba, datname, pg_catalog.current_schema() AS schema, pg_catalog.to_json(pg_catalog.current_schemas(false)) AS path,
	pg_catalog.pg_encoding_to_char(encoding) AS charset,
	coalesce(pg_catalog.to_jsonb(d) ->> 'datlocale', pg_catalog.to_jsonb(d) ->> 'daticulocale', datcollate::text) AS collation,
	(SELECT pg_catalog.json_strip_nulls(pg_catalog.json_object_agg(name, pg_catalog.current_setting(name, true)))
		FROM pg_catalog.unnest('{max_connections, max_locks_per_transaction, shared_buffers, maintenance_work_mem, max_wal_size,
			max_parallel_maintenance_workers, wal_level, fsync, full_page_writes, default_transaction_read_only,
			hot_standby_feedback, max_standby_streaming_delay}'::text[]) name) AS settings,
	(SELECT pg_catalog.json_object_agg(name, coalesce(nspname, '')) FROM pg_catalog.pg_available_extensions()
		LEFT JOIN pg_catalog.pg_extension ON extname = name LEFT JOIN pg_catalog.pg_namespace n ON n.oid = extnamespace) AS extensions,
	(SELECT pg_catalog.json_object_agg(collname, true) FROM pg_catalog.pg_collation
		WHERE collnamespace = 'pg_catalog'::pg_catalog.regnamespace AND collencoding IN (-1, encoding)) AS collations,
	(SELECT pg_catalog.json_object_agg(nspname, pg_catalog.has_schema_privilege(oid, 'CREATE')) FROM pg_catalog.pg_namespace) AS open_schemas,
	pg_catalog.to_json(pg_catalog.has_database_privilege(d.oid, 'CREATE')) AS open_database
FROM pg_catalog.pg_database d WHERE datname = pg_catalog.current_database()`

const enumsSQL = `SELECT nspname, typname,
	(SELECT pg_catalog.json_agg(enumlabel ORDER BY enumsortorder) FROM pg_catalog.pg_enum WHERE enumtypid = t.oid) AS labels
FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = typnamespace WHERE typtype = 'e'`

func (c *conn) Survey(ctx context.Context) (schema.Server, error) {
	if err := c.settle(ctx); err != nil {
		return schema.Server{}, err
	}
	e, err := c.link.first(ctx, surveySQL)
	if err != nil {
		return schema.Server{}, err
	}
	native := &nativeServer{
		path: decoded[[]string](e, "path"), extensions: decoded[map[string]string](e, "extensions"),
		collations: decoded[map[string]bool](e, "collations"), enums: map[schema.TableName][]string{}, moneyScale: c.link.moneyScale,
	}
	version, _, _ := strings.Cut(e.text("version"), " ")
	server := schema.Server{
		Engine: "postgres", Product: "PostgreSQL", Version: version,
		Major: int(e.number("release") / 10000), Minor: int(e.number("release") % 10000),
		Database: e.text("datname"), DefaultSchema: cmp.Or(e.text("schema"), "public"),
		Charset: e.text("charset"), Collation: e.text("collation"), Settings: decoded[map[string]string](e, "settings"), Native: native,
	}
	schemas, database := decoded[map[string]bool](e, "open_schemas"), decoded[bool](e, "open_database")
	server.MayCreate = func(name string) bool {
		open, exists := schemas[name]
		return open || !exists && database
	}
	if _, server.ID, err = c.link.identify(ctx); err != nil {
		return schema.Server{}, err
	}
	if server.ID == "" {
		// Anyone may see these numbers, which the server gave out in its own time.
		server.ID = fmt.Sprintf("%d-%s-%s", server.Major, e.text("oid"), e.text("datdba"))
	}
	return server, c.link.each(ctx, enumsSQL, func(e entry) {
		native.enums[schema.TableName{Schema: e.text("nspname"), Name: e.text("typname")}] = decoded[[]string](e, "labels")
	})
}
