package sqlserver

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/levada-flow/levada/internal/dialect"
)

// packetSize is nearly the most that the server takes under TLS.
const packetSize = 31 * 512

// encryption is what a URL asks of TLS.
type encryption uint8

const (
	ifOffered encryption = iota
	required
	strict
	disabled
)

var encryptions = map[string]encryption{
	"": ifOffered, "optional": ifOffered, "false": ifOffered, "no": ifOffered,
	"true": required, "mandatory": required, "yes": required, "strict": strict, "disable": disabled,
}

// parameterNames leave out those of the driver that would change values or get in the way of Options.
var parameterNames = []string{
	"database", "instance", "encrypt", "trustservercertificate", "certificate", "hostnameincertificate", "applicationintent", "app name",
}

// address is a URL taken apart.
type address struct {
	config     msdsn.Config
	encryption encryption
	// trusts says that the certificate is not to be checked.
	trusts             bool
	caFile, serverName string
}

func (a *address) String() string {
	if a.config.Port == 0 {
		return a.config.Host + `\` + a.config.Instance
	}
	return net.JoinHostPort(a.config.Host, strconv.FormatUint(a.config.Port, 10))
}

// parseURL quotes no part of a malformed URL, since any of it may be the password.
func parseURL(text string) (address, error) {
	u, err := url.Parse(text)
	if err != nil || u.Opaque != "" || u.Scheme != "sqlserver" && u.Scheme != "mssql" || u.Hostname() == "" ||
		strings.Contains(text, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.ContainsAny(u.Host, ";,") {
		return address{}, badURL("it must look like sqlserver://USER:PASSWORD@HOST:1433/DATABASE, or end in ?instance=NAME for a named instance, " +
			`with each @ / \ ? # or % in a name or password percent-escaped`)
	}
	parameters, err := parseParameters(u.RawQuery)
	if err != nil {
		return address{}, err
	}
	a := address{caFile: parameters["certificate"], serverName: parameters["hostnameincertificate"], config: msdsn.Config{
		Host: u.Hostname(), User: u.User.Username(), AppName: cmp.Or(parameters["app name"], "levada"),
		Protocols: []string{"tcp"}, PacketSize: packetSize, DisableRetry: true, DialTimeout: -1,
	}}
	a.config.Password, _ = u.User.Password()
	return a, cmp.Or(a.locate(u, parameters), a.readModes(parameters))
}

func parseParameters(query string) (map[string]string, error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return nil, badURL("its parameters must look like ?name=value&name=value")
	}
	parameters := map[string]string{}
	for name, values := range given {
		name = strings.ToLower(name)
		if !slices.Contains(parameterNames, name) {
			return nil, badURL("it has the unknown parameter " + strconv.Quote(name) + "; the parameters are " + strings.Join(parameterNames, ", "))
		}
		if _, twice := parameters[name]; twice || len(values) > 1 {
			return nil, badURL("it has the parameter " + name + " twice")
		}
		parameters[name] = values[0]
	}
	return parameters, nil
}

// locate takes the path for the database, unless a parameter names that. The path is then the instance, as it is to the driver.
func (a *address) locate(u *url.URL, parameters map[string]string) error {
	c, path := &a.config, strings.TrimPrefix(u.Path, "/")
	c.Database, c.Instance = parameters["database"], parameters["instance"]
	switch {
	case c.Database == "":
		c.Database = path
	case c.Instance == "":
		c.Instance = path
	case path != "":
		return badURL("it has a path beside both database and instance; remove one")
	}
	if c.Database == "" {
		return badURL("it needs a database, as in sqlserver://USER:PASSWORD@HOST:1433/DATABASE")
	}
	if u.Port() == "" && c.Instance != "" {
		return nil // SQL Server Browser knows the port
	}
	var err error
	if c.Port, err = strconv.ParseUint(cmp.Or(u.Port(), "1433"), 10, 16); err != nil || c.Port == 0 {
		return badURL("its port must be from 1 to 65535")
	}
	return nil
}

func (a *address) readModes(parameters map[string]string) (err error) {
	var known bool
	if a.encryption, known = encryptions[strings.ToLower(parameters["encrypt"])]; !known {
		return badURL("encrypt must be true, strict, optional or disable")
	}
	if a.trusts, err = strconv.ParseBool(cmp.Or(parameters["trustservercertificate"], "false")); err != nil {
		return badURL("trustservercertificate must be true or false")
	}
	if a.trusts && a.encryption == strict {
		return badURL("encrypt=strict always checks the certificate; remove trustservercertificate")
	}
	switch strings.ToLower(parameters["applicationintent"]) {
	case "readonly":
		a.config.ReadOnlyIntent = true
	case "", "readwrite":
	default:
		return badURL("applicationintent must be ReadOnly or ReadWrite")
	}
	return nil
}

// secure settles TLS between the URL and the options.
func (a *address) secure(options dialect.Options) error {
	options.CAFile, options.ServerName = cmp.Or(options.CAFile, a.caFile), cmp.Or(options.ServerName, a.serverName)
	checked, err := options.TLS(a.config.Host)
	switch {
	case err != nil:
		return err
	case checked != nil && (a.trusts || a.encryption == disabled):
		return badURL("encrypt=disable and trustservercertificate=true would ignore the CA file and the server name; remove one or the other")
	case checked != nil && a.encryption == ifOffered:
		a.encryption = required
	}
	c := &a.config
	c.TLSConfig = cmp.Or(checked, &tls.Config{ServerName: c.Host, InsecureSkipVerify: a.trusts || a.encryption == ifOffered})
	// The server wants each packet in one record.
	c.TLSConfig.DynamicRecordSizingDisabled = true
	c.HostInCertificateProvided = options.ServerName != ""
	// The driver's own "optional" would encrypt the login alone.
	switch c.Encryption = msdsn.EncryptionRequired; a.encryption {
	case strict:
		c.Encryption = msdsn.EncryptionStrict
	case disabled:
		c.Encryption = msdsn.EncryptionDisabled
	}
	return nil
}

func badURL(why string) error {
	return dialect.Errorf(dialect.Unusable, "invalid SQL Server URL: %s", why)
}
