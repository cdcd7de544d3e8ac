// Package demo makes and checks the SQLite tables of levada demo.
package demo

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

// Table is the name of the table in both databases.
const Table = "orders"

const createTable = `CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer INTEGER NOT NULL, status TEXT NOT NULL,
  weight REAL, placed_at TEXT NOT NULL, token BLOB NOT NULL, note TEXT)`

const fillTable = `WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < ?)
INSERT INTO orders SELECT n * 3 + n % 2, n * 7919 % 250000,
  CASE n % 3 WHEN 0 THEN 'new' WHEN 1 THEN 'paid' ELSE 'shipped' END,
  CASE WHEN n % 11 THEN n % 100003 / 7.0 END,
  datetime(1577836800 + n * 37, 'unixepoch'), randomblob(16),
  CASE WHEN n % 3 THEN 'água da levada nº ' || n END
FROM series`

const compareTables = `SELECT (SELECT count(*) FROM source.orders), (SELECT count(*) FROM main.orders),
  (SELECT count(*) FROM source.orders s JOIN main.orders t USING (id)
   WHERE (s.customer, s.status, s.weight, s.placed_at, s.token, s.note)
      IS (t.customer, t.status, t.weight, t.placed_at, t.token, t.note))`

// Databases are the paths of the two files.
type Databases struct{ Source, Target string }

// In names the databases of a directory.
func In(dir string) Databases {
	return Databases{filepath.Join(dir, "source.db"), filepath.Join(dir, "target.db")}
}

// URL is the URL of one of the databases.
func URL(path string) string { return "sqlite:" + path }

// Exist reports that both databases have been made.
func (d Databases) Exist() bool { return exists(d.Source) && exists(d.Target) }

// Make creates the full source and the empty target. It replaces no file.
func (d Databases) Make(ctx context.Context, rows int64) error {
	if err := create(ctx, d.Source, rows); err != nil {
		return err
	}
	return create(ctx, d.Target, 0)
}

// create works under another name, so that a database that exists is whole.
func create(ctx context.Context, path string, rows int64) error {
	if exists(path) {
		return nil
	}
	partial := path + ".partial"
	err := withConnection(ctx, partial, func(conn dialect.Conn) error {
		for _, statement := range []string{"DROP TABLE IF EXISTS " + Table, createTable} {
			if _, err := conn.Exec(ctx, statement); err != nil {
				return err
			}
		}
		if rows == 0 {
			return nil
		}
		_, err := conn.Exec(ctx, fillTable, record.Value{Kind: record.Int, Int: rows})
		return err
	})
	if err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// Comparison counts the rows of each table, and those that are equal in every column.
type Comparison struct{ Source, Target, Equal int64 }

// Same reports that the tables hold the same rows.
func (c Comparison) Same() bool { return c.Source == c.Equal && c.Target == c.Equal }

// Compare has SQLite itself compare the tables, so no code of the copy takes part.
func (d Databases) Compare(ctx context.Context) (comparison Comparison, err error) {
	err = withConnection(ctx, d.Target, func(conn dialect.Conn) error {
		if _, err := conn.Exec(ctx, "ATTACH ? AS source", record.Value{Kind: record.String, Bytes: []byte(d.Source)}); err != nil {
			return err
		}
		rows, err := conn.Query(ctx, compareTables)
		if err != nil {
			return err
		}
		defer rows.Close()
		counts, err := rows.Read()
		if err == nil {
			comparison = Comparison{counts[0].Int, counts[1].Int, counts[2].Int}
		}
		return err
	})
	return comparison, err
}

func withConnection(ctx context.Context, path string, use func(dialect.Conn) error) (err error) {
	database, err := open.Database(URL(path), dialect.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	conn, err := database.Writer(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return use(conn)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
