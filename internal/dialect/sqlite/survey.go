package sqlite

import (
	"context"
	"fmt"
	"path/filepath"

	lib "modernc.org/sqlite/lib"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// mainSchema is the one schema of a file.
const mainSchema = "main"

func (syntax) Typical(string) schema.Server {
	s := schema.Server{Engine: "sqlite", Product: "SQLite", Version: lib.SQLITE_VERSION, DefaultSchema: mainSchema, Charset: "UTF-8", Collation: "BINARY"}
	_, _ = fmt.Sscanf(s.Version, "%d.%d", &s.Major, &s.Minor)
	return s
}

func (c *conn) Survey(ctx context.Context) (server schema.Server, err error) {
	err = c.run(ctx, func() error {
		server, err = c.survey()
		return err
	})
	return server, err
}

func (l *link) survey() (schema.Server, error) {
	s := syntax{}.Typical("")
	s.ID, s.Database, s.Settings = l.file.path, filepath.Base(l.file.path), map[string]string{}
	if err := l.db.Exec(touch); err != nil {
		return s, err
	}
	for _, name := range []string{"encoding", "journal_mode", "page_size", "auto_vacuum", "user_version", "application_id"} {
		found, err := l.fetch("PRAGMA " + name)
		if err != nil {
			return s, err
		}
		s.Settings[name] = found[0][0]
	}
	s.Charset = s.Settings["encoding"]
	return s, nil
}

func (*conn) Capture(context.Context) ([]dialect.Requirement, error) {
	return []dialect.Requirement{{
		What: "the database has a log of changes that another program can follow",
		Fix:  "SQLite has none; stop its writers for the copy, or repeat it with --incremental",
	}}, nil
}
