package oracle

import (
	"context"
	"database/sql/driver"
	"reflect"
	"unsafe"

	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/configurations"
	"github.com/sijms/go-ora/v2/converters"
	"github.com/sijms/go-ora/v2/network"
)

// internals is what the driver knows and its interface does not tell.
type internals interface {
	// columns has the whole description of a result.
	columns(stmt driver.Stmt, result driver.Rows) []goora.ParameterInfo
	// prefetch sets the rows of a round trip, and the way of LOBs, for the next query.
	prefetch(rows int, lobs configurations.LobFetch)
	// pace changes the rows of a round trip in mid-result.
	pace(stmt driver.Stmt, rows int)
	// unfinished reports that the server has not yet ended the result. The driver
	// says io.EOF after any fetch that brought no row.
	unfinished(stmt driver.Stmt) bool
	// foundNoData reports that the last call ended with ORA-01403, which the driver
	// takes for success even when a trigger raised it.
	foundNoData() bool
}

// login connects through the link's dialer. Tests put a scripted driver in its place.
var login = func(l *link) (driver.Conn, internals, error) {
	connector := goora.NewConnector(l.db.config.dsn).(*goora.OracleConnector)
	connector.Dialer(l)
	connector.WithTLSConfig(l.db.config.tls.Clone())
	// The link watches the caller's context. The driver would, on a goroutine whose panic nobody can catch.
	connected, err := connector.Connect(context.Background())
	if err != nil {
		return nil, nil, err
	}
	inside := driverInternals{connected.(*goora.Connection)}
	inside.convertStrictly()
	return connected, inside, nil
}

// driverInternals reaches unexported fields of the version in go.mod. A test holds it to them.
type driverInternals struct{ conn *goora.Connection }

// field panics unless the struct has such a field of that type.
func field[T any](structure any, name string) *T {
	found := reflect.ValueOf(structure).Elem().FieldByName(name)
	return reflect.NewAt(found.Type(), unsafe.Pointer(found.UnsafeAddr())).Interface().(*T)
}

func (driverInternals) columns(stmt driver.Stmt, _ driver.Rows) []goora.ParameterInfo {
	return *field[[]goora.ParameterInfo](stmt, "columns")
}

func (d driverInternals) prefetch(rows int, lobs configurations.LobFetch) {
	options := *field[*configurations.ConnectionConfig](d.conn, "connOption")
	options.PrefetchRows, options.Lob = literally(rows), lobs
}

func (driverInternals) pace(stmt driver.Stmt, rows int) {
	*field[int](stmt, "_noOfRowsToFetch") = literally(rows)
}

// literally avoids 25, for which the driver chooses a number of its own that ignores LOBs.
func literally(rows int) int {
	if rows == 25 {
		return 24
	}
	return rows
}

func (d driverInternals) unfinished(stmt driver.Stmt) bool {
	return *field[bool](stmt, "_hasMoreRows") && !d.foundNoData()
}

func (d driverInternals) foundNoData() bool {
	summary := (*field[*network.Session](d.conn, "session")).Summary
	return summary != nil && summary.RetCode == errNoData
}

func (d driverInternals) convertStrictly() {
	for _, name := range []string{"sStrConv", "nStrConv"} {
		converter := field[converters.IStringConverter](d.conn, name)
		*converter = strictly(*converter)
	}
}
