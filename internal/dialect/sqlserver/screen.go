package sqlserver

import (
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

var (
	_ dialect.Screener   = syntax{}
	_ dialect.TypeReader = syntax{}
)

// Screen knows the code page of the database's own collation. Any other is the server's to judge.
func (syntax) Screen(p dialect.Passage) dialect.Screen {
	t := parseType(p.To.Type.SQL)
	switch {
	case p.Source.Engine == engineName && p.From.SQL == p.To.Type.SQL && p.Source.Collation == p.Target.Collation:
		return nil
	case t.name != "money" && t.name != "smallmoney" && t.name != "datetimeoffset" && t.family() != schema.Text:
		return nil
	}
	page := 0
	if t.collation == "" {
		page, _ = strconv.Atoi(strings.TrimPrefix(p.Target.Charset, "CP"))
	}
	e := newEncoder(t, page)
	// Only a server that does not enforce types has text that is not UTF-8.
	if t.family() == schema.Text && e.page == nil && p.Source.Engine != "sqlite" {
		return nil
	}
	return func(v record.Value) error {
		_, err := e.encode(v)
		return err
	}
}

func (syntax) ReadType(sql string, target schema.Server) (schema.Type, bool) {
	t := parseType(sql)
	_, known := builtIns[t.name]
	return t.holds(target.Collation), known
}
