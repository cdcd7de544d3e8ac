package definition

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/text/spelling"
)

// maxEntries limits the parameters, services, processors or connections of a
// flow, and the length of any other list or mapping.
const maxEntries = 2000

// decoder reads one file.
//
//  1. It goes on after a problem, so that all are reported at once.
//  2. A value that it cannot read is doubtful: nothing more is said about it.
//  3. A secret reaches no diagnostic, in a message or in a source line.
type decoder struct {
	Options
	file  string
	read  func(path string) (string, error)
	lines []string
	// expanded counts the bytes of text made so far.
	expanded int
	// parameters is nil until they have been read.
	parameters map[string]*parameter
	// parameterNames is in the order of the file.
	parameterNames []string
	secrets        []string
	// decrypted counts the encrypted values so far.
	decrypted int

	// positions and doubtful are keyed by pathKey, and hidden by line.
	positions   map[string]position
	doubtful    map[string]bool
	hidden      map[int]bool
	diagnostics Diagnostics
}

func newDecoder(file string, options Options) *decoder {
	return &decoder{
		Options: options, file: file, read: readText,
		positions: map[string]position{}, doubtful: map[string]bool{}, hidden: map[int]bool{},
	}
}

// place is a node and the way to it. In a list, key is the item itself.
type place struct {
	*node
	key  *node
	path []string
}

func (p place) name() string { return p.path[len(p.path)-1] }

// atKey is the same place, for a problem with its name and not its value.
func (p place) atKey() place { return place{p.key, p.key, p.path} }

func (d *decoder) enter(parent place, name string, key, value *node) place {
	child := place{value, key, append(slices.Clip(parent.path), name)}
	d.positions[pathKey(child.path)] = key.position
	if value.kind == scalarNode {
		d.positions[pathKey(child.path)] = value.position
	}
	return child
}

func (d *decoder) doubt(at place) { d.doubtful[pathKey(at.path)] = true }

func (d *decoder) fail(at place, format string, args ...any) {
	d.report(at.position, at.path, false, fmt.Sprintf(format, args...))
	d.doubt(at)
}

// is reports whether the place holds that kind of node. Null is no problem: it
// is the same as leaving the key out.
func (d *decoder) is(at place, kind nodeKind) bool {
	kinds := map[nodeKind]string{scalarNode: "a single value", listNode: "a list", mappingNode: `"key: value" pairs`}
	switch {
	case at.kind == nullNode:
	case at.kind == brokenNode:
		d.doubt(at)
	case at.kind != kind:
		d.fail(at, "expected %s, not %s", kinds[kind], kinds[at.kind])
	case len(at.values) > maxEntries:
		d.fail(at, "has more than %d entries", maxEntries)
	default:
		return true
	}
	return false
}

// entries returns the members of a mapping whose keys the user chooses.
func (d *decoder) entries(at place) []place {
	if !d.is(at, mappingNode) {
		return nil
	}
	var members []place
	for i, key := range at.keys {
		name, ok := key.text, true
		if d.parameters != nil {
			name, ok = d.expand(place{key, key, append(slices.Clip(at.path), key.text)}, plainUse)
		}
		if member := d.enter(at, name, key, at.values[i]); ok {
			members = append(members, member)
		} else {
			d.doubt(at)
		}
	}
	return members
}

// items returns the members of a list. Anything else stands for a list of one.
func (d *decoder) items(at place) []place {
	values := []*node{at.node}
	if at.kind == listNode || at.kind == nullNode {
		if !d.is(at, listNode) {
			return nil
		}
		values = at.values
	}
	members := make([]place, len(values))
	for i, value := range values {
		members[i] = d.enter(at, strconv.Itoa(i), value, value)
	}
	return members
}

// text returns a single value with its parameters filled in.
func (d *decoder) text(at place) (string, bool) {
	if !d.is(at, scalarNode) {
		return "", false
	}
	return d.expand(at, plainUse)
}

func keyHint(name string, known []string) string {
	switch {
	case strings.Contains(name, "\u00a0"):
		return "; use plain spaces, not no-break spaces"
	case slices.Contains(known, "properties") && spelling.Closest(name, known) == "":
		return "; put it under properties, or" + strings.TrimPrefix(spelling.Hint(name, known), ";")
	}
	return spelling.Hint(name, known)
}

// readFields reads a mapping with fixed keys, in the order of the fields. A
// misspelt key counts as the one suggested for it.
func (d *decoder) readFields(at place, fields []field) {
	if !d.is(at, mappingNode) {
		return
	}
	var known []string
	for _, field := range fields {
		known = append(known, field.key)
	}
	members := map[string]place{}
	for i, key := range at.keys {
		name := key.text
		if at.path == nil && strings.HasPrefix(name, extensionPrefix) {
			continue
		}
		if !slices.Contains(known, name) {
			d.report(key.position, at.path, false, "unknown key "+spelling.Quote(name)+keyHint(name, known))
			name = spelling.Closest(name, known)
			if name == "" || slices.ContainsFunc(at.keys, func(other *node) bool { return other.text == name }) {
				continue
			}
		}
		members[name] = d.enter(at, name, key, at.values[i])
	}
	for _, field := range fields {
		if member, ok := members[field.key]; ok {
			field.read(d, member)
		}
	}
}
