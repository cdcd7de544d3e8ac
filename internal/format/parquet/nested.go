package parquet

import (
	"encoding/base64"
	"encoding/json"
	"math"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go/format"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

// node is an element of the file's schema.
type node struct {
	*format.SchemaElement
	// definition is the level from which it is present, and repetition that at which it repeats.
	definition, repetition int
	children               []*node
	// columns are the leaves under it.
	columns []*column
	// wrapper says that its value is its only child's, and pair that it is an entry of a map.
	wrapper, pair bool
}

func (n *node) repeated() bool { return n.RepetitionType.V == format.Repeated }
func (n *node) flat() bool     { return len(n.children) == 0 && !n.repeated() }

// tree builds nodes from the schema's elements, which come depth first.
type tree struct {
	elements []format.SchemaElement
	pager    *pager
	byDuckDB bool
	columns  []*column
}

func (t *tree) build(parent *node, depth int) (*node, error) {
	if len(t.elements) == 0 || depth > maxDepth || len(t.columns) >= maxColumns {
		return nil, malformed("its schema is damaged, or passes %d levels or %d columns", maxDepth, maxColumns)
	}
	n, first := &node{SchemaElement: &t.elements[0]}, len(t.columns)
	t.elements = t.elements[1:]
	if parent != nil {
		n.definition, n.repetition = parent.definition, parent.repetition
		if n.RepetitionType.V != format.Required {
			n.definition++
		}
		if n.repeated() {
			n.repetition++
		}
	}
	if parent != nil && n.NumChildren.V <= 0 {
		l, err := newLeaf(n.SchemaElement, t.byDuckDB)
		if err != nil {
			return nil, err
		}
		t.columns = append(t.columns, &column{pager: t.pager, leaf: l, maxDefinition: n.definition, maxRepetition: n.repetition})
	}
	for range n.NumChildren.V {
		child, err := t.build(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	n.columns = t.columns[first:]
	return n, n.recognize()
}

// recognize follows the specification's rules for lists and maps, those for old files too.
func (n *node) recognize() error {
	logical := logicalType(n.SchemaElement)
	if _, is := logical.(*format.VariantType); is {
		return malformed("column %s is a VARIANT, which is not supported; have it written as JSON", n.Name)
	}
	if len(n.children) != 1 || !n.children[0].repeated() {
		return nil
	}
	switch item := n.children[0]; logical.(type) {
	case *format.ListType:
		n.wrapper = true
		item.wrapper = item.wrapper ||
			len(item.children) == 1 && !item.children[0].repeated() && item.Name != "array" && item.Name != n.Name+"_tuple"
	case *format.MapType:
		n.wrapper, item.pair = true, len(item.children) == 2
	}
	return nil
}

// appendJSON consumes the node's entries for one value of its parent.
func (n *node) appendJSON(dst []byte) (_ []byte, err error) {
	first := n.columns[0]
	if err := first.peek(); err != nil {
		return nil, err
	}
	brackets := "[]"
	if n.pair {
		brackets = "{}"
	}
	if first.definition < n.definition {
		for _, c := range n.columns {
			if _, _, err := c.next(); err != nil {
				return nil, err
			}
			if c.definition >= n.definition {
				return nil, errLevels
			}
		}
		if n.repeated() {
			return append(dst, brackets...), nil
		}
		return append(dst, "null"...), nil
	}
	if !n.repeated() {
		return n.appendOne(dst)
	}
	for separator := brackets[0]; ; separator = ',' {
		if dst, err = n.appendOne(append(dst, separator)); err == nil && !first.done() {
			err = first.peek()
		}
		if err != nil {
			return nil, err
		}
		if first.done() || first.repetition < n.repetition {
			return append(dst, brackets[1]), nil
		}
	}
}

var errLevels = malformed("the parts of a nested value do not agree")

func (n *node) appendOne(dst []byte) (_ []byte, err error) {
	switch {
	case len(dst) > value.MaxBytes:
		return nil, malformed("the nested values of a row pass %d MiB as JSON", value.MaxBytes>>20)
	case len(n.children) == 0:
		return appendLeaf(dst, n.columns[0])
	case n.wrapper:
		return n.children[0].appendJSON(dst)
	case n.pair:
		start := len(dst)
		if dst, err = n.children[0].appendJSON(dst); err != nil {
			return nil, err
		}
		if dst[start] != '"' {
			dst = appendString(dst[:start], string(dst[start:]))
		}
		return n.children[1].appendJSON(append(dst, ':'))
	}
	separator := byte('{')
	for _, child := range n.children {
		if dst, err = child.appendJSON(append(appendString(append(dst, separator), child.Name), ':')); err != nil {
			return nil, err
		}
		separator = ','
	}
	return append(dst, '}'), nil
}

func appendString[Text string | []byte](dst []byte, text Text) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // values were checked to be UTF-8
	return dst
}

func appendLeaf(dst []byte, c *column) ([]byte, error) {
	raw, present, err := c.next()
	if err != nil {
		return nil, err
	}
	if !present {
		return nil, errLevels
	}
	v, err := c.decode(raw)
	if err != nil {
		return nil, err
	}
	switch v.Kind {
	case record.Bool, record.Int, record.Decimal:
		return value.AppendText(dst, v), nil
	case record.Float32, record.Float64:
		if f := value.Float(v); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return value.AppendText(dst, v), nil
		}
	case record.String:
		if rowfile.HoldsJSON(c.field) && json.Valid(v.Bytes) {
			return append(dst, v.Bytes...), nil
		}
		return appendString(dst, v.Bytes), nil
	case record.Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes), '"'), nil
	}
	return append(value.AppendText(append(dst, '"'), v), '"'), nil
}
