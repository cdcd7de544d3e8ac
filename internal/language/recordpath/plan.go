package recordpath

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Update sets the fields that Target selects to the result of Template or, if that is nil, of Value.
type Update struct {
	// Name is for errors.
	Name     string
	Target   *Path
	Template *expression.Template
	Value    *Path
}

// Plan updates the rows of one flowfile, for one goroutine.
// Every update sees a row as it came in, so their order only decides that of added fields.
type Plan struct {
	updates []Update
	schema  *record.Schema
	// outputs describes each of the fields after the updates, removed or not.
	outputs []record.Field
	evaluation
	scope scope
	row   record.Row
	text  []byte
}

// NewPlan decides the fields of the output.
func NewPlan(input *record.Schema, updates []Update, remove []string, file File) (*Plan, error) {
	fields := newFieldSet(input.Fields)
	for _, name := range remove {
		at, err := fields.find(name, false)
		if at < 0 {
			return nil, fmt.Errorf("remove_fields: %w", cmp.Or(err, fields.missing(name)))
		}
		fields.removed[at] = true
	}
	for i := range updates {
		if err := fields.admit(&updates[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", updates[i].Name, err)
		}
	}
	p := &Plan{updates: updates, schema: &record.Schema{Name: input.Name}, outputs: fields.updated(updates), scope: scope{File: file}}
	p.fields, p.root.opened = fields, true
	for i, field := range p.outputs {
		if p.root.children = append(p.root.children, &node{}); !fields.removed[i] {
			p.schema.Fields = append(p.schema.Fields, field)
		}
	}
	if len(p.schema.Fields) == 0 {
		return nil, errors.New("remove_fields leaves no field")
	}
	return p, nil
}

// Schema describes the rows that Apply gives.
func (p *Plan) Schema() *record.Schema { return p.schema }

// admit adds the field that an update names, if it is new, and refuses an update that could only miss.
func (f *fieldSet) admit(u *Update) error {
	first, inside := u.Target.steps[0], slices.ContainsFunc(u.Target.steps[1:], func(s step) bool { return s.axis != filter })
	if first.axis != child {
		if len(f.fromRow(first, true)) == 0 && first.axis == descendant {
			return f.missing(first.name)
		}
		return nil
	}
	switch at, err := f.find(first.name, true); {
	case err != nil:
		return err
	case at >= 0 && f.removed[at]:
		return errors.New("remove_fields drops the field that it sets")
	case inside && (at < 0 || at >= f.inputs):
		return f.missing(first.name)
	case at >= 0:
		return nil
	}
	for i, field := range f.all[:f.inputs] {
		// Only a value from the row can be meant to rename first_name to firstName.
		if !f.removed[i] && spelling.Fold(field.Name) == spelling.Fold(first.name) && (u.Template != nil || u.Value.IsLiteral()) {
			return f.missing(first.name)
		}
	}
	f.add(record.Field{Name: first.name})
	return nil
}

func (f *fieldSet) updated(updates []Update) []record.Field {
	outcomes := make([][]expression.Outcome, len(f.all))
	for _, u := range updates {
		for _, at := range f.places(u.Target, place{}, true) {
			own := f.outcomes(&Path{}, place{at.field, 1})
			switch {
			case at.depth > 1:
			case u.Template != nil:
				outcomes[at.field] = append(outcomes[at.field], u.Template.Outcomes(variableOutcomes(own))...)
			default:
				outcomes[at.field] = append(outcomes[at.field], f.outcomes(u.Value, at)...)
			}
			if at.depth > 1 || slices.ContainsFunc(u.Target.steps, func(s step) bool { return s.spares(f.all[at.field]) }) {
				outcomes[at.field] = append(outcomes[at.field], own...)
			}
		}
	}
	fields := slices.Clone(f.all)
	for i := range fields {
		if outcomes[i] != nil || i >= f.inputs {
			fields[i] = fieldFor(fields[i], outcomes[i])
		}
	}
	return fields
}

// Apply takes each row in turn. Its result is valid until the next call, and while the input is.
func (p *Plan) Apply(input record.Row) (record.Row, error) {
	clear(p.found)
	clear(p.results)
	p.found, p.results, p.members, p.visits = p.found[:0], p.results[:0], 0, 0
	for i, n := range p.root.children {
		*n = node{name: p.fields.all[i].Name, parent: &p.root, field: &p.fields.all[i], absent: i >= len(input)}
		if !n.absent {
			n.value = input[i]
		}
	}
	p.scope.index++
	for i := range p.updates {
		if err := p.update(&p.updates[i]); err != nil {
			return nil, fmt.Errorf("row %d: %s: %w", p.scope.index, p.updates[i].Name, err)
		}
	}
	p.row, p.text = p.row[:0], p.text[:0]
	for i, n := range p.root.children {
		result := n.value
		switch {
		case p.fields.removed[i]:
			continue
		case n.setBy != nil:
			var err error
			if result, err = fit(n.result, p.outputs[i]); err != nil {
				return nil, fmt.Errorf("row %d: %s: %w", p.scope.index, n.setBy.Name, err)
			}
		case n.touchedBy != nil:
			start := len(p.text)
			p.text = n.appendJSON(p.text)
			result.Bytes = p.text[start:]
		}
		p.row = append(p.row, result)
	}
	return p.row, nil
}

func (p *Plan) update(u *Update) error {
	targets, err := p.evaluate(u.Target, &p.root, setting)
	for i := 0; i < len(targets) && err == nil; i++ {
		if target := targets[i]; target.value.Kind != record.Unchanged {
			var result *node
			if result, err = p.valueFor(u, target); err == nil {
				err = target.set(u, result)
			}
		}
	}
	return err
}

func (p *Plan) valueFor(u *Update, target *node) (*node, error) {
	if u.Template == nil {
		results, err := p.evaluate(u.Value, target, reading)
		switch {
		case len(results) > 1:
			return nil, errors.New("the value selects several fields; choose one, or join them with concat")
		case len(results) == 0:
			return p.result(record.Value{}), err
		}
		return results[0], err
	}
	p.scope.target, p.scope.missed = target, false
	switch result, err := u.Template.EvaluateRow(&p.scope); {
	case p.scope.missed:
		return nil, p.fields.missing(target.name)
	case err != nil:
		return nil, err
	case result == &target.value:
		return target, nil
	default:
		return p.result(*result), nil
	}
}

// set refuses a second update of one value: whichever won, it might undo a mask.
func (n *node) set(u *Update, result *node) error {
	other := n.touchedBy
	for above := n; above.parent != nil && other == nil; above = above.parent {
		other = above.setBy
	}
	switch {
	case other != nil:
		return fmt.Errorf("%s sets the same value; make the paths exclude each other, or use a second UpdateRecord", other.Name)
	case n.field == nil && n.absent && result.value.Kind == record.Null:
		return nil
	}
	if n.setBy, n.result = u, result; n.field != nil {
		return nil
	}
	for above := n.parent; above.parent != nil; above = above.parent {
		above.touchedBy = u
	}
	text, err := asJSON(result)
	if n.written = text.Bytes; u.isConstant() && result.value.Kind == record.String {
		// As in a field, a constant keeps the type of a number or a boolean if it can.
		if bare := jsontext.Value(result.value.Bytes); bare.IsValid() && sameScalar(bare.Kind(), n.raw.Kind()) {
			n.written = bare
		}
	}
	return err
}

func (u *Update) isConstant() bool {
	if u.Template == nil {
		return u.Value.IsLiteral()
	}
	_, constant := u.Template.Constant()
	return constant
}

func sameScalar(a, b jsontext.Kind) bool {
	return a == '0' && b == '0' || (a == 't' || a == 'f') && (b == 't' || b == 'f')
}
