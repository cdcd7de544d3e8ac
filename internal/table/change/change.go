// Package change is the model of a database's change log, and the batches in which
// changes travel. Values are those of a snapshot: a value is the same by either road.
package change

import (
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Operation is what happened to a table.
type Operation uint8

// The operations. Their names are a stored format.
const (
	Insert Operation = iota
	Update
	Delete
	Truncate
	// Alter is DDL that keeps the table's rows. Only a log that holds DDL gives it.
	Alter
	// Replace is a statement that may have changed rows which the log does not
	// list, such as DROP TABLE, RENAME TABLE or DROP PARTITION.
	Replace
)

// operationNames are in the order of the operations.
var operationNames = []string{"insert", "update", "delete", "truncate", "alter", "replace"}

func (o Operation) String() string { return operationNames[o] }

// Table is a table as it was at some changes. It is never altered, so equal
// pointers mean equal tables, and whoever makes them reuses them where it can.
type Table struct {
	// Name is the catalogue's.
	Name schema.TableName
	// Fields are the columns that the log has, as a query of them gives them. But
	// SQLType is the catalogue's Type.SQL, or empty if the log does not tell. Also
	// need not list Unchanged. For an operation with no row there may be none.
	Fields []record.Field
	// Key has the indexes of the fields by which the source identifies a row, or is empty.
	Key []int
}

// Transaction is one that the source has committed. The zero value is none.
type Transaction struct {
	// Position is its commit's LSN, or its GTID. No other transaction has it.
	Position string
	// ID is the number by which a snapshot knows it, where Position does not serve.
	ID int64
	// Time is that of its commit, in microseconds from 1970 UTC.
	Time int64
}

// Change is one operation.
type Change struct {
	Operation   Operation
	Table       *Table
	Transaction Transaction
	// Before is the old row of an Update or a Delete, in which what the log leaves
	// out is Unchanged. It is nil for an Update of which the log says only that its key stayed.
	Before record.Row
	// After is the new row of an Insert or an Update. Only that of an Update can have Unchanged values.
	After record.Row
	// Cascades says that the source also carried out the actions of the foreign keys
	// which refer to this row, and that its log does not list what they did.
	Cascades bool
	// Statement is the beginning of the SQL of an Alter or a Replace.
	Statement string
}

// Source yields changes in commit order.
type Source interface {
	// Read gives io.EOF only when the changes are known to be complete. The change
	// and its rows are valid until the next call.
	Read() (*Change, error)
}

// The attributes of a batch, which holds one or more whole transactions.
const (
	// NumberAttribute counts a capture's batches from 1, with no gap.
	NumberAttribute = "change.batch"
	// StreamAttribute names the capture that counts them.
	StreamAttribute = "change.stream"
	// PositionAttribute is the place in the log that follows the batch.
	PositionAttribute = "change.position"
	// TimeAttribute is the commit time of its last transaction, in RFC 3339.
	TimeAttribute         = "change.time"
	TransactionsAttribute = "change.transactions"
)
