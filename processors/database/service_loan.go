package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/loan"
)

var _ interface {
	loan.Shared
	loan.Discreet
} = (*service)(nil)

// terms make sure that a worker has the coordinator's database.
type terms struct {
	Identity dialect.Identity
	// Snapshot is empty unless the worker is to join one.
	Snapshot string
}

func (s *service) Tell(property string) string {
	if property != "url" {
		return ""
	}
	return open.WithoutPassword(s.config.Text(property))
}

func (s *service) identify(ctx context.Context) (dialect.Identity, error) {
	conn, err := s.Database.Reader(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Release()
	return conn.Identify(ctx)
}

func (s *service) Terms(ctx context.Context) (_ string, err error) {
	if s.Engine() == "sqlite" {
		return "", flow.Fatal(errors.New("an SQLite database is a file of this machine, which workers cannot share; run without --nats"))
	}
	var t terms
	if t.Identity, err = s.identify(ctx); err == nil {
		t.Snapshot, err = s.export(ctx)
	}
	text, _ := json.Marshal(t) // it is plain data
	return string(text), stopIfHopeless(err)
}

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
	identity, err := s.identify(ctx)
	switch cause, url := dialect.CauseOf(err), loan.Variable(name, "url"); {
	case cause == dialect.Unusable || cause == dialect.Denied:
		return fmt.Errorf("%w: %s: %w; in the worker's environment, set %s to the password, or %s to the whole URL",
			loan.ErrUnfit, name, err, loan.Variable(name, "password"), url)
	case err != nil:
		return fmt.Errorf("%s: %w; if it has another address from here, set %s", name, err, url)
	case identity.Differs(t.Identity):
		return fmt.Errorf("%w: its %s is %s, and the coordinator's is %s; set %s to the URL of that one", loan.ErrUnfit, name, identity, t.Identity, url)
	}
	if s.snapshot = t.Snapshot != ""; s.snapshot {
		if _, err := s.openView(ctx, dialect.ViewRequest{Join: t.Snapshot}); err != nil {
			return fmt.Errorf("%s: join the coordinator's snapshot: %w", name, err)
		}
	}
	return nil
}
