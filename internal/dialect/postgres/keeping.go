package postgres

import (
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
)

var keepings = map[string]dialect.Keeping{"jsonb": dialect.SteadyJSON, "money": dialect.Currency}

func (syntax) Keeping(t schema.Type) dialect.Keeping { return keepings[t.SQL] }
