package sqlserver

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Sessions cannot share a snapshot, so a view is several SNAPSHOT transactions that
// began while another session held a shared lock on every table. That takes only
// SELECT. Where the locks cannot be had soon, the view is one connection.
//
// A snapshot begins when it first reads a table. A table that is truncated or
// altered after that needs no guard of ours, for the server refuses to read it.
type view struct {
	db *database
	// links is nil where there is no snapshot, and the pool's connections serve.
	links    *dialect.Pinned[*link]
	weakness string
}

// longestPause bounds how long we wait for the locks, and then how long we hold them. Writers wait for both.
const longestPause = 5 * time.Second

// ceiling is Column.Ceiling. In a view it is from before the snapshot, which lacks what committed since.
const ceiling = "COALESCE(CAST(SESSION_CONTEXT(N'levada_ceiling') AS binary(8)), MIN_ACTIVE_ROWVERSION())"

const (
	viewQuery = `/* levada: view */ SELECT snapshot_isolation_state, is_read_only, is_in_standby,
  CAST(DATABASEPROPERTYEX(name, 'Updateability') AS nvarchar(128)) AS updateability, MIN_ACTIVE_ROWVERSION() AS oldest
FROM sys.databases WHERE name = DB_NAME()`

	readableQuery = `/* levada: readable */ SELECT SCHEMA_NAME(schema_id) AS schema_name, name, is_memory_optimized FROM sys.tables
WHERE is_ms_shipped = 0 AND is_external = 0
  AND HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(schema_id)) + N'.' + QUOTENAME(name), 'OBJECT', 'SELECT') = 1
ORDER BY object_id`

	isolationQuery = `/* levada: isolation */ SELECT transaction_isolation_level FROM sys.dm_exec_sessions WHERE session_id = @@SPID`
	snapshotLevel  = 5
)

