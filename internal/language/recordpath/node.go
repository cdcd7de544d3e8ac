package recordpath

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

// Limits on the JSON that paths go into, for each row.
const (
	maxMembers   = 100_000
	maxJSONDepth = 100
)

// node is the row, one of its fields, a part of a field's JSON, or the result of a function.
type node struct {
	name   string
	parent *node
	// field is set for a field of the row.
	field *record.Field
	value record.Value
	// absent marks a field or a key that the input does not have.
	absent bool

	// raw is the text of a part of JSON, and key the quoted name that it has in an object.
	raw, key jsontext.Value
	opened   bool
	children []*node

	// setBy is the update that gave result, and touchedBy one that set something inside.
	setBy, touchedBy *Update
	result           *node
	// written is the result as a part of JSON.
	written []byte
}

// json is nil unless the value is JSON text.
func (n *node) json() jsontext.Value {
	if n.field != nil && n.value.Kind == record.String && rowfile.HoldsJSON(*n.field) {
		return n.value.Bytes
	}
	return n.raw
}

// shape is '{' or '[' for a value that has children, once it is open.
func (n *node) shape() jsontext.Kind {
	if n.field != nil && n.opened {
		return jsontext.Value(n.value.Bytes).Kind()
	}
	return n.json().Kind()
}

var errNotJSON = errors.New("is not JSON, so a path cannot go into it")

// open makes nodes of the members of an object or an array.
func (e *evaluation) open(n *node) error {
	if n.opened || n.value.Kind == record.Null {
		return nil
	}
	text := n.raw
	if n.field != nil {
		if text = n.value.Bytes; n.value.Kind != record.String || !text.IsValid(jsontext.AllowDuplicateNames(true)) {
			return fmt.Errorf("the field %s %w", n.name, errNotJSON)
		}
	}
	if n.opened = true; text.Kind() != '{' && text.Kind() != '[' {
		return nil
	}
	depth := 0
	for above := n.parent; above != nil; above = above.parent {
		depth++
	}
	if depth > maxJSONDepth {
		return fmt.Errorf("a path goes more than %d levels deep into JSON", maxJSONDepth)
	}
	e.buffer = *bytes.NewBuffer(text)
	e.decoder.Reset(&e.buffer, jsontext.AllowDuplicateNames(true))
	// The text is valid, so no read fails.
	next := func() jsontext.Value {
		member, _ := e.decoder.ReadValue()
		end := int(e.decoder.InputOffset())
		return text[end-len(member) : end]
	}
	for _, _ = e.decoder.ReadToken(); e.decoder.PeekKind() != '}' && e.decoder.PeekKind() != ']'; {
		if e.members++; e.members > maxMembers {
			return fmt.Errorf("the JSON that paths go into has more than %d members in one row", maxMembers)
		}
		member := &node{name: n.name, parent: n}
		if text.Kind() == '{' {
			member.key = next()
			member.name = string(unquoted(member.key))
		}
		member.raw = next()
		member.value, n.children = valueOf(member.raw), append(n.children, member)
	}
	return nil
}

func unquoted(quoted jsontext.Value) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return text
}

// valueOf leaves as text an object, an array and a number with an exponent.
func valueOf(raw jsontext.Value) record.Value {
	switch raw.Kind() {
	case 'n':
		return record.Value{}
	case 't', 'f':
		return value.Bool(raw.Kind() == 't')
	case '"':
		return record.Value{Kind: record.String, Bytes: unquoted(raw)}
	case '0':
		for _, kind := range []record.Kind{record.Int, record.Decimal} {
			if number, ok := value.Parse(kind, raw); ok {
				return number
			}
		}
	}
	return record.Value{Kind: record.String, Bytes: raw}
}

// appendJSON writes an open node with its changes. Members that have none keep their text.
func (n *node) appendJSON(out []byte) []byte {
	switch {
	case n.setBy != nil:
		return append(out, n.written...)
	case n.touchedBy == nil:
		return append(out, n.raw...)
	}
	out = append(out, byte(n.shape()))
	start := len(out)
	for _, member := range n.children {
		if member.absent && member.setBy == nil {
			continue
		}
		if len(out) > start {
			out = append(out, ',')
		}
		if member.key != nil {
			out = append(append(out, member.key...), ':')
		}
		out = member.appendJSON(out)
	}
	if n.shape() == '{' {
		return append(out, '}')
	}
	return append(out, ']')
}
