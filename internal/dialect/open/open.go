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

// engines are in the order in which an error lists them.
var engines = []dialect.Engine{postgres.Engine, mysql.Engine, sqlserver.Engine, oracle.Engine, sqlite.Engine}

func engineOf(scheme string) (e dialect.Engine, known bool) {
	for _, e := range engines {
		if slices.Contains(e.Schemes, strings.ToLower(scheme)) {
			return e, true
		}
	}
	return e, false
}

func isFile(e dialect.Engine) bool { return e.Syntax.Traits().Embedded }

func forms() string {
	return dialect.JoinWith(engines, ", ", func(e dialect.Engine) string { return e.Form }) + ", env:NAME or @FILE"
}

var (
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
	if e.Check != nil {
		return e.Check(url)
	}
	database, err := e.Open(url, dialect.Options{})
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
		if isFile(e) {
			return nil, unusable("SQLite is a file and has no login; leave out the user and the password")
		}
		url = withLogin(url, options.User, options.Password)
	}
	return e.Open(url, options)
}

// find returns a URL's engine, and the URL with its scheme in lower case.
func find(url string) (dialect.Engine, string, error) {
	scheme, rest, _ := strings.Cut(url, ":")
	scheme = strings.ToLower(scheme)
	e, known := engineOf(scheme)
	switch {
	case known && (isFile(e) || strings.HasPrefix(rest, "//")):
		return e, scheme + ":" + rest, nil
	case known:
		return e, "", unusable("the URL must have the form %s", e.Form)
	case scheme == "jdbc":
		scheme, _, _ = strings.Cut(rest, ":")
		if e, known = engineOf(scheme); known {
			return e, "", unusable("this is a JDBC URL; write it as %s", e.Form)
		}
		return e, "", unusable("this is a JDBC URL; write one of %s", forms())
	case schemeName.MatchString(url):
		return e, "", unusable("%s:// is not a database that Levada knows; write one of %s", scheme, forms())
	}
	return e, "", unusable("this is not a database URL; write one of %s", forms())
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
	e, known := engineOf(name)
	if !known {
		return nil, schema.Server{}, false
	}
	return e.Designer, e.Designer.Typical(name), true
}

// Untried names those of the databases' products whose dialect has never met a real server.
func Untried(databases ...dialect.Database) (products []string) {
	for _, database := range databases {
		if e, _ := engineOf(database.Engine()); e.Untried != "" && !slices.Contains(products, e.Untried) {
			products = append(products, e.Untried)
		}
	}
	return products
}

// DropSlot spells what removes a stream from PostgreSQL, the one engine that keeps something for it.
func DropSlot(stream string) string { return postgres.DropSlot(stream) }
