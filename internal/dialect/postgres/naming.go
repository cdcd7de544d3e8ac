package postgres

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

func (syntax) Naming(schema.Server) dialect.Naming {
	return dialect.Naming{
		Schemas: true,
		Lower:   true,
		Fit:     fitName,
		Key:     func(_ dialect.NameKind, name string) string { return name },
		Space: func(kind dialect.NameKind) (string, bool) {
			switch kind {
			case dialect.SchemaName:
				return "schemas", false
			case dialect.ColumnName:
				return "columns", true
			case dialect.ForeignKeyName, dialect.CheckName:
				return "constraints", true
			}
			return "relations", false
		},
	}
}

func fitName(kind dialect.NameKind, name string, spare int) string {
	name = strings.ReplaceAll(strings.ToValidUTF8(name, "_"), "\x00", "_")
	switch {
	case kind == dialect.SchemaName && (strings.HasPrefix(name, "pg_") || name == "information_schema"):
		name = "_" + name
	case spare == 0 && (name == "" || kind == dialect.ColumnName && slices.Contains(systemColumns, name)):
		name += "_"
	}
	end := min(len(name), max(maxNameBytes-spare, 0))
	for end < len(name) && !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end]
}

// invent returns the first name that is free, of stem and ending with and without a number between.
func invent(in, stem, ending string, free func(schema.TableName) bool) schema.TableName {
	for n, suffix := 2, ending; ; n++ {
		name := schema.TableName{Schema: in, Name: fitName(dialect.TableName, stem, len(suffix)) + suffix}
		if free(name) {
			return name
		}
		suffix = "_" + strconv.Itoa(n) + ending
	}
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// quoteIfNeeded spells a name as the server shows it, unless it is a keyword. It is not for statements.
func quoteIfNeeded(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return quote(name)
}

// replaceTokens offers replace the tokens from each one on. That returns what is
// to stand for some of them, and for how many.
func replaceTokens(sql string, replace func(tokens []sqlexpr.Token) (string, int)) string {
	tokens, _ := sqlexpr.Lexicon{}.Tokens(sql)
	var out strings.Builder
	copied := 0
	for i := 0; i < len(tokens); i++ {
		if text, count := replace(tokens[i:]); count > 0 {
			out.WriteString(sql[copied:tokens[i].Start] + text)
			i += count - 1
			copied = tokens[i].End
		}
	}
	return out.String() + sql[copied:]
}

// qualifiedName reads the schema and the name that tokens start with.
func qualifiedName(tokens []sqlexpr.Token) (name schema.TableName, ok bool) {
	if len(tokens) < 3 || !tokens[1].Is(".") || tokens[0].Kind != sqlexpr.WordToken && tokens[0].Kind != sqlexpr.NameToken {
		return name, false
	}
	return schema.TableName{Schema: tokens[0].Text, Name: tokens[2].Text}, true
}

// words joins the parts that are not empty.
func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// spellOptions takes each as name=value. It is empty for none.
func spellOptions(before string, options []string) string {
	return dialect.When(len(options) > 0, words(before, "("+dialect.JoinWith(options, ", ", func(option string) string {
		name, setting, _ := strings.Cut(option, "=")
		return name + " = " + quoteText(setting)
	})+
		")"))
}

// commentOn gives no statement for no comment.
func commentOn(what, comment string) []string {
	if comment == "" {
		return nil
	}
	return []string{"COMMENT ON " + what + " IS " + quoteText(strings.ReplaceAll(strings.ToValidUTF8(comment, "\uFFFD"), "\x00", ""))}
}

// The queries below need no privilege on the schema, as to_regclass would.

func schemaExists(name string) string {
	return "SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = " + quoteText(name)
}

// existsIn takes a system table, and the prefix of its fields.
func existsIn(catalogue, prefix string, name schema.TableName) string {
	in := schemaExists(name.Schema)
	if name.Schema == "" {
		in = "SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = pg_catalog.current_schema()"
	}
	return "SELECT oid FROM pg_catalog." + catalogue + " WHERE " + prefix + "name = " + quoteText(name.Name) + " AND " + prefix + "namespace = (" + in + ")"
}

func tableExists(name schema.TableName) string {
	return existsIn(inRelations, "rel", name) + " AND relkind IN ('r', 'p')"
}

// The queries below are for a table of ours, in a schema that we may use.

func regclass(name schema.TableName) string {
	return "pg_catalog.to_regclass(" + quoteText(quoteTable(name)) + ")"
}

func constraintsOf(table schema.TableName) string {
	return "SELECT oid FROM pg_catalog.pg_constraint WHERE conrelid = " + regclass(table)
}

func constraintExists(table schema.TableName, name string) string {
	return constraintsOf(table) + " AND conname = " + quoteText(name)
}

func indexExists(table schema.TableName, index schema.Index) string {
	if index.Primary { // a partition may have been given one, under another name
		return constraintsOf(table) + " AND contype = 'p'"
	}
	return "SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = " + regclass(table) +
		" AND indexrelid = " + regclass(schema.TableName{Schema: table.Schema, Name: index.Name})
}
