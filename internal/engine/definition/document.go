package definition

import (
	"regexp"
	"strings"
)

// barePattern finds a value that starts with a wildcard, which YAML takes for an alias or a directive.
var barePattern = regexp.MustCompile(`(?:^|[-:\[{,])\s*[*%]`)

// Value is a part of a YAML or JSON file that is not a flow.
type Value struct {
	decoder *decoder
	node    *node
}

// ReadDocument gives the root of a file to read, unless the file has a fault
// that leaves none. The error is Diagnostics, with those of Value.Fail.
func ReadDocument(path, hintIfEmpty string, read func(root Value)) error {
	d := newDecoder(path, Options{})
	if root := d.parse(hintIfEmpty); root != nil && root.kind != brokenNode {
		read(Value{d, root})
	} else if fault := &d.diagnostics[0]; 0 < fault.Line && fault.Line <= len(d.lines) &&
		barePattern.MatchString(d.lines[fault.Line-1]) && !strings.Contains(fault.Message, "in quotes") {
		fault.Message += "; put a value that starts with * or % in quotes"
	}
	if diagnostics := d.finish(); len(diagnostics) > 0 {
		return diagnostics
	}
	return nil
}

// Fail reports a problem at the value's line.
func (v Value) Fail(message string) { v.decoder.report(v.node.position, nil, false, message) }

// Text returns a single value as it was written.
func (v Value) Text() (text string, ok bool) { return v.node.text, v.node.kind == scalarNode }

// IsList tells a list from the other kinds of value.
func (v Value) IsList() bool { return v.node.kind == listNode }

// IsMapping tells "key: value" pairs from the other kinds of value.
func (v Value) IsMapping() bool { return v.node.kind == mappingNode }

// SaysNull tells the word null from a value that was left out.
func (v Value) SaysNull() bool {
	at, lines := v.node.position, v.decoder.lines
	if v.node.kind != nullNode || at.line < 1 || at.line > len(lines) {
		return false
	}
	line := []rune(lines[at.line-1])
	rest := line[min(max(at.column-1, 0), len(line)):]
	return strings.EqualFold(string(rest[:min(len("null"), len(rest))]), "null")
}

// Each visits the members of a mapping or of a list, but for those whose faults
// have been reported. In a list, the key is the item itself.
func (v Value) Each(visit func(key, value Value)) {
	for i, member := range v.node.values {
		key := member
		if v.IsMapping() {
			key = v.node.keys[i]
		}
		if member.kind != brokenNode {
			visit(Value{v.decoder, key}, Value{v.decoder, member})
		}
	}
}
