package avro

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// Schema is one that the user gave as text. It never changes.
type Schema struct {
	// Text has no needless blanks.
	Text string
	// Target is what rows must fit.
	Target *cell.Target
	plan   *plan
}

// ParseSchema reads the schema of a record.
func ParseSchema(text string) (*Schema, error) {
	var compact bytes.Buffer
	if len(text) > maxHeaderBytes-1024 {
		return nil, fmt.Errorf("the schema passes the limit of %d MiB", maxHeaderBytes>>20)
	}
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	p, err := compilePlan(compact.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %.200w", err)
	}
	// The plan leaves these out.
	var declared struct {
		Fields []struct {
			Aliases []string
			Default json.RawMessage
		}
	}
	if p.root.op != opRecord || json.Unmarshal(compact.Bytes(), &declared) != nil || len(declared.Fields) != len(p.fields) || len(p.fields) == 0 {
		return nil, errors.New(`the schema must be of a record, such as {"type": "record", "name": "row", "fields": [{"name": "id", "type": "long"}]}`)
	}
	if err := cell.CheckNames(p.schema.Fields); err != nil {
		return nil, err
	}
	target := &cell.Target{Name: p.schema.Name}
	for i, n := range p.fields {
		column := columnOf(p.schema.Fields[i], n)
		column.Aliases = declared.Fields[i].Aliases
		// Schemas often give a default of null to a type without it, and mean nothing by that.
		if raw := declared.Fields[i].Default; raw != nil && (column.Nullable || string(raw) != "null") {
			if column.Default = defaultOf(n, raw); column.Default == nil {
				return nil, fmt.Errorf("field %s: the default %.40s is not of its type", column.Name, raw)
			}
		}
		target.Columns = append(target.Columns, column)
	}
	return &Schema{Text: compact.String(), Target: target, plan: p}, nil
}

// SchemaText gives the schema that NewWriter writes for such rows.
func SchemaText(rows *record.Schema) (string, error) {
	text, _, err := declare(rows)
	return string(text), err
}

func columnOf(field record.Field, n *node) cell.Column {
	column, anyText := cell.Column{Field: field}, false
	for _, branch := range n.branches() {
		switch {
		case branch.op == opNull:
			column.Nullable = true
			continue
		case branch.op == opEnum:
			for _, label := range branch.labels {
				column.Symbols = append(column.Symbols, string(label))
			}
		case branch.kind == record.String:
			anyText = true
		}
		column.Types = append(column.Types, typeOf(branch))
	}
	if anyText {
		column.Symbols = nil
	}
	return column
}

// typeOf says which values a node holds exactly.
func typeOf(n *node) schema.Type {
	t := schema.Type{Kind: n.kind, Scale: 6}
	switch {
	case n.op == opMillis:
		t.Scale = 3
	case n.op == opNanos:
		t.Scale, t.Min, t.Max = 9, n.min/1000+1, n.max/1000-1
		t.Special = schema.Moments(t)
	case n.op == opLong:
		t.Min, t.Max = n.min, n.max
	case n.op == opFixed:
		t.Length, t.Padded = n.size, true
	case n.kind == record.Decimal:
		if t.Precision, t.Scale = n.precision, n.scale; t.Precision > 0 {
			t.SQL = fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
		}
	}
	return t
}

// defaultOf reads a default as the first branch that it suits, or gives nil.
func defaultOf(n *node, raw []byte) *record.Value {
	var text string
	isString := raw[0] == '"' && json.Unmarshal(raw, &text) == nil
	// Bytes are spelled as the characters up to U+00FF.
	octets := []byte{}
	for _, c := range text {
		octets = append(octets, byte(c))
	}
	for _, branch := range n.branches() {
		var v record.Value
		ok := isString
		switch {
		case branch.op == opNull:
			ok = string(raw) == "null"
		case branch.nested():
			v, ok = record.Value{Kind: record.String, Bytes: raw}, raw[0] == '{' || raw[0] == '['
		case branch.op == opEnum:
			v, ok = value.Text(text), slices.ContainsFunc(branch.labels, func(label []byte) bool { return string(label) == text })
		case branch.op < opLong:
			v, ok = value.Parse(branch.kind, raw)
		case branch.op < opEnum:
			v, ok = value.Parse(record.Int, raw)
			d := decoder{data: appendLong(nil, v.Int)}
			v = d.value(branch)
			ok = ok && d.err == nil
		case branch.op == opDecimal:
			var d decoder
			v = d.decimal(octets, branch.precision, branch.scale)
			ok = ok && d.err == nil
		case branch.kind == record.Bytes:
			v = record.Value{Kind: record.Bytes, Bytes: octets}
		case ok:
			v, ok = value.Parse(branch.kind, value.Text(text).Bytes)
		}
		if ok {
			return &v
		}
	}
	return nil
}
