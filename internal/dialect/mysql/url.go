package mysql

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"strconv"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/levada-flow/levada/internal/dialect"
)

// driverPacket is the largest packet that the driver sends. It cuts a longer
// parameter into pieces, which spares a copy of it.
const driverPacket = 1<<24 - 1

// parseURL quotes no part of a malformed URL, since any of it may be the password.
func parseURL(text string, options dialect.Options) (*gomysql.Config, error) {
	u, err := url.Parse(text)
	if err != nil || u.Opaque != "" || u.Scheme != "mysql" && u.Scheme != "mariadb" ||
		strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, badURL("it must look like mysql://USER:PASSWORD@HOST:3306/DATABASE, " +
			"with each @ / ? # or % in a name or password percent-escaped")
	}
	parameters, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, badURL("its parameters must look like ?name=value&name=value")
	}
	for name := range parameters {
		if name != "socket" && name != "tls" {
			return nil, badURL("it has the unknown parameter " + strconv.Quote(name) + "; the parameters are socket and tls")
		}
	}

	config := gomysql.NewConfig()
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.ClientFoundRows = true
	config.MaxAllowedPacket = driverPacket
	config.Logger = &gomysql.NopLogger{}
	if err := config.Apply(gomysql.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	port := cmp.Or(u.Port(), "3306")
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, badURL("its port must be from 1 to 65535")
	}
	switch socket := parameters.Get("socket"); {
	case socket != "":
		config.Net, config.Addr = "unix", socket
	case u.Hostname() != "":
		config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), port)
	default:
		return nil, badURL("it needs a host, or ?socket=PATH")
	}
	return config, configureTLS(config, parameters.Get("tls"), u.Hostname(), options)
}

func configureTLS(config *gomysql.Config, mode, host string, options dialect.Options) (err error) {
	if config.TLS, err = options.TLS(host); err != nil {
		return err
	}
	if mode == "" && config.TLS == nil {
		mode = "preferred"
		if config.Net == "unix" {
			mode = "false"
		}
	}
	switch mode {
	case "", "true":
		config.TLS = cmp.Or(config.TLS, &tls.Config{ServerName: host})
		if config.TLS.ServerName == "" {
			return badURL("TLS needs a host or a server name to check the certificate against")
		}
		return nil
	case "false", "preferred", "skip-verify":
		if config.TLS != nil {
			return badURL("tls=" + mode + " would ignore the CA file and the server name; remove one or the other")
		}
		if mode != "false" {
			config.TLS = &tls.Config{InsecureSkipVerify: true}
			config.AllowFallbackToPlaintext = mode == "preferred"
		}
		return nil
	}
	return badURL("tls must be true, skip-verify, preferred or false")
}

func badURL(why string) error { return dialect.Errorf(dialect.Unusable, "invalid MySQL URL: %s", why) }
