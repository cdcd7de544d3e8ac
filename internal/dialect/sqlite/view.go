package sqlite

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
)

// touch makes a transaction take its snapshot.
const touch = "SELECT 1 FROM sqlite_schema LIMIT 1"

// view is a set of connections whose read transactions began with no commit
// between them. To step aside for a writer, they move to a copy of the file.
type view struct {
	file    *file
	pinned  *dialect.Pinned[viewLink]
	readers int
	mark    string

	mu       sync.Mutex
	copyPath string
	// spare holds the connections to the copy that no link has taken yet.
	spare []*capi.DB
	// failure says why there is no copy to move to.
	failure error
}

// viewLink needs no ping: its snapshot outlives the file's name.
type viewLink struct{ *link }

func (viewLink) Ping(context.Context) error { return nil }

func (d *database) View(ctx context.Context, request dialect.ViewRequest) (_ dialect.View, err error) {
	if request.Join != "" {
		return nil, dialect.CannotJoin("SQLite")
	}
	readers := request.Readers
	witness, err := d.viewLink(ctx)
	if err != nil {
		return nil, err
	}
	defer witness.Close()
	var links []viewLink
	defer func() {
		for i := 0; err != nil && i < len(links); i++ {
			_ = links[i].Close()
		}
	}()
	for range max(readers, 1) {
		l, err := d.viewLink(ctx)
		if err != nil {
			return nil, err
		}
		links = append(links, l)
	}
	for giveUpAt := time.Now().Add(d.options.StallTimeout); ; {
		same, err := beginTogether(ctx, witness, links)
		if err != nil {
			return nil, err
		}
		if same {
			break
		}
		if time.Now().After(giveUpAt) {
			return nil, dialect.Errorf(dialect.Transient, "%s changes too fast to open one view for %d readers; use fewer", d.file.path, readers)
		}
	}
	var mark string
	if err := links[0].call(ctx, func() (err error) { mark, err = links[0].mark(); return err }); err != nil {
		return nil, err
	}
	v := &view{file: d.file, readers: len(links), mark: mark, pinned: dialect.NewPinned(d.options, links)}
	for _, l := range links {
		l.mu.Lock()
		l.view, l.patience = v, d.options.StallTimeout
		l.mu.Unlock()
	}
	return v, nil
}

func (d *database) viewLink(ctx context.Context) (viewLink, error) {
	l, err := d.file.connect(false)
	if err != nil {
		return viewLink{}, err
	}
	l.patience = d.options.StallTimeout
	err = l.call(ctx, func() error {
		if err := l.db.Exec(touch); err != nil {
			return err
		}
		// A change inside a transaction that never commits would be lost.
		return l.db.Exec("PRAGMA query_only = ON")
	})
	if err != nil {
		_ = l.Close()
	}
	return viewLink{l}, err
}

// beginTogether starts a read transaction on every link, or on none if the
// witness sees a commit meanwhile. Once one link holds a lock nothing may wait,
// since a writer may be waiting for that link.
func beginTogether(ctx context.Context, witness viewLink, links []viewLink) (bool, error) {
	version := func() (number string, err error) {
		err = witness.call(ctx, func() error {
			result, err := witness.fetch("PRAGMA data_version")
			if err == nil {
				number = result[0][0]
			}
			return err
		})
		return number, err
	}
	before, err := version()
	if err != nil {
		return false, err
	}
	patience := witness.patience
	defer func() { witness.patience = patience }()
	witness.patience = 0
	for i := 0; i < len(links) && err == nil; i++ {
		links[i].patience = 0
		err = links[i].call(ctx, func() error { return beginReading(links[i].db) })
	}
	if err == nil {
		var after string
		if after, err = version(); err == nil && after == before {
			return true, nil
		}
	}
	for _, l := range links {
		// This fails only on a link that had not begun.
		_ = l.call(context.Background(), func() error { return l.db.Exec("ROLLBACK") })
	}
	if dialect.CauseOf(err) == dialect.Transient {
		return false, ctx.Err()
	}
	return false, err
}

func beginReading(db *capi.DB) error {
	if err := db.Exec("BEGIN"); err != nil {
		return err
	}
	return db.Exec(touch)
}

func (v *view) Reader(ctx context.Context) (dialect.Conn, error) {
	lease, err := v.pinned.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{link: lease.Link.link, end: lease.End, inView: true}, nil
}

func (*view) Weakness() string { return "" }
func (v *view) Mark() string   { return v.mark }

// moveToCopy takes a link with no running statement off the file. If there is
// no copy to move to, the link leaves the snapshot, and its next use says so.
func (v *view) moveToCopy(ctx context.Context, l *link) {
	l.view = nil
	if !l.db.InTransaction() {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.copyPath == "" && v.failure == nil {
		if v.failure = v.makeCopy(ctx, l.db); v.failure != nil {
			v.closeSpare()
		}
	}
	if v.failure != nil {
		l.lost = dialect.Errorf(dialect.ViewLost, "the read view gave way to a writer of the same file: %s", v.failure.Error())
		_ = l.db.Exec("ROLLBACK")
		return
	}
	l.db.Close()
	l.db, v.spare = v.spare[0], v.spare[1:]
}

func (v *view) makeCopy(ctx context.Context, source *capi.DB) error {
	temporary, err := v.file.temporary()
	if err != nil {
		return err
	}
	v.copyPath = temporary.Name()
	_ = temporary.Close()
	target, err := capi.Open(v.copyPath, false)
	if err != nil {
		return err
	}
	defer target.Close()
	for range v.readers {
		db, err := capi.Open(v.copyPath, false)
		if err != nil {
			return err
		}
		v.spare = append(v.spare, db)
	}
	// With no name it cannot outlive the process. Windows refuses until close.
	_ = os.Remove(v.copyPath)
	err = errors.Join(target.Exec("PRAGMA journal_mode = OFF"), target.Exec("PRAGMA synchronous = OFF"), source.CopyTo(ctx, target))
	for _, db := range v.spare {
		if err == nil {
			err = errors.Join(db.Exec("PRAGMA query_only = ON"), beginReading(db))
		}
	}
	return err
}

func (v *view) closeSpare() {
	for _, db := range v.spare {
		db.Close()
	}
	v.spare = nil
	if v.copyPath != "" {
		_ = os.Remove(v.copyPath)
	}
}

func (v *view) Close() error {
	v.pinned.Close()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.failure = errors.New("it was closed")
	v.closeSpare()
	return nil
}
