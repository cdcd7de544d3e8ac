package recordpath

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// Limits on the work for one row.
const (
	maxVisits = 10_000_000
	maxJoined = 16 << 20
	// maxReused bounds the memory that is kept from row to row.
	maxReused = 4096
)

// evaluation works out paths on one row at a time.
type evaluation struct {
	root   node
	fields *fieldSet
	// members and visits count towards the limits.
	members, visits int
	// found and results are memory for short lists and for what functions give.
	found   []*node
	results []node

	args    arguments
	decoder jsontext.Decoder
	buffer  bytes.Buffer
}

// purpose is why a path is followed.
type purpose uint8

const (
	reading purpose = iota
	// probing is reading that expects a field may be missing.
	probing
	// negated is reading for not(), where a missing field must not pass for an empty one.
	negated
	setting
)

// add is append that spares the allocation for a list of one, which most are.
func (e *evaluation) add(list []*node, n *node) []*node {
	if len(list) > 0 || len(e.found) == maxReused {
		return append(list, n)
	}
	e.found = append(e.found, n)
	return slices.Clip(e.found[len(e.found)-1:])
}

func (e *evaluation) result(v record.Value) *node {
	if len(e.results) == maxReused {
		return &node{value: v}
	}
	e.results = append(e.results, node{value: v})
	return &e.results[len(e.results)-1]
}

func (e *evaluation) evaluate(p *Path, context *node, why purpose) (nodes []*node, err error) {
	switch {
	case p.literal != nil:
		return e.add(nil, e.result(*p.literal)), nil
	case p.name != "":
		return e.call(p, context, why)
	case p.absolute:
		context = &e.root
	}
	nodes = e.add(nil, context)
	// After a wildcard, it is no mistake that a value lacks the shape that the next step needs.
	searching := false
	for _, s := range p.steps {
		var next []*node
		for _, n := range nodes {
			if next, err = e.follow(next, n, s, why, searching); err != nil {
				return nil, err
			}
			if e.visits += 1 + len(n.children); e.visits > maxVisits {
				return nil, errors.New("the paths visit too many values of one row; make them more specific")
			}
		}
		nodes, searching = next, searching || s.axis == everyChild || s.axis == descendant
	}
	for _, n := range nodes {
		switch {
		case why == setting:
		case n == &e.root:
			return nil, errors.New("a path gives the whole record; name a field")
		case n.value.Kind == record.Unchanged:
			return nil, fmt.Errorf("the change record does not carry the field %s", n.name)
		case n.absent && n.field != nil && why != probing:
			return nil, e.fields.missing(n.name)
		}
	}
	return nodes, nil
}

func (e *evaluation) follow(out []*node, n *node, s step, why purpose, searching bool) ([]*node, error) {
	switch {
	case s.axis == filter:
		holds, err := e.holds(s.condition, n, reading)
		if holds {
			out = e.add(out, n)
		}
		return out, err
	case s.axis == parent && n.parent == nil:
		return out, nil
	case s.axis == parent:
		return e.add(out, n.parent), nil
	case s.axis == descendant:
		return e.search(out, n, s.name, why, searching)
	case n == &e.root && s.axis == child:
		at, err := e.fields.find(s.name, why == setting)
		if at >= 0 {
			return e.add(out, n.children[at]), nil
		} else if err == nil && why != probing {
			err = e.fields.missing(s.name)
		}
		return out, err
	case n == &e.root:
		return e.every(out, n, why), nil
	case n.value.Kind <= record.Unchanged || searching && n.json() == nil:
		return out, nil
	}
	return e.enter(out, n, s, why, searching)
}

// enter takes a step into JSON.
func (e *evaluation) enter(out []*node, n *node, s step, why purpose, searching bool) ([]*node, error) {
	if err := e.open(n); err != nil {
		return nil, err
	}
	switch shape := n.shape(); {
	case shape == '{' && s.axis == child:
		before := len(out)
		if out = e.named(out, n, s.name); len(out) == before && !searching {
			member := &node{name: s.name, parent: n, absent: true}
			member.key, _ = jsontext.AppendQuote(nil, s.name)
			n.children, out = append(n.children, member), e.add(out, member)
		}
	case shape == '{' && s.axis != items, shape == '[' && (s.axis == everyItem || s.axis == everyChild):
		out = e.every(out, n, why)
	case shape == '[' && s.axis == items:
		for i, item := range n.children {
			if slices.ContainsFunc(s.ranges, func(r [2]int) bool { return fromEnd(r[0], n) <= i && i <= fromEnd(r[1], n) }) {
				out = e.add(out, item)
			}
		}
	case searching || shape == 'n':
	case shape == '[':
		return nil, fmt.Errorf("the path meets an array where it needs an object; put [*] before /%s", s.name)
	default:
		return nil, errors.New("the path goes into a value that is not an object or an array as it expects")
	}
	return out, nil
}

func fromEnd(index int, array *node) int {
	if index < 0 {
		return index + len(array.children)
	}
	return index
}

func (e *evaluation) every(out []*node, n *node, why purpose) []*node {
	for i, member := range n.children {
		if !member.absent && (n != &e.root || why != setting || !e.fields.removed[i]) {
			out = e.add(out, member)
		}
	}
	return out
}

// named takes every member of that name, for JSON may repeat one, or else every one in another letter case.
func (e *evaluation) named(out []*node, object *node, name string) []*node {
	exact := slices.ContainsFunc(object.children, func(member *node) bool { return member.name == name })
	for _, member := range object.children {
		if member.name == name || !exact && strings.EqualFold(member.name, name) {
			out = e.add(out, member)
		}
	}
	return out
}

// search finds a name at any depth and in any letter case. It does not look inside what it finds.
func (e *evaluation) search(out []*node, n *node, name string, why purpose, searching bool) (_ []*node, err error) {
	if n != &e.root {
		if n.value.Kind <= record.Unchanged || searching && n.json() == nil {
			return out, nil
		}
		if err := e.open(n); err != nil {
			return nil, err
		}
	}
	e.visits += len(n.children)
	for i, member := range n.children {
		switch {
		case member.absent || n == &e.root && why == setting && e.fields.removed[i]:
		case (member.field != nil || member.key != nil) && strings.EqualFold(member.name, name):
			out = e.add(out, member)
		default:
			if out, err = e.search(out, member, name, why, true); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

// holds reports that a condition is true of any of its subject's values.
func (e *evaluation) holds(condition *Path, context *node, why purpose) (bool, error) {
	results, err := e.evaluate(condition, context, why)
	return slices.ContainsFunc(results, func(n *node) bool { return n.value.Int != 0 }), err
}

// first gives a NULL if the path selects nothing.
func (e *evaluation) first(p *Path, context *node, why purpose) (*node, error) {
	nodes, err := e.evaluate(p, context, why)
	if len(nodes) == 0 {
		return e.result(record.Value{}), err
	}
	return nodes[0], nil
}

func (e *evaluation) one(v record.Value) []*node { return e.add(nil, e.result(v)) }

func (e *evaluation) concat(args []*Path, context *node) ([]*node, error) {
	joined := value.Text("")
	for _, arg := range args {
		nodes, err := e.evaluate(arg, context, reading)
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			if joined.Bytes = value.AppendText(joined.Bytes, n.value); len(joined.Bytes) > maxJoined {
				return nil, fmt.Errorf("concat: the result is longer than %d MiB", maxJoined>>20)
			}
		}
	}
	return e.one(joined), nil
}
