package mysql

import "github.com/levada-flow/levada/internal/table/schema"

// LockTable ends the transaction, and the lock lasts as long as the session.
func (syntax) LockTable(name schema.TableName) string {
	return "LOCK TABLES " + quoteTable(name) + " WRITE"
}

func (syntax) Fence(schema.TableName) (shared, exclusive string) { return "", "" }
