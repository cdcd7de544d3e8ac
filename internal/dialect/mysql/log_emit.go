package mysql

import (
	"strings"

	"github.com/levada-flow/levada/internal/table/change"
)

// emit visits r.change as one of the current transaction.
func (r *logReader) emit() error {
	t := &r.transaction
	if t.spelled.Position == "" {
		t.spelled.Position = t.gtid.String()
	}
	r.change.Transaction = t.spelled
	return r.visit(&r.change)
}

// statementBytes is how much of a statement a change carries.
const statementBytes = 1000

// announce gives an operation that has no row.
func (r *logReader) announce(operation change.Operation, table *streamTable, statement string) error {
	if held := r.transaction.held; held != nil {
		held.giveUp(table)
		return nil
	}
	if operation == change.Replace {
		if table.replaced {
			return nil
		}
		r.tables.touch(table)
		table.replaced = true
	}
	r.change = change.Change{Operation: operation, Table: table.named}
	if operation != change.Truncate {
		r.change.Statement = strings.ToValidUTF8(statement[:min(len(statement), statementBytes)], "")
	}
	return r.emit()
}

func (r *logReader) replace(tables []*streamTable, statement string) error {
	for _, table := range tables {
		if err := r.announce(change.Replace, table, statement); err != nil {
			return err
		}
	}
	return nil
}
