package postgres

import (
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (syntax) Keeping(t schema.Type) dialect.Keeping {
	if t.SQL == "jsonb" {
		return dialect.SteadyJSON
	}
	return dialect.Typed
}
