// Package processors lists the built-in processors and services.
package processors

import (
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors/database"
	"github.com/levada-flow/levada/processors/files"
	"github.com/levada-flow/levada/processors/formats"
	"github.com/levada-flow/levada/processors/objects"
	"github.com/levada-flow/levada/processors/records"
	"github.com/levada-flow/levada/processors/routing"
	"github.com/levada-flow/levada/processors/text"
	"github.com/levada-flow/levada/processors/web"
)

// Registry returns the built-in types. Append your own to it.
func Registry() flow.Registry {
	return flow.Registry{
		Processors: slices.Concat(
			database.Processors(), records.Processors(), text.Processors(), files.Processors(),
			objects.Processors(), web.Processors(), routing.Processors(),
		),
		Services: slices.Concat(database.Services(), formats.Services()),
	}
}
