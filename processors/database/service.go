package database

import (
	"context"
	"io"
	"sync"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/throttle"
)

// Services returns the declarations of the services that this family uses.
func Services() []flow.ServiceSpec { return []flow.ServiceSpec{serviceSpec, migrationSpec()} }

var serviceSpec = flow.ServiceSpec{
	Type:    "Database",
	Summary: "A pool of connections to one PostgreSQL, MySQL, MariaDB, SQLite, SQL Server or Oracle database.",
	Example: "url: postgres://app@db.example.com/shop\nmax_connections: 4",
	NiFi: flow.NiFi{
		Types: []string{"DBCPConnectionPool", "HikariCPConnectionPool"},
		Differences: []string{
			"The drivers are built in, and the URL is not a JDBC one.",
			"A timestamp with no zone is never shifted by the zone of the machine.",
		},
	},
	Properties: append([]flow.Property{
		{
			Name: "url", Aliases: []string{"Database Connection URL", "hikaricp-connection-url"}, Required: true, Secret: true,
			Description: "A postgres://, mysql://, mariadb://, sqlserver://, oracle:// or sqlite: URL, or env:NAME or @FILE that holds one.",
		},
		{
			Name: "user", Aliases: []string{"Database User", "hikaricp-username"},
			Description: "The user, in place of the URL's.",
		},
		{
			Name: "password", Aliases: []string{"Password", "hikaricp-password"}, Secret: true,
			Description: "The password, in place of the URL's. It needs no escaping.",
		},
		{
			Name: "max_connections", Aliases: []string{"Max Total Connections", "hikaricp-max-total-conns"},
			Type: flow.Integer, Default: "8", Description: "The most connections in use at once.",
		},
		{Name: "tls_ca_file", Description: "Turns on TLS, and names a PEM file of the certificates to trust."},
		{Name: "tls_server_name", Description: "Turns on TLS, and is the name on the certificate where the URL names a tunnel."},
		{
			Name: "connect_timeout", Type: flow.Duration, Default: dialect.DefaultConnectTimeout.String(),
			Description: "The longest that making a connection may take.",
		},
		{
			Name: "stall_timeout", Type: flow.Duration, Default: dialect.DefaultStallTimeout.String(),
			Description: "How long a connection may be silent before the server is asked whether it is still at work on it.",
		},
		{
			Name: "snapshot", Type: flow.Boolean, Default: "false",
			Description: "Makes every read see the database as it was at the first. " +
				"If the snapshot is lost the flow stops, and running it again takes a new one.",
		},
		{Name: "max_rate", Description: "The most that all queries together read in a second, such as `20MB` or `5000 rows`. The default is no limit."},
		{
			Name: "skip_foreign_keys", Type: flow.Boolean, Default: "false",
			Description: "Writes without the checks and the actions of foreign keys, on MySQL, MariaDB and SQLite. The others ignore it.",
		},
	}, needlessInService...),
	Check: func(config flow.Config) (findings []flow.Finding) {
		if err := open.Check(config.Text("url")); err != nil && config.IsSet("url") {
			findings = append(findings, flow.Finding{Property: "url", Message: err.Error()})
		}
		if config.Int("max_connections") == 0 {
			findings = append(findings, flow.Finding{Property: "max_connections", Message: "a pool needs at least one connection"})
		}
		if _, err := throttle.Parse(config.Text("max_rate")); err != nil {
			findings = append(findings, flow.Finding{Property: "max_rate", Message: err.Error()})
		}
		return findings
	},
	New: newService,
}

// databaseProperty is how a processor names its Database service.
var databaseProperty = flow.Property{
	Name: "database", Type: flow.Service, ServiceType: "Database", Required: true,
	Description: "The Database service to use.",
	Aliases:     []string{"Database Connection Pooling Service", "put-db-record-dcbp-service"},
}

