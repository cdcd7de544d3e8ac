package dialect

import (
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Syntax spells SQL. Its methods are pure.
type Syntax interface {
	// Engine is a name such as "postgres". It is stored.
	Engine() string
	Traits() Traits
	Quote(identifier string) string
	QuoteTable(name schema.TableName) string
	// Literal spells a value read from the column so that the server finds it
	// equal to what it was read from, in the column's own order and collation,
	// and can use the column's index. It fails for a type that cannot be a key.
	Literal(column schema.Column, value record.Value) (string, error)
	// Compare spells a comparison of two tuples of expressions, in a form that
	// an index serves. The operator is one of < <= > >=.
	Compare(left []string, operator string, right []string) string
	Select(query Select) string
	// Count spells the number of rows, so that it is read as an Int of 64 bits.
	Count() string
	Keeping(t schema.Type) Keeping
	// CreateLedger spells the creation of the ledger, unless it exists: run and
	// id (each up to 64 ASCII characters, together the primary key), generation
	// (64 bits) and entry (unbounded text); none NULL; transactional.
	CreateLedger(name schema.TableName) string
	// LockTable spells the statement that, in a writer's transaction, waits for all
	// who use a table and keeps them from it, so that it can be read and then dropped.
	// The connection must be retired. It is empty where the transaction does that itself.
	LockTable(name schema.TableName) string
	// Fence is empty, unless the server has no share lock for a row and so ignores
	// Select.ShareLock. It then spells two locks on a table that last for the transaction:
	// holders of the first wait only for a holder of the second, who waits for all.
	Fence(name schema.TableName) (shared, exclusive string)
}

// Select is a query on one table. Its strings are SQL, already quoted.
type Select struct {
	Columns []string
	Table   schema.TableName
	// Query, if not empty, is read in place of a table, and Table.Name is its alias.
	Query string
	// Only leaves out the rows of tables that inherit from it.
	Only bool
	// Where holds conditions that must all be true.
	Where      []string
	OrderBy    []string
	Descending bool
	// Limit 0 means every row. Offset needs a Limit.
	Limit, Offset int64
	// ShareLock keeps the rows from being changed until the transaction ends.
	ShareLock bool
}
