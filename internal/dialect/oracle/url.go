package oracle

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sijms/go-ora/v2/configurations"

	"github.com/levada-flow/levada/internal/dialect"
)

// config is what a URL says.
type config struct {
	address        string
	user, password string
	// dsn is the driver's URL. It holds the password.
	dsn string
	// tls is nil without TLS, and where a wallet provides for it.
	tls    *tls.Config
	wallet bool
	// schema is empty for the user's own.
	schema          string
	lobs            configurations.LobFetch
	acceptsPolicies bool
}

// parameters has the values that each takes, unless it takes any.
var parameters = map[string][]string{
	"sid": nil, "instance": nil, "schema": nil, "wallet": nil,
	"tls":        {"true", "skip-verify", "false"},
	"encryption": {"required", "requested", "accepted", "rejected"},
	"lob_fetch":  {"inline", "stream"},
	"policies":   {"refuse", "accept"},
}

// listenerWord keeps out the brackets of a connect descriptor, which the driver does not escape.
var listenerWord = regexp.MustCompile(`^[\w.$#-]*$`)

// parseURL quotes no part of a malformed URL, since any of it may be the password.
func parseURL(text string, options dialect.Options) (*config, error) {
	u, err := url.Parse(text)
	if err != nil || u.Opaque != "" || u.Scheme != engineName || u.Hostname() == "" ||
		strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, badURL("it must look like oracle://USER:PASSWORD@HOST:1521/SERVICE, " +
			"with each @ / ? # or % in a name or password percent-escaped")
	}
	given, err := parseParameters(u.RawQuery)
	if err != nil {
		return nil, err
	}
	port, service := cmp.Or(u.Port(), "1521"), strings.TrimPrefix(u.Path, "/")
	switch n, err := strconv.ParseUint(port, 10, 16); {
	case err != nil || n == 0:
		return nil, badURL("its port must be from 1 to 65535")
	case (service == "") == (given.Get("sid") == ""):
		return nil, badURL("it needs either /SERVICE after the host, or ?sid=SID")
	case !listenerWord.MatchString(service + given.Get("sid") + given.Get("instance")):
		return nil, badURL("a service, a SID or an instance has only letters, digits and . _ - $ #")
	}
	c := &config{
		address: net.JoinHostPort(u.Hostname(), port), user: u.User.Username(), schema: foldName(given.Get("schema")),
		wallet: given.Get("wallet") != "", acceptsPolicies: given.Get("policies") == "accept",
	}
	c.password, _ = u.User.Password()
	if given.Get("lob_fetch") == "stream" {
		c.lobs = configurations.STREAM
	}
	if err := c.configureTLS(given.Get("tls"), u.Hostname(), options); err != nil {
		return nil, err
	}
	c.dsn = (&url.URL{Scheme: engineName, User: u.User, Host: c.address, Path: "/" + service, RawQuery: c.driverParameters(given).Encode()}).String()
	return c, nil
}

func parseParameters(query string) (url.Values, error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return nil, badURL("its parameters must look like ?name=value&name=value")
	}
	for name := range given {
		switch values, known := parameters[name]; {
		case !known:
			return nil, badURL("it has the unknown parameter " + strconv.Quote(name) + "; the parameters are " +
				strings.Join(slices.Sorted(maps.Keys(parameters)), ", "))
		case values != nil && !slices.Contains(values, given.Get(name)):
			return nil, badURL(name + " must be one of " + strings.Join(values, ", "))
		}
	}
	return given, nil
}

// foldName reads a name as the server would.
func foldName(name string) string {
	if strings.HasPrefix(name, `"`) {
		return strings.Trim(name, `"`)
	}
	return strings.ToUpper(name)
}

func (c *config) driverParameters(given url.Values) url.Values {
	own := url.Values{"PROGRAM": {"levada"}, "SERVER LOCATION": {"UTC"}}
	for ours, theirs := range map[string]string{"sid": "SID", "instance": "INSTANCE NAME", "wallet": "WALLET", "encryption": "ENCRYPTION"} {
		if value := given.Get(ours); value != "" {
			own.Set(theirs, value)
		}
	}
	if given.Get("encryption") == "required" {
		own.Set("DATA INTEGRITY", "required")
	}
	if c.tls != nil || c.wallet {
		own.Set("SSL", "true")
		own.Set("SSL VERIFY", strconv.FormatBool(given.Get("tls") != "skip-verify"))
	}
	return own
}

func (c *config) configureTLS(mode, host string, options dialect.Options) (err error) {
	if c.tls, err = options.TLS(host); err != nil {
		return err
	}
	switch {
	case c.tls != nil && (c.wallet || mode == "false" || mode == "skip-verify"):
		return badURL("a wallet, tls=false or tls=skip-verify would ignore the CA file and the server name; remove one or the other")
	case c.wallet && mode == "false":
		return badURL("a wallet is for TLS, which tls=false turns off")
	case options.ServerName != "":
		verifyAs(c.tls, options.ServerName)
	case c.tls == nil && !c.wallet && mode != "" && mode != "false":
		c.tls = &tls.Config{InsecureSkipVerify: mode == "skip-verify"}
	}
	return nil
}

// verifyAs does the check itself, since the driver overwrites ServerName with the host.
func verifyAs(config *tls.Config, name string) {
	roots := config.RootCAs
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

func badURL(why string) error { return dialect.Errorf(dialect.Unusable, "invalid Oracle URL: %s", why) }
