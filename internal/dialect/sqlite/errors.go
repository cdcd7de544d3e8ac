package sqlite

import (
	"errors"
	"fmt"
	"strings"

	lib "modernc.org/sqlite/lib"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/sqlite/capi"
)

// classify gives an error of SQLite its cause, and leaves any other as it is.
func classify(err error, path string) error {
	failure, ok := err.(*capi.Error) //nolint:errorlint // One that is wrapped has its cause already.
	if !ok {
		return err
	}
	cause := dialect.Transient
	switch failure.Code & 0xff {
	case lib.SQLITE_ERROR, lib.SQLITE_RANGE, lib.SQLITE_MISUSE:
		if strings.HasPrefix(failure.Message, "no such table") {
			return &dialect.Error{Cause: dialect.Missing, Err: err}
		}
		return &dialect.Error{Cause: dialect.BadStatement, Err: err}
	case lib.SQLITE_CONSTRAINT, lib.SQLITE_MISMATCH, lib.SQLITE_TOOBIG:
		if isDuplicate(err) {
			return &dialect.Error{Cause: dialect.Duplicate, Err: err}
		}
		return &dialect.Error{Cause: dialect.BadData, Err: err}
	case lib.SQLITE_READONLY, lib.SQLITE_PERM, lib.SQLITE_AUTH:
		cause = dialect.Denied
	case lib.SQLITE_CANTOPEN, lib.SQLITE_NOTADB, lib.SQLITE_CORRUPT:
		cause = dialect.Unusable
	}
	return dialect.Errorf(cause, "%s: %w", path, err)
}

func isDuplicate(err error) bool {
	failure, ok := errors.AsType[*capi.Error](err)
	return ok && (failure.Code == lib.SQLITE_CONSTRAINT_UNIQUE ||
		failure.Code == lib.SQLITE_CONSTRAINT_PRIMARYKEY || failure.Code == lib.SQLITE_CONSTRAINT_ROWID)
}

// refuse makes the error of a value that a column cannot hold exactly.
func refuse(column, format string, args ...any) error {
	return &dialect.Error{Cause: dialect.BadData, Column: column, Err: fmt.Errorf("column %s: %s", column, fmt.Sprintf(format, args...))}
}
