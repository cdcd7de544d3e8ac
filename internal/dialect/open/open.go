// Package open finds the dialect for a database URL. Its errors quote no part
// of a URL, since a malformed one may have its password anywhere.
package open

import (
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/mysql"
	"github.com/levada-flow/levada/internal/dialect/oracle"
	"github.com/levada-flow/levada/internal/dialect/postgres"
	"github.com/levada-flow/levada/internal/dialect/sqlite"
	"github.com/levada-flow/levada/internal/dialect/sqlserver"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/secret"
)

const forms = "postgres://USER:PASSWORD@HOST:5432/DATABASE, mysql://USER:PASSWORD@HOST:3306/DATABASE, " +
	"sqlserver://USER:PASSWORD@HOST:1433/DATABASE, oracle://USER:PASSWORD@HOST:1521/SERVICE, sqlite:PATH, env:NAME or @FILE"

type engine struct {
	open func(url string, options dialect.Options) (dialect.Database, error)
	// check is nil where opening reads no file, and so is the check.
	check    func(url string) error
	form     string
	designer dialect.Designer
	// harmless are the URL's parameters that hold no secret, in lower case.
	harmless []string
	// file says that the URL is a path, with no login.
	file bool
	// untried names the product if no test has met one.
	untried string
}

var (
	postgresEngine = engine{open: postgres.Open, check: postgres.Check, designer: postgres.Designer(), harmless: postgresHarmless,
		form: "postgres://USER:PASSWORD@HOST:5432/DATABASE"}
	mysqlEngine     = engine{open: mysql.Open, designer: mysql.Designer(), harmless: mysqlHarmless, form: "mysql://USER:PASSWORD@HOST:3306/DATABASE"}
	sqlServerEngine = engine{open: sqlserver.Open, check: sqlserver.Check, designer: sqlserver.Designer(), harmless: sqlServerHarmless,
		form: "sqlserver://USER:PASSWORD@HOST:1433/DATABASE", untried: "SQL Server"}

	engines = map[string]engine{
		"postgres": postgresEngine, "postgresql": postgresEngine,
		"mysql": mysqlEngine, "mariadb": mysqlEngine,
		"sqlserver": sqlServerEngine, "mssql": sqlServerEngine,
		"oracle": {open: oracle.Open, designer: oracle.Designer(), harmless: oracleHarmless,
			form: "oracle://USER:PASSWORD@HOST:1521/SERVICE", untried: "Oracle server"},
		"sqlite": {open: sqlite.Open, designer: sqlite.Designer(), form: "sqlite:PATH", file: true},
	}

	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	schemeName   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]{0,30}://`)
)

// Database opens the database at a URL, without connecting. env:NAME and @FILE
// stand for the URL that the variable or the file holds.
func Database(url string, options dialect.Options) (dialect.Database, error) {
	resolved, err := Resolve(url)
	if err != nil {
		return nil, err
	}
	database, err := openURL(resolved, options)
	if err != nil && resolved != url {
		return nil, dialect.Errorf(dialect.CauseOf(err), "%s: %w", url, err)
	}
	return database, err
}

// Check checks the form of a URL. It does not connect, and needs no variable or
// file to exist.
func Check(url string) error {
	if indirect, err := isIndirect(url); indirect {
		return err
	}
	e, url, err := find(url)
	if err != nil {
		return err
	}
	if e.check != nil {
		return e.check(url)
	}
	database, err := e.open(url, dialect.Options{})
	if err != nil {
		return err
	}
	return database.Close()
}

func openURL(url string, options dialect.Options) (dialect.Database, error) {
	e, url, err := find(url)
	if err != nil {
		return nil, err
	}
	if options.User != "" || options.Password != "" {
		if e.file {
			return nil, unusable("SQLite is a file and has no login; leave out the user and the password")
		}
		url = withLogin(url, options.User, options.Password)
	}
	return e.open(url, options)
}

// find returns a URL's engine, and the URL with its scheme in lower case.
func find(url string) (engine, string, error) {
	scheme, rest, _ := strings.Cut(url, ":")
	scheme = strings.ToLower(scheme)
	e, known := engines[scheme]
	switch {
	case known && (e.file || strings.HasPrefix(rest, "//")):
		return e, scheme + ":" + rest, nil
	case known:
		return e, "", unusable("the URL must have the form %s", e.form)
	case scheme == "jdbc":
		scheme, _, _ = strings.Cut(rest, ":")
		if e, known = engines[strings.ToLower(scheme)]; known {
			return e, "", unusable("this is a JDBC URL; write it as %s", e.form)
		}
		return e, "", unusable("this is a JDBC URL; write one of %s", forms)
	case schemeName.MatchString(url):
		return e, "", unusable("%s:// is not a database that Levada knows; write one of %s", scheme, forms)
	}
	return e, "", unusable("this is not a database URL; write one of %s", forms)
}

// isIndirect reports whether url is env:NAME or @FILE, and any fault in that.
func isIndirect(url string) (bool, error) {
	if name, ok := strings.CutPrefix(url, "env:"); ok {
		if !variableName.MatchString(name) {
			return true, unusable("env: must be followed by the name of an environment variable, as in env:SOURCE_URL")
		}
		return true, nil
	}
	path, ok := strings.CutPrefix(url, "@")
	if ok && (path == "" || strings.Contains(path, "://")) {
		return true, unusable("@ must be followed by the path of a file that holds the URL, as in @source.url")
	}
	return ok, nil
}

// Resolve returns the URL that env:NAME or @FILE stands for, and any other as it is.
func Resolve(url string) (string, error) {
	indirect, err := isIndirect(url)
	if !indirect || err != nil {
		return url, err
	}
	text, err := secret.Resolve(url)
	if err != nil {
		return "", unusable("%w; one database URL is expected there", err)
	}
	if again, _ := isIndirect(text); again {
		return "", unusable("%s must hold one database URL and nothing else", url)
	}
	return text, nil
}

func unusable(format string, args ...any) error {
	return dialect.Errorf(dialect.Unusable, format, args...)
}

// Engine returns what a target is like that is known only by the scheme of its URL.
func Engine(name string) (dialect.Designer, schema.Server, bool) {
	e, known := engines[strings.ToLower(name)]
	if !known {
		return nil, schema.Server{}, false
	}
	return e.designer, e.designer.Typical(name), true
}

// Untried names those of the databases' products whose dialect has never met a real server.
func Untried(databases ...dialect.Database) (products []string) {
	for _, database := range databases {
		if product := engines[database.Engine()].untried; product != "" && !slices.Contains(products, product) {
			products = append(products, product)
		}
	}
	return products
}
