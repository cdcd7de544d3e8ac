package sqlserver

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
)

// promptly bounds a courtesy to the server: a rollback, or the end of a query.
const promptly = 2 * time.Second

const firstMajor = 13 // SQL Server 2016

// textSize is where the server cuts a value, silently. What it cuts is still over
// dialect.MaxValueBytes as UTF-8, and so is refused; the rest never reaches our memory.
const textSize = 2*dialect.MaxValueBytes + 4

// pinSession overrides the defaults of the server and of the login. With XACT_ABORT
// a refused row would cost the whole transaction, and with NOCOUNT no rows would be counted.
var pinSession = `SET LANGUAGE us_english;
SET DATEFORMAT ymd;
SET TEXTSIZE ` + strconv.Itoa(textSize) + `;
SET ROWCOUNT 0;
SET LOCK_TIMEOUT -1;
SET ANSI_NULLS ON;
SET ANSI_NULL_DFLT_ON ON;
SET ANSI_PADDING ON;
SET ANSI_WARNINGS ON;
SET ARITHABORT ON;
SET CONCAT_NULL_YIELDS_NULL ON;
SET QUOTED_IDENTIFIER ON;
SET NUMERIC_ROUNDABORT OFF;
SET IMPLICIT_TRANSACTIONS OFF;
SET XACT_ABORT OFF;
SET NOCOUNT OFF`

const sessionQuery = `/* levada: session */ SELECT @@SPID AS id,
  (SELECT CONVERT(nvarchar(30), login_time, 126) FROM sys.dm_exec_sessions WHERE session_id = @@SPID) AS began,
  CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) AS version, CAST(SERVERPROPERTY('EngineEdition') AS int) AS edition,
  DB_NAME() AS name, CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)) AS collation_name,
  CAST(COLLATIONPROPERTY(CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)), 'CodePage') AS int) AS code_page,
  SCHEMA_NAME() AS default_schema,
  (SELECT delayed_durability_desc FROM sys.databases WHERE name = DB_NAME()) AS durability`

// The values of EngineEdition whose version says nothing of their age.
const azureDatabase, azureInstance = 5, 8

// server is what we need to know about the other end.
type server struct {
	version                            string
	major, minor                       int
	azure                              bool
	database, collation, defaultSchema string
	codePage                           int
	// lazyLog says that a COMMIT is answered before it is written.
	lazyLog bool
}

// session names a connection on the server. An id alone is not enough: it soon belongs to someone else.
type session struct{ id, began string }

// connect makes a link that is ready for work.
func (db *database) connect(ctx context.Context) (*link, error) {
	l, err := db.dial(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.prepareSession(ctx); err != nil {
		_ = l.Close()
		if dialect.CauseOf(err) != dialect.Transient {
			err = dialect.Errorf(dialect.Unusable, "set up the session, which needs SQL Server 2016 or later: %s", err.Error())
		}
		return nil, err
	}
	if l.socket != nil {
		l.socket.SetProbe(dialect.Probe{
			Working: func(ctx context.Context) (bool, error) { return db.working(ctx, l.session) },
			End: func(ctx context.Context) {
				if other, err := db.dial(ctx); err == nil {
					_ = other.kill(ctx, l.session)
					_ = other.Close()
				}
			},
		})
	}
	return l, nil
}

func (l *link) prepareSession(ctx context.Context) error {
	if _, err := l.exec(ctx, pinSession); err != nil {
		return err
	}
	f, err := l.oneFact(ctx, sessionQuery)
	if err != nil {
		return err
	}
	l.session = session{id: strconv.FormatInt(f.number("id"), 10), began: f["began"]}
	l.server = server{
		version: f["version"], azure: f.number("edition") == azureDatabase || f.number("edition") == azureInstance,
		database: f["name"], collation: f["collation_name"], codePage: int(f.number("code_page")),
		defaultSchema: f["default_schema"], lazyLog: f["durability"] == "FORCED",
	}
	if l.server.defaultSchema == "" { // the user's does not exist
		l.server.defaultSchema = "dbo"
	}
	_, _ = fmt.Sscanf(l.server.version, "%d.%d", &l.server.major, &l.server.minor)
	if l.server.major < firstMajor && f.number("edition") < azureDatabase {
		return dialect.Errorf(dialect.Unusable, "this is version %s", l.server.version)
	}
	return nil
}

// visitQuery tells whether any other session can be seen, which takes VIEW SERVER STATE.
const visitQuery = `/* levada: visit */ SELECT
  (SELECT COUNT(*) FROM sys.dm_exec_sessions WHERE session_id <> @@SPID) AS others,
  (SELECT COUNT(*) FROM sys.dm_exec_sessions WHERE session_id = @p1 AND CONVERT(nvarchar(30), login_time, 126) = @p2) AS present,
  (SELECT COUNT(*) FROM sys.dm_exec_requests WHERE session_id = @p1 AND COALESCE(wait_type, N'') <> N'ASYNC_NETWORK_IO') AS requests`

// working gives a session that cannot be seen the benefit of the doubt: a slow query
// must not be cut, and TCP keepalives still find a connection that is dead.
func (db *database) working(ctx context.Context, s session) (bool, error) {
	l, err := db.dial(ctx)
	if hasNumber(err, serverFullErrors...) { // it is alive, and is asked again later
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer l.Close()
	f, err := l.oneFact(ctx, visitQuery, s.id, s.began)
	if err != nil && dialect.CauseOf(err) == dialect.Transient {
		return false, err
	}
	return f.number("others") == 0 || f.is("present") && f.number("requests") > 0, nil
}

// kill ends a session, if the user may see it and end it.
func (l *link) kill(ctx context.Context, s session) error {
	f, err := l.oneFact(ctx, visitQuery, s.id, s.began)
	if f.is("present") {
		_, err = l.exec(ctx, "KILL "+s.id)
	}
	return err
}

// endOrphans ends the orphans through a good link. It fails only if the link does.
func (db *database) endOrphans(ctx context.Context, l *link) error {
	return db.orphans.End(func(sessions []session) error {
		for _, s := range sessions {
			if err := l.kill(ctx, s); err != nil && (l.broken.Load() || ctx.Err() != nil) {
				return err
			}
		}
		return nil
	})
}
