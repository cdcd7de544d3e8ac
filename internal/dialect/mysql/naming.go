package mysql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	maxNameLength = 64
	// maxFileName is what a file system leaves of 255 bytes, after ".frm".
	maxFileName = 251
)

var reservedNames = map[dialect.NameKind][]string{
	dialect.IndexName:      {"primary", "gen_clust_index"},
	dialect.ForeignKeyName: {"primary"},
	dialect.CheckName:      {"primary"},
	dialect.ColumnName:     {"db_row_id", "db_trx_id", "db_roll_ptr"},
}

func (syntax) Naming(target schema.Server) dialect.Naming {
	keepsCase := cmp.Or(target.Settings["lower_case_table_names"], "0") == "0"
	s := serverOf(target)
	return dialect.Naming{
		Fit: fitName,
		Key: func(kind dialect.NameKind, name string) string {
			if keepsCase && isFile(kind) {
				return name
			}
			if kind == dialect.ForeignKeyName || kind == dialect.CheckName { // these ignore accents too
				name = strings.Map(dropMark, norm.NFD.String(name))
			}
			return strings.ToLower(name)
		},
		Space: func(kind dialect.NameKind) (string, bool) {
			switch kind {
			case dialect.SchemaName:
				return "databases", false
			case dialect.TableName:
				return "tables", false
			case dialect.ColumnName:
				return "columns", true
			case dialect.IndexName:
				return "indexes", true
			case dialect.ForeignKeyName:
				return "foreign keys", s.mariaDB && s.since(12, 1)
			}
			return "checks", s.mariaDB
		},
	}
}

func dropMark(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

func isFile(kind dialect.NameKind) bool {
	return kind == dialect.SchemaName || kind == dialect.TableName
}

func fitName(kind dialect.NameKind, name string, spare int) string {
	var kept []rune
	size := spare
	for _, r := range name {
		if r == 0 || r > 0xffff {
			r = '_'
		}
		if size += sizeInFileName(r); len(kept)+spare >= maxNameLength || isFile(kind) && size > maxFileName {
			break
		}
		kept = append(kept, r)
	}
	if last := len(kept) - 1; spare == 0 && last >= 0 && kept[last] <= unicode.MaxASCII && unicode.IsSpace(kept[last]) {
		kept[last] = '_'
	}
	fitted := string(kept)
	if spare == 0 && (fitted == "" || slices.Contains(reservedNames[kind], strings.ToLower(fitted))) {
		fitted += "_"
	}
	return fitted
}

// sizeInFileName follows the server's own encoding of a table's name.
func sizeInFileName(r rune) int {
	switch cased := unicode.IsUpper(r) || unicode.IsLower(r); {
	case r <= unicode.MaxASCII && (cased || unicode.IsDigit(r) || r == '_'):
		return 1
	case cased && 0xc0 <= r && r <= 0x5ff:
		return len("@xx")
	}
	return len("@xxxx")
}

// names is a set in which letter case does not count.
type names map[string]bool

func (n names) take(name string) { n[strings.ToLower(name)] = true }

func (n names) has(name string) bool { return n[strings.ToLower(name)] }

// invent takes a name for something that has none.
func (n names) invent(kind dialect.NameKind, stem string) string {
	name := fitName(kind, stem, 0)
	for i := 2; n.has(name); i++ {
		suffix := "_" + strconv.Itoa(i)
		name = fitName(kind, stem, len(suffix)) + suffix
	}
	n.take(name)
	return name
}
