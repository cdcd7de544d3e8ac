package postgres

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const lockNotAvailable = "55P03"

// guard keeps a snapshot from finding a table empty after a TRUNCATE or a rewrite,
// whose new files the snapshot cannot see into.
//
//  1. The exporter locks the largest tables, with a share of the server's lock table.
//  2. Before a reader's statement, the reader locks the tables that it names, and
//     compares their files with those in the snapshot. That alone makes a read right.
//  3. A reader never waits behind DDL that waits for the exporter: the server would
//     not see that deadlock. The exporter gives up its locks instead. A reader in
//     another process cannot make it do so, and fails.
type guard struct {
	// watched has the tables by the quoted names that statements use.
	watched map[string]*relation

	mutex sync.Mutex
	// exporter is nil in a view that has joined another process's.
	exporter *link
	holding  bool
}

type relation struct {
	oid, kind string
	name      schema.TableName
	pages     int64
	lockable  bool
	// heirs include partitions, and sources are what a view reads.
	heirs, sources []*relation
}

const relationsSQL = `SELECT c.oid, nspname, relname, relkind, relpages,
	relkind IN ('r', 'p') AND pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') AS lockable
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid >= ` + firstUserOID

const relativesSQL = `SELECT inhparent AS above, inhrelid AS below, true AS heir FROM pg_catalog.pg_inherits
UNION SELECT ev_class, refobjid, false FROM pg_catalog.pg_rewrite w JOIN pg_catalog.pg_depend ON classid = w.tableoid AND objid = w.oid
	WHERE ev_type = '1' AND refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND refobjid <> ev_class AND ev_class >= ` + firstUserOID

// watch returns all that reading the tables would reach. With no tables named,
// that is the foreign ones, and nothing is guarded.
func (g *guard) watch(ctx context.Context, tables []schema.TableName, path []string) (reached []*relation, err error) {
	if len(tables) == 0 {
		err = g.exporter.each(ctx, relationsSQL+" AND relkind = 'f'", func(e entry) { reached = append(reached, relationOf(e)) })
		return reached, err
	}
	byName, err := readRelations(ctx, g.exporter, path)
	if err != nil {
		return nil, err
	}
	g.watched = map[string]*relation{}
	for _, name := range tables {
		if r := byName[name]; r != nil {
			g.watched[quoteTable(name)], g.watched[quoteTable(r.name)] = r, r
		}
	}
	reached = reachedBy(tables, byName)
	return reached, g.lock(ctx, reached)
}

func relationOf(e entry) *relation {
	return &relation{
		oid: e.text("oid"), kind: e.text("relkind"), pages: e.number("relpages"), lockable: e.is("lockable"),
		name: schema.TableName{Schema: e.text("nspname"), Name: e.text("relname")},
	}
}

// readRelations returns the relations of the link's snapshot, each by its full name and, if the
// search path leads to it, by its bare one. The server would tell only what the path leads to now.
func readRelations(ctx context.Context, l *link, path []string) (map[schema.TableName]*relation, error) {
	byOID, byName := map[string]*relation{}, map[schema.TableName]*relation{}
	err := l.each(ctx, relationsSQL+" AND relkind IN ('r', 'p', 'v', 'm', 'f')", func(e entry) {
		r := relationOf(e)
		byOID[r.oid], byName[r.name] = r, r
		bare, place := schema.TableName{Name: r.name.Name}, slices.Index(path, r.name.Schema)
		if rival := byName[bare]; place >= 0 && (rival == nil || place < slices.Index(path, rival.name.Schema)) {
			byName[bare] = r
		}
	})
	if err != nil {
		return nil, err
	}
	return byName, l.each(ctx, relativesSQL, func(e entry) {
		switch above, below := byOID[e.text("above")], byOID[e.text("below")]; {
		case above == nil || below == nil:
		case e.is("heir"):
			above.heirs = append(above.heirs, below)
		case above.kind == "v":
			above.sources = append(above.sources, below)
		}
	})
}

func reachedBy(tables []schema.TableName, byName map[schema.TableName]*relation) (reached []*relation) {
	seen := map[*relation]bool{}
	for _, name := range tables {
		if r := byName[name]; r != nil {
			reached = r.reach(reached, seen)
		}
	}
	return reached
}

