package postgres

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/levada-flow/levada/internal/dialect"
)

const urlForm = "postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE"

// clientOnly are libpq's parameters that pgconn would send to the server as
// settings, and that do no harm when ignored.
var clientOnly = []string{
	"fallback_application_name", "keepalives", "keepalives_count", "keepalives_idle",
	"keepalives_interval", "sslcompression", "tcp_user_timeout",
}

// Check checks the form of a URL. The files that it names need not exist.
func Check(url string) error {
	if _, err := parseURL(url); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// configure combines a URL with the options, and completes those.
func configure(url string, options dialect.Options) (*pgconn.Config, dialect.Options, error) {
	verify, err := options.TLS("")
	if err != nil {
		return nil, options, err
	}
	if verify != nil {
		url = withParameter(url, "sslmode=verify-full")
	}
	config, err := parseURL(url)
	if err != nil {
		return nil, options, err
	}

	hosts := map[string]bool{}
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, host := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		_, address := pgconn.NetworkAddress(host.Host, host.Port)
		hosts[address] = true
		if verify != nil && host.TLSConfig != nil {
			override(host.TLSConfig, verify)
		}
	}
	// The option bounds the whole attempt, and libpq's connect_timeout each host.
	if options.ConnectTimeout == 0 {
		options.ConnectTimeout = config.ConnectTimeout * time.Duration(len(hosts))
	}
	options = options.WithDefaults()
	config.ConnectTimeout = options.ConnectTimeout / time.Duration(len(hosts))

	for _, name := range clientOnly {
		delete(config.RuntimeParams, name)
	}
	if config.RuntimeParams["gssencmode"] != "require" {
		delete(config.RuntimeParams, "gssencmode")
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "levada"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, options, nil
}

// override changes config in place, because pgconn finds the URL's client
// certificate by its address.
func override(config, verify *tls.Config) {
	if verify.RootCAs != nil {
		config.RootCAs = verify.RootCAs
	}
	if verify.ServerName != "" {
		config.ServerName = verify.ServerName
	}
}

func withParameter(url, parameter string) string {
	address, query, _ := strings.Cut(url, "?")
	if query = strings.TrimSuffix(query, "&"); query != "" {
		query += "&"
	}
	return address + "?" + query + parameter
}

// parseURL quotes no part of the URL in its errors: a password with a reserved
// character in it spills into the other parts.
func parseURL(url string) (*pgconn.Config, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return nil, dialect.Errorf(dialect.Unusable, "a PostgreSQL URL has the form %s", urlForm)
	}
	malformed := dialect.Errorf(dialect.Unusable,
		"the URL does not have the form %s; in a name or password, write @ / ? & = %% as %%40 %%2F %%3F %%26 %%3D %%25", urlForm)
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return nil, malformed
	}
	config, err := pgconn.ParseConfig(url)
	fault, failed := errors.AsType[*pgconn.ParseConfigError](err)
	if !failed {
		return config, err
	}
	fault.ConnString = ""
	reason := strings.TrimPrefix(fault.Error(), "cannot parse ``: ")
	if strings.HasPrefix(reason, "failed to parse as URL") {
		return nil, malformed
	}
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, dialect.Errorf(dialect.Unusable, "a file that the PostgreSQL URL names: %w", missing)
	}
	return nil, dialect.Errorf(dialect.Unusable, "PostgreSQL URL: %s", reason)
}
