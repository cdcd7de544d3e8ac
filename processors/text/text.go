// Package text holds the processors that work on JSON and text.
package text

import (
	"slices"

	"github.com/levada-flow/levada/flow"
)

// specs is filled by the file of each processor.
var specs []flow.ProcessorSpec

// Processors returns the declarations of this family.
func Processors() []flow.ProcessorSpec { return slices.Clone(specs) }
