package mysql

import (
	"cmp"
	"context"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// These servers cannot share a snapshot, so a view is several snapshots that
// began while no transaction could commit. Each holds a savepoint, which goes
// when its transaction does. A table that is emptied or rebuilt meanwhile needs no
// guard of ours, for the server refuses to read it.
type view struct {
	links          *dialect.Pinned[*link]
	weakness, mark string
}

func (db *database) View(ctx context.Context, request dialect.ViewRequest) (_ dialect.View, err error) {
	if request.Join != "" {
		return nil, dialect.CannotJoin("MySQL")
	}
	var links []*link
	defer func() {
		if err != nil {
			for _, l := range links {
				_ = l.Close()
			}
		}
	}()
	for range min(max(request.Readers, 1), db.options.MaxConnections) {
		l, err := db.connectInTime(ctx)
		if err != nil {
			return nil, err
		}
		links = append(links, l)
	}
	if request.Place {
		return db.place(ctx, links, request.Exactly)
	}
	allInnoDB, err := links[0].allInnoDB(ctx, request.Tables)
	if err != nil {
		return nil, err
	}
	var v view
	if len(links) == 1 || request.Still {
		err = startSnapshots(ctx, links)
	} else {
		err = db.withoutCommits(ctx, lockStatements(request.Tables, links[0].server), func() (err error) {
			if err = startSnapshots(ctx, links); err == nil && allInnoDB {
				v.mark, err = links[0].mark(ctx)
			}
			return err
		})
		if request.Weaker && dialect.CauseOf(err) == dialect.Denied {
			v.weakness, err = unlocked, startSnapshots(ctx, links)
		}
	}
	if err != nil {
		return nil, err
	}
	v.links = dialect.NewPinned(db.options, links)
	return v, nil
}

const unlocked = "the readers' snapshots were opened one after another, so a transaction may be in some and not in others; " +
	"GRANT RELOAD ON *.*, or LOCK TABLES on the database, makes them one"

// allInnoDB is false of an SQL view, since nothing tells what lies beneath one.
func (l *link) allInnoDB(ctx context.Context, tables []schema.TableName) (bool, error) {
	engines, read := map[schema.TableName]string{}, map[string]bool{}
	for _, table := range tables {
		if !read[table.Schema] {
			found, err := l.texts(ctx, "SELECT TABLE_NAME, ENGINE FROM information_schema.TABLES WHERE TABLE_SCHEMA = "+schemaOf(table))
			if err != nil {
				return false, err
			}
			read[table.Schema] = true
			for _, row := range found {
				engines[schema.TableName{Schema: table.Schema, Name: row[0]}] = row[1]
			}
		}
		if engines[table] != innoDB {
			return false, nil
		}
	}
	return len(tables) > 0, nil
}

// mark is the end of InnoDB's redo log, which every change moves, also one that
// is kept out of the binary log. It proves something only while commits are
// paused: a commit is logged a moment before it can be seen.
func (l *link) mark(ctx context.Context) (string, error) {
	status, err := l.textMap(ctx, "SHOW GLOBAL STATUS WHERE Variable_name IN "+
		"('Innodb_lsn_current', 'Innodb_redo_log_current_lsn', 'Innodb_redo_log_enabled')")
	position := cmp.Or(status["Innodb_lsn_current"], status["Innodb_redo_log_current_lsn"])
	if err != nil || strings.Trim(position, "0") == "" || status["Innodb_redo_log_enabled"] == "OFF" {
		return "", err
	}
	id, err := l.serverID(ctx)
	return "redo log of " + id + " at " + position, err
}

func (db *database) connectInTime(ctx context.Context) (*link, error) {
	return dialect.ConnectInTime(ctx, db.options, db.connect)
}

const (
	repeatableRead = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
	startSnapshot  = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"
	holdSnapshot   = "SAVEPOINT levada_view"
)

func startSnapshots(ctx context.Context, links []*link) error {
	for _, l := range links {
		for _, sql := range []string{repeatableRead, startSnapshot, holdSnapshot} {
			if _, err := l.exec(ctx, sql); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v view) Weakness() string { return v.weakness }

func (v view) Mark() string { return v.mark }

func (v view) Reader(ctx context.Context) (dialect.Conn, error) {
	lease, err := v.links.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{link: lease.Link, lease: lease, inView: true}, nil
}

func (v view) Close() error {
	v.links.Close()
	return nil
}

func (c *conn) checkSnapshot(ctx context.Context) error {
	if !c.inView {
		return nil
	}
	_, err := c.link.exec(ctx, "ROLLBACK TO SAVEPOINT levada_view")
	if err != nil && dialect.CauseOf(err) != dialect.Transient {
		return dialect.Errorf(dialect.ViewLost, "the read view has ended: a statement closed its transaction")
	}
	return err
}