func (db *database) View(ctx context.Context, request dialect.ViewRequest) (dialect.View, error) {
	if request.Join != "" {
		return nil, dialect.CannotJoin("SQL Server")
	}
	first, err := db.connectInTime(ctx)
	if err != nil {
		return nil, err
	}
	o := &opening{db: db, links: []*link{first}}
	v, err := o.open(ctx, request)
	if err != nil || v.links == nil {
		o.keep(0)
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// opening is a view on its way.
type opening struct {
	db    *database
	links []*link
	// tables are those to lock. The first is a table of this database, if any is.
	tables []schema.TableName
	// oldest is the ceiling.
	oldest []byte
}

func (o *opening) open(ctx context.Context, request dialect.ViewRequest) (v view, err error) {
	v.db = o.db
	first := o.links[0]
	state, err := first.oneFact(ctx, viewQuery)
	if err != nil || state.is("is_read_only") && !state.is("is_in_standby") { // which nothing can change
		return v, err
	}
	readable, err := first.facts(ctx, readableQuery)
	if err != nil {
		return v, err
	}
	o.oldest = []byte(state["oldest"])
	const unsteady = ", so tables are read as they are at each moment, and a row that is changed meanwhile may be missed or read twice; keep writers away"
	switch inMemory := o.chooseTables(readable, request.Tables); {
	case !state.is("snapshot_isolation_state"):
		v.weakness = "the database does not allow snapshots" + unsteady + ", or run ALTER DATABASE " + quote(first.server.database) + " SET ALLOW_SNAPSHOT_ISOLATION ON"
	case inMemory != "":
		v.weakness = "no snapshot can read " + inMemory + ", which is memory-optimized" + unsteady + ", or copy that table by itself"
	}
	if v.weakness != "" && !request.Weaker {
		return v, dialect.Errorf(dialect.Denied, "%s", v.weakness)
	} else if v.weakness != "" {
		return v, nil
	}
	readers := min(request.Readers, o.db.options.MaxConnections)
	if state["updateability"] == "READ_ONLY" { // a secondary, which ignores locks
		readers = 1
	}
	if err = o.startTogether(ctx, readers); err == nil {
		v.links = dialect.NewPinned(o.db.options, o.links)
	}
	return v, err
}

// chooseTables takes every table, unless all that will be read are tables and are named.
// It returns one of those that is memory-optimized, if there is any.
func (o *opening) chooseTables(readable []fact, named []schema.TableName) (inMemory string) {
	wanted := map[schema.TableName]bool{}
	for _, name := range named {
		name.Schema = cmp.Or(name.Schema, o.links[0].server.defaultSchema)
		wanted[name] = true
	}
	var chosen, others []schema.TableName
	for _, f := range readable {
		name := f.table()
		switch {
		case f.is("is_memory_optimized") && wanted[name]:
			inMemory = name.String()
		case f.is("is_memory_optimized"):
		case wanted[name]:
			chosen = append(chosen, name)
		default:
			others = append(others, name)
		}
		delete(wanted, name)
	}
	if o.tables = chosen; len(named) == 0 || len(wanted) > 0 {
		// What is left are views and synonyms, whose tables may be any, and in another database too.
		rest := slices.SortedFunc(maps.Keys(wanted), compareNames)
		o.tables = slices.Concat(chosen, others, rest)
	}
	return inMemory
}

// keep closes all links but so many.
func (o *opening) keep(count int) {
	for _, l := range o.links[count:] {
		_ = l.Close()
	}
	o.links = o.links[:count]
}

func (o *opening) startTogether(ctx context.Context, readers int) error {
	if readers <= 1 {
		return o.start(ctx)
	}
	for len(o.links) < readers {
		l, err := o.db.connectInTime(ctx)
		if err != nil {
			return err
		}
		o.links = append(o.links, l)
	}
	gate, err := o.db.connectInTime(ctx)
	if err != nil {
		return err
	}
	defer gate.Close()
	if gate.lock(ctx, o.tables) != nil {
		gate.abandon()
		o.keep(1)
		return o.start(ctx)
	}
	// A reader may queue behind DDL that waits for the locks, and the server cannot see that deadlock.
	giveWay := time.AfterFunc(longestPause, gate.abandon)
	err = o.start(ctx)
	if inTime := giveWay.Stop(); err != nil {
		return err
	} else if !inTime {
		o.keep(1)
		return nil
	}
	// The locks have held only if their transaction is still there.
	return gate.end(ctx, driver.Tx.Commit)
}

// lock waits for the writers of the tables, and keeps new ones waiting. In a deadlock it is we who give way.
func (l *link) lock(ctx context.Context, tables []schema.TableName) error {
	ctx, cancel := context.WithTimeout(ctx, longestPause)
	defer cancel()
	if err := l.begin(ctx, driver.IsolationLevel(sql.LevelReadCommitted)); err != nil {
		return err
	}
	statements := []string{"SET DEADLOCK_PRIORITY LOW", "SET LOCK_TIMEOUT " + digits(longestPause.Milliseconds())}
	for _, table := range tables {
		statements = append(statements, "SELECT TOP (1) 1 FROM "+quoteTable(table)+" WITH (TABLOCK, HOLDLOCK)")
	}
	_, err := l.exec(ctx, strings.Join(statements, ";\n"))
	return err
}

func (o *opening) start(ctx context.Context) error {
	anchor := schema.TableName{Schema: "sys", Name: "objects"}
	if len(o.tables) > 0 {
		anchor = o.tables[0]
	}
	for _, l := range o.links {
		if _, err := l.exec(ctx, "EXEC sys.sp_set_session_context N'levada_ceiling', "+quoteBytes(o.oldest)); err != nil {
			return err
		}
		if err := l.begin(ctx, driver.IsolationLevel(sql.LevelSnapshot)); err != nil {
			return err
		}
		if _, err := l.exec(ctx, "SELECT TOP (1) 1 FROM "+quoteTable(anchor)); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) connectInTime(ctx context.Context) (*link, error) {
	return dialect.ConnectInTime(ctx, db.options, db.connect)
}

// hasSnapshot relies on the driver, which sends nothing once the transaction is gone.
func (l *link) hasSnapshot(ctx context.Context) bool {
	f, err := l.oneFact(ctx, isolationQuery)
	return err == nil && f.number("transaction_isolation_level") == snapshotLevel
}

func (v view) Weakness() string { return v.weakness }

// Mark is empty: the position of the log is not for an ordinary user to see.
func (view) Mark() string { return "" }

func (v view) Reader(ctx context.Context) (dialect.Conn, error) {
	if v.links == nil {
		return v.db.Reader(ctx)
	}
	lease, err := v.links.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	c := newConn(lease)
	c.inView = true
	return c, nil
}

func (v view) Close() error {
	if v.links != nil {
		v.links.Close()
	}
	return nil
}
