package sqlite

import (
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (syntax) Keeping(t schema.Type) dialect.Keeping {
	if affinity, _ := declare(t.SQL); affinity == textAffinity {
		return dialect.LooseText
	}
	return dialect.Loose
}
