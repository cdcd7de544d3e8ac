package mysql

import (
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Keeping meets the type json on MySQL only, which reads a decimal that it has
// printed as a double. MariaDB's is a LONGTEXT.
func (syntax) Keeping(t schema.Type) dialect.Keeping {
	if t.SQL == "json" {
		return dialect.ParsedJSON
	}
	return dialect.Typed
}
