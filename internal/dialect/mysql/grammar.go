package mysql

import (
	"github.com/levada-flow/levada/internal/schema"
	"github.com/levada-flow/levada/internal/sqlexpr"
)

// readExpression parses an expression as the catalogue of this server spells it.
// The table's columns must be complete but for their expressions.
func readExpression(sql string, table *schema.Definition, server schema.Server) *schema.Expression {
	panic("CONTRACT")
}

// expressionSite is where an expression is to stand.
type expressionSite struct {
	use   sqlexpr.Use
	table *schema.Definition
	// column is the one that a default or a computed value is for.
	column   *schema.ColumnDefinition
	from, to schema.Server
}

// spellExpression spells an expression of any engine for this one, with the
// columns' new names and ready to follow DEFAULT, or to go inside the brackets of
// a check, a generated column or an index part. The error is a phrase that says
// why it cannot be had.
func spellExpression(e *schema.Expression, site expressionSite) (string, error) { panic("CONTRACT") }
