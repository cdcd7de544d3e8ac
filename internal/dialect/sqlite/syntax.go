package sqlite

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

type syntax struct{}

func quote(identifier string) string { return dialect.QuoteWith(`"`, identifier) }

func quoteTable(name schema.TableName) string { return dialect.QuoteTable(name, quote) }

func (syntax) Quote(identifier string) string          { return quote(identifier) }
func (syntax) QuoteTable(name schema.TableName) string { return quoteTable(name) }

// Literal spells the value by its own storage class, since any column may hold
// any. No spelling carries an affinity, which would convert the column's side.
func (syntax) Literal(column schema.Column, v record.Value) (string, error) {
	stored, err := arguments([]record.Value{v})
	if err != nil {
		return "", refuse(column.Name, "SQLite has no %s value %s", v.Kind, value.AppendText(nil, v))
	}
	switch v = stored[0]; v.Kind {
	case record.Int:
		return strconv.FormatInt(v.Int, 10), nil
	case record.Float64:
		return floatLiteral(value.Float(v)), nil
	case record.String:
		return textLiteral(string(v.Bytes)), nil
	case record.Bytes:
		return "x'" + hex.EncodeToString(v.Bytes) + "'", nil
	}
	return "NULL", nil
}

func floatLiteral(f float64) string {
	switch {
	case math.IsInf(f, 1):
		return "9e999"
	case math.IsInf(f, -1):
		return "-9e999"
	}
	// The exponent keeps a large whole number from being read as an integer.
	return strconv.FormatFloat(f, 'e', -1, 64)
}

var unistrEscapes = strings.NewReplacer(`\`, `\\`, "\x00", `\0000`)

func textLiteral(text string) string {
	switch {
	case !utf8.ValidString(text):
		return "(x'" + hex.EncodeToString([]byte(text)) + "' || '')"
	case strings.ContainsRune(text, 0):
		return "unistr(" + dialect.QuoteWith("'", unistrEscapes.Replace(text)) + ")"
	}
	return dialect.QuoteWith("'", text)
}

func (syntax) Compare(left []string, operator string, right []string) string {
	return dialect.CompareRows(left, operator, right)
}

// Select needs no clause for ShareLock: a writer's transaction locks the file.
func (syntax) Select(query dialect.Select) string { return query.Spell(quoteTable(query.Table), "") }

func (syntax) CreateLedger(name schema.TableName) string {
	return "CREATE TABLE IF NOT EXISTS " + quoteTable(name) +
		" (run TEXT NOT NULL, id TEXT NOT NULL, generation INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (run, id))"
}

func (syntax) Count() string { return "count(*)" }
