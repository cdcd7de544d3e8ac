package sqlserver

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/levada-flow/levada/internal/dialect"
)

// The driver tells these faults by their text alone.
const (
	noEncryption = "server does not support encryption"
	noInstance   = "no instance matching"
)

// dialer makes the sockets of one login: a second follows if the server redirects it.
type dialer struct {
	db      *database
	socket  *dialect.Socket
	unwatch func() bool
}

// HostName keeps the driver from resolving names itself, which it does with no deadline.
func (d *dialer) HostName() string { return d.db.address.config.Host }

func (d *dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if network != "tcp" { // a question to SQL Server Browser
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	socket, err := dialect.Dial(ctx, network, address, d.db.options)
	if err != nil {
		return nil, err
	}
	d.unwatch()
	// The driver's handshake heeds no context.
	d.socket, d.unwatch = socket, context.AfterFunc(ctx, func() { _ = socket.Close() })
	return socket, nil
}

func (db *database) logIn(ctx context.Context) (*link, error) {
	l, err := db.logInWith(ctx, db.address.config.Encryption)
	if err != nil && db.address.encryption == ifOffered && strings.Contains(err.Error(), noEncryption) {
		l, err = db.logInWith(ctx, msdsn.EncryptionDisabled)
	}
	switch {
	case err == nil:
		db.reached.Store(true)
		return l, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, db.loginError(err)
}

func (db *database) logInWith(ctx context.Context, encryption msdsn.Encryption) (*link, error) {
	config := db.address.config
	config.Encryption, config.TLSConfig = encryption, config.TLSConfig.Clone() // which the driver writes to
	connector, d := mssql.NewConnectorConfig(config), &dialer{db: db, unwatch: func() bool { return true }}
	connector.Dialer = d
	connected, err := connector.Connect(ctx)
	if !d.unwatch() {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return &link{db: db, driver: connected.(driverConn), socket: d.socket}, nil
}

func (db *database) loginError(err error) error {
	cause, text := dialect.Transient, err.Error()
	refusal, fromServer := errors.AsType[mssql.Error](err)
	switch {
	case fromServer:
		text = describeRefusal(refusal)
		// A database that was there and cannot be opened is being recovered.
		if !hasNumber(err, passingLoginErrors...) && (!db.reached.Load() || !hasNumber(err, errCannotOpen)) {
			cause, text = dialect.Unusable, text+"; check the user, the password and the database, and that the server allows SQL Server logins"
		}
	case strings.Contains(text, "negative serial number"):
		cause, text = dialect.Unusable, text+"; give the server a certificate of its own, or set GODEBUG=x509negativeserial=1"
	case strings.Contains(text, "x509: certificate is valid for"), strings.Contains(text, "x509: certificate is not valid for"),
		strings.Contains(text, "x509: cannot validate certificate for"):
		cause, text = dialect.Unusable, text+dialect.CertificateHint(x509.HostnameError{})
	case strings.Contains(text, "x509: "):
		cause, text = dialect.Unusable, text+dialect.CertificateHint(x509.UnknownAuthorityError{})
	case strings.Contains(text, noEncryption):
		cause = dialect.Unusable
	case strings.Contains(text, noInstance):
		if text += "; start SQL Server Browser, or give the instance's port"; !db.reached.Load() {
			cause = dialect.Unusable
		}
	}
	if text = "connect to " + db.address.String() + ": " + text; fromServer {
		return &dialect.Error{Cause: cause, Err: &reworded{text, refusal}}
	}
	return dialect.Errorf(cause, "%s", text)
}
