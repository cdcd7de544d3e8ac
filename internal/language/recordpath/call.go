package recordpath

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func (e *evaluation) call(p *Path, context *node, why purpose) ([]*node, error) {
	switch p.name {
	case "concat":
		return e.concat(p.args, context)
	case "coalesce", "replaceNull":
		return e.coalesce(p.args, context)
	case "not":
		holds, err := e.holds(p.args[0], context, negated)
		return e.one(value.Bool(!holds)), err
	case "isEmpty", "isBlank":
		return e.isEmpty(p, context, why)
	}
	var args arguments
	for i, arg := range p.args[1:] {
		n, err := e.first(arg, context, reading)
		if err != nil {
			return nil, err
		}
		args[i+1] = &n.value
	}
	if why = reading; p.name == "fieldName" {
		why = probing
	}
	subjects, err := e.evaluate(p.args[0], context, why)
	var results []*node
	for i := 0; i < len(subjects) && err == nil; i++ {
		var result record.Value
		args[0] = &subjects[i].value
		if e.args = args; p.name == "fieldName" {
			result = value.Text(subjects[i].name)
		} else {
			result, err = p.apply(&e.args)
		}
		results = e.add(results, e.result(result))
	}
	return results, err
}

func (p *Path) apply(args *arguments) (record.Value, error) {
	hasNull := slices.ContainsFunc(args[:], func(arg *record.Value) bool { return arg != nil && arg.Kind == record.Null })
	switch {
	case hasNull && p.function.tests:
		return value.Bool(false), nil
	case args[0].Kind == record.Null || hasNull && p.function.computes:
		return record.Value{}, nil
	case hasNull:
		// NiFi would pass the subject on as it is, and so unmasked.
		return record.Value{}, fmt.Errorf("%s: an argument is NULL; give it a default with coalesce", p.name)
	case p.name == "=" || p.name == "!=":
		return value.Bool(equal(args) == (p.name == "=")), nil
	case p.name == "substring":
		return substring(*args)
	case p.name == "toString":
		return value.Text(spelled(*args[0])), nil
	}
	result, err := p.template.EvaluateRow(args)
	if err != nil {
		return record.Value{}, err
	}
	return *result, nil
}

// coalesce lets any field but the last be missing.
func (e *evaluation) coalesce(args []*Path, context *node) ([]*node, error) {
	for _, arg := range args[:len(args)-1] {
		if n, err := e.first(arg, context, probing); err != nil || n.value.Kind != record.Null {
			return e.add(nil, n), err
		}
	}
	return e.evaluate(args[len(args)-1], context, reading)
}

func (e *evaluation) isEmpty(p *Path, context *node, why purpose) ([]*node, error) {
	if why != negated {
		why = probing
	}
	subjects, err := e.evaluate(p.args[0], context, why)
	empty := len(subjects) == 0 || slices.ContainsFunc(subjects, func(n *node) bool {
		text := n.value.Bytes
		if p.name == "isBlank" {
			text = bytes.TrimSpace(text)
		}
		return n.value.Kind == record.Null || len(text) == 0 && (n.value.Kind == record.String || n.value.Kind == record.Bytes)
	})
	return e.one(value.Bool(empty)), err
}
