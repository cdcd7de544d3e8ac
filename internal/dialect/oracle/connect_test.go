package oracle

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	goora "github.com/sijms/go-ora/v2"

	"github.com/levada-flow/levada/internal/dbtest"
	"github.com/levada-flow/levada/internal/dialect"
)

func TestURLsAsTheDriverReadsThem(t *testing.T) {
	c, err := parseURL("oracle://scott:p%40ss%2F%3F@db.example/pdb1.example?schema=hr&tls=true&lob_fetch=stream&encryption=required", dialect.Options{})
	must(t, err)
	parsed, err := goora.ParseConfig(c.dsn)
	must(t, err)
	equal[any](t, []any{parsed.UserID, parsed.Password, parsed.Servers[0].Port, parsed.ServiceName, parsed.SSL, parsed.EncServiceLevel, c.schema, int(c.lobs)},
		"scott", "p@ss/?", 1521, "pdb1.example", true, 3, "HR", 1)

	c, err = parseURL("oracle://scott:tiger@[::1]:1600?sid=ORCL&schema=%22hr%22", dialect.Options{})
	must(t, err)
	parsed, err = goora.ParseConfig(c.dsn)
	must(t, err)
	equal[any](t, []any{parsed.Servers[0].Addr, parsed.SID, parsed.SSL, c.schema}, "::1", "ORCL", false, "hr")

	for rest, words := range map[string]string{
		"/x@h/s": "percent-escaped", "#@h/s": "percent-escaped", "@h": "either /SERVICE", "@h/s?sid=x": "either /SERVICE", "@h:0/s": "port",
		"@h/s)(x": "only letters", "@h/s?TRACE+FILE=x": "unknown parameter", "@h/s?tls=maybe": "tls must be", "@h/s?wallet=w&tls=false": "wallet",
	} {
		_, err := Open("oracle://scott:tiger"+rest, dialect.Options{})
		if fails(t, err, dialect.Unusable, words); strings.Contains(err.Error(), "tiger") {
			t.Errorf("%q quotes the password", err)
		}
	}
}

// listener answers each connection to it in one way.
func listener(t *testing.T, serve func(net.Conn)) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			serve(conn)
			_ = conn.Close()
		}
	}()
	return "oracle://scott:tiger@" + l.Addr().String() + "/s"
}

func refusing(code string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 4096))
		reason := "(DESCRIPTION=(ERR=" + code + "))"
		_, _ = conn.Write(append([]byte{0, byte(12 + len(reason)), 0, 0, 4, 0, 0, 0, 0, 0, 0, byte(len(reason))}, reason...))
		drain(conn)
	}
}

func drain(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func selfSigned(t *testing.T, name string) (_ tls.Certificate, caFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, caFile
}

func TestTheRealDriverAgainstListenersThatFail(t *testing.T) {
	certificate, caFile := selfSigned(t, "db.example")
	secured := func(conn net.Conn) {
		refusing("12514")(tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{certificate}}))
	}
	for name, c := range map[string]struct {
		serve   func(net.Conn)
		options dialect.Options
		cause   dialect.Cause
		words   string
	}{
		"hangs up":         {func(net.Conn) {}, dialect.Options{}, dialect.Transient, "connect to"},
		"is silent":        {drain, dialect.Options{ConnectTimeout: 50 * time.Millisecond}, dialect.Transient, "no answer"},
		"is full":          {refusing("12516"), dialect.Options{}, dialect.Transient, "ORA-12516"},
		"unknown service":  {refusing("12514"), dialect.Options{}, dialect.Unusable, "ORA-12514"},
		"speaks nonsense":  {func(conn net.Conn) { _, _ = conn.Write([]byte{0, 8, 0, 0, 5, 0, 0, 0}); drain(conn) }, dialect.Options{}, dialect.Unusable, "the driver failed"},
		"is trusted":       {secured, dialect.Options{CAFile: caFile, ServerName: "db.example"}, dialect.Unusable, "ORA-12514"},
		"has another name": {secured, dialect.Options{CAFile: caFile, ServerName: "other.example"}, dialect.Unusable, "tls_server_name"},
		"is not the host":  {secured, dialect.Options{CAFile: caFile}, dialect.Unusable, "tls_server_name"},
		"is not trusted":   {secured, dialect.Options{CAFile: dbtest.OtherCAFile(t), ServerName: "db.example"}, dialect.Unusable, "tls_ca_file"},
	} {
		t.Run(name, func(t *testing.T) {
			db, err := Open(listener(t, c.serve), c.options)
			must(t, err)
			defer db.Close()
			_, err = db.Reader(t.Context())
			if fails(t, err, c.cause, c.words); err != nil && strings.Contains(err.Error(), "tiger") {
				t.Errorf("%q quotes the password", err)
			}
		})
	}
}
