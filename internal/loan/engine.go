package loan

import "log/slog"

// Package flow sets these, and so need export nothing for workers.
var (
	// LendThrough makes a *flow.Options that of a coordinator.
	LendThrough func(options any, exchange Exchange)
	// OpenerFor takes a flow.Registry. Its Borrowers keep their chunks in the repository in dir,
	// which they empty, and find secrets with getenv.
	OpenerFor func(registry any, dir string, getenv func(string) string, log *slog.Logger) Opener
)
