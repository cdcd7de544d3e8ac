// Package jdbc translates JDBC URLs to Levada's. It carries what it can, and
// names every option that it does not. No message holds an option's value.
package jdbc

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Translation is what a JDBC URL comes to.
type Translation struct {
	// URL holds no login. It is empty if there is no translation, and Problems says why.
	URL            string
	User, Password string
	// CAFile is for an engine whose URL cannot name one.
	CAFile string
	// Ignored names the options that only tune the JDBC driver.
	Ignored []string
	// Notes tell of a choice that was made, and Problems of what may affect security or data.
	Notes, Problems []string
}

// translator holds the options that have not been dealt with, by their names in lower case.
type translator struct {
	Translation
	options map[string]option
	query   url.Values
}

type option struct{ name, value string }

// Translate takes a URL and the properties that the driver is given beside it.
func Translate(text string, properties map[string]string) Translation {
	t := translator{options: map[string]option{}, query: url.Values{}}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		t.add(name, properties[name])
	}
	var tuning string
	rest, isJDBC := cutPrefixFold(strings.TrimSpace(text), "jdbc:")
	engine, rest, _ := strings.Cut(rest, ":")
	switch engine = strings.ToLower(engine); {
	case !isJDBC:
		t.problem("the URL is no JDBC URL")
	case engine == "postgresql":
		t.URL, tuning = t.postgres(rest), postgresTuning
	case engine == "mysql" || engine == "mariadb":
		t.URL, tuning = t.mysql(engine, rest), mysqlTuning
	case engine == "sqlserver":
		t.URL, tuning = t.sqlServer(rest, false), sqlServerTuning
	case engine == "jtds" && strings.HasPrefix(rest, "sqlserver:"):
		t.URL, tuning = t.sqlServer(strings.TrimPrefix(rest, "sqlserver:"), true), sqlServerTuning
	case engine == "oracle":
		t.URL, tuning = t.oracle(rest), oracleTuning
	case engine == "sqlite":
		t.URL, tuning = t.sqlite(rest), sqliteTuning
	case plainName.MatchString(engine):
		t.problem("jdbc:" + engine + " is not among Levada's databases: PostgreSQL, MySQL, MariaDB, SQL Server, Oracle and SQLite")
	default:
		t.malformed()
	}
	t.finish(strings.Fields(tuning))
	return t.Translation
}

var (
	plainName = regexp.MustCompile(`^[\w.-]{1,60}$`)
	// hostAndPort is strict, so that no part of a password can pass for an address.
	hostAndPort = regexp.MustCompile(`^(\[[0-9A-Fa-f:.]+\]|[\pL\pN_.-]+)(:\w+)?$`)
)

func (t *translator) finish(tuning []string) {
	for _, name := range []string{"user", "username"} {
		if user := t.take(name); user != "" {
			t.User = user
		}
	}
	if password := t.take("password"); password != "" {
		t.Password = password
	}
	if t.URL == "" {
		return
	}
	if len(t.query) > 0 {
		t.URL += "?" + strings.NewReplacer("+", "%20", "%2F", "/", "%2C", ",").Replace(t.query.Encode())
	}
	for _, key := range slices.Sorted(maps.Keys(t.options)) {
		switch name := t.options[key].name; {
		case slices.Contains(tuning, key):
			t.Ignored = append(t.Ignored, name)
		case plainName.MatchString(name) && t.options[key].value != "":
			t.problem("the JDBC option " + name + " is not carried over, and may affect security or data")
		default:
			// It may be the tail of a password.
			t.problem("a JDBC option that is not of the form name=value is not carried over")
		}
	}
}

func (t *translator) problem(text string) {
	if !slices.Contains(t.Problems, text) {
		t.Problems = append(t.Problems, text)
	}
}

func (t *translator) malformed() string {
	t.problem("the JDBC URL has a form that cannot be translated")
	return ""
}

func (t *translator) add(name, value string) {
	if name = strings.TrimSpace(name); name != "" {
		t.options[strings.ToLower(name)] = option{name, value}
	}
}

// cutQuery takes the options after a question mark.
func (t *translator) cutQuery(text string) string {
	address, query, _ := strings.Cut(text, "?")
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if plain, err := url.QueryUnescape(value); err == nil {
			value = plain
		}
		t.add(name, value)
	}
	return address
}

func (t *translator) take(name string) string {
	defer delete(t.options, name)
	return t.options[name].value
}

// takeIf takes an option only with one of the values, which it returns in lower case.
func (t *translator) takeIf(name string, values ...string) string {
	if value := strings.ToLower(t.options[name].value); slices.Contains(values, value) {
		t.take(name)
		return value
	}
	return ""
}

func (t *translator) set(name, value string) {
	if value != "" {
		t.query.Set(name, value)
	}
}

// choose carries an option whose value is among the choices.
func (t *translator) choose(theirs, ours string, choices map[string]string) {
	t.set(ours, choices[t.takeIf(theirs, slices.Collect(maps.Keys(choices))...)])
}

// path escapes a database's name, which may be escaped already.
func path(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return "/" + strings.ReplaceAll(url.PathEscape(name), "@", "%40")
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

// cutAddress parts "//login@hosts/database".
func (t *translator) cutAddress(text string) (hosts []string, database string, ok bool) {
	text, ok = strings.CutPrefix(text, "//")
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		t.User, t.Password, _ = strings.Cut(text[:at], ":")
		text = text[at+1:]
	}
	authority, database, _ := strings.Cut(text, "/")
	if authority == "" || authority[0] == ':' {
		authority = "localhost" + authority
	}
	hosts = strings.Split(authority, ",")
	malformed := func(host string) bool { return !hostAndPort.MatchString(host) }
	return hosts, database, ok && !slices.ContainsFunc(hosts, malformed) && !strings.ContainsAny(database, ";=&")
}

// cutInLogin reports a question mark inside "user:password@", which would part the password.
func cutInLogin(text string) bool {
	address, query, _ := strings.Cut(text, "?")
	first, _, _ := strings.Cut(query, "=")
	return strings.Contains(first, "@") || strings.Contains(query, "@") && strings.Count(address, "/") == 2
}
