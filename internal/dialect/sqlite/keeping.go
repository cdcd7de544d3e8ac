package sqlite

import (
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
)

func (syntax) Keeping(schema.Type) dialect.Keeping { return dialect.Loose }
