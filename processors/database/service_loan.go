package database

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/migration"
)

var _ interface {
	loan.Shared
	loan.Discreet
} = (*service)(nil)

// terms make sure that a worker has the coordinator's database.
type terms struct {
	Place migration.Place
	// Snapshot is empty unless the worker is to join one.
	Snapshot string
}

func (s *service) Tell(property string) string {
	if property != "url" {
		return ""
	}
	url := s.config.Text(property)
	// A file is not read again, as it may be a pipe.
	if strings.HasPrefix(url, "env:") {
		url, _ = open.Resolve(url) // it has been opened
	}
	return open.WithoutPassword(url)
}

func (s *service) Terms(ctx context.Context) (_ string, err error) {
	if s.Traits().Embedded {
		return "", fmt.Errorf("%w: an SQLite database is a file of this machine; run without --nats", loan.ErrUnshareable)
	}
	if !s.group.Lendable() {
		return "", errUnlendable
	}
	var t terms
	if t.Place, err = migration.Locate(ctx, s.Database); err == nil {
		t.Snapshot, err = s.export(ctx)
	}
	text, _ := json.Marshal(t) // it is plain data
	return string(text), stopIfHopeless(err)
}

var errUnlendable = flow.Fatal(fmt.Errorf("%w: workers serve a copy to one database, and no migration that follows, exports or has several targets; "+
	"run without --nats", loan.ErrUnshareable))

func (s *service) export(ctx context.Context) (token string, err error) {
	view := <-s.view
	s.view <- view
	// A migration that has opened no snapshot has nothing to read.
	if !s.snapshot || s.started && view == nil {
		return "", nil
	}
	if view, err = s.openView(ctx, dialect.ViewRequest{}); err != nil {
		return "", err
	}
	exported, can := view.(dialect.Exported)
	if s.exported = can; !can {
		s.config.Log().Warn("this database cannot share its snapshot, so workers read each chunk as it is at that moment; keep writers away from it during the run")
		return "", nil
	}
	return exported.Token(), nil
}

func (s *service) Accept(ctx context.Context, text string) error {
	var t terms
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return fmt.Errorf("%w: %w", loan.ErrUnfit, err)
	}
	name := s.config.Name()
	s.borrowed = true
	place, err := migration.Locate(ctx, s.Database)
	switch cause, url := dialect.CauseOf(err), loan.Variable(name, "url"); {
	case cause == dialect.Unusable || cause == dialect.Denied:
		return fmt.Errorf("%w: %s: %w; in the worker's environment, set %s to the password, or %s to the whole URL",
			loan.ErrUnfit, name, err, loan.Variable(name, "password"), url)
	case err != nil:
		return fmt.Errorf("%s: %w; if it has another address from here, set %s", name, err, url)
	case place != t.Place:
		return fmt.Errorf("%w: its %s is %s, and the coordinator's is %s; set %s to the URL of that one", loan.ErrUnfit, name, place, t.Place, url)
	}
	if s.snapshot = t.Snapshot != ""; s.snapshot {
		if _, err := s.openView(ctx, dialect.ViewRequest{Join: t.Snapshot}); err != nil {
			return fmt.Errorf("%s: join the coordinator's snapshot, which takes the same server and settings and no replica: %w", name, err)
		}
	}
	return nil
}
