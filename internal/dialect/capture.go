package dialect

import (
	"context"
	"errors"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Requirement is one thing that capturing a server's changes needs.
type Requirement struct {
	What string `json:"what"`
	Met  bool   `json:"met"`
	// Fix says how to meet it.
	Fix string `json:"fix,omitempty"`
}

// Logged is a Database whose changes can be captured. Its views are Placed.
type Logged interface {
	Log() Log
}

// ErrPurged marks a position from which the server can no longer give every change. Its cause is Unusable.
var ErrPurged = errors.New("the source no longer has the changes from there")

// Stream is one capture of a log.
type Stream struct {
	// Name is "levada_" and up to 40 lower-case letters, digits and "_". What the server keeps for the stream bears it.
	Name string
	// Tables hold rows of their own, and are named as the catalogue names them.
	Tables []schema.TableName
}

// Log is a database's change log. It is safe for concurrent use.
//
// A position is a place between two transactions, in the server's own spelling:
// an LSN, or GTIDs. It is stored and shown, and is never empty.
type Log interface {
	// Unmet changes nothing, and lists all that keeps the stream from being made or
	// from going on. Each Fix has the very statement. Keys gives for some tables the
	// columns whose old values the log must have; an empty list asks for all.
	Unmet(ctx context.Context, stream Stream, keys map[schema.TableName][]string) ([]Requirement, error)
	// Establish makes what the server keeps for the stream, or brings that in line
	// with its Tables. It may be repeated after a kill at any moment. It never does
	// what would make a write to the source fail.
	//
	// With no position it returns one. Otherwise it returns that one in its usual
	// spelling, or ErrPurged. In both cases, each transaction that a view opened
	// afterwards does not see comes after the position, with all its changes to Tables.
	Establish(ctx context.Context, stream Stream, position string) (string, error)
	// Adopt is Establish for a position that a person has given, as after a restore.
	Adopt(ctx context.Context, stream Stream, given string) (position string, err error)
	// Remove undoes Establish, also in part, and ends a reader that a dead process has left. It may be repeated.
	Remove(ctx context.Context, name string) error
	// Read opens the stream at a position, or fails with ErrPurged.
	Read(ctx context.Context, stream Stream, position string) (LogReader, error)

	// Head is a position after every transaction that has committed. A reader reaches it with no further write.
	Head(ctx context.Context) (string, error)
	// Gauge is cheap enough to be called every second, whatever the number of tables.
	Gauge(ctx context.Context, name, position string) (Gauge, error)
	// Fingerprint changes with any DDL on the stream's tables, or on their partitioning,
	// of which the log would say nothing. It is empty for a log that holds DDL.
	Fingerprint(ctx context.Context, stream Stream) (string, error)
	// Writing reports an open transaction that has written to the tables, as far as the user may see it.
	Writing(ctx context.Context, tables []schema.TableName) (bool, error)
	// Admit has the server say which rows meet a condition on a table, as if they
	// were stored there. They have a value for each of the columns, none Unchanged.
	Admit(ctx context.Context, table *schema.Definition, condition string, columns []string, rows []record.Row) ([]bool, error)

	// Reached reports that no transaction lies after the position and before the goal. It is pure.
	Reached(position, goal string) bool
	// Covers gives the test for the transactions before a position, or within a Snapshot's Seen. Both are pure.
	Covers(mark string) (func(change.Transaction) bool, error)
}

// Gauge is the log at one moment.
type Gauge struct {
	Head string
	// Behind is the bytes of log after the position, and Kept those that the server must keep for the stream.
	Behind, Kept int64
}

// LogReader is for one goroutine. Its memory does not depend on the size of a
// transaction, and it stays connected while nothing is read. After an error it must be closed.
type LogReader interface {
	// Next waits until the deadline for the next transaction, and visits its changes to
	// the stream's tables. It is false if none began in time, and may be true for
	// one with no such change. Visit's error comes back as it is.
	Next(ctx context.Context, deadline time.Time, visit func(*change.Change) error) (bool, error)
	// Position follows the last transaction of Next. It also moves on while the tables are quiet.
	Position() string
	// Acknowledge lets the server forget what precedes a position that has been stored.
	// Nothing else does. It does not block, and Close sends the last one.
	Acknowledge(position string)
	Close() error
}

// Placed is a View that was asked for its place in the log.
type Placed interface {
	Snapshot() Snapshot
}

// Snapshot says which transactions the readers of a view see. It is a stored format.
type Snapshot struct {
	// Seen is for Log.Covers. Every reader sees those transactions.
	Seen string `json:"seen"`
	// Through is a position after every transaction that any reader sees. A reader of the log reaches it with no further write.
	Through string `json:"through"`
	// Exact says that no reader sees others than Seen, in any transactional table.
	Exact bool `json:"exact,omitempty"`
}
