package oracle

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/wait"
)

// view is a system change number, as of which every query is read. It lives in
// the server's undo, and so outlasts connections and our own process.
//
// A user who lacks FLASHBACK gets a read-only transaction on each connection instead.
type view struct {
	// scn is empty where transactions hold the snapshot.
	scn            string
	weakness, mark string
	acquire        func(context.Context) (*dialect.Lease[*link], error)
	close          func()
}

// exportedView is a view that has an SCN.
type exportedView struct{ *view }

func (v exportedView) Token() string { return v.mark }

var tokenForm = regexp.MustCompile(`(?s)^oracle .* at SCN \d{1,20}$`)

// tick is the step in which the server relates times to SCNs.
var tick = 3 * time.Second

// ticksToSettle is how long a new table may stay unreadable as of the current SCN.
const ticksToSettle = 6

func asOf(scn string) string { return " AS OF SCN " + scn }

func (db *database) View(ctx context.Context, request dialect.ViewRequest) (dialect.View, error) {
	if request.Join != "" && !tokenForm.MatchString(request.Join) {
		return nil, dialect.ErrBadToken
	}
	options := db.options
	options.MaxConnections = min(max(request.Readers, 1), options.MaxConnections)
	pool, err := dialect.NewPool(options, db.connect)
	if err != nil {
		return nil, err
	}
	v := &view{acquire: pool.Acquire, close: pool.Close}
	lease, err := pool.Acquire(ctx)
	if err == nil {
		v.scn, v.mark, err = lease.Link.chooseSCN(ctx, request)
		lease.End(lease.Link.broken.Load())
	}
	if err == nil {
		return exportedView{v}, nil
	}
	pool.Close()
	if request.Join == "" && dialect.CauseOf(err) == dialect.Denied && (request.Weaker || options.MaxConnections == 1) {
		return db.viewOfTransactions(ctx, options, err)
	}
	return nil, err
}

var digits = regexp.MustCompile(`^\d+$`)

func (l *link) chooseSCN(ctx context.Context, request dialect.ViewRequest) (scn, mark string, err error) {
	identity, err := l.identify(ctx)
	if err != nil {
		return "", "", err
	}
	prefix := string(identity.identity()) + " at SCN "
	if request.Join != "" {
		scn, ours := strings.CutPrefix(request.Join, prefix)
		if !ours || !digits.MatchString(scn) {
			return "", "", dialect.Errorf(dialect.ViewLost, "the read view is of another database than %s", identity.identity())
		}
		return scn, request.Join, l.tryTables(ctx, scn, request.Tables)
	}
	if scn, ours := strings.CutPrefix(request.Resume, prefix); ours && digits.MatchString(scn) {
		if err := l.tryTables(ctx, scn, request.Tables); dialect.CauseOf(err) != dialect.ViewLost {
			return scn, request.Resume, err
		}
	}
	for try := 0; ; try++ {
		if scn, err = l.currentSCN(ctx); err != nil {
			return "", "", err
		}
		// Nothing has been read yet, so a later SCN is as good.
		if err = l.tryTables(ctx, scn, request.Tables); !hasCode(err, errDefinitionChanged) || try == ticksToSettle {
			return scn, prefix + scn, err
		}
		if err := wait.For(ctx, tick); err != nil {
			return "", "", err
		}
	}
}

// tryTables reads a row of each. What is wrong with a table by itself is left for its reader to report.
func (l *link) tryTables(ctx context.Context, scn string, tables []schema.TableName) (err error) {
	// It fails for an SCN that is too old, or is not of this database.
	if _, err := l.texts(ctx, "SELECT COUNT(*) FROM dual"+asOf(scn)); err != nil && (!isRefusal(err) || dialect.CauseOf(err) == dialect.ViewLost) {
		return err
	}
	if len(tables) == 0 {
		if tables, err = l.youngTables(ctx); err != nil {
			return err
		}
	}
	for _, table := range tables {
		_, err := l.texts(ctx, "SELECT 1 FROM "+quoteTable(table)+asOf(scn)+" WHERE ROWNUM = 1")
		switch cause := dialect.CauseOf(err); {
		case err == nil:
		case cause == dialect.Denied || cause == dialect.ViewLost || !isRefusal(err):
			return withGrant(err, "GRANT FLASHBACK ON "+quoteTable(table)+" TO "+quoteName(l.server.user)+", or FLASHBACK ANY TABLE")
		}
	}
	return nil
}

