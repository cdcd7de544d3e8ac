package sqlserver

import (
	"github.com/levada-flow/levada/internal/dialect"
)

// Engine declares SQL Server to package open.
var Engine = dialect.Engine{
	Schemes:  []string{engineName, "mssql"},
	Form:     "sqlserver://USER:PASSWORD@HOST:1433/DATABASE",
	Syntax:   syntax{},
	Designer: syntax{},
	Open:     Open,
	Check:    Check,
	Untried:  "SQL Server",
	Harmless: []string{
		"database", "instance", "encrypt", "trustservercertificate", "certificate", "hostnameincertificate", "applicationintent", "app name",
	},
}

func (syntax) Engine() string { return engineName }

func (syntax) Traits() dialect.Traits { return dialect.Traits{} }
