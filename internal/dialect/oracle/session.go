package oracle

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// The server's defaults and logon triggers decide how values are spelled and
// sorted, and whether a commit is waited for, so every session sets its own.
const (
	// pinMeaning is what our own statements depend on.
	pinMeaning = "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = 'GREGORIAN' NLS_SORT = 'BINARY' NLS_COMP = 'BINARY' " +
		"NLS_NCHAR_CONV_EXCP = 'TRUE' NLS_LENGTH_SEMANTICS = 'BYTE'"
	// pinFormats lets a user's filter spell a date as the standard does.
	pinFormats = "ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF' " +
		"NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'"
	pinZone = "ALTER SESSION SET TIME_ZONE = '+00:00'"
	// pinCommits is refused by a managed service, which lets nobody turn the waiting off either.
	pinCommits = "ALTER SESSION SET COMMIT_WAIT = 'FORCE_WAIT'"
)

var pinSession = []string{
	pinMeaning, pinFormats, pinZone, pinCommits,
	"ALTER SESSION SET CURSOR_SHARING = 'EXACT' DDL_LOCK_TIMEOUT = 600",
	"ALTER SESSION SET ISOLATION_LEVEL = READ COMMITTED",
	"ALTER SESSION SET CONSTRAINTS = IMMEDIATE",
	"ALTER SESSION SET ROW ARCHIVAL VISIBILITY = ALL",
	// After parallel DML, a transaction may not touch that table again (ORA-12838).
	"ALTER SESSION DISABLE PARALLEL DML",
}

// server is what we need to know about the other end.
type server struct {
	version           string
	major, minor      int
	charset, national charset
	user, schema      string
	privileges        []string
}

func (s *server) grants(privilege string) bool { return slices.Contains(s.privileges, privilege) }

// session names a connection on the server. Its place alone is not enough: that
// soon belongs to someone else.
type session struct {
	instance, sid, audit string
	killable             bool
}

// connect makes a link that is ready for work.
func (db *database) connect(ctx context.Context) (*link, error) {
	l, err := db.dial(ctx)
	if err != nil {
		return nil, err
	}
	session, err := l.prepareSession(ctx)
	if err != nil {
		_ = l.Close()
		if dialect.CauseOf(err) != dialect.Transient {
			err = dialect.Errorf(dialect.Unusable, "set up the session: %s", err.Error())
		}
		return nil, err
	}
	l.session = session
	if socket := l.socket.Load(); socket != nil {
		socket.SetProbe(dialect.Probe{
			Working: func(ctx context.Context) (bool, error) { return db.working(ctx, session) },
			End:     func(ctx context.Context) { db.kill(ctx, session) },
		})
	}
	return l, nil
}

const sessionFacts = `SELECT (SELECT MAX(version) FROM product_component_version WHERE product LIKE 'Oracle%'),
(SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'),
(SELECT value FROM nls_database_parameters WHERE parameter = 'NLS_NCHAR_CHARACTERSET'),
USER, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'),
SYS_CONTEXT('USERENV', 'INSTANCE'), SYS_CONTEXT('USERENV', 'SID'), SYS_CONTEXT('USERENV', 'SESSIONID'),
(SELECT LISTAGG(privilege, ',') WITHIN GROUP (ORDER BY privilege) FROM session_privs WHERE privilege IN
('ALTER SYSTEM', 'CREATE TABLE', 'CREATE ANY TABLE', 'SELECT ANY TABLE', 'READ ANY TABLE', 'EXEMPT ACCESS POLICY', 'EXEMPT REDACTION POLICY', 'LOGMINING'))
FROM dual`

func (l *link) pin(ctx context.Context) error {
	statements := pinSession
	if name := l.db.config.schema; name != "" {
		statements = append(slices.Clip(statements), "ALTER SESSION SET CURRENT_SCHEMA = "+quoteName(name))
	}
	for _, sql := range statements {
		if _, err := l.exec(ctx, sql); err != nil && (sql != pinCommits || dialect.CauseOf(err) != dialect.Denied) {
			return err
		}
	}
	return nil
}

func (l *link) prepareSession(ctx context.Context) (session, error) {
	if err := l.pin(ctx); err != nil {
		return session{}, err
	}
	facts, err := l.row(ctx, sessionFacts)
	if err != nil {
		return session{}, err
	}
	s := server{version: facts[0], charset: charset(facts[1]), national: charset(facts[2]), user: facts[3], schema: facts[4],
		privileges: strings.Split(facts[8], ",")}
	_, _ = fmt.Sscanf(s.version, "%d.%d", &s.major, &s.minor)
	if s.major < 12 || s.major == 12 && s.minor < 2 {
		return session{}, dialect.Errorf(dialect.Unusable, "the server is of version %s, and Levada needs Oracle 12.2 or later", strconv.Quote(s.version))
	}
	l.server = s
	return session{instance: facts[5], sid: facts[6], audit: facts[7], killable: s.grants("ALTER SYSTEM")}, nil
}

// find returns a session's serial number, status and wait, or nil if it is gone.
// An ordinary user may not look.
func (l *link) find(ctx context.Context, s session) ([]string, error) {
	found, err := l.texts(ctx, `SELECT serial#, status, CASE WHEN state = 'WAITING' THEN event END FROM gv$session `+
		`WHERE inst_id = :p1 AND sid = :p2 AND audsid = :p3`, s.instance, s.sid, s.audit)
	if len(found) != 1 {
		return nil, err
	}
	return found[0], err
}

// working takes a server that is too full to ask, or will not say, to be at work.
func (db *database) working(ctx context.Context, s session) (bool, error) {
	l, err := db.dial(ctx)
	if hasCode(err, serverFull...) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer l.Close()
	facts, err := l.find(ctx, s)
	if isRefusal(err) {
		return true, nil
	}
	waitsForUs := facts != nil && strings.HasPrefix(facts[2], "SQL*Net") && strings.HasSuffix(facts[2], "client")
	return facts != nil && facts[1] == "ACTIVE" && !waitsForUs, err
}

func (db *database) kill(ctx context.Context, s session) {
	if !s.killable {
		return
	}
	if l, err := db.dial(ctx); err == nil {
		l.kill(ctx, s)
		_ = l.Close()
	}
}

func (l *link) kill(ctx context.Context, s session) {
	if facts, _ := l.find(ctx, s); facts != nil {
		_, _ = l.exec(ctx, "ALTER SYSTEM KILL SESSION "+quoteText(s.sid+","+facts[0]+",@"+s.instance)+" IMMEDIATE")
	}
}

// endOrphans ends the orphans through a good link. It fails only if the link does.
func (db *database) endOrphans(ctx context.Context, l *link) error {
	return db.orphans.End(func(sessions []session) error {
		for _, s := range sessions {
			l.kill(ctx, s)
		}
		return l.Ping(ctx)
	})
}
