package definition

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/levada-flow/levada/internal/text/spelling"
)

// Limits on a document, with its aliases and parameters written out.
const (
	maxDepth    = 32
	maxNodes    = 100_000
	maxExpanded = 16 << 20
)

type position struct{ line, column int }

type nodeKind uint8

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mappingNode
	// brokenNode has been reported already.
	brokenNode
)

// node is a YAML value with its aliases and merges resolved. A scalar is its
// source text: 007 is never 7, and no is never false.
type node struct {
	position
	kind nodeKind
	text string
	// values holds a list's items, or the value of each of a mapping's keys.
	keys, values []*node
}

func isNull(source *yaml.Node) bool {
	return source.Kind == yaml.ScalarNode && source.ShortTag() == "!!null"
}

// builder makes the nodes of one document.
type builder struct {
	*decoder
	nodes   int
	refused bool
}

func (d *decoder) build(document *yaml.Node) *node {
	b := builder{decoder: d}
	root := b.node(document.Content[0], 0)
	if b.refused {
		return nil
	}
	return root
}

func (b *builder) fail(n *node, format string, args ...any) {
	b.report(n.position, nil, false, fmt.Sprintf(format, args...))
}

func (b *builder) node(source *yaml.Node, depth int) *node {
	if source.Kind == yaml.AliasNode {
		source = source.Alias
	}
	n := &node{position: position{source.Line, source.Column}, kind: brokenNode}
	b.nodes++
	b.expanded += len(source.Value)
	switch {
	case b.refused:
	case depth > maxDepth:
		b.refused = true
		b.fail(n, "the file nests more than %d levels deep, or an alias contains itself", maxDepth)
	case b.nodes > maxNodes || b.expanded > maxExpanded:
		b.refused = true
		b.fail(n, "with its aliases written out, the file exceeds %d values or %d MiB", maxNodes, maxExpanded>>20)
	case source.Style&yaml.TaggedStyle != 0 && !slices.Contains(plainTags, source.ShortTag()):
		b.fail(n, "YAML tags are not supported; put a value that starts with ! in quotes")
	case source.Kind == yaml.MappingNode:
		n.kind = mappingNode
		b.mapping(n, source, depth)
	case source.Kind == yaml.SequenceNode:
		n.kind = listNode
		for _, item := range source.Content {
			n.values = append(n.values, b.value(source, item, depth))
		}
	case isNull(source):
		n.kind = nullNode
	default:
		n.kind, n.text = scalarNode, source.Value
	}
	return n
}

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}

var commentedReference = regexp.MustCompile(`^\s*#+\{` + parameterReference + `\}`)

// value builds a mapping's value or a list's item. It catches a parameter that
// YAML took for a comment, which would silently cut "id > #{last}" to "id >".
func (b *builder) value(parent, source *yaml.Node, depth int) *node {
	n := b.node(source, depth+1)
	if source.Kind != yaml.ScalarNode || source.Style != 0 || b.refused {
		return n
	}
	cut := commentedReference.MatchString(source.LineComment)
	if source.Value == "" && source.Line > 0 && source.Line <= len(b.lines) {
		// An empty value has no comment of its own.
		_, comment, found := strings.Cut(b.lines[source.Line-1], " #")
		cut = found && commentedReference.MatchString("#"+comment)
	}
	if cut || parent.Style&yaml.FlowStyle == 0 && b.continuesWithReference(source) {
		n.kind = brokenNode
		b.fail(n, `YAML takes #{...} after a space for a comment; put the whole value in quotes`)
	}
	return n
}

// continuesWithReference reports that the line after a plain scalar starts with a parameter.
func (b *builder) continuesWithReference(source *yaml.Node) bool {
	rest, within := source.Value, true
	for i := source.Line; within && i < len(b.lines); i++ {
		line := strings.TrimSpace(b.lines[i])
		if commentedReference.MatchString(line) {
			return true
		}
		_, rest, within = strings.Cut(rest, line)
		within = within && line != ""
	}
	return false
}

func (b *builder) mapping(n *node, source *yaml.Node, depth int) {
	var merged []*node
	seen := map[string]*node{}
	add := func(key, value *node) {
		n.keys, n.values, seen[key.text] = append(n.keys, key), append(n.values, value), key
	}
	for pair := range slices.Chunk(source.Content, 2) {
		key, value := b.node(pair[0], depth+1), b.value(source, pair[1], depth)
		switch first := seen[key.text]; {
		case key.kind == brokenNode:
		case key.kind != scalarNode:
			b.fail(key, "a key must be text; put it in quotes")
		case source.Style&yaml.FlowStyle != 0 && pair[0].Style == 0 && (strings.HasPrefix(key.text, "//") || strings.HasPrefix(key.text, "/*")):
			// It has swallowed the next key, so nothing more can be said.
			b.refused = true
			b.fail(key, "%s", slashCommentHint)
		case pair[0].ShortTag() == "!!merge" && value.kind == listNode:
			merged = append(merged, value.values...)
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, value)
		case source.Style&yaml.FlowStyle != 0 && value.kind == nullNode && pair[1].Value == "":
			// The key is not named: it may be the tail of a password.
			b.fail(key, `this has no value; inside braces write "key: value", and put a value that holds a comma in quotes`)
		case first != nil:
			b.fail(key, "the key %s is already on line %d; remove or rename one", spelling.Quote(key.text), first.line)
		default:
			add(key, value)
		}
	}
	for _, other := range merged {
		if other.kind != mappingNode && other.kind != brokenNode {
			b.fail(other, "<< merges a mapping, or a list of mappings")
		}
		for i, key := range other.keys {
			if seen[key.text] == nil {
				add(key, other.values[i])
			}
		}
	}
}
