// Package dialect is the one interface to every database. Only its subpackages
// know a driver or an SQL spelling.
package dialect

import (
	"context"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// MaxValueBytes is the largest single value that Levada moves.
const MaxValueBytes = 256 << 20

// Options are the settings that every database takes. Zero means the default.
type Options struct {
	// User and Password replace the URL's. Package open applies them.
	User, Password string
	// MaxConnections bounds the pool.
	MaxConnections int
	// CAFile turns on TLS and names the certificates to trust.
	CAFile string
	// ServerName turns on TLS and is the name that the certificate must bear,
	// where the URL names a tunnel.
	ServerName     string
	ConnectTimeout time.Duration
	// StallTimeout is how long a connection may stay silent before the server
	// is asked, on another connection, whether it is still at work on it.
	StallTimeout time.Duration
	// SkipForeignKeys turns off the checks and the actions of foreign keys for
	// writers, where a session may do that with no privilege.
	SkipForeignKeys bool
}

// Database is a pool of connections to one database. Opening it does not
// connect. It is safe for concurrent use.
type Database interface {
	Syntax
	Designer
	// Reader leases a connection for queries. It waits for a free one.
	Reader(ctx context.Context) (Conn, error)
	// Writer leases a connection that may change data. Its commits are durable.
	Writer(ctx context.Context) (Conn, error)
	// View opens one snapshot.
	View(ctx context.Context, request ViewRequest) (View, error)
	Close() error
}

// ViewRequest says what a snapshot is for.
type ViewRequest struct {
	// Readers is the most connections that it leases at once.
	Readers int
	// Tables are all that will be read, if that is known. The snapshot then guards
	// against what would empty one of them unseen, and may need fewer privileges.
	Tables []schema.TableName
	// Weaker accepts the nearest thing to one snapshot, where a privilege is missing.
	Weaker bool
	// Still says that nobody writes while it is opened, so that it needs no lock.
	Still bool
	// Resume is the Mark of an earlier view. A server that can still give that very
	// snapshot does, and the Mark is then the same.
	Resume string
	// Join is the Token of an Exported view that another process keeps open. The view is then that
	// very snapshot, or fails with cause ViewLost. It takes no lock, and closing it leaves the other's as it is.
	// A read that would have to wait for a lock fails as Transient, and is for the other process to make.
	Join string
	// Place asks a Logged database for a view that is Placed, and takes no global lock for it.
	// In the tables of Exactly, which are among Tables, its readers see just what its Snapshot has Seen.
	Place   bool
	Exactly []schema.TableName
}

// View is a snapshot. Every connection that it leases sees the same data.
type View interface {
	// Reader fails with cause ViewLost once the snapshot cannot be had again.
	Reader(ctx context.Context) (Conn, error)
	// Weakness is empty, or says how it falls short of one snapshot and what would mend that.
	// It leaves out the tables that no snapshot covers, which the catalogue marks.
	Weakness() string
	// Mark is equal for two views of a database only if they are certain to see the
	// same data. It is empty where the server gives no such proof. It is stored.
	Mark() string
	Close() error
}

// Exported is a View that other processes can join.
type Exported interface {
	// Token holds no secret.
	Token() string
}

// Seizer is a Conn that can take work away from a session whose client is frozen or gone.
type Seizer interface {
	// Seize takes a name, of at most 32 hexadecimal digits, until the open transaction or the lease ends.
	// It ends any other session of the database that has the name, and waits for that. One that the
	// user may not end, it waits for. It comes after Begin, and outside any Attempt.
	Seize(ctx context.Context, name string) error
}

// Conn is a leased connection, for one goroutine. Every error is an *Error,
// except that a cancelled context gives its own error and an error of the rows
// passed to Load comes back as it is. Statements mark parameters with "?"; one
// with no arguments is sent untouched.
type Conn interface {
	// Describe reads the catalogue. A name matches exactly or, failing that,
	// in any letter case if only one table does.
	Describe(ctx context.Context, name schema.TableName) (*schema.Table, error)
	// Identify tells which database this is. It needs no privilege.
	Identify(ctx context.Context) (Identity, error)
	// Survey describes the server.
	Survey(ctx context.Context) (schema.Server, error)
	// Catalogue reads what the user may see of the URL's database and, where the
	// server reaches other databases as schemas, of those that also accepts. That
	// may be nil. The number of queries does not depend on the number of tables.
	Catalogue(ctx context.Context, also func(schema string) bool) (*schema.Catalogue, error)
	// Capture says how ready the server and the user are for change capture.
	Capture(ctx context.Context) ([]Requirement, error)
	// Query streams a result. A statement with no result has no fields.
	Query(ctx context.Context, sql string, args ...record.Value) (Rows, error)
	// Exec runs one statement and returns the number of rows that it matched.
	Exec(ctx context.Context, sql string, args ...record.Value) (int64, error)

	// Begin starts a READ COMMITTED transaction, or the nearest there is, in
	// which no constraint waits for the commit.
	Begin(ctx context.Context) error
	// Commit ends it. After an error the outcome is unknown.
	Commit(ctx context.Context) error
	// Attempt runs work inside the transaction and undoes just that work if it
	// fails. It returns work's error only if the transaction is still good;
	// otherwise a Transient one.
	Attempt(ctx context.Context, work func() error) error
	// Load writes rows inside the transaction, in order and in bounded memory.
	// Each row has one value per load column, already fitted to it by
	// schema.Fitter. It either stores every value exactly or fails, leaving the
	// undoing to the caller. It returns the number of rows read.
	Load(ctx context.Context, load Load, rows RowSource) (int64, error)

	// Retire makes Release close the connection, after statements that may have
	// left anything in its session. It is not for a View's connections.
	Retire()
	// Release rolls back an open transaction and ends the lease, promptly. A
	// broken connection is not used again.
	Release()
}

// Rows is a streamed result. Read gives io.EOF only after the server has said
// that the result is complete.
type Rows interface {
	record.Reader
	// Close abandons what is unread, without reading it all.
	Close() error
}

// RowSource is the Read half of record.Reader.
type RowSource interface {
	Read() (record.Row, error)
}

// Statement is what a load does with each row.
type Statement string

// The statements. Of rows with one key, the last wins an Upsert or Update and
// the first an InsertIgnore. InsertIgnore skips duplicates and no other fault.
const (
	Insert       Statement = "insert"
	Upsert       Statement = "upsert"
	InsertIgnore Statement = "insert_ignore"
	Update       Statement = "update"
	Delete       Statement = "delete"
	// DeleteOne deletes, for each row, one that has just those values, whatever a
	// collation or a type takes for equal. All its columns are Keys, and Load
	// returns the number of rows that it has deleted.
	DeleteOne Statement = "delete_one"
)

// Load describes one bulk write.
type Load struct {
	Table     schema.TableName
	Statement Statement
	// Columns come from Describe, in the order of the rows' values.
	Columns []schema.Column
	// Keys are the indexes in Columns that identify a row; Insert has none. In
	// Update and Delete a NULL key matches NULL.
	Keys []int
	// Frequent is for one of many loads a second, which leaves nothing in the
	// catalogue. No two rows of its Upsert or Update have one key, and that of an
	// Upsert is known to be unique. Its Update may list a column twice, to find rows
	// by one value and give them another, if there is one row or all get the same.
	Frequent bool
	// Only spares the rows of tables that inherit from it. It needs Frequent.
	Only bool
	// Kept names columns that an Update must leave as they are unless it sets them, though the server would stamp them with the time.
	Kept []string
}

// These begin and end the part of a transaction in which deferrable constraints
// wait. They are the standard's, for a server whose catalogue has such a constraint.
const (
	DeferConstraints = "SET CONSTRAINTS ALL DEFERRED"
	CheckConstraints = "SET CONSTRAINTS ALL IMMEDIATE"
)
