// Package definition reads flow files, in YAML or JSON.
package definition

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/secret"
)

// Options say how to read a flow file.
type Options struct {
	Registry flow.Registry
	// Parameters take precedence over every other source of a value.
	Parameters map[string]string
	// AllowUnset makes a parameter without a value a warning. The definition is
	// then fit to be looked at, but not to be run.
	AllowUnset bool
	// Key decrypts what levada secret made. With the zero value, it is in the environment.
	Key secret.Key
	// Piped, unless it is nil, keeps what parameters read from pipes, for a later Load.
	Piped map[string]string
	// Variables, unless it is nil, gets the name of each environment variable that a parameter was read from, by its value.
	Variables map[string]string
}

// Load reads and validates a flow file. The definition is nil unless every
// diagnostic is a warning.
func Load(path string, options Options) (*flow.Definition, Diagnostics) {
	return newDecoder(path, options).load()
}

// Parse is Load for a flow that is in no file. The name stands in its diagnostics.
func Parse(name, text string, options Options) (*flow.Definition, Diagnostics) {
	d := newDecoder(name, options)
	d.read = func(string) (string, error) { return text, nil }
	return d.load()
}

func (d *decoder) load() (*flow.Definition, Diagnostics) {
	definition := &flow.Definition{}
	if root := d.parse("'levada init' writes a flow to start from"); root != nil && d.readFlow(root, definition) {
		d.validate(definition)
	}
	diagnostics := d.finish()
	if diagnostics.Errors() > 0 {
		return nil, diagnostics
	}
	return definition, diagnostics
}

// validate adds the engine's problems, except those that follow from a value
// which could not be read.
func (d *decoder) validate(definition *flow.Definition) {
	registry := flow.Registry{Processors: slices.Clone(d.Registry.Processors), Services: slices.Clone(d.Registry.Services)}
	for i, spec := range registry.Processors {
		registry.Processors[i].Check = d.cautious("processors", spec.Check)
	}
	for i, spec := range registry.Services {
		registry.Services[i].Check = d.cautious("services", spec.Check)
	}
	for _, problem := range flow.Validate(definition, registry) {
		var at position
		doubtful := false
		for length := range len(problem.Path) + 1 {
			key := pathKey(problem.Path[:length])
			doubtful = doubtful || d.doubtful[key]
			if found, ok := d.positions[key]; ok {
				at = found
			}
		}
		if !doubtful {
			d.report(at, problem.Path, problem.Warning, problem.Message)
		}
	}
}

// cautious keeps only the warnings of a check that sees an unreadable property.
func (d *decoder) cautious(section string, check func(flow.Config) []flow.Finding) func(flow.Config) []flow.Finding {
	if check == nil {
		return nil
	}
	return func(config flow.Config) []flow.Finding {
		findings, prefix := check(config), pathKey([]string{section, config.Name(), "properties"})
		for key := range d.doubtful {
			if strings.HasPrefix(key, prefix) {
				return slices.DeleteFunc(slices.Clone(findings), func(f flow.Finding) bool { return !f.Warning })
			}
		}
		return findings
	}
}

func pathKey(path []string) string { return strings.Join(path, "\x00") }
