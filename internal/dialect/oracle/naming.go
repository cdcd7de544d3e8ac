package oracle

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const maxNameBytes = 128

// Naming keeps no schemas, since a schema is a user, whom a migration does not make.
func (syntax) Naming(target schema.Server) dialect.Naming {
	set, most := charsetOf(target), cmp.Or(toInt(target.Settings[settingNameBytes]), maxNameBytes)
	return dialect.Naming{
		Upper: true,
		Fit: func(kind dialect.NameKind, name string, spare int) string {
			var kept strings.Builder
			size := spare
			for _, r := range name {
				width, held := set.measure(string(r))
				if r == 0 || r == '"' || !held {
					r, width = '_', 1
				}
				if size += width; size > most {
					break
				}
				kept.WriteRune(r)
			}
			fitted := kept.String()
			if spare == 0 && (fitted == "" || kind == dialect.ColumnName && fitted == "ROWID") {
				fitted += "_"
			}
			return fitted
		},
		Key: func(_ dialect.NameKind, name string) string { return name },
		Space: func(kind dialect.NameKind) (string, bool) {
			switch kind {
			case dialect.SchemaName:
				return "users", false
			case dialect.TableName:
				return "tables", false
			case dialect.ColumnName:
				return "columns", true
			}
			// A key is a constraint and an index of one name.
			return "constraints and indexes", false
		},
	}
}

// invent takes a name for an index or a constraint that has none.
func (d *designer) invent(table schema.TableName, ending string) string {
	for i := 1; ; i++ {
		suffix := ending + dialect.When(i > 1, strconv.Itoa(i))
		name := schema.TableName{Schema: table.Schema, Name: d.naming.Fit(dialect.IndexName, table.Name, len(suffix)) + suffix}
		if !d.taken[name] {
			d.taken[name] = true
			return name.Name
		}
	}
}
