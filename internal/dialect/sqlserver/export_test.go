package sqlserver

import (
	"context"
	"database/sql/driver"

	"github.com/levada-flow/levada/internal/dialect"
)

// OpenOn opens a database on another driver, and dials nothing.
func OpenOn(connector driver.Connector) (dialect.Database, error) {
	opened, err := Open("sqlserver://ann@nowhere.invalid/shop", dialect.Options{})
	if err != nil {
		return nil, err
	}
	db := opened.(*database)
	db.dial = func(ctx context.Context) (*link, error) {
		connected, err := connector.Connect(ctx)
		return &link{db: db, driver: connected.(driverConn)}, err
	}
	return db, nil
}

// Place is where a URL leads.
func Place(url string) (address, database string, err error) {
	a, err := parseURL(url)
	return a.String(), a.config.Database, err
}
