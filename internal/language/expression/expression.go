// Package expression implements NiFi's Expression Language: text mixed with
// ${subject:function(arguments)}. It never reads the environment, which holds secrets.
package expression

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Limits on a template and on what it makes.
const (
	maxSource = 1 << 20
	maxDepth  = 64
	maxResult = 16 << 20
)

// reason is an error that quotes no value.
type reason string

func (r reason) Error() string { return string(r) }

var errTooLong = reason(fmt.Sprintf("the result is longer than %d MiB", maxResult>>20))

// FlowFile is what an expression can see. The selectors that match names also need
// Attributes() iter.Seq2[string, string], and getStateValue needs Stateful.
type FlowFile interface {
	Attribute(name string) (string, bool)
	Size() int64
	Entered() time.Time
}

// Stateful is a FlowFile in a processor that stores state.
type Stateful interface {
	State(name string) (string, bool)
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

// Attributes lists, in order, the attributes that it reads by a literal name.
func (t *Template) Attributes() (names []string) {
	t.root.visit(func(o operand) { names = append(names, o.reads...) })
	slices.Sort(names)
	return slices.Compact(names)
}

// ReadsState reports that it uses getStateValue.
func (t *Template) ReadsState() (reads bool) {
	t.root.visit(func(o operand) {
		reads = reads || slices.ContainsFunc(o.calls, func(c call) bool { return c.name == "getStateValue" })
	})
	return reads
}

// operand is a literal, or if compute is set, something to work out.
type operand struct {
	literal value
	compute func(FlowFile) (value, error)
	// joined marks a concatenation, and chained a subject with its calls.
	joined, chained bool

	// The rest is what it was made of: the operands in it, the calls on the first
	// of those, and the attributes that it names.
	parts []operand
	calls []call
	reads []string
}

func (o operand) visit(see func(operand)) {
	see(o)
	for _, part := range o.parts {
		part.visit(see)
	}
	for _, call := range o.calls {
		for _, arg := range call.args {
			arg.visit(see)
		}
	}
}

func (o operand) evaluate(file FlowFile) (value, error) {
	if o.compute == nil {
		return o.literal, nil
	}
	return o.compute(file)
}

func attribute(named operand) operand {
	var reads []string
	if named.compute == nil {
		reads = []string{named.literal.String()}
	}
	return operand{parts: []operand{named}, reads: reads, compute: func(file FlowFile) (value, error) {
		result, err := named.evaluate(file)
		if file == nil || err != nil {
			return null, err
		}
		name := result.String()
		if row, ok := file.(Row); ok {
			if cell := row.Field(name); cell != nil {
				return fromCell(cell), nil
			}
		}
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
	return operand{joined: true, parts: parts, compute: func(file FlowFile) (value, error) {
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

// call is one use of a function, or if it has no step, of a selector.
type call struct {
	name string
	args []operand
	step step
}

func chain(subject operand, calls []call) operand {
	return operand{chained: true, parts: []operand{subject}, calls: calls, compute: func(file FlowFile) (value, error) {
		result, err := subject.evaluate(file)
		if err != nil {
			return null, err
		}
		return apply(file, result, calls)
	}}
}

func apply(file FlowFile, result value, calls []call) (_ value, err error) {
	for i, call := range calls {
		switch result, err = call.step(file, result); {
		case err != nil:
		case len(result.text) > maxResult && result.cell == nil:
			err = errTooLong
		case result.ratio != nil && (i+1 == len(calls) || !slices.Contains(endlessTakers, calls[i+1].name)):
			err = errEndless
		}
		if err != nil {
			return null, &callError{call.name, err}
		}
	}
	return result, nil
}

func evaluateAll(file FlowFile, operands []operand) (_ []value, err error) {
	values := make([]value, len(operands))
	for i, operand := range operands {
		if values[i], err = operand.evaluate(file); err != nil {
			return nil, err
		}
	}
	return values, nil
}
