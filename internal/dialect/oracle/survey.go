package oracle

import (
	"cmp"
	"context"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	product = "Oracle"
	// The keys of schema.Server.Settings.
	settingStringSize = "max_string_size"
	settingNameBytes  = "max_identifier_length"
	settingNational   = "nls_nchar_characterset"
)

func (syntax) Typical(string) schema.Server {
	return schema.Server{Engine: engineName, Product: product, Version: "19", Major: 19, Charset: string(standardUTF8), Collation: "BINARY", EmptyIsNull: true}
}

func charsetOf(s schema.Server) charset { return cmp.Or(charset(s.Charset), standardUTF8) }

func maxStringOf(s schema.Server) int {
	if s.Settings[settingStringSize] == "EXTENDED" {
		return extendedString
	}
	return standardString
}

// place tells which database a session is in.
type place struct {
	// name is that of the pluggable database, if it is one. A standby shares it, and the id.
	name, id, uniqueName string
}

func (p place) identity() dialect.Identity { return dialect.NewIdentity(engineName, p.name, p.id) }

func (l *link) identify(ctx context.Context) (place, error) {
	names, err := l.row(ctx, "SELECT SYS_CONTEXT('USERENV', 'CON_NAME'), SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME') FROM dual")
	if err != nil {
		return place{}, err
	}
	p := place{name: names[0], uniqueName: names[1]}
	// Not every release documents these.
	ids, err := l.row(ctx, "SELECT COALESCE(SYS_CONTEXT('USERENV', 'CON_DBID'), SYS_CONTEXT('USERENV', 'DBID')) FROM dual")
	if err == nil {
		p.id = ids[0]
	} else if !isRefusal(err) {
		return p, err
	}
	return p, nil
}

func (c *conn) Identify(ctx context.Context) (identity dialect.Identity, err error) {
	err = c.do(ctx, func() error {
		p, err := c.link.identify(ctx)
		identity = p.identity()
		return err
	})
	return identity, err
}

func (c *conn) Survey(ctx context.Context) (surveyed schema.Server, err error) {
	err = c.do(ctx, func() error {
		surveyed, err = c.link.survey(ctx)
		return err
	})
	return surveyed, err
}

// limitTrials find by trying what an ordinary user may not read in V$PARAMETER.
var limitTrials = []struct{ setting, sql, passed, refused string }{
	{settingStringSize, "SELECT CAST('x' AS VARCHAR2(4001 BYTE)) FROM dual", "EXTENDED", "STANDARD"},
	{settingNameBytes, "SELECT 1 AS a_name_of_more_than_thirty_bytes FROM dual", "128", "30"},
}

func (l *link) survey(ctx context.Context) (schema.Server, error) {
	own := l.server
	p, err := l.identify(ctx)
	s := schema.Server{
		Engine: engineName, Product: product, Version: strings.TrimSuffix(strings.TrimSuffix(own.version, ".0.0.0.0"), ".0"), Major: own.major, Minor: own.minor,
		ID: words(p.uniqueName, p.id), Database: p.name, DefaultSchema: own.schema, Charset: string(own.charset), Collation: "BINARY",
		Settings: map[string]string{settingNational: string(own.national)}, EmptyIsNull: true,
		MayCreate: func(name string) bool {
			return own.grants("CREATE ANY TABLE") || own.grants("CREATE TABLE") && cmp.Or(name, own.schema) == own.user
		},
	}
	if err != nil {
		return s, err
	}
	for _, trial := range limitTrials {
		switch _, err := l.texts(ctx, trial.sql); {
		case err == nil:
			s.Settings[trial.setting] = trial.passed
		case isRefusal(err):
			s.Settings[trial.setting] = trial.refused
		default:
			return s, err
		}
	}
	return s, nil
}

func (c *conn) Capture(ctx context.Context) (needs []dialect.Requirement, err error) {
	need := func(what string, met bool, fix string) {
		needs = append(needs, dialect.Requirement{What: what, Met: met, Fix: dialect.When(!met, fix)})
	}
	err = c.do(ctx, func() error {
		user := quoteName(c.link.server.user)
		facts, err := c.link.row(ctx, "SELECT log_mode, supplemental_log_data_min FROM v$database")
		if err != nil && !isRefusal(err) {
			return err
		}
		need("the user may read the log's views, such as V$DATABASE", err == nil, "GRANT SELECT_CATALOG_ROLE TO "+user)
		if err == nil {
			need("the database is in ARCHIVELOG mode", facts[0] == "ARCHIVELOG", "mount the database and run ALTER DATABASE ARCHIVELOG")
			need("supplemental logging is on", facts[1] != "NO", "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA")
		}
		need("the user has LOGMINING", c.link.server.grants("LOGMINING"), "GRANT LOGMINING TO "+user)
		return nil
	})
	return needs, err
}