// service is an open Database service.
type service struct {
	dialect.Database
	// address is the URL without its password.
	address  string
	config   flow.Config
	snapshot bool
	readers  int
	limiter  *throttle.Limiter
	// view holds the snapshot, or nil before its first use. Taking it out of
	// the channel is a lock that a context can give up on.
	view chan dialect.View
	// viewEnded says that only a migration's start may open another. The same lock guards it.
	viewEnded bool
	// group has the migrations that read from it.
	group migration.Group
	// log gives nil for a database that has none.
	log func() dialect.Log
	// started says that the group has been.
	started bool
	// exported says that workers read from the same snapshot.
	exported bool
	// borrowed says that this is a worker's.
	borrowed bool

	mutex sync.Mutex
	// users are the names of the processors that have the service.
	users map[string]bool
	// waiting counts the connections whose holders wait for room in a queue.
	waiting int
	// name is that of the URL's database, once it has been asked for.
	name string
}

func newService(config flow.Config) (io.Closer, error) {
	options := dialect.Options{
		User: config.Text("user"), Password: config.Text("password"),
		MaxConnections: int(config.Int("max_connections")),
		CAFile:         config.Text("tls_ca_file"), ServerName: config.Text("tls_server_name"),
		ConnectTimeout: config.Duration("connect_timeout"), StallTimeout: config.Duration("stall_timeout"),
		SkipForeignKeys: config.Bool("skip_foreign_keys"),
	}
	rate, err := throttle.Parse(config.Text("max_rate"))
	if err != nil {
		return nil, err
	}
	database, err := open.Database(config.Text("url"), options)
	if err != nil {
		return nil, err
	}
	s := &service{Database: database, config: config, snapshot: config.Bool("snapshot"), readers: options.MaxConnections, users: map[string]bool{}}
	s.limiter, s.view = throttle.New(rate), make(chan dialect.View, 1)
	s.view <- nil
	s.log = sync.OnceValue(func() dialect.Log {
		if logged, has := database.(dialect.Logged); has {
			return logged.Log()
		}
		return nil
	})
	s.address = open.Redact(config.Text("url"))
	return s, nil
}

func serviceOf(config flow.Config) *service {
	s := config.Service(databaseProperty.Name).(*service)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.users[config.Name()] = true
	return s
}

// flushIfSafe flushes a session that holds a connection, and so waits for room.
// Making room may take a connection too, so it does nothing if that would leave
// none for the other processors. An SQLite file has one writer for all services.
func (s *service) flushIfSafe(session *flow.Session, holdsWriter bool) error {
	s.mutex.Lock()
	if holdsWriter && s.Traits().Embedded || len(s.users) > 1 && s.waiting+1 >= s.readers {
		s.mutex.Unlock()
		return nil
	}
	s.waiting++
	s.mutex.Unlock()
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.waiting--
	}()
	return session.Flush()
}

// Reader leases from the snapshot, if the service has one. A lost snapshot is
// never replaced: rows would come from two moments and nobody would know.
func (s *service) Reader(ctx context.Context) (dialect.Conn, error) {
	if !s.snapshot {
		return s.limiter.Leaser(s.Database.Reader)(ctx)
	}
	view, err := s.openView(ctx, dialect.ViewRequest{})
	if err != nil {
		return nil, err
	}
	return s.limiter.Leaser(view.Reader)(ctx)
}

// openView heeds only the first request.
func (s *service) openView(ctx context.Context, request dialect.ViewRequest) (view dialect.View, err error) {
	select {
	case view = <-s.view:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if view == nil && s.viewEnded && !request.Place {
		err = dialect.Errorf(dialect.ViewLost, "the snapshot has ended with the copy")
	} else if view == nil {
		request.Readers = s.readers
		if view, err = s.View(ctx, request); err != nil {
			view = nil
		}
	}
	s.view <- view
	return view, err
}

func (s *service) endView() {
	if view := <-s.view; view != nil {
		_ = view.Close() // a snapshot has nothing to save
	}
	s.viewEnded = true
	s.view <- nil
}

func (s *service) Close() error {
	s.endView()
	return s.Database.Close()
}
