// Package processors lists the built-in processors and services.
package processors

import (
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/database"
	"github.com/levada-flow/levada/processors/records"
	"github.com/levada-flow/levada/processors/routing"
)

// Registry returns the built-in types. Append your own to it.
func Registry() flow.Registry {
	return flow.Registry{
		Processors: slices.Concat(database.Processors(), records.Processors(), routing.Processors()),
		Services:   database.Services(),
	}
}
