package records

import (
	"slices"

	"github.com/levada-flow/levada/flow"
)

// splitRelationships are where splitInput sends flowfiles. NiFi's splitters differ in the name of the first.
func splitRelationships(splits, whatFails string) []flow.Relationship {
	return []flow.Relationship{
		{Name: splits, Description: "The splits, in order. A file with no rows gives none."},
		{Name: "original", Description: "The input, with its last split."},
		{Name: "failure", Role: flow.Failure, Description: whatFails},
		{Name: "complete", Role: flow.Completion, Description: "One flowfile when all that came of an input's splits is done, or the input has failed."},
	}
}

// splitAttributes are those that splitInput sets, and the processor's own.
func splitAttributes(errorAttribute string, own ...flow.Attribute) []flow.Attribute {
	shared := []flow.Attribute{
		{Name: "fragment.identifier", Description: "The same for all splits of an input, and for the original."},
		{Name: "fragment.index", Description: "The split's index, from 0."},
		{Name: "fragment.count", Description: "The number of splits; also on the original."},
		{Name: "segment.original.filename", Description: "The input's filename."},
		{Name: "record.count", Description: "The rows in the split. On input, a count that the content does not match fails the flowfile."},
	}
	return slices.Concat(shared, own, []flow.Attribute{{Name: errorAttribute, Description: "Why an input went to failure."}})
}
