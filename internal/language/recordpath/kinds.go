package recordpath

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/table/value"
)

// fieldFor describes a field that can hold all that updates may put into it. It looks at
// no row, so flowfiles with one schema get one schema. A field that is being added has no Kind.
func fieldFor(old record.Field, outcomes []expression.Outcome) record.Field {
	keeps := false
	var others []record.Field
	for _, outcome := range outcomes {
		if outcome.Constant != nil && old.Kind != record.Null {
			if _, fits := convert(*outcome.Constant, old); fits {
				keeps = true
				continue
			}
		}
		if outcome.Field.Name == old.Name && old.Kind != record.Null {
			keeps = true
		} else {
			others = append(others, outcome.Field)
		}
	}
	field := old
	if !keeps && len(others) > 0 {
		field, others = others[0], others[1:]
		if slices.Contains(old.Also, record.Unchanged) {
			field.Also = including(field, record.Unchanged)
		}
	}
	for _, other := range others {
		field = widened(field, other, keeps)
	}
	if field.Name = old.Name; field.Kind == record.Null {
		field.Kind = record.String
	}
	return field
}

func including(field record.Field, kinds ...record.Kind) []record.Kind {
	also := slices.Clone(field.Also)
	for _, kind := range kinds {
		if kind != field.Kind && !slices.Contains(also, kind) {
			also = append(also, kind)
		}
	}
	return also
}

// widened makes room for the values of another field. If some rows keep their value, the kind must stay.
func widened(field, other record.Field, keeps bool) record.Field {
	isExact := func(kind record.Kind) bool { return kind == record.Int || kind == record.Decimal }
	switch {
	case field.Kind == record.String && keeps:
		return field
	case field.Kind == other.Kind, field.Kind == record.Decimal && other.Kind == record.Int:
		if field.Bits != other.Bits || field.Precision != other.Precision || field.Scale != other.Scale || !keeps && field.SQLType != other.SQLType {
			field.Bits, field.Precision, field.Scale, field.SQLType = 0, 0, 0, ""
		}
		field.Also = including(field, other.Also...)
	case keeps:
		field.Also, field.SQLType = including(field, append(slices.Clone(other.Also), other.Kind)...), ""
	case isExact(field.Kind) && isExact(other.Kind):
		field = record.Field{Kind: record.Decimal, Also: field.Also}
		field.Also = including(field, other.Also...)
	default:
		field = record.Field{Kind: record.String, Also: slices.DeleteFunc(slices.Clone(field.Also), func(k record.Kind) bool { return k != record.Unchanged })}
	}
	return field
}

// convert gives the same value in the kind of a field, if that holds it exactly.
func convert(v record.Value, field record.Field) (_ record.Value, ok bool) {
	if v.Kind != field.Kind {
		text := value.AppendText([]byte{}, v)
		if field.Kind == record.Decimal && value.IsFloat(v.Kind) {
			text = strconv.AppendFloat(text[:0], value.Float(v), 'f', -1, 64)
		}
		// Leading zeros say that it is not meant as a number.
		if v, ok = value.Parse(field.Kind, text); !ok || isNumber(&v) && len(text) > 1 && text[0] == '0' && text[1] != '.' {
			return v, false
		}
	}
	switch {
	case field.Kind == record.Int && field.Bits == 32:
		return v, v.Int == int64(int32(v.Int))
	case field.Kind == record.Decimal && field.Precision > 0:
		whole, fraction, _ := bytes.Cut(v.Bytes, []byte("."))
		return v, len(bytes.TrimLeft(whole, "-0")) <= field.Precision-field.Scale && len(bytes.TrimRight(fraction, "0")) <= field.Scale
	case field.Kind == record.String:
		return v, utf8.Valid(v.Bytes) && (!rowfile.HoldsJSON(field) || jsontext.Value(v.Bytes).IsValid(jsontext.AllowDuplicateNames(true)))
	}
	return v, true
}

var errNotText = errors.New("the result is not UTF-8 text; encode binary values with base64Encode or hash")

// fit makes a result a value of the field that fieldFor gave.
func fit(result *node, field record.Field) (record.Value, error) {
	v := result.value
	isAlso := slices.Contains(field.Also, v.Kind)
	isCopy := result.field != nil && (v.Kind == field.Kind || isAlso)
	switch {
	case v.Kind == record.Null || isCopy && (!rowfile.HoldsJSON(field) || result.json() != nil):
		return v, nil
	case rowfile.HoldsJSON(field) && result.raw != nil:
		return record.Value{Kind: record.String, Bytes: result.raw}, nil
	case isAlso && v.Kind != record.String:
		return v, nil
	}
	switch converted, ok := convert(v, field); {
	case ok:
		return converted, nil
	case rowfile.HoldsJSON(field):
		return asJSON(result)
	case field.Kind == record.String || v.Kind == record.String && !utf8.Valid(v.Bytes):
		return v, errNotText
	case isAlso:
		return v, nil
	}
	return v, fmt.Errorf("the result does not fit the field %s, which is of type %s", field.Name, field.Kind)
}

// asJSON gives the JSON text of a result.
func asJSON(result *node) (record.Value, error) {
	v, text, err := result.value, []byte(result.json()), error(nil)
	switch {
	case text != nil:
	case v.Kind == record.Null:
		text = []byte("null")
	case v.Kind == record.Bool || isNumber(&v) && (!value.IsFloat(v.Kind) || !math.IsNaN(value.Float(v)) && !math.IsInf(value.Float(v), 0)):
		text = value.AppendText(nil, v)
	case v.Kind == record.Bytes:
		text, err = jsontext.AppendQuote(nil, base64.StdEncoding.EncodeToString(v.Bytes))
	default:
		text, err = jsontext.AppendQuote(nil, spelled(v))
	}
	if err != nil {
		return v, errNotText
	}
	return record.Value{Kind: record.String, Bytes: text}, nil
}

// typeName is NiFi's, for field.type.
func (n *node) typeName() string {
	kind := n.value.Kind
	if n.field != nil {
		kind = n.field.Kind
	}
	switch shape := n.json().Kind(); {
	case shape == '{':
		return "RECORD"
	case shape == '[':
		return "ARRAY"
	case kind == record.Int && n.field != nil && n.field.Bits == 32:
		return "INT"
	}
	return typeNames[kind]
}

var typeNames = map[record.Kind]string{
	record.Null: "STRING", record.Bool: "BOOLEAN", record.Int: "LONG", record.Float32: "FLOAT", record.Float64: "DOUBLE",
	record.Decimal: "DECIMAL", record.String: "STRING", record.Bytes: "ARRAY", record.Date: "DATE", record.Time: "TIME",
	record.Timestamp: "TIMESTAMP", record.Instant: "TIMESTAMP", record.UUID: "UUID",
}
