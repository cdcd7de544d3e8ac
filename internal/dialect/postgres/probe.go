package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

const (
	// sessionKey identifies a row of pg_stat_activity for good; process ids recur.
	sessionKey = `pid || '@' || extract(epoch FROM backend_start)`
	// asLoginRole undoes a default role for one script: only the role that
	// logged in may see and end its sessions.
	asLoginRole = `SET LOCAL ROLE NONE; `

	tooManyConnections = "53300"
)

// probe watches one session from fresh connections to its server.
func (d *database) probe(server endpoint, pid, key string) dialect.Probe {
	ask := func(ctx context.Context, sql string) (answer, error) {
		l, err := d.dial(ctx, &server)
		if err != nil {
			return answer{}, err
		}
		defer l.Close()
		return l.script(ctx, sql)
	}
	return dialect.Probe{
		Working: func(ctx context.Context) (bool, error) {
			found, err := ask(ctx, asLoginRole+`SELECT 1 FROM pg_catalog.pg_stat_activity WHERE pid = `+quoteText(pid)+
				` AND `+sessionKey+` = `+quoteText(key)+` AND state NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client'`)
			// A full server is alive, and may well be at work. It is asked again later.
			if refusal, ok := errors.AsType[*serverError](err); ok && refusal.Code == tooManyConnections {
				return true, nil
			}
			return len(found.rows) > 0, err
		},
		End: func(ctx context.Context) { _, _ = ask(ctx, terminate([]string{key})) },
	}
}

func terminate(keys []string) string {
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = quoteText(key)
	}
	return asLoginRole + `SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity WHERE ` +
		sessionKey + ` IN (` + strings.Join(quoted, ", ") + `)`
}

// endOrphans ends the orphans through a good link. It fails only if the link does.
func (d *database) endOrphans(ctx context.Context, l *link) error {
	return d.orphans.End(func(keys []string) error {
		if err := l.run(ctx, terminate(keys)); l.broken != nil || ctx.Err() != nil {
			return err
		}
		return nil
	})
}