// reach appends the relation and all that reading it reads, unless they are seen.
func (r *relation) reach(reached []*relation, seen map[*relation]bool) []*relation {
	if seen[r] {
		return reached
	}
	seen[r], reached = true, append(reached, r)
	for _, below := range slices.Concat(r.heirs, r.sources) {
		reached = below.reach(reached, seen)
	}
	return reached
}

func (g *guard) lock(ctx context.Context, relations []*relation) error {
	room, err := g.exporter.first(ctx, `SELECT pg_catalog.current_setting('max_locks_per_transaction')::bigint
		* pg_catalog.current_setting('max_connections')::int / 4 AS locks`)
	if err != nil {
		return err
	}
	largest := slices.DeleteFunc(slices.Clone(relations), func(r *relation) bool { return !r.lockable })
	slices.SortStableFunc(largest, func(a, b *relation) int { return cmp.Compare(b.pages, a.pages) })
	largest = largest[:min(int64(len(largest)), room.number("locks"))]
	g.holding = true
	return g.exporter.run(ctx, "SAVEPOINT levada_locks; "+lockSQL(largest, ""))
}

// lockSQL is empty if there is nothing to lock.
func lockSQL(relations []*relation, waiting string) string {
	var names []string
	for _, r := range relations {
		if r.lockable {
			names = append(names, "ONLY "+quoteTable(r.name))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "LOCK TABLE " + strings.Join(names, ", ") + " IN ACCESS SHARE MODE" + waiting
}

// mentionedTable finds tables as Syntax.Select and QuoteTable spell them.
var mentionedTable = regexp.MustCompile(`\b(?:FROM|JOIN) (ONLY )?((?:"[^"]*")+(?:\.(?:"[^"]*")+)?)`)

// replacedSQL reads pg_class in the snapshot, and calls functions that see the present.
// With the list in a subquery, one plan serves every list.
const replacedSQL = `SELECT nspname, relname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE c.oid = ANY ((SELECT $1::pg_catalog.oid[])::pg_catalog.oid[]) AND (nullif(relfilenode, 0) IS DISTINCT FROM pg_catalog.pg_relation_filenode(c.oid)
	OR (pg_catalog.pg_identify_object_as_address(c.tableoid, c.oid, 0)).object_names IS DISTINCT FROM ARRAY[nspname, relname]::text[]) LIMIT 1`

// admit comes before each statement of a reader.
func (g *guard) admit(ctx context.Context, c *conn, sql string) error {
	if g.watched == nil {
		return nil
	}
	var reached []*relation
	seen := map[*relation]bool{}
	for _, mention := range mentionedTable.FindAllStringSubmatch(sql, -1) {
		switch r := g.watched[mention[2]]; {
		case r == nil:
		case mention[1] != "" && r.kind != "v":
			reached = append(reached, r)
		default:
			reached = r.reach(reached, seen)
		}
	}
	if len(reached) == 0 {
		return nil
	}
	oids := make([]string, len(reached))
	for i, r := range reached {
		oids[i] = r.oid
	}
	list := "{" + strings.Join(oids, ",") + "}"
	replaced, err := c.link.askAfter(ctx, lockSQL(reached, " NOWAIT"), replacedSQL, list)
	if refusal, ok := errors.AsType[*serverError](err); ok && refusal.Code == lockNotAvailable {
		if g.exporter == nil {
			return dialect.Errorf(dialect.Transient, "only the process that opened the read view may wait for a table that is being altered: %w", refusal)
		}
		if err = cmp.Or(g.giveWay(ctx), c.settle(ctx)); err == nil {
			replaced, err = c.link.askAfter(ctx, lockSQL(reached, ""), replacedSQL, list)
		}
	}
	if err != nil || len(replaced.rows) == 0 {
		return err
	}
	return dialect.Errorf(dialect.ViewLost, "table %s.%s was truncated, rewritten or replaced after the read view began",
		replaced.rows[0][0], replaced.rows[0][1])
}

func (g *guard) giveWay(ctx context.Context) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if !g.holding {
		return nil
	}
	g.holding = false
	// The snapshot is every reader's, so one reader's cancellation must not close its connection.
	return g.exporter.run(context.WithoutCancel(ctx), "ROLLBACK TO levada_locks")
}

func (g *guard) close() error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.exporter == nil {
		return nil
	}
	g.holding = false
	return g.exporter.Close()
}
