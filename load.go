// Package levada loads flow files, for programs that embed the engine. Package
// flow runs them, and package processors holds the built-in types.
package levada

import (
	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/definition"
)

// LoadFlow reads and validates a flow file in YAML or JSON. The parameters take
// precedence over the environment, files and defaults that the flow names.
//
// The error lists every problem with its line and column. Warnings alone are no
// error; flow.Validate returns them.
func LoadFlow(path string, registry flow.Registry, parameters map[string]string) (*flow.Definition, error) {
	loaded, diagnostics := definition.Load(path, definition.Options{Registry: registry, Parameters: parameters})
	if loaded == nil {
		return nil, diagnostics
	}
	return loaded, nil
}
