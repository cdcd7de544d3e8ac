package sqlite

import "github.com/levada-flow/levada/internal/table/schema"

// LockTable needs no statement: a writer's transaction locks the file.
func (syntax) LockTable(schema.TableName) string { return "" }

func (syntax) Fence(schema.TableName) (shared, exclusive string) { return "", "" }
