package postgres

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// firstUserOID is above all that comes with the server.
	firstUserOID = "16384"
	// manyTables is when a session's caches have grown enough to be worth dropping.
	manyTables = 1000
)

// catalogueReader reads each system table once, and joins them itself.
//
//  1. It reads in one snapshot, and leaves the session as it was.
//  2. Its search path is empty, so the server spells every name in full.
//  3. It holds few locks at a time, however many tables there are.
type catalogueReader struct {
	link      *link
	catalogue *schema.Catalogue
	// The keys of these are oids.
	schemas    map[string]string
	tables     map[string]*tableReading
	types      map[string]*typeReading
	collations map[string]collationReading
	sequences  map[string]*object

	sequencesByName map[schema.TableName]*object
	// shown and spelled are the names of types on the user's search path, and in full.
	shown, spelled map[typeKey]string
	dependencies
}

type tableReading struct {
	*schema.Definition
	oid    string
	native *nativeTable
	// names and collations are those of the columns, by their numbers.
	names, collations map[string]string
	// collated says that some column's collation is not the database's.
	collated bool
	parents  []*tableReading
	// stored says that it has files, and readable that the user may see all its rows.
	stored, readable bool
}

func (c *conn) Catalogue(ctx context.Context, _ func(string) bool) (*schema.Catalogue, error) {
	server, err := c.Survey(ctx)
	if err != nil {
		return nil, err
	}
	r := &catalogueReader{
		link: c.link, catalogue: &schema.Catalogue{Server: server},
		schemas: map[string]string{}, tables: map[string]*tableReading{}, types: map[string]*typeReading{},
		collations: map[string]collationReading{}, sequences: map[string]*object{}, sequencesByName: map[schema.TableName]*object{},
	}
	begin, end := beginReading, "ROLLBACK"
	if c.link.status != idle {
		begin, end = "SAVEPOINT levada_catalogue; ", "ROLLBACK TO levada_catalogue; RELEASE levada_catalogue"
	}
	if err := c.link.run(ctx, begin+"SET LOCAL jit = off; SET LOCAL quote_all_identifiers = off"); err != nil {
		return nil, err
	}
	err = r.read(ctx)
	if err := cmp.Or(err, c.link.run(ctx, end)); err != nil {
		return nil, c.link.explainEncoding(ctx, err)
	}
	c.link.altered = c.link.altered || len(r.tables) > manyTables
	return r.catalogue, nil
}

func (r *catalogueReader) read(ctx context.Context) error {
	for _, read := range []func(context.Context) error{
		r.readSpellings, r.readSchemas, r.readDependencies, r.readExtensions, r.readCollations, r.readTables, r.readParents,
		r.readSequences, r.readTypes, r.readColumns, r.readIndexes, r.readConstraints, r.readAttachments, r.readOthers, r.readSizes,
	} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	tables := 0
	for _, t := range r.tables {
		if t.Form != schema.View {
			tables++
		}
	}
	for _, t := range r.tables {
		r.complete(t)
		t.native.neighbours = tables
		r.catalogue.Tables = append(r.catalogue.Tables, t.Definition)
	}
	slices.SortFunc(r.catalogue.Tables, func(a, b *schema.Definition) int { return compareNames(a.Name, b.Name) })
	r.listSupports()
	return nil
}

func compareNames(a, b schema.TableName) int {
	return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
}

// since spells a field that came with some release, or else what stands for it.
func (r *catalogueReader) since(major int, field, otherwise string) string {
	if r.catalogue.Server.Major >= major {
		return field
	}
	return otherwise + " AS " + field
}

func (r *catalogueReader) readSchemas(ctx context.Context) error {
	const sql = "SELECT oid, nspname, CASE WHEN oid >= " + firstUserOID + " THEN obj_description(oid, 'pg_namespace') END AS comment FROM pg_namespace"
	comments := map[string]string{}
	nativeServerOf(r.catalogue.Server).schemaComments = comments
	return r.link.each(ctx, sql, func(e entry) {
		r.schemas[e.text("oid")], comments[e.text("nspname")] = e.text("nspname"), e.text("comment")
	})
}

// name joins two fields, and reports whether that is in a schema of the user's.
func (r *catalogueReader) name(e entry, namespace, name string) (schema.TableName, bool) {
	in := r.schemas[e.text(namespace)]
	return schema.TableName{Schema: in, Name: e.text(name)}, !strings.HasPrefix(in, "pg_") && in != "information_schema"
}

// presentSQL is false of what is unlogged on a standby.
const presentSQL = `(relpersistence = 'p' OR NOT pg_is_in_recovery())`

const tablesSQL = `SELECT c.oid, relnamespace, relname, relkind, relpersistence, relispartition, relreplident, relrowsecurity, relfilenode,
	reloftype <> 0 AS typed, reltablespace <> 0 AS placed, (SELECT amname FROM pg_am WHERE oid = relam) AS method,
	to_json(reloptions) AS options, (SELECT to_json(t.reloptions) FROM pg_class t WHERE t.oid = c.reltoastrelid) AS toast_options,
	pg_get_expr(relpartbound, 0) AS bound, CASE relkind WHEN 'p' THEN pg_get_partkeydef(c.oid) END AS key,
	relkind = 'p' AND EXISTS (SELECT FROM pg_partitioned_table JOIN pg_opclass o ON o.oid = ANY (partclass)
		WHERE partrelid = c.oid AND partstrat = 'h' AND opcintype = 'anyenum'::regtype) AS hashes_enum,
	NOT (has_any_column_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')) AS denied,
	has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(c.oid)
		AND ` + presentSQL + ` AS readable
FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND c.oid >= ` + firstUserOID

