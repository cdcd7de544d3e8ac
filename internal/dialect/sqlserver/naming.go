package sqlserver

import (
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/unicode/norm"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// maxNameLength counts as UTF-16 does.
const maxNameLength = 128

func (syntax) Naming(target schema.Server) dialect.Naming {
	ignoresCase, ignoresAccents := target.Collation == "" || strings.Contains(target.Collation, "_CI"), strings.Contains(target.Collation, "_AI")
	return dialect.Naming{
		Schemas: true, Catalogues: true, Fit: fitName, Space: nameSpace,
		Key: func(_ dialect.NameKind, name string) string {
			if name = strings.TrimRight(name, " "); ignoresAccents {
				name = strings.Map(dropMark, norm.NFD.String(name))
			}
			if ignoresCase {
				return strings.ToLower(name)
			}
			return name
		},
	}
}

func dropMark(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

// nameSpace leaves it to Design that a primary key's name must also differ from every object's.
func nameSpace(kind dialect.NameKind) (space string, perTable bool) {
	switch kind {
	case dialect.SchemaName:
		return "schemas", false
	case dialect.ColumnName:
		return "columns", true
	case dialect.IndexName:
		return "indexes", true
	}
	return "objects", false
}

func fitName(kind dialect.NameKind, name string, spare int) string {
	var fitted strings.Builder
	room := maxNameLength - spare
	for i, r := range name {
		// An object whose name starts with # is temporary.
		if r == 0 || r == '\uFFFE' || r == '\uFFFF' || r == '#' && i == 0 && kind != dialect.ColumnName {
			r = '_'
		}
		if room -= utf16.RuneLen(r); room < 0 {
			break
		}
		fitted.WriteRune(r)
	}
	return fitted.String()
}
