package dialect

import (
	"errors"
	"fmt"
)

// Cause sorts errors by what can be done about them.
type Cause uint8

const (
	// Transient may pass: a lost connection, a deadlock, a server starting up.
	Transient Cause = iota
	// BadData is a value or row that the server refuses.
	BadData
	// Duplicate is bad data that breaks a unique key.
	Duplicate
	// BadStatement is SQL that the server refuses, whatever the data.
	BadStatement
	// Missing is a table that does not exist.
	Missing
	// Denied is a privilege that the user lacks.
	Denied
	// Unusable is a database that cannot be used as configured: a wrong
	// password, name or certificate.
	Unusable
	// ViewLost is a snapshot that ended.
	ViewLost
)

// ErrRolledBackByRow marks an Attempt in which the refusal of a row took the
// whole transaction with it, as it would at every try.
var ErrRolledBackByRow = errors.New("a row made the database roll back the whole transaction")

// Error is a database's error with its cause. Its text never holds a password.
type Error struct {
	Cause Cause
	// Column is the column at fault, where that is known.
	Column string
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Errorf formats an *Error with the given cause.
func Errorf(cause Cause, format string, args ...any) error {
	return &Error{Cause: cause, Err: fmt.Errorf(format, args...)}
}

// CauseOf returns the cause of err. An error of unknown origin is Transient.
func CauseOf(err error) Cause {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Cause
	}
	return Transient
}

// IsRefusal reports that the fault lies with what was asked, so that no retry mends it.
func IsRefusal(err error) bool {
	switch CauseOf(err) {
	case BadData, Duplicate, BadStatement, Missing:
		return true
	}
	return false
}
