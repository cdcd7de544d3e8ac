// Package demo makes the SQLite database that levada demo migrates.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
)

var tables = []string{
	`CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE, name TEXT NOT NULL, joined_on TEXT NOT NULL)`,
	`CREATE TABLE products (sku TEXT NOT NULL PRIMARY KEY, title TEXT NOT NULL, cents INTEGER NOT NULL CHECK (cents > 0), weight REAL)`,
	`CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer INTEGER NOT NULL REFERENCES customers (id), sku TEXT NOT NULL REFERENCES products (sku),
  status TEXT NOT NULL DEFAULT 'new', weight REAL, placed_at TEXT NOT NULL, token BLOB NOT NULL, note TEXT)`,
	`CREATE TABLE parcels (
  order_id INTEGER NOT NULL REFERENCES orders (id) ON DELETE CASCADE, number INTEGER NOT NULL, carrier TEXT NOT NULL,
  PRIMARY KEY (order_id, number))`,
	// It has no key, and rows that are alike.
	`CREATE TABLE searches (words TEXT, hits INTEGER NOT NULL)`,
}

var indexes = []string{
	`CREATE INDEX orders_by_customer ON orders (customer, placed_at)`,
	`CREATE INDEX parcels_by_carrier ON parcels (carrier)`,
}

// fill inserts one row for each n from 1 to rows.
func fill(table string, rows int64, columns string) string {
	return fmt.Sprintf("WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < %d) INSERT INTO %s SELECT %s FROM series",
		rows, table, columns)
}

func statements(orders int64) []string {
	customers, products := orders/10+1, min(orders/100+1, 2000)
	return slices.Concat(tables, []string{
		fill("customers", customers, `n, 'customer' || n || '@example.com', 'Cliente nº ' || n, date(1420070400 + n * 997, 'unixepoch')`),
		fill("products", products, `'SKU-' || n, 'Produto ' || n, 99 + n * 37 % 20000, CASE WHEN n % 7 THEN n / 3.0 END`),
		fill("orders", orders, fmt.Sprintf(`n * 3 + n %% 2, 1 + n * 7919 %% %d, 'SKU-' || (1 + n * 31 %% %d),
  CASE n %% 3 WHEN 0 THEN 'new' WHEN 1 THEN 'paid' ELSE 'shipped' END, CASE WHEN n %% 11 THEN n %% 100003 / 7.0 END,
  datetime(1577836800 + n * 37, 'unixepoch'), randomblob(16), CASE WHEN n %% 3 THEN 'água da levada nº ' || n END`, customers, products)),
		`INSERT INTO parcels SELECT id, 1, CASE WHEN id % 5 THEN 'post' ELSE 'ferry' END FROM orders WHERE status = 'shipped'`,
		fill("searches", orders/20+1, `CASE WHEN n % 9 THEN 'produto ' || (n % 50) END, n % 4`),
	}, indexes)
}

// Make creates the shop. It works under another name, so that a database that exists is whole.
func Make(ctx context.Context, path string, orders int64) error {
	partial := path + ".partial"
	for _, stale := range []string{partial, partial + "-journal"} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := execute(ctx, partial, statements(orders)); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func execute(ctx context.Context, path string, statements []string) (err error) {
	database, err := open.Database("sqlite:"+path, dialect.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	return dialect.Apply(ctx, database, dialect.Step{What: "the shop", SQL: statements}, false)
}
