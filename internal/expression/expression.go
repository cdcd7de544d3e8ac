// Package expression implements NiFi's Expression Language: text mixed with
// ${subject:function(arguments)}. It never reads the environment, which holds secrets.
package expression

import (
	"fmt"
	"strings"
	"time"
)

// Limits on a template and on what it makes.
const (
	maxSource = 1 << 20
	maxDepth  = 64
	maxResult = 16 << 20
)

var errTooLong = fmt.Errorf("the result is longer than %d MiB", maxResult>>20)

// FlowFile is what an expression can see.
type FlowFile interface {
	Attribute(name string) (string, bool)
	Size() int64
	Entered() time.Time
}

// Template is compiled text. It is safe for concurrent use.
type Template struct {
	root operand
}

// Compile checks the syntax, the functions and their literal arguments.
func Compile(text string) (*Template, error) {
	if len(text) > maxSource && strings.Contains(text, "${") {
		return nil, fmt.Errorf("text with an expression may be at most %d MiB long", maxSource>>20)
	}
	p := parser{source: text}
	root, err := p.template()
	if err != nil {
		return nil, err
	}
	return &Template{root}, nil
}

// Constant returns the text of a template that holds no expression.
func (t *Template) Constant() (string, bool) {
	return t.root.literal.String(), t.root.compute == nil
}

// IsOneExpression reports that the template is a ${...} and nothing else.
func (t *Template) IsOneExpression() bool { return t.root.compute != nil && !t.root.joined }

// Evaluate fills in the template. With a nil file, every attribute is missing.
func (t *Template) Evaluate(file FlowFile) (string, error) {
	result, err := t.root.evaluate(file)
	return result.String(), err
}

// operand is a literal, or if compute is set, something to work out.
type operand struct {
	literal value
	compute func(FlowFile) (value, error)
	joined  bool
}

func (o operand) evaluate(file FlowFile) (value, error) {
	if o.compute == nil {
		return o.literal, nil
	}
	return o.compute(file)
}

func attribute(named operand) operand {
	return operand{compute: func(file FlowFile) (value, error) {
		result, err := named.evaluate(file)
		if file == nil || err != nil {
			return null, err
		}
		name := result.String()
		if found, ok := file.Attribute(name); ok {
			return text(found), nil
		}
		switch name {
		case "fileSize":
			return integer(file.Size()), nil
		case "entryDate", "lineageStartDate":
			return integer(file.Entered().UnixMilli()), nil
		}
		return null, nil
	}}
}

func concatenation(parts []operand) operand {
	switch len(parts) {
	case 0:
		return operand{literal: text("")}
	case 1:
		return parts[0]
	}
	return operand{joined: true, compute: func(file FlowFile) (value, error) {
		var joined strings.Builder
		for _, part := range parts {
			result, err := part.evaluate(file)
			if err != nil {
				return null, err
			}
			if joined.WriteString(result.String()); joined.Len() > maxResult {
				return null, errTooLong
			}
		}
		return text(joined.String()), nil
	}}
}

// call is one use of a function.
type call struct {
	name string
	step step
}

func chain(subject operand, calls []call) operand {
	return operand{compute: func(file FlowFile) (value, error) {
		result, err := subject.evaluate(file)
		if err != nil {
			return null, err
		}
		for _, call := range calls {
			if result, err = call.step(file, result); err == nil && len(result.text) > maxResult {
				err = errTooLong
			}
			if err != nil {
				return null, fmt.Errorf("%s: %w", call.name, err)
			}
		}
		return result, nil
	}}
}
