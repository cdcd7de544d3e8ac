package recordpath

import (
	"iter"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/table/value"
)

// Variables are the names by which a template sees the field that it sets.
var Variables = []string{"field.name", "field.type", "field.value", "record.index"}

// File is the flowfile that the rows are in.
type File interface {
	expression.FlowFile
	Attributes() iter.Seq2[string, string]
}

// scope is an expression.Row.
type scope struct {
	File
	target *node
	// index counts rows from 1.
	index int64
	// missed says that the template read a field which the input lacks.
	missed bool
}

func (s *scope) Field(name string) *record.Value {
	switch name {
	case "field.name":
		return new(value.Text(s.target.name))
	case "field.type":
		return new(value.Text(s.target.typeName()))
	case "field.value":
		s.missed = s.target.absent && s.target.field != nil
		return &s.target.value
	case "record.index":
		return new(value.Int(s.index))
	}
	return nil
}

func variableOutcomes(own []expression.Outcome) func(name string) []expression.Outcome {
	return func(name string) []expression.Outcome {
		switch name {
		case "field.value":
			return own
		case "record.index":
			return expression.OfKind(record.Int)
		}
		return nil
	}
}
