package sqlite

import (
	"github.com/levada-flow/levada/internal/dialect"
)

// Engine declares SQLite to package open.
var Engine = dialect.Engine{
	Schemes:  []string{"sqlite"},
	Form:     "sqlite:PATH",
	Syntax:   syntax{},
	Designer: syntax{},
	Open:     Open,
}

func (syntax) Engine() string { return "sqlite" }

func (syntax) Traits() dialect.Traits {
	return dialect.Traits{Embedded: true, SkipsForeignKeys: true, TransactionalDDL: true}
}
