package dialect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"time"
)

// The defaults of Options.
const (
	DefaultMaxConnections = 8
	DefaultConnectTimeout = 15 * time.Second
	DefaultStallTimeout   = 30 * time.Second
)

// WithDefaults replaces each zero with its default.
func (o Options) WithDefaults() Options {
	o.MaxConnections = cmp.Or(o.MaxConnections, DefaultMaxConnections)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, DefaultConnectTimeout)
	o.StallTimeout = cmp.Or(o.StallTimeout, DefaultStallTimeout)
	return o
}

// TLS returns a configuration that verifies the chain and the name of the
// server at host, or nil if the options leave TLS to the URL.
func (o Options) TLS(host string) (*tls.Config, error) {
	if o.CAFile == "" && o.ServerName == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: cmp.Or(o.ServerName, host)}
	if o.CAFile == "" {
		return config, nil
	}
	pem, err := os.ReadFile(o.CAFile)
	if err != nil {
		return nil, Errorf(Unusable, "CA file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, Errorf(Unusable, "CA file %s holds no certificate in PEM form", o.CAFile)
	}
	return config, nil
}

// CertificateHint returns the end of a message that says how to mend a refused
// certificate, or "" for any other error.
func CertificateHint(err error) string {
	if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
		return "; set tls_server_name to the name on the server's certificate"
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, invalid := errors.AsType[x509.CertificateInvalidError](err)
	if unverified || untrusted || invalid {
		return "; tls_ca_file must hold the authority that signed the server's certificate, and neither may have expired"
	}
	return ""
}