var relationKinds = map[string]struct {
	form    schema.Form
	keyword string
}{
	"r": {schema.Base, "TABLE"}, "p": {schema.Parent, "TABLE"},
	"v": {schema.View, "VIEW"}, "m": {schema.View, "MATERIALIZED VIEW"}, "f": {schema.View, "FOREIGN TABLE"},
}

func (r *catalogueReader) readTables(ctx context.Context) error {
	return r.link.each(ctx, tablesSQL, func(e entry) {
		name, ok := r.name(e, "relnamespace", "relname")
		at, kind := address{inRelations, e.text("oid"), "0"}, e.text("relkind")
		if _, member := r.owners[at]; member || !ok {
			if ok && kind == "r" {
				r.catalogue.Others = append(r.catalogue.Others, schema.Object{Kind: "table of an extension", Name: name})
			}
			return
		}
		native := &nativeTable{
			keyword: relationKinds[kind].keyword, unlogged: e.text("relpersistence") == "u", bound: e.text("bound"), hashesEnum: e.is("hashes_enum"),
			replicaIdentity: map[string]string{"f": "FULL", "n": "NOTHING"}[e.text("relreplident")],
		}
		t := &tableReading{
			Definition: &schema.Definition{
				Name: name, Was: name, Form: relationKinds[kind].form, Comment: r.comments[at], Stamp: at.oid, Files: e.text("relfilenode"),
				Partition: e.is("relispartition"), Partitioned: kind == "p", Transactional: kind != "f", Denied: e.is("denied"), Native: native,
			},
			oid: at.oid, native: native, names: map[string]string{}, collations: map[string]string{},
			stored: kind == "r" || kind == "m", readable: e.is("readable"),
		}
		if t.stored {
			native.options = decoded[[]string](e, "options")
			for _, option := range decoded[[]string](e, "toast_options") {
				native.options = append(native.options, "toast."+option)
			}
		}
		if t.Form == schema.View {
			native.replicaIdentity = ""
		}
		if strategy, key, ok := strings.Cut(e.text("key"), " ("); ok {
			native.strategy, native.key = strategy, unparsed(strings.TrimSuffix(key, ")"))
		}
		t.lackIf(len(native.options) > 0, "storage parameters", true)
		t.lackIf(e.is("relrowsecurity"), "row-level security", false)
		t.lackIf(e.is("placed"), "its tablespace", false)
		t.lackIf(e.is("typed"), "its tie to a composite type", false)
		t.lackIf(cmp.Or(e.text("method"), "heap") != "heap", "access method "+e.text("method"), false)
		r.tables[at.oid] = t
	})
}

func (t *tableReading) lackIf(has bool, subject string, native bool) {
	if has {
		t.Lacks = append(t.Lacks, schema.Lack{Subject: subject, Native: native})
	}
}

func (r *catalogueReader) readParents(ctx context.Context) error {
	return r.link.each(ctx, "SELECT inhrelid, inhparent FROM pg_inherits ORDER BY inhrelid, inhseqno", func(e entry) {
		if heir, parent := r.tables[e.text("inhrelid")], r.tables[e.text("inhparent")]; heir != nil && parent != nil {
			heir.Parents, heir.parents = append(heir.Parents, parent.Name), append(heir.parents, parent)
		}
	})
}

// ancestors visits each table that it is a partition or an heir of.
func (t *tableReading) ancestors(visit func(*tableReading)) {
	for _, parent := range t.parents {
		visit(parent)
		parent.ancestors(visit)
	}
}

// complete adds what needs every other part of the catalogue.
func (r *catalogueReader) complete(t *tableReading) {
	t.ancestors(func(ancestor *tableReading) {
		if t.Form != schema.Parent && ancestor.Form == schema.Parent {
			ancestor.Rows, ancestor.Bytes = ancestor.Rows+t.Rows, ancestor.Bytes+t.Bytes
			ancestor.Transactional = ancestor.Transactional && t.Transactional
		}
		for _, column := range t.Columns {
			if own := column.Native.(*nativeColumn); !own.notNull {
				if inherited := ancestor.Column(column.Name); inherited != nil {
					inherited.NullInHeirs = true
				}
			}
		}
	})
	if t.Form == schema.Parent {
		t.native.keyUses = r.uses(address{inRelations, t.oid, "0"}, inRelations)
		t.native.key = r.parse(t.native.key, t, t.native.keyUses)
	}
	r.completeColumns(t)
	for i := range t.Indexes {
		index := &t.Indexes[i]
		uses := index.Native.(*nativeIndex).uses
		index.Where = r.parse(index.Where, t, uses)
		for j := range index.Parts {
			index.Parts[j].Expression = r.parse(index.Parts[j].Expression, t, uses)
		}
	}
	for i := range t.Checks {
		t.Checks[i].Condition = r.parse(t.Checks[i].Condition, t, t.Checks[i].Native.(*nativeCheck).uses)
	}
}

// unparsed holds SQL until its table is complete.
func unparsed(sql string) *schema.Expression {
	if sql == "" {
		return nil
	}
	return &schema.Expression{SQL: sql}
}

func (r *catalogueReader) parse(e *schema.Expression, t *tableReading, uses []*object) *schema.Expression {
	if e == nil {
		return nil
	}
	parsed := readExpression(e.SQL, t.Definition, r.catalogue.Server)
	if lacking := firstUncarried(uses); lacking != nil {
		parsed.Needs = lacking.String()
	}
	return parsed
}

// oidList spells an array of oids.
func oidList(oids []string) string { return "'{" + strings.Join(oids, ",") + "}'::pg_catalog.oid[]" }

func digits(n int64) string { return strconv.FormatInt(n, 10) }
