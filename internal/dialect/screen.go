package dialect

import (
	"context"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Screener is a Designer whose loads refuse some values that schema.Fitter passes.
type Screener interface {
	// Screen tells those values without a server. It returns nil if none can be refused.
	Screen(passage Passage) Screen
}

// Passage is the way of one column's values.
type Passage struct {
	Source, Target schema.Server
	// From is zero if the values may be anything.
	From schema.Type
	To   schema.Column
	// Family is that of To, or Other if it is not known.
	Family schema.Family
}

// Screen says why a load would refuse a value that has been fitted and is not
// NULL. It serves one goroutine.
type Screen func(v record.Value) error

// TypeReader is a Designer whose Design does not say what an Override holds.
type TypeReader interface {
	// ReadType does, without a server. It reports false for a type that it does not know.
	ReadType(sql string, target schema.Server) (schema.Type, bool)
}

// TypeChecker is a Database that can put an Override to its server without changing anything.
type TypeChecker interface {
	// CheckType returns the server's complaint about a type that it will still not know
	// after the steps. It returns nil where it cannot tell.
	CheckType(ctx context.Context, sql string, before []Step) error
}
