package dbtest

import (
	"context"
	"database/sql"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/levada-flow/levada/internal/dialect"
)

// Database is one database, owned by an ordinary user. Its methods go through
// the plain drivers, each call on a new connection whose time zone is UTC.
type Database struct {
	URL string
	// Engine is that of dialect.Syntax.
	Engine string
	// Name is the database's name, or for SQLite its path.
	Name           string
	User, Password string
	// Server is nil for SQLite.
	Server *Server
}

// Exec runs one or more statements as the owner.
func (d *Database) Exec(t testing.TB, statements string) {
	t.Helper()
	if err := d.Run(statements); err != nil {
		t.Fatalf("%s: %.500s: %v", d.Engine, statements, err)
	}
}

// AdminExec runs one or more statements in this database as the superuser.
func (d *Database) AdminExec(t testing.TB, statements string) {
	t.Helper()
	d.Admin().Exec(t, statements)
}

// Admin returns the same database, entered as the superuser.
func (d *Database) Admin() *Database {
	if d.Server == nil {
		return d
	}
	return d.Server.admin(d.Name)
}

// Rows returns a query's rows, with columns joined by "|" and NULL as "NULL".
func (d *Database) Rows(t testing.TB, query string) []string {
	t.Helper()
	rows, err := d.Query(query)
	if err != nil {
		t.Fatalf("%s: %.500s: %v", d.Engine, query, err)
	}
	return rows
}

// Run is Exec outside a test.
func (d *Database) Run(statements string) error {
	if d.Engine == "postgres" {
		_, err := d.queryPostgres(statements)
		return err
	}
	if d.isHosted() {
		return d.RunEach(dialect.SplitStatements(statements))
	}
	return d.RunEach([]string{statements})
}

// RunEach runs statements in one session.
func (d *Database) RunEach(statements []string) error {
	if !d.isHosted() {
		statements = []string{strings.Join(statements, ";\n")}
	}
	if d.Engine == "postgres" {
		return d.Run(statements[0])
	}
	pool, err := d.open()
	if err != nil {
		return err
	}
	defer pool.Close()
	pool.SetMaxOpenConns(1)
	for _, statement := range statements {
		if _, err := pool.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

// Query is Rows outside a test.
func (d *Database) Query(query string) ([]string, error) {
	if d.Engine == "postgres" {
		return d.queryPostgres(query)
	}
	pool, err := d.open()
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	rows, err := pool.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	var lines []string
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		lines = append(lines, joinCells(cells))
	}
	return lines, rows.Err()
}

// Client returns the server's own client, psql or mariadb, logged in to this
// database. It is not for SQLite.
func (d *Database) Client(args ...string) *exec.Cmd {
	return d.Server.product.client(d, args)
}

func (d *Database) urlAt(address string) string {
	u := url.URL{Scheme: d.Engine, User: url.UserPassword(d.User, d.Password), Host: address, Path: "/" + d.Name}
	return u.String()
}

func (d *Database) open() (*sql.DB, error) {
	if d.isHosted() {
		return d.openHosted()
	}
	if d.Engine == "sqlite" {
		u := url.URL{Scheme: "file", Path: d.Name, RawQuery: "_pragma=busy_timeout(30000)"}
		return sql.Open("sqlite", u.String())
	}
	config := mysql.NewConfig()
	config.User, config.Passwd, config.DBName = d.User, d.Password, d.Name
	config.Net, config.Addr = "tcp", d.Server.Address()
	config.MultiStatements = true
	config.MaxAllowedPacket = 1 << 30
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// queryPostgres returns the rows of the last statement, as the server spells them.
func (d *Database) queryPostgres(statements string) ([]string, error) {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, d.URL+"?sslmode=disable&timezone=UTC&client_encoding=UTF8")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		cells := make([]sql.NullString, len(row))
		for i, cell := range row {
			cells[i] = sql.NullString{String: string(cell), Valid: cell != nil}
		}
		lines = append(lines, joinCells(cells))
	}
	return lines, nil
}

func joinCells(cells []sql.NullString) string {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cell.String
		if !cell.Valid {
			texts[i] = "NULL"
		}
	}
	return strings.Join(texts, "|")
}
