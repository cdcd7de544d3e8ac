package dialect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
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
