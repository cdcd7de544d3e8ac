package mysql

import (
	"github.com/levada-flow/levada/internal/dialect"
)

// Engine declares MySQL and MariaDB to package open.
var Engine = dialect.Engine{
	Schemes:  []string{"mysql", "mariadb"},
	Form:     "mysql://USER:PASSWORD@HOST:3306/DATABASE",
	Syntax:   syntax{},
	Designer: syntax{},
	Open:     Open,
	Harmless: []string{"socket", "tls"},
}

func (syntax) Engine() string { return "mysql" }

func (syntax) Traits() dialect.Traits {
	return dialect.Traits{DatabasesAreSchemas: true, SkipsForeignKeys: true, Logged: true, LogLacksCascades: true}
}
