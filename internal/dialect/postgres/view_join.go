package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"regexp"

	"github.com/levada-flow/levada/internal/dialect"
)

// tokenForm has a snapshot's name, its proof, and a digest of the exporter's search
// path. It needs nothing about tables: the snapshot has the catalogue as it was.
var tokenForm = regexp.MustCompile(`^postgres ([0-9A-F]{1,16}(?:-[0-9A-F]{1,16}){1,3}) ([0-9a-f]{32}) ([0-9a-f]{32})$`)

const (
	// proofSQL tells a snapshot from one of the same name on another server, or after a restart.
	proofSQL = `pg_catalog.concat_ws(' ', pg_catalog.txid_current_snapshot(), extract(epoch FROM pg_catalog.pg_postmaster_start_time()))`
	pathSQL  = `pg_catalog.to_json(pg_catalog.current_schemas(false)) AS path`
)

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func (v *view) Token() string { return "postgres " + v.name + " " + v.proof + " " + v.path }

// join makes a view with no exporter. It guards every table, whichever the exporter was asked for.
func (d *database) join(ctx context.Context, request dialect.ViewRequest) (dialect.View, error) {
	token := tokenForm.FindStringSubmatch(request.Join)
	if token == nil {
		return nil, dialect.ErrBadToken
	}
	if request.Place {
		return nil, dialect.Errorf(dialect.Unusable, "a view that joins another cannot be placed in the log")
	}
	v := &view{db: d, name: token[1], proof: token[2], path: token[3]}
	reader, err := v.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	l := reader.(*conn).link
	own, err := l.first(ctx, "SELECT "+pathSQL)
	if err != nil {
		return nil, err
	}
	if digest(own.text("path")) != v.path {
		return nil, dialect.Errorf(dialect.ViewLost, "the read view began with another search path than %s, so a name could mean another table; "+
			"give both processes the same user and search_path", own.text("path"))
	}
	byName, err := readRelations(ctx, l, decoded[[]string](own, "path"))
	if err != nil {
		return nil, err
	}
	v.guard.watched = make(map[string]*relation, len(byName))
	for name, r := range byName {
		v.guard.watched[quoteTable(name)] = r
	}
	v.weigh(reachedBy(request.Tables, byName), request.Tables)
	return v, nil
}
