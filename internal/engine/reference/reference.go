// Package reference describes processors and services from their declarations.
package reference

import (
	"cmp"
	"slices"

	"github.com/levada-flow/levada/flow"
)

// Component describes a type of processor or service.
type Component struct {
	Type string `json:"type"`
	// Kind is "processor" or "service".
	Kind        string `json:"kind"`
	Summary     string `json:"summary"`
	Description string `json:"description,omitempty"`
	// Provides is what a service may be named as, besides its type.
	Provides string `json:"provides,omitempty"`
	Example  string `json:"example,omitempty"`
	// Differences say how it differs from NiFi's.
	Differences []string `json:"differences,omitempty"`
	// Input is "required", "optional" or "forbidden".
	Input         string     `json:"input,omitempty"`
	Serial        bool       `json:"serial,omitempty"`
	Portable      bool       `json:"portable,omitempty"`
	Properties    []Property `json:"properties"`
	Relationships []Term     `json:"relationships,omitempty"`
	Attributes    []Term     `json:"attributes,omitempty"`
	// Needless are NiFi's properties that are accepted and have no effect.
	Needless []Term `json:"needless,omitempty"`
}

// Property describes one setting.
type Property struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Description string   `json:"description"`
	Default     string   `json:"default,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	ServiceType string   `json:"service_type,omitempty"`
	Aliases     []string `json:"aliases,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Secret      bool     `json:"secret,omitempty"`
	Expression  bool     `json:"expression,omitempty"`
	// Dynamic says that the * in Name stands for a name of the user's.
	Dynamic bool `json:"dynamic,omitempty"`
}

// Term is a relationship or an attribute.
type Term struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Optional marks a relationship that may be left unconnected.
	Optional bool `json:"optional,omitempty"`
}

var (
	inputNames = map[flow.Input]string{flow.InputRequired: "required", flow.InputOptional: "optional", flow.InputForbidden: "forbidden"}
	typeNames  = map[flow.PropertyType]string{
		flow.Text: "text", flow.Integer: "integer", flow.Boolean: "boolean", flow.Duration: "duration",
		flow.Size: "size", flow.Choice: "choice", flow.List: "list", flow.Service: "service",
	}
)

// Components returns the processors and then the services, each by name.
func Components(registry flow.Registry) []Component {
	var components []Component
	for _, spec := range registry.Processors {
		component := Component{
			Type: spec.Type, Kind: "processor", Summary: spec.Summary, Description: spec.Description,
			Input: inputNames[spec.Input], Serial: spec.Serial, Portable: spec.Portable != nil, Properties: properties(spec.Properties, spec.Dynamic),
			Example: spec.Example, Differences: spec.NiFi.Differences, Needless: needless(spec.Properties),
		}
		for _, r := range spec.Relationships {
			component.Relationships = append(component.Relationships, Term{r.Name, r.Description, r.Role == flow.Completion})
		}
		for _, attribute := range spec.Attributes {
			component.Attributes = append(component.Attributes, Term{Name: attribute.Name, Description: attribute.Description})
		}
		components = append(components, component)
	}
	for _, spec := range registry.Services {
		components = append(components, Component{
			Type: spec.Type, Kind: "service", Summary: spec.Summary, Description: spec.Description, Properties: properties(spec.Properties, spec.Dynamic),
			Provides: spec.Provides, Example: spec.Example, Differences: spec.NiFi.Differences, Needless: needless(spec.Properties),
		})
	}
	slices.SortFunc(components, func(a, b Component) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Type, b.Type)) })
	return components
}

func needless(declared []flow.Property) (terms []Term) {
	for _, p := range declared {
		if p.Needless {
			terms = append(terms, Term{Name: p.Name, Description: p.Description})
		}
	}
	return terms
}

func properties(declared []flow.Property, dynamic *flow.Property) []Property {
	all := slices.DeleteFunc(slices.Clone(declared), func(p flow.Property) bool { return p.Needless })
	if dynamic != nil {
		all = append(all, *dynamic)
	}
	described := make([]Property, len(all))
	for i, p := range all {
		described[i] = Property{
			Name: p.Name, Type: typeNames[p.Type], Description: p.Description, Default: p.Default, Choices: p.Choices,
			ServiceType: p.ServiceType, Aliases: p.Aliases, Required: p.Required, Secret: p.Secret,
			Expression: p.Expression && !p.Secret, Dynamic: dynamic != nil && i == len(all)-1,
		}
	}
	return described
}
