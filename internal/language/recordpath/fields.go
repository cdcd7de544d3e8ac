package recordpath

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// fieldSet is the fields of the input, followed by those that updates add.
type fieldSet struct {
	all     []record.Field
	inputs  int
	removed []bool
	exact   map[string]int
}

func newFieldSet(input []record.Field) *fieldSet {
	f := &fieldSet{inputs: len(input), exact: map[string]int{}}
	for _, field := range input {
		f.add(field)
	}
	return f
}

// repeated stands in exact for a name that several fields have.
const repeated = -2

func (f *fieldSet) add(field record.Field) {
	if _, taken := f.exact[field.Name]; taken {
		f.exact[field.Name] = repeated
	} else {
		f.exact[field.Name] = len(f.all)
	}
	f.all, f.removed = append(f.all, field), append(f.removed, false)
}

// find takes the exact name, or else the only one in another letter case. It gives -1 for none.
// An added field cannot be read, and a removed one in another case leaves its name free to be set.
func (f *fieldSet) find(name string, toSet bool) (int, error) {
	at, found := f.exact[name]
	if at == repeated {
		return -1, fmt.Errorf("several fields are named %s; give them different names first", name)
	} else if found && (toSet || at < f.inputs) {
		return at, nil
	}
	at = -1
	for i, field := range f.all[:f.inputs] {
		if strings.EqualFold(field.Name, name) && (!toSet || !f.removed[i]) {
			if at >= 0 {
				return -1, fmt.Errorf("%s could be %s or %s; spell it as one of them", name, f.all[at].Name, field.Name)
			}
			at = i
		}
	}
	return at, nil
}

func (f *fieldSet) missing(name string) error {
	names := make([]string, f.inputs)
	for i := range names {
		names[i] = f.all[i].Name
	}
	if near := spelling.Closest(name, names); near != "" {
		return fmt.Errorf("the input has no field %s; did you mean %s?", name, near)
	}
	return fmt.Errorf("the input has no field %s", name)
}

// place is where a path may lead, as far as the schema tells: the row at depth 0,
// a field at depth 1, or inside that field.
type place struct{ field, depth int }

func (f *fieldSet) places(p *Path, context place, toSet bool) []place {
	if p.absolute {
		context = place{}
	}
	places := []place{context}
	for _, s := range p.steps {
		var next []place
		for _, at := range places {
			switch {
			case s.axis == filter && at.depth == 1 && f.failsByName(s.condition, at.field):
			case s.axis == filter:
				next = append(next, at)
			case s.axis == parent && at.depth == 1:
				next = append(next, place{})
			case s.axis == parent && at.depth > 1:
				next = append(next, place{at.field, at.depth - 1})
			case s.axis == parent:
			case at.depth > 0:
				next = append(next, place{at.field, at.depth + 1})
			default:
				next = append(next, f.fromRow(s, toSet)...)
			}
		}
		slices.SortFunc(next, func(a, b place) int { return cmp.Or(a.field-b.field, a.depth-b.depth) })
		places = slices.Compact(next)
	}
	return places
}

// byName reports that a path looks only at the name of the current field, so the schema decides it.
func (p *Path) byName() bool {
	if p.name == "fieldName" {
		return p.args[0].isCurrent()
	}
	return p.literal != nil || p.name != "" && !slices.ContainsFunc(p.args, func(arg *Path) bool { return !arg.byName() })
}

func (p *Path) isCurrent() bool { return p.literal == nil && p.name == "" && len(p.steps) == 0 }

// spares reports that a step of a target may leave values other than NULL in a field.
func (s step) spares(field record.Field) bool {
	if s.axis != filter || s.condition.byName() {
		return false
	}
	c := s.condition
	onlyEmpty := c.name == "not" && c.args[0].name == "isEmpty" && c.args[0].args[0].isCurrent()
	return !onlyEmpty || field.Kind == record.String || field.Kind == record.Bytes || slices.Contains(field.Also, record.Bytes)
}

func (f *fieldSet) failsByName(condition *Path, field int) bool {
	if !condition.byName() {
		return false
	}
	holds, err := new(evaluation).holds(condition, &node{name: f.all[field].Name}, reading)
	return !holds && err == nil
}

func (f *fieldSet) fromRow(s step, toSet bool) (places []place) {
	if s.axis == child {
		if at, _ := f.find(s.name, toSet); at >= 0 {
			places = append(places, place{at, 1})
		}
		return places
	}
	for i, field := range f.all[:f.inputs] {
		switch {
		case toSet && f.removed[i]:
		case s.axis != descendant || strings.EqualFold(field.Name, s.name):
			places = append(places, place{i, 1})
		case rowfile.HoldsJSON(field):
			places = append(places, place{i, maxJSONDepth})
		}
	}
	return places
}

// outcomes foresees the values of a path. What is inside JSON has no kind of its own, and is text.
func (f *fieldSet) outcomes(p *Path, context place) []expression.Outcome {
	outcomes := []expression.Outcome{}
	switch {
	case p.literal != nil:
		return append(outcomes, expression.Outcome{Field: record.Field{Kind: p.literal.Kind}, Constant: p.literal})
	case p.template != nil:
		args := make([][]expression.Outcome, len(p.args))
		for i, arg := range p.args {
			args[i] = f.outcomes(arg, context)
		}
		return p.template.Outcomes(func(name string) []expression.Outcome { return args[name[0]-'0'] })
	case p.name == "coalesce" || p.name == "replaceNull":
		for _, arg := range p.args {
			outcomes = append(outcomes, f.outcomes(arg, context)...)
		}
		return outcomes
	case p.function.tests:
		return expression.OfKind(record.Bool)
	case p.name != "":
		return expression.OfKind(record.String)
	}
	for _, at := range f.places(p, context, false) {
		if at.depth != 1 {
			outcomes = append(outcomes, expression.OfKind(record.String)...)
		} else if at.field < f.inputs {
			outcomes = append(outcomes, expression.Outcome{Field: f.all[at.field]})
		}
	}
	return outcomes
}
