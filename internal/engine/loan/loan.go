// Package loan is what a coordinator, its workers and the broker between them agree on.
// A loan is one flowfile of a load-balanced connection, in the hands of a worker.
//
//  1. The coordinator's repository is the truth. A flowfile stays on its queue there,
//     marked with the loan, until the loan has ended. The broker and the workers may lose everything.
//  2. A worker loads all the rows of a loan in one transaction, under one id in the ledger.
//     So it does not matter who repeats it, or in what order a second read gives the rows.
//  3. A worker does only what goes well. Anything else, a bad row included, is handed back,
//     and the coordinator does it as it would alone.
//  4. A loan that ends without a Report of success is recalled: the coordinator enters its id
//     in the ledger, which keeps every worker out, or else learns that one has loaded it.
//  5. Every start recalls the loans of the last, before anything else.
package loan

import (
	"context"
	"errors"
	"time"
)

// MaxContent is the most content that crosses the broker in one message.
const MaxContent = 512 << 10

// File is a flowfile on its way through the broker.
type File struct {
	ID, Key    [16]byte
	Children   uint64
	Entered    time.Time
	Attributes map[string]string
	Content    []byte
}

// Loan is a flowfile with what a worker needs to do it.
type Loan struct {
	// ID is hexadecimal. It comes from the flowfile's delivery key, and from how often that has been lent.
	ID string
	// Queue names the connection, and Ticket is what its Writer has issued.
	Queue, Ticket string
	File          File
}

// Report is what a worker has made of a loan.
type Report struct {
	// HandedBack is why the coordinator has to do it, and is empty if the worker has.
	HandedBack string
	// Faulted says that the cause may be the worker's own, so that it should pause.
	Faulted bool
	// Receipt is the Writer's.
	Receipt string
	// Returns are the flowfiles for processors that run on the coordinator alone.
	Returns []Return
	// Work is by processor, and Rows and Bytes are what the worker's rate is made of.
	Work        map[string]Work
	Rows, Bytes int64
}

// Return is a flowfile for one of the coordinator's queues.
type Return struct {
	Queue string
	File  File
}

// Work is what one processor got done.
type Work struct{ In, Out, Bytes, Rows int64 }

// Exchange is the broker, as the coordinator's engine sees it.
type Exchange interface {
	// Begin offers work to the workers, who each get the briefing, and makes them drop
	// that of any earlier round of this repository. It fails if the broker cannot be used.
	Begin(ctx context.Context, repositoryID, flow string, briefing []byte) (Round, error)
}

// Round lasts for one run of one flow. It is safe for concurrent use.
type Round interface {
	// Room is how many more loans the workers can take now. The channel is closed when that may have changed.
	Room() (int, <-chan struct{})
	// Lend takes up room before it returns. Its channel gives one Ending, whatever becomes of the
	// broker or the workers, unless the round ends first. Deaths are those of earlier loans of the flowfile.
	Lend(loan Loan, deaths int) <-chan Ending
	Status() Status
	// End lets the workers go, and removes from the broker what the round has made there.
	End()
}

// Ending is how a loan has ended.
type Ending struct {
	// Report is nil if no worker has answered.
	Report *Report
	// Worker names the last that had it, if any.
	Worker string
	// Deaths counts the workers that began on the flowfile and were not heard of again.
	Deaths int
	// Deadly says that it must not be tried again.
	Deadly bool
	// Acknowledge is called once the coordinator has made the ending durable. It is never nil.
	Acknowledge func()
}

// SuspectDeaths is the number from which a flowfile has a worker to itself, and is kept from the coordinator.
const SuspectDeaths = 2

// Borrower is a worker's engine, for one round.
type Borrower interface {
	// Slots is the number of loans that it can do at once.
	Slots() int
	// Do gives up soon after the context ends, and its Report is then of no use.
	Do(ctx context.Context, loan Loan) Report
	Close() error
}

// Opener makes a Borrower from a briefing. An error that wraps ErrUnfit will not pass by itself.
type Opener func(ctx context.Context, briefing []byte) (Borrower, error)

// ErrUnshareable marks an error that lasts until the user changes the flow, a flag or the broker's settings.
var ErrUnshareable = errors.New("the work cannot be shared")

// ErrUnfit marks a worker that cannot take part in a run.
var ErrUnfit = errors.New("this worker cannot join")