// youngTables are those of the default schema that changed in the last minute.
func (l *link) youngTables(ctx context.Context) (tables []schema.TableName, _ error) {
	found, err := l.texts(ctx, "SELECT object_name FROM all_objects WHERE owner = :p1 AND object_type = 'TABLE' "+
		"AND last_ddl_time BETWEEN SYSDATE - 1 / 1440 AND SYSDATE", l.server.schema)
	for _, row := range found {
		tables = append(tables, schema.TableName{Schema: l.server.schema, Name: row[0]})
	}
	return tables, err
}

// currentSCN is at or after every commit that came before the call.
func (l *link) currentSCN(ctx context.Context) (string, error) {
	for _, sql := range []string{"SELECT current_scn FROM v$database", "SELECT DBMS_FLASHBACK.GET_SYSTEM_CHANGE_NUMBER FROM dual"} {
		if scn, err := l.askSCN(ctx, sql); !isRefusal(err) {
			return scn, err
		}
	}
	// This needs no privilege, but lags by up to a tick. Its second change is later than now.
	// One that stands still for so long is of a database in which nothing commits.
	const looksPerTick, ticks = 6, 4
	last, changes := "", -1
	for range looksPerTick * ticks {
		scn, err := l.askSCN(ctx, "SELECT TIMESTAMP_TO_SCN(SYSTIMESTAMP) FROM dual")
		if isRefusal(err) {
			return "", dialect.Errorf(dialect.Denied, "the server does not tell its SCN (%s); GRANT EXECUTE ON DBMS_FLASHBACK TO %s", err.Error(), quoteName(l.server.user))
		} else if err != nil {
			return "", err
		}
		if scn != last {
			last, changes = scn, changes+1
		}
		if changes == 2 {
			break
		}
		if err := wait.For(ctx, tick/looksPerTick); err != nil {
			return "", err
		}
	}
	return last, nil
}

func (l *link) askSCN(ctx context.Context, sql string) (string, error) {
	found, err := l.row(ctx, sql)
	if err != nil {
		return "", err
	}
	if !digits.MatchString(found[0]) {
		return "", dialect.Errorf(dialect.Unusable, "the server gave %q as its SCN", found[0])
	}
	return found[0], nil
}

func (db *database) viewOfTransactions(ctx context.Context, options dialect.Options, denial error) (_ dialect.View, err error) {
	var links []*link
	defer func() {
		for _, l := range links {
			if err != nil {
				_ = l.Close()
			}
		}
	}()
	for range options.MaxConnections {
		l, err := dialect.ConnectInTime(ctx, options, db.connect)
		if err != nil {
			return nil, err
		}
		links = append(links, l)
	}
	for _, l := range links {
		if err := l.begin(ctx); err != nil {
			return nil, err
		}
		if _, err := l.exec(ctx, "SET TRANSACTION READ ONLY"); err != nil {
			return nil, err
		}
	}
	pinned := dialect.NewPinned(options, links)
	v := &view{acquire: pinned.Acquire, close: pinned.Close}
	if len(links) > 1 {
		v.weakness = "the readers' snapshots were opened one after another, so a transaction may be in some and not in others; " +
			"one snapshot for all was refused: " + denial.Error()
	}
	return v, nil
}

func (v *view) Weakness() string { return v.weakness }

func (v *view) Mark() string { return v.mark }

func (v *view) when() string { return dialect.When(v.scn != "", " at SCN "+v.scn) }

func (v *view) Reader(ctx context.Context) (dialect.Conn, error) {
	lease, err := v.acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{link: lease.Link, lease: lease, view: v}, nil
}

func (v *view) Close() error {
	v.close()
	return nil
}
