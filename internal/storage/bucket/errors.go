package bucket

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Cause sorts errors by what can be done about them.
type Cause uint8

// The causes.
const (
	// Transient may pass. It is the cause of every error that has no other.
	Transient Cause = iota
	// Missing and Exists are about the object.
	Missing
	Exists
	// Rejected is a key, a range or a setting that the store will never take.
	Rejected
	// Denied is a request that these credentials may not make.
	Denied
	// NoBucket is a bucket that does not exist, or not in that region.
	NoBucket
	// Unusable is wrong credentials, or a store that cannot be used as it is set up.
	Unusable
)

type causedError struct {
	error
	cause Cause
}

func (e causedError) Unwrap() error { return e.error }

func failure(cause Cause, format string, arguments ...any) error {
	return causedError{fmt.Errorf(format, arguments...), cause}
}

// CauseOf takes any error.
func CauseOf(err error) Cause {
	caused, _ := errors.AsType[causedError](err)
	return caused.cause
}

func hasDots(key string) bool { return slices.Contains(strings.Split(key, "/"), "..") }
