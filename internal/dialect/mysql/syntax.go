package mysql

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

type syntax struct{}

func (syntax) Quote(identifier string) string { return quoteName(identifier) }

func (syntax) QuoteTable(name schema.TableName) string { return quoteTable(name) }

// Compare expands the tuples, since these servers scan for (a, b) > (1, 2).
func (syntax) Compare(left []string, operator string, right []string) string {
	return dialect.CompareExpanded(left, operator, right)
}

func (syntax) Select(query dialect.Select) string {
	return query.Spell(quoteTable(query.Table), "LOCK IN SHARE MODE")
}

func (syntax) CreateLedger(name schema.TableName) string {
	const id = " VARCHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL, "
	return "CREATE TABLE IF NOT EXISTS " + quoteTable(name) + " (run" + id + "id" + id +
		"generation BIGINT NOT NULL, entry LONGTEXT CHARACTER SET utf8mb4 NOT NULL, PRIMARY KEY (run, id)) ENGINE = InnoDB"
}

func quoteName(name string) string { return dialect.QuoteWith("`", name) }

func quoteTable(name schema.TableName) string { return dialect.QuoteTable(name, quoteName) }

// quoteText means the same under every sql_mode. Either form takes on the
// character set and collation of a column that it is compared with.
func quoteText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r == utf8.RuneError || unicode.IsControl(r) }) {
		return "_utf8mb4 " + quoteBytes([]byte(text))
	}
	return dialect.QuoteWith("'", text)
}

var textEscaper = strings.NewReplacer(`\`, `\\`, "'", "''", "\x00", `\0`, "\n", `\n`, "\r", `\r`)

// quotePlainly is for where only a plain string may stand, and needs a pinned
// sql_mode. The catalogue spells strings the same way.
func quotePlainly(text string) string { return "'" + textEscaper.Replace(text) + "'" }

func spellMembers(kind string, members []string) string {
	return kind + "(" + dialect.JoinWith(members, ",", quotePlainly) + ")"
}

func quoteBytes(raw []byte) string { return "X'" + hex.EncodeToString(raw) + "'" }

// maxKeyBytes is the longest index key. A session's max_sort_length covers it;
// beyond that, ORDER BY and comparisons can disagree.
const maxKeyBytes = 3072

// ambiguousCharsets give several characters one Unicode form.
var ambiguousCharsets = []string{"armscii8", "big5", "cp932", "eucjpms", "sjis", "ujis"}

func (syntax) Literal(column schema.Column, v record.Value) (string, error) {
	literal, why := keyLiteral(parseType(column.Type.SQL), column.Type.Kind, v)
	if why != nil {
		return "", &dialect.Error{Cause: dialect.BadStatement, Column: column.Name,
			Err: fmt.Errorf("column %s (%s) cannot be a key: %w", column.Name, column.Type.SQL, why)}
	}
	return literal, nil
}

func keyLiteral(t columnType, kind record.Kind, v record.Value) (string, error) {
	if v.Kind == record.Null {
		return "NULL", nil
	}
	if len(v.Bytes) > maxKeyBytes {
		return "", fmt.Errorf("it holds a value of more than %d bytes, which the server does not sort reliably", maxKeyBytes)
	}
	text := appendValue(nil, v)
	switch t.name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "bit", "year":
		if plain, ok := value.Parse(record.Decimal, text); ok {
			return string(plain.Bytes), nil
		}
	case "float", "double":
		if v.Kind != record.Float32 && v.Kind != record.Float64 {
			v, _ = value.Parse(kind, text)
		}
		// The server compares as DOUBLE, and only an exponent makes a literal one.
		if x := value.Float(v); v.Kind != record.Null && math.Abs(x) <= math.MaxFloat64 {
			return strconv.FormatFloat(x, 'e', -1, 64), nil
		}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return quoteBytes(text), nil
	case "enum":
		// An ENUM sorts by position, and compares that way only with a number.
		// The empty text, unless a member, is the server's mark for an invalid value.
		if position := slices.Index(t.arguments, string(text)) + 1; position > 0 || len(text) == 0 {
			return strconv.Itoa(position), nil
		}
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext",
		"date", "time", "datetime", "timestamp", "uuid", "inet4", "inet6":
		if slices.Contains(ambiguousCharsets, t.charset) {
			return "", errors.New("its character set does not come back unchanged from Unicode")
		}
		if utf8.Valid(text) {
			return quoteText(string(text)), nil
		}
	default:
		return "", errors.New("its values do not compare in the order in which they sort")
	}
	return "", fmt.Errorf("%.40q is not one of its values", text)
}

func (syntax) Count() string { return "count(*)" }
