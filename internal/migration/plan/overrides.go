package plan

import (
	"context"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// TypeFlags spells a --type for each column that the user has given one.
func (t *Table) TypeFlags() (flags []string) {
	for _, column := range t.Wanted.Columns {
		if column.Override != "" {
			flags = append(flags, t.typeFlag(column))
		}
	}
	return flags
}

func (t *Table) typeFlag(column schema.ColumnDefinition) string {
	return spelling.Flag("type", t.Name+"."+spelling.Name(column.Was)+"="+column.Override)
}

// checkTypes asks the target, which may be nil, once about each type that the user has given.
func (p *planner) checkTypes(ctx context.Context, target dialect.Database) {
	checker, can := target.(dialect.TypeChecker)
	if !can {
		return
	}
	asked := map[string]bool{"": true}
	for _, t := range p.Tables {
		for _, column := range t.Wanted.Columns {
			if asked[column.Override] {
				continue
			}
			asked[column.Override] = true
			if err := checker.CheckType(ctx, column.Override, p.Before); err != nil {
				p.refuse("%s: the target refuses the type: %v", t.typeFlag(column), err)
			}
		}
	}
}
