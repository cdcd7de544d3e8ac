package sqlserver

import (
	"bytes"
	"database/sql/driver"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

var lexicon = dialect.Lexicon{Brackets: true, DoubledBrackets: true, NestedComments: true}

// bindArguments turns each "?" into a parameter of the driver's.
func bindArguments(sql string, args []record.Value) (string, []driver.NamedValue, error) {
	if len(args) == 0 {
		return sql, nil, nil
	}
	markers := make([]string, len(args))
	var bound []driver.NamedValue
	for i, v := range args {
		if v.Kind == record.Null {
			markers[i] = "NULL" // the driver's is text, which a binary column refuses
			continue
		}
		argument, cast, err := bindValue(v)
		if err != nil {
			return "", nil, dialect.Errorf(dialect.BadData, "parameter %d: %w", i+1, err)
		}
		if markers[i] = "@p" + strconv.Itoa(i+1); cast != "" {
			markers[i] = castAs(markers[i], cast)
		}
		bound = append(bound, driver.NamedValue{Ordinal: i + 1, Value: argument})
	}
	sql, count := lexicon.Rewrite(sql, func(n int) string { return markers[min(n, len(markers))-1] })
	if count != len(args) {
		return "", nil, dialect.Errorf(dialect.BadStatement, "the statement has %d parameters, but %d values were given", count, len(args))
	}
	return sql, bound, nil
}

// bindValue also names the type that the server is to make of text.
func bindValue(v record.Value) (_ driver.Value, cast string, _ error) {
	switch v.Kind {
	case record.Bool:
		return v.Int != 0, "", nil
	case record.Int:
		return v.Int, "", nil
	case record.Float32, record.Float64:
		if x := value.Float(v); math.Abs(x) <= math.MaxFloat64 {
			return x, "", nil
		}
		return nil, "", errNotFinite
	case record.Decimal:
		whole, fraction, _ := bytes.Cut(bytes.TrimLeft(v.Bytes, "-0"), []byte("."))
		if len(whole)+len(fraction) > maxPrecision {
			return nil, "", fmt.Errorf("it has more than %d digits", maxPrecision)
		}
		return string(v.Bytes), fmt.Sprintf("decimal(%d,%d)", max(len(whole)+len(fraction), 1), len(fraction)), nil
	case record.String:
		if !utf8.Valid(v.Bytes) {
			return nil, "", errNotUTF8
		}
		return string(v.Bytes), "", nil
	case record.Bytes:
		return append([]byte{}, v.Bytes...), "", nil
	case record.UUID:
		return string(v.Bytes), "uniqueidentifier", nil
	case record.Date:
		return string(value.AppendText(nil, v)), "date", nil
	case record.Time, record.Timestamp, record.Instant:
		text := spellMoment(value.Moment{Kind: v.Kind, Micros: v.Int})
		if v.Kind == record.Timestamp && v.Int%1000 == 0 {
			return text, "", nil // as text it equals a datetime's .003, and as datetime2 it would not
		}
		return text, finestClocks[v.Kind], nil
	}
	return nil, "", fmt.Errorf("a value of kind %s cannot be sent", v.Kind)
}
