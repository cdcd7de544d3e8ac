package paging

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Key holds values as text that a person can read and edit, and that gives
// back exactly the value. It is the plain spelling where that is enough, and
// otherwise the kind and a quotation, as in text:"" or bytes:"\x00\xff".
type Key []string

// NoValue stands in state for a mark that has no value yet. No value is spelled so.
const NoValue = "NULL"

func spell(column schema.Column, v record.Value) string {
	plain := string(value.AppendText(nil, v))
	legible := plain != "" && plain != NoValue && plain == strings.TrimSpace(plain) &&
		utf8.ValidString(plain) && !strings.ContainsFunc(plain, unicode.IsControl)
	if back, ok := parse(column, plain); legible && ok &&
		back.Kind == v.Kind && bytes.Equal(value.AppendText(nil, back), []byte(plain)) {
		return plain
	}
	return v.Kind.String() + ":" + strconv.Quote(plain)
}

func parse(column schema.Column, text string) (record.Value, bool) {
	if name, quoted, found := strings.Cut(text, ":"); found && strings.HasPrefix(quoted, `"`) {
		for kind := record.Bool; kind <= record.UUID; kind++ {
			if kind.String() == name {
				plain, err := strconv.Unquote(quoted)
				v, ok := value.Parse(kind, []byte(plain))
				return v, ok && err == nil
			}
		}
	}
	if column.Type.Kind == record.Null {
		return parseUntyped(text), true
	}
	// A person may leave out the time of day, and the zone, which is then UTC.
	for _, ending := range []string{"", "Z", " 00:00", " 00:00Z"} {
		if v, ok := value.Parse(column.Type.Kind, []byte(text+ending)); ok {
			return v, true
		}
	}
	return value.Text(text), column.Type.Special != nil && column.Type.Special([]byte(text))
}

// parseUntyped takes text for a number only if that is how the number is
// spelled, so that 007 stays a code.
func parseUntyped(text string) record.Value {
	for _, kind := range []record.Kind{record.Int, record.Float64} {
		if v, ok := value.Parse(kind, []byte(text)); ok && text != "NaN" && string(value.AppendText(nil, v)) == text {
			return v
		}
	}
	return value.Text(text)
}

func valueOf(column schema.Column, text string) (record.Value, error) {
	v, ok := parse(column, text)
	if !ok {
		return v, refuse("%q is not a value of column %s (%s); correct it in the state or in initial.maxvalue",
			text, column.Name, column.Type.SQL)
	}
	return v, nil
}

// literals spells a key of the leading columns in SQL.
func (p *Plan) literals(columns []schema.Column, key Key) ([]string, error) {
	if len(key) > len(columns) {
		return nil, refuse("the saved key %s does not fit %s; reset the state", tuple(key), tuple(Names(columns)))
	}
	literals := make([]string, len(key))
	for i, text := range key {
		v, err := valueOf(columns[i], text)
		if err != nil {
			return nil, err
		}
		if literals[i], err = p.Syntax.Literal(columns[i], v); err != nil {
			return nil, refuse("key column %s: %w", columns[i].Name, err)
		}
	}
	return literals, nil
}
