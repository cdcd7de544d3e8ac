package nifi

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/internal/nifi/export"
)

// reader is whom a rendering is for.
type reader uint8

const (
	forPeople reader = iota
	// forValidator leaves out the marks, what they speak of, and the environment.
	forValidator
)

type renderer struct {
	*converter
	document
	people bool
}

func (c *converter) render(reader reader) string {
	r := renderer{converter: c, people: reader == forPeople}
	r.comment(0, "Imported from "+c.origin()+".")
	r.text(0, "name", cmp.Or(strings.ReplaceAll(snake(c.source.Root.Name), "_", "-"), "imported"))
	r.description(0, c.source.Root.Comments)
	r.section("parameters", len(c.parameters.list))
	for _, p := range c.parameters.list {
		r.parameter(p)
	}
	r.section("services", len(c.services))
	for _, service := range c.services {
		r.component(service)
	}
	r.section("processors", len(c.nodes))
	r.groups()
	r.section("connections", len(c.connections))
	for _, k := range c.connections {
		r.connection(k)
	}
	return r.String()
}

func (c *converter) origin() string {
	return oneLine("a NiFi " + title(c.source.Version) + " " + c.source.Format)
}

func (r *renderer) section(name string, entries int) {
	if entries > 0 {
		r.gap()
		r.line(0, name+":")
	}
}

func (r *renderer) description(depth int, text string) {
	if text = tidyProse(r.parameters.prose(text)); text != "" {
		r.text(depth, "description", text)
	}
}

func (r *renderer) note(text string) { r.comment(1, r.parameters.prose(text)) }

func (r *renderer) parameter(p *parameter) {
	var fields []setting
	if p.hasDefault() {
		fields = append(fields, setting{key: "default", value: p.value})
	}
	if p.env != "" && r.people {
		fields = append(fields, setting{key: "env", value: p.env})
	}
	if p.isSecret() {
		fields = append(fields, setting{key: "secret", value: "true"})
	}
	var pairs []string
	for _, field := range fields {
		pairs = append(pairs, field.key+": "+scalar(field.value, inBraces))
	}
	switch braces := "{" + strings.Join(pairs, ", ") + "}"; {
	case p.description == "" && len(fields) == 1 && p.hasDefault():
		r.text(1, p.name, p.value)
	case p.description == "" && !p.hasDefault() || fields == nil:
		r.raw(1, p.name, braces)
	case p.description == "" && len(p.name+braces) < 90:
		r.raw(1, p.name, braces)
	default:
		r.raw(1, p.name, "")
		r.description(2, p.description)
		for _, field := range fields {
			r.text(2, field.key, field.value)
		}
	}
}

func (r *renderer) groups() {
	next := 0
	r.source.Root.Walk(func(g *export.Group) {
		end := next
		for end < len(r.nodes) && r.nodes[end].from.Group == g {
			end++
		}
		if g.Parent != nil {
			r.gap()
			r.note("--- " + r.paths[g] + " ---\n" + g.Comments)
		}
		for _, label := range g.Labels {
			if end == next {
				r.note(label.Text)
				r.gap()
			}
		}
		for i, n := range r.nodes[next:end] {
			if i > 0 {
				r.gap()
			}
			r.note(strings.Join(n.labels, "\n\n"))
			r.component(n)
		}
		next = end
	})
}

func (r *renderer) component(n *component) {
	r.raw(1, n.name, "")
	if !r.people && n.spec == nil && n.marks != nil {
		r.text(2, "type", "?") // like no type of ours
	} else {
		r.text(2, "type", n.kind)
	}
	if r.people && n.marks != nil {
		r.raw(2, "unsupported", "")
		for _, reason := range n.marks {
			r.line(3, "- "+scalar(reason, inBlock))
		}
	}
	description := n.from.Comments
	if name := n.from.Name; snake(name) != fullSnake(name) {
		description = name + "\n" + description
	}
	r.description(2, description)
	for _, s := range n.timing {
		r.raw(2, s.key, s.value)
	}
	settings := slices.DeleteFunc(slices.Clone(n.settings), func(s setting) bool { return s.foreign && !r.people })
	if len(settings) > 0 {
		r.raw(2, "properties", "")
	}
	for _, s := range settings {
		r.text(3, s.key, s.value)
	}
	if n.from.Kind == export.Service {
		return
	}
	if n.terminate != nil {
		r.raw(2, "terminate", list(n.terminate))
	}
	if n.hold != nil {
		r.raw(2, "hold", list(n.hold))
	}
	if path := r.paths[n.from.Group]; path != "" {
		r.text(2, "group", plainText(path))
	}
	r.raw(2, "position", fmt.Sprintf("{x: %.0f, y: %.0f}", n.corner.X, n.corner.Y))
}

func (r *renderer) connection(k *connection) {
	r.note(k.from.Comments)
	pairs := []string{"from: " + scalar(k.source.name, inBraces)}
	if !slices.Equal(k.relationships, []string{"success"}) {
		pairs = append(pairs, "relationships: "+list(k.relationships))
	}
	pairs = append(pairs, "to: "+scalar(k.target.name, inBraces))
	// The default names tell only so many connections of one pair apart.
	twins := 0
	for _, other := range k.source.outputs[:slices.Index(k.source.outputs, k)] {
		if other.target == k.target && other.relationships[0] == k.relationships[0] {
			twins++
		}
	}
	if k.name != "" {
		pairs = append(pairs, "name: "+scalar(k.name, inBraces))
	} else if twins > 0 {
		pairs = append(pairs, "name: "+strconv.Quote(fmt.Sprintf("%s:%s:copy %d", k.source.name, k.target.name, slices.Index(k.source.outputs, k))))
	}
	for _, option := range k.options {
		pairs = append(pairs, option.key+": "+option.value)
	}
	if !r.people || k.marks == nil {
		r.line(1, "- {"+strings.Join(pairs, ", ")+"}")
		return
	}
	r.line(1, "- "+strings.Join(pairs, "\n    "))
	r.raw(2, "unsupported", "")
	for _, reason := range k.marks {
		r.line(3, "- "+scalar(reason, inBlock))
	}
}
