package flow

import "errors"

// Fatal marks an error that retrying cannot mend. It stops the flow; what is
// queued stays. The error's text should name the fix.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func isFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal
}

// ErrRepositoryMismatch means that the flow, as edited, would lose or mix up
// what its repository holds. Nothing was changed.
var ErrRepositoryMismatch = errors.New("the flow does not fit its repository")
