package mysql

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The values of schema.Server.Product.
const (
	productMariaDB = "MariaDB"
	productMySQL   = "MySQL"
)

// surveyed are the settings that bear on a migration. Neither server has them all.
var surveyed = []string{
	"lower_case_table_names", "max_allowed_packet", "max_connections", "local_infile", "sql_mode", "time_zone", "read_only",
	"log_bin", "innodb_buffer_pool_size", "innodb_page_size", "innodb_default_row_format", "innodb_autoinc_lock_mode",
	"innodb_flush_log_at_trx_commit", "explicit_defaults_for_timestamp", "sql_require_primary_key", "innodb_force_primary_key",
	"restrict_fk_on_non_standard_key",
}

func (syntax) Typical(product string) schema.Server {
	if strings.EqualFold(product, productMariaDB) {
		return schema.Server{Engine: "mysql", Product: productMariaDB, Version: "11.4", Major: 11, Minor: 4,
			Charset: "utf8mb4", Collation: "utf8mb4_general_ci"}
	}
	return schema.Server{Engine: "mysql", Product: productMySQL, Version: "8.4", Major: 8, Minor: 4,
		Charset: "utf8mb4", Collation: "utf8mb4_0900_ai_ci", Settings: map[string]string{"restrict_fk_on_non_standard_key": "ON"}}
}

func serverOf(s schema.Server) server {
	return server{mariaDB: s.Product == productMariaDB, major: s.Major, minor: s.Minor}
}

func (s server) since(major, minor int) bool {
	return s.major > major || s.major == major && s.minor >= minor
}

func (c *conn) Survey(ctx context.Context) (surveyed schema.Server, err error) {
	err = c.do(ctx, func() error {
		surveyed, err = c.link.survey(ctx)
		return err
	})
	return surveyed, err
}

func (l *link) survey(ctx context.Context) (schema.Server, error) {
	s := schema.Server{Engine: "mysql", Product: productMySQL, Major: l.server.major, Minor: l.server.minor}
	if l.server.mariaDB {
		s.Product = productMariaDB
	}
	facts, err := l.texts(ctx, "SELECT VERSION(), DATABASE(), @@character_set_database, @@collation_database")
	if err != nil {
		return s, err
	}
	s.Version, _, _ = strings.Cut(facts[0][0], "-")
	s.Database, s.DefaultSchema, s.Charset, s.Collation = facts[0][1], facts[0][1], facts[0][2], facts[0][3]
	if s.ID, err = l.serverID(ctx); err != nil {
		return s, err
	}
	s.Settings, err = l.settings(ctx, surveyed...)
	return s, err
}

// settings leaves out those that the server does not have.
func (l *link) settings(ctx context.Context, names ...string) (map[string]string, error) {
	return l.textMap(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ("+dialect.JoinWith(names, ", ", quoteText)+")")
}

// serverID is MySQL's own. MariaDB's server_id is 1 nearly everywhere and its
// server_uid follows the port, so there it is the place where the data lies.
func (l *link) serverID(ctx context.Context) (string, error) {
	found, err := l.settings(ctx, "server_uuid", "hostname", "datadir")
	if id := found["server_uuid"]; id != "" || err != nil {
		return id, err
	}
	sum := sha256.Sum256([]byte(found["hostname"] + "\x00" + found["datadir"]))
	return hex.EncodeToString(sum[:16]), nil
}
