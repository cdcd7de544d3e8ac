package loan

import (
	"context"
	"errors"
)

// Writer is a processor that loads exactly once. It is generic only so that this package
// need not import the engine, whose Session and FlowFile it is given.
type Writer[Session, FlowFile any] interface {
	// Issue readies a flowfile for a loan, and gives its ticket. If it is not
	// ready, the session has to commit and it is asked again.
	Issue(ctx context.Context, session Session, file FlowFile) (ticket string, ready bool, err error)
	// LoadLoan runs on the worker, and loads all the flowfiles or none. An error that is not Unsuited may be the worker's own.
	LoadLoan(ctx context.Context, session Session, files []FlowFile, id, ticket string) (receipt string, err error)
	// Account counts a worker's receipt, with the commit.
	Account(session Session, file FlowFile, ticket, receipt string) error
	// Recall keeps every worker from loading the loan. If one has, it counts that.
	Recall(ctx context.Context, session Session, file FlowFile, id, ticket string) (loaded bool, err error)
	// Pass sends on a flowfile whose rows a worker has loaded.
	Pass(session Session, file FlowFile)
}

// ErrUnknown is in the error of a Recall that has found no ledger. Once the processors have started, it may be settled.
var ErrUnknown = errors.New("there is no telling what a worker has loaded")

// Unsuited is why a loan is work for the coordinator.
type Unsuited struct{ Reason string }

func (u Unsuited) Error() string { return u.Reason }

// Always is the Portable of a processor whose settings make no difference to that.
func Always[Config any](Config) bool { return true }

// Keeper is a processor that wants some of its inputs for the coordinator.
type Keeper interface {
	Keeps(attributes map[string]string) bool
}

// Shared is a service whose copy on a worker must agree with the coordinator's.
type Shared interface {
	// Terms says what that takes, and holds no secret. It fails if no worker could use the service.
	Terms(ctx context.Context) (string, error)
	// Accept runs on the worker. An error that wraps ErrUnfit will not pass by itself.
	Accept(ctx context.Context, terms string) error
}

// Discreet is a service with a secret property of which a part may be told.
type Discreet interface {
	// Tell gives that part, which may be empty.
	Tell(property string) string
}

// Homebound is a service that workers do without. A property that names it is unset there.
type Homebound interface{ StaysHome() }
