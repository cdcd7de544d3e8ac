package postgres

import (
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// Engine declares PostgreSQL to package open.
var Engine = dialect.Engine{
	Schemes:  []string{"postgres", "postgresql"},
	Form:     "postgres://USER:PASSWORD@HOST:5432/DATABASE",
	Syntax:   syntax{},
	Designer: syntax{},
	Open:     Open,
	Check:    Check,
	// PostgreSQL takes any other name for a setting of the session, and an application's own may hold a key.
	Harmless: strings.Fields(`
		host port dbname database user passfile service servicefile connect_timeout target_session_attrs options
		ssl sslmode sslkey sslcert sslcertmode sslrootcert sslnegotiation sslsni sslcompression
		gssencmode krbspn krbsrvname channel_binding require_auth min_protocol_version max_protocol_version
		keepalives keepalives_count keepalives_idle keepalives_interval tcp_user_timeout
		application_name fallback_application_name client_encoding datestyle intervalstyle timezone
		search_path role session_replication_role row_security synchronous_commit
		default_transaction_read_only default_transaction_isolation default_tablespace temp_tablespaces
		statement_timeout lock_timeout transaction_timeout idle_in_transaction_session_timeout idle_session_timeout
		work_mem maintenance_work_mem temp_buffers jit max_parallel_workers_per_gather endpoint`),
}

func (syntax) Engine() string { return "postgres" }

func (syntax) Traits() dialect.Traits {
	return dialect.Traits{TransactionalDDL: true, Scripts: true, Logged: true, LogLacksGenerated: true}
}
