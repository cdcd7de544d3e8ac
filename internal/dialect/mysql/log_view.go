package mysql

import (
	"context"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

type placedView struct {
	view
	snapshot dialect.Snapshot
}

func (v placedView) Snapshot() dialect.Snapshot { return v.snapshot }

// How often snapshots are opened in the hope that nothing commits meanwhile: before
// writers are made to wait, and when nothing else is left.
const (
	hopefulTries = 4
	lastTries    = 200
)

// repeatSnapshots holds for the session, since a query may come before the snapshot.
const repeatSnapshots = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"

// placement is a set of snapshots with the bounds of what they see.
type placement struct {
	links []*link
	// On MariaDB the bounds are first known as offsets, which are costly to translate.
	first, last   snapshotOffset
	seen, through gtids
	exact         bool
}

// place makes a view of the links, or of the first alone. The caller closes them if it fails.
func (db *database) place(ctx context.Context, links []*link, exactly []schema.TableName) (dialect.View, error) {
	p := &placement{links: links}
	if !links[0].server.mariaDB {
		// With no GTIDs, every moment would seem to be a quiet one.
		if settings, err := links[0].settings(ctx, "log_bin", "gtid_mode"); err != nil {
			return nil, err
		} else if settings["log_bin"] != "ON" || settings["gtid_mode"] != "ON" {
			return nil, errNoLog
		}
	}
	err := p.try(ctx, hopefulTries)
	if err == nil && !p.exact && len(exactly) > 0 {
		err = p.insist(ctx, exactly)
	}
	if err == nil && links[0].server.mariaDB {
		p.seen, err = links[0].gtidsAt(ctx, p.first.file, p.first.offset)
		if p.through = p.seen; err == nil && !p.exact {
			p.through, err = links[0].gtidsAt(ctx, p.last.file, p.last.offset)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, spare := range links[len(p.links):] {
		_ = spare.Close()
	}
	snapshot := dialect.Snapshot{Seen: p.seen.String(), Through: p.through.String()}
	snapshot.Exact = snapshot.Seen == snapshot.Through
	return placedView{view{links: dialect.NewPinned(db.options, p.links)}, snapshot}, nil
}

// try opens the snapshots until they are exact, and otherwise leaves the last ones open.
func (p *placement) try(ctx context.Context, tries int) error {
	for range tries {
		if err := p.open(ctx); err != nil {
			return err
		}
		if err := p.bound(ctx); err != nil || p.exact {
			return err
		}
	}
	return nil
}

func (p *placement) open(ctx context.Context) (err error) {
	for _, l := range p.links {
		for _, sql := range []string{"ROLLBACK", repeatSnapshots} {
			if _, err := l.exec(ctx, sql); err != nil {
				return err
			}
		}
	}
	// Nothing else is sent between the bounds, so that they are often equal.
	if l := p.links[0]; !l.server.mariaDB {
		if p.seen, err = l.logged(ctx); err != nil {
			return err
		}
	}
	for _, l := range p.links {
		if _, err := l.exec(ctx, startSnapshot); err != nil {
			return err
		}
	}
	return nil
}

func (p *placement) bound(ctx context.Context) (err error) {
	if first := p.links[0]; !first.server.mariaDB {
		p.through, err = first.committed(ctx, lockSeconds*time.Second)
		p.exact = err == nil && p.seen.hasAll(p.through)
	} else if p.first, err = first.snapshotOffset(ctx); err == nil {
		p.last, err = p.links[len(p.links)-1].snapshotOffset(ctx)
		p.exact = p.first == p.last
	}
	for _, l := range p.links {
		if err == nil {
			_, err = l.exec(ctx, holdSnapshot)
		}
	}
	return err
}

// insist opens the snapshots while no transaction on the tables is under way, so that
// each is before both bounds or after both. Failing that, it settles for one reader.
func (p *placement) insist(ctx context.Context, tables []schema.TableName) error {
	unlocked := p.links[0].db.withoutCommits(ctx, []string{lockForReading(tables)}, func() error { return p.open(ctx) })
	if unlocked == nil {
		return p.bound(ctx)
	}
	p.links = p.links[:1]
	if err := p.try(ctx, lastTries); err != nil || p.exact {
		return err
	}
	if dialect.CauseOf(unlocked) != dialect.Denied {
		return unlocked
	}
	account, err := p.links[0].account(ctx)
	if err != nil {
		return err
	}
	return dialect.Errorf(dialect.Denied, "the source is never quiet, so to place a snapshot of %s in its log takes a brief lock: %s",
		tables[0], dialect.JoinWith(schemasOf(tables), "; ", func(name string) string { return grantLocks(name, account) }))
}

func grantLocks(database, account string) string {
	return "GRANT LOCK TABLES ON " + quoteName(database) + ".* TO " + account
}

func schemasOf(tables []schema.TableName) (names []string) {
	for _, table := range tables {
		names = append(names, table.Schema)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
