package postgres

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/levada-flow/levada/internal/dialect"
)

// setUp pins how values are spelled, lifts the timeouts that would cut a long
// copy, and has the server notice a dead client so that its locks go. A setting
// that this server lacks is skipped.
const setUp = `
SELECT pg_catalog.set_config('levada.money_scale', pg_catalog.scale(0::pg_catalog.money::numeric)::text, false);
SELECT count(pg_catalog.set_config(name, value, false)) FROM (VALUES
	('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),
	('extra_float_digits', '3'), ('bytea_output', 'hex'), ('lc_monetary', 'C'),
	('standard_conforming_strings', 'on'), ('array_nulls', 'on'), ('xmloption', 'content'),
	('client_min_messages', 'error'), ('row_security', 'on'),
	('statement_timeout', '0'), ('transaction_timeout', '0'),
	('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
	('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '6'),
	('client_connection_check_interval', CASE WHEN pg_catalog.version() LIKE '%linux%' THEN '1s' END),
	('synchronous_commit', CASE WHEN pg_catalog.current_setting('synchronous_commit') = 'off' THEN 'on' END)
) AS wanted (name, value)
WHERE value IS NOT NULL AND pg_catalog.current_setting(name, true) IS NOT NULL;` +
	asLoginRole + `SELECT pid, ` + sessionKey + `, pg_catalog.current_setting('levada.money_scale')
FROM pg_catalog.pg_stat_activity WHERE pid = pg_catalog.pg_backend_pid()`

// fixedSettings are those, of the settings that the server reports, whose
// change would garble values. Each must keep this prefix.
var fixedSettings = map[string]string{
	"client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "postgres", "standard_conforming_strings": "on",
}

// connect makes a session that is set up and watched for stalls.
func (d *database) connect(ctx context.Context) (*link, error) {
	l, err := d.dial(ctx, nil)
	if err != nil {
		return nil, err
	}
	answer, err := l.script(ctx, setUp)
	if err == nil && len(answer.rows) != 1 {
		err = dialect.Errorf(dialect.Unusable, "connect: the server does not list its sessions as PostgreSQL does")
	}
	if err != nil {
		_ = l.Close()
		return nil, err
	}
	pid, key := answer.rows[0][0], answer.rows[0][1]
	l.altered, l.moneyScale = false, int(number(answer.rows[0][2]))
	l.socket.SetProbe(d.probe(l.server, pid, key))
	// A pooler makes up its own process ids, and may hand the session to another client.
	if pid == strconv.FormatUint(uint64(l.pg.PID()), 10) {
		l.orphaned = func() { d.orphans.Add(key) }
		d.harmless.Store(pid, nil)
		l.mayWrite = func() { d.harmless.Delete(pid) }
	}
	return l, nil
}

// endpoint is the address of one server.
type endpoint struct{ network, address string }

// dial logs in to the given server, or else to the first of the URL's hosts
// that will do.
func (d *database) dial(ctx context.Context, only *endpoint) (*link, error) {
	l := &link{status: idle, prepared: map[string]*prepared{}}
	config := d.config.Copy()
	if only != nil {
		config.ValidateConnect = nil
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		server := endpoint{network, address}
		if only != nil {
			server = *only
		}
		socket, err := dialect.Dial(ctx, server.network, server.address, d.options)
		if err != nil {
			return nil, err
		}
		// Later calls are for cancel requests.
		if l.pg == nil {
			l.socket, l.server = socket, server
		}
		return socket, nil
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, connectError(config, err)
	}
	l.pg, l.stream, l.in = pg, pg.Conn(), make([]byte, readBufferSize)
	if err := pg.SyncConn(ctx); err != nil {
		_ = l.socket.Close()
		return nil, connectError(config, err)
	}
	return l, nil
}

func connectError(config *pgconn.Config, err error) error {
	_, address := pgconn.NetworkAddress(config.Host, config.Port)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		cause := dialect.Unusable
		if causeOf(refusal) == dialect.Transient {
			cause = dialect.Transient
		}
		return dialect.Errorf(cause, "connect to %s: %w%s", address, newServerError(refusal), loginHint(config, refusal))
	}
	if attempts, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = attempts.Unwrap()
	}
	// There is a line for each attempt, and often one with TLS and one without.
	lines := slices.Compact(strings.Split(err.Error(), "\n"))
	cause, hint := dialect.Transient, dialect.CertificateHint(err)
	if hint != "" || isPolicyError(lines[len(lines)-1]) {
		cause = dialect.Unusable
	}
	if strings.Contains(lines[len(lines)-1], "received unexpected message") {
		return dialect.Errorf(cause, "connect to %s: what answers there is not PostgreSQL; check the port, and how the URL begins", address)
	}
	for i, line := range lines {
		if lines[i] = attemptPrefix.ReplaceAllString(line, "$1: "); i == 0 && !attemptPrefix.MatchString(line) {
			lines[i] = address + ": " + line
		}
	}
	return dialect.Errorf(cause, "connect to %s%s", strings.Join(lines, "; "), cmp.Or(hint, dialect.DialHint(err)))
}

// attemptPrefix is pgconn's, which names the address up to three times.
var attemptPrefix = regexp.MustCompile(`^(\S+) \(\S+\): (?:dial error: (?:dial \w+ \S+: (?:connect: )?)?)?`)

func loginHint(config *pgconn.Config, refusal *pgconn.PgError) string {
	switch {
	case refusal.Code == "3D000":
		return dialect.NoDatabaseHint
	case refusal.Code != "28P01":
		return ""
	case config.Password == "":
		return dialect.NoPasswordHint
	}
	return dialect.WrongPasswordHint
}

// isPolicyError recognises the refusals for which pgconn has no type.
func isPolicyError(text string) bool {
	return slices.ContainsFunc([]string{"server refused TLS", "remote error: tls", "check failed"}, func(mark string) bool {
		return strings.Contains(text, mark)
	})
}
