package postgres

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

var lexicon = dialect.Lexicon{EscapeStrings: true, DollarQuotes: true, NestedComments: true}

// unordered are the built-in types that have no B-tree order.
var unordered = []string{
	"aclitem", "box", "cid", "circle", "json", "jsonpath", "line", "lseg", "path", "pg_snapshot",
	"point", "polygon", "refcursor", "txid_snapshot", "xid", "xml",
}

type syntax struct{}

func (syntax) Quote(identifier string) string { return quote(identifier) }

func (syntax) QuoteTable(name schema.TableName) string { return quoteTable(name) }

// Literal leaves a quoted value untyped. The server then reads it as the type
// of the column that it meets, and compares in that column's collation.
func (syntax) Literal(column schema.Column, v record.Value) (string, error) {
	refuse := func(reason string) (string, error) {
		return "", dialect.Errorf(dialect.BadStatement, "column %s (%s) cannot be a key: %s", column.Name, column.Type.SQL, reason)
	}
	element := strings.TrimSuffix(column.Type.SQL, "[]")
	if slices.Contains(unordered, element) {
		return refuse("its type has no order; choose another column")
	}
	if strings.HasSuffix(element, ".citext") {
		// ORDER BY would ignore case, and < would not.
		return refuse("its operators are not on the search path; add the type's schema to search_path in the URL")
	}
	if v.Kind == record.Null || v.Kind == record.Unchanged {
		return "", dialect.Errorf(dialect.BadData, "column %s: NULL is equal to no value", column.Name)
	}
	if column.Type.SQL == "money" {
		if amount, ok := appendMoneyText(nil, v, column.Type.Scale); ok {
			return quoteText(string(amount)), nil
		}
	}
	switch v.Kind {
	case record.Bool, record.Int:
		return string(value.AppendText(nil, v)), nil
	case record.Decimal:
		if _, ok := value.ParseNumber(v.Bytes); ok {
			return string(v.Bytes), nil
		}
	case record.Bytes:
		return quoteText(`\x` + hex.EncodeToString(v.Bytes)), nil
	}
	text := appendText(nil, v)
	if bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text) {
		return "", dialect.Errorf(dialect.BadData, "column %s: PostgreSQL's text holds neither NUL nor invalid UTF-8", column.Name)
	}
	return quoteText(string(text)), nil
}

func (syntax) Compare(left []string, operator string, right []string) string {
	return dialect.CompareRows(left, operator, right)
}

func (syntax) Select(query dialect.Select) string {
	table := quoteTable(query.Table)
	if query.Only {
		table = "ONLY " + table
	}
	return query.Spell(table, "FOR SHARE")
}

func (syntax) CreateLedger(name schema.TableName) string {
	return "CREATE TABLE IF NOT EXISTS " + quoteTable(name) + ` (run varchar(64) COLLATE "C" NOT NULL, id varchar(64) COLLATE "C" NOT NULL, ` +
		"generation bigint NOT NULL, entry text NOT NULL, PRIMARY KEY (run, id))"
}

func quote(identifier string) string { return dialect.QuoteWith(`"`, identifier) }

func quoteTable(name schema.TableName) string { return dialect.QuoteTable(name, quote) }

// backslashes also keeps out `\;`, which a script would read as ";".
var backslashes = strings.NewReplacer(`\;`, `\\\073`, `\`, `\\`)

// quoteText spells text so that it reads the same under any setting.
func quoteText(text string) string {
	if !strings.Contains(text, `\`) {
		return dialect.QuoteWith("'", text)
	}
	return "E" + dialect.QuoteWith("'", backslashes.Replace(text))
}

func (syntax) Count() string { return "count(*)" }
