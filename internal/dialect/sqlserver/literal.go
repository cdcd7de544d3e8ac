package sqlserver

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// The least normal numbers. The server reads a smaller constant as 0.
const leastFloat64, leastFloat32 = 0x1p-1022, 0x1p-126

var finestClocks = map[record.Kind]string{record.Time: "time(7)", record.Timestamp: "datetime2(7)", record.Instant: "datetimeoffset(7)"}

// Literal gives a constant the column's own type. With a wider one the server would convert
// the column, and then sort varchar in another order, or find no datetime that ends in .003.
func (syntax) Literal(column schema.Column, v record.Value) (string, error) {
	literal, why := keyLiteral(parseType(column.Type.SQL), v)
	if why != nil {
		return "", &dialect.Error{Cause: dialect.BadStatement, Column: column.Name,
			Err: fmt.Errorf("column %s (%s) cannot be a key: %w", column.Name, column.Type.SQL, why)}
	}
	return literal, nil
}

func keyLiteral(t columnType, v record.Value) (string, error) {
	if v.Kind == record.Null {
		return "NULL", nil
	}
	text, kind := value.AppendText(nil, v), t.holds("").Kind
	switch t.name {
	case "bit":
		if truth, ok := value.Parse(record.Bool, text); ok {
			return digits(truth.Int), nil
		}
	case "tinyint", "smallint", "int", "bigint", "decimal", "numeric":
		if plain, ok := value.Parse(record.Decimal, text); ok {
			return string(plain.Bytes), nil
		}
	case "money", "smallmoney":
		if plain, ok := value.Parse(record.Decimal, text); ok {
			return castAs(string(plain.Bytes), "money"), nil
		}
	case "real", "float":
		if v.Kind != record.Float32 && v.Kind != record.Float64 {
			v, _ = value.Parse(kind, text)
		}
		if literal := spellFloat(v); literal != "" {
			return literal, nil
		}
	case "binary", "varbinary", "rowversion":
		return quoteBytes(text), nil
	case "hierarchyid":
		return castAs(quoteBytes(text), t.name), nil
	case "uniqueidentifier", "date":
		if _, ok := value.Parse(kind, text); ok {
			return castAs("'"+string(text)+"'", t.name), nil
		}
	case "time", "datetime2", "datetimeoffset", "datetime", "smalldatetime":
		if m, ok := value.MomentOf(kind, value.Text(string(text))); ok {
			return castAs("'"+spellMoment(m)+"'", t.clockFor(m)), nil
		}
	case "nchar", "nvarchar":
		if utf8.Valid(text) {
			return quoteText(string(text)), nil
		}
	case "char", "varchar":
		if utf8.Valid(text) {
			return narrowLiteral(text, t.collation), nil
		}
	default:
		return "", errors.New("its values cannot be compared")
	}
	return "", fmt.Errorf("%.40q is not one of its values that SQL can spell", text)
}

// clockFor is the column's type, unless that would round the moment, as it may a bound that was computed.
func (t columnType) clockFor(m value.Moment) string {
	holds := t.holds("")
	if holds.Steps != nil && m.Nanos == 0 && holds.Min <= m.Micros && m.Micros <= holds.Max {
		if below, _ := holds.Steps(m.Micros); below == m.Micros {
			return t.name
		}
	}
	return finestClocks[m.Kind]
}

// narrowLiteral spells a varchar in the code page of a collation, or else in the database's.
func narrowLiteral(text []byte, collation string) string {
	typ := sized("varchar", len(text)).String()
	switch {
	case bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }):
		// No code page takes more than twice the bytes that UTF-8 does.
		return castAs(words(quoteText(string(text)), collate(collation)), sized("varchar", 2*len(text)).String())
	case needsHex(string(text)):
		return castAs(quoteBytes(text), typ)
	}
	return dialect.QuoteWith("'", string(text))
}

// spellFloat is empty for what no constant can be. Only an exponent makes one a float.
func spellFloat(v record.Value) string {
	x, least := value.Float(v), leastFloat64
	if v.Kind == record.Float32 {
		least = leastFloat32
	}
	if size := math.Abs(x); v.Kind == record.Null || x != 0 && size < least || !(size <= math.MaxFloat64) {
		return ""
	}
	literal := strconv.FormatFloat(x, 'e', -1, 64)
	if v.Kind == record.Float32 {
		return castAs(literal, "real")
	}
	return literal
}

// spellMoment uses ISO 8601, which means the same under every DATEFORMAT.
func spellMoment(m value.Moment) string {
	text := bytes.Replace(m.AppendClock(nil), []byte(" "), []byte("T"), 1)
	if m.Kind == record.Instant {
		text = value.AppendOffset(text, m.Offset)
	}
	return string(text)
}
