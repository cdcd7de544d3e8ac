package oracle

import (
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// Engine declares Oracle to package open.
var Engine = dialect.Engine{
	Schemes:  []string{engineName},
	Form:     "oracle://USER:PASSWORD@HOST:1521/SERVICE",
	Syntax:   syntax{},
	Designer: syntax{},
	Open:     Open,
	Untried:  "Oracle server",
	Harmless: strings.Fields("sid instance schema wallet tls encryption lob_fetch policies"),
}

func (syntax) Engine() string { return engineName }

func (syntax) Traits() dialect.Traits { return dialect.Traits{} }
