package postgres

import "github.com/levada-flow/levada/internal/table/schema"

func (syntax) LockTable(name schema.TableName) string {
	return "LOCK TABLE " + quoteTable(name) + " IN ACCESS EXCLUSIVE MODE"
}

func (syntax) Fence(schema.TableName) (shared, exclusive string) { return "", "" }
