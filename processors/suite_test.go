// One suite runs over every registered type. A new processor fails it until it has a subject.
package processors_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/engine/reference"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/processors"
)

var (
	sentence  = regexp.MustCompile("(?s)^[^\\s].*[.`]$")
	snakeCase = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
)

func TestDeclarationsAreComplete(t *testing.T) {
	registry, claimed := processors.Registry(), map[string]string{}
	check := func(name, summary, example string, nifi flow.NiFi, properties []flow.Property, dynamic *flow.Property) {
		for _, text := range append(slices.Clone(nifi.Differences), summary) {
			if !sentence.MatchString(text) {
				t.Errorf("%s: %q is no sentence", name, text)
			}
		}
		for _, key := range append([]string{"our " + name}, nifi.Types...) {
			if claimed[key] != "" {
				t.Errorf("%s and %s both claim %s", claimed[key], name, key)
			}
			claimed[key] = name
		}
		if example == "" && slices.ContainsFunc(properties, func(p flow.Property) bool { return !p.Needless }) {
			t.Errorf("%s has no example", name)
		}
		if dynamic != nil && (strings.Count(dynamic.Name, "*") != 1 || !sentence.MatchString(dynamic.Description)) {
			t.Errorf("%s: its dynamic properties need a pattern and a description", name)
		}
		for i, property := range properties {
			for _, fault := range faultsOf(property, properties[:i]) {
				t.Errorf("%s: %s %s", name, property.Name, fault)
			}
		}
	}
	for _, spec := range registry.Services {
		check(spec.Type, spec.Summary, spec.Example, spec.NiFi, spec.Properties, spec.Dynamic)
	}
	for _, spec := range registry.Processors {
		check(spec.Type, spec.Summary, spec.Example, spec.NiFi, spec.Properties, spec.Dynamic)
		if len(spec.Relationships) == 0 && spec.Input != flow.InputForbidden {
			t.Errorf("%s has no relationship", spec.Type)
		}
		for _, r := range spec.Relationships {
			if !sentence.MatchString(r.Description) || r.Name == "failure" && r.Role != flow.Failure && r.Role != flow.Exhausted {
				t.Errorf("%s: the relationship %s needs a description and its role", spec.Type, r.Name)
			}
			if r.Role == flow.Failure && !slices.ContainsFunc(spec.Attributes, givesReason) {
				t.Errorf("%s has no attribute that says why a flowfile went to %s", spec.Type, r.Name)
			}
		}
		for _, attribute := range spec.Attributes {
			if attribute.Description == "" {
				t.Errorf("%s does not describe the attribute %s", spec.Type, attribute.Name)
			}
		}
	}
}

func givesReason(attribute flow.Attribute) bool {
	return strings.HasSuffix(strings.TrimSuffix(attribute.Name, ".message"), ".error")
}

func faultsOf(p flow.Property, earlier []flow.Property) (faults []string) {
	note := func(faulty bool, fault string) {
		if faulty {
			faults = append(faults, fault)
		}
	}
	note(!snakeCase.MatchString(p.Name), "is not in snake_case")
	note(!sentence.MatchString(p.Description), "needs a description")
	note((p.Type == flow.Choice) != (len(p.Choices) > 0), "has choices, or needs some")
	note((p.Type == flow.Service) != (p.ServiceType != ""), "has a service type, or needs one")
	note(p.Needless && p.Required, "is both needless and required")
	for alias, choice := range p.ChoiceAliases {
		note(!slices.Contains(p.Choices, choice), "maps "+alias+" to no choice")
	}
	for _, key := range append([]string{p.Name}, p.Aliases...) {
		note(slices.ContainsFunc(earlier, func(other flow.Property) bool { return spelling.Matches(key, other.Name, other.Aliases) }),
			"shares the key "+key+" with another")
	}
	return faults
}

// The services that an example may name.
const exampleServices = `
  db: {type: Database, properties: {url: "sqlite:shop.db"}}
  migration: {type: Migration, properties: {source: db, target: db}}
` + formatServices

func TestExamplesValidate(t *testing.T) {
	for _, component := range reference.Components(processors.Registry()) {
		t.Run(component.Type, func(t *testing.T) {
			example := fmt.Sprintf("  example:\n    type: %s\n    properties:\n      %s\n", component.Type, strings.ReplaceAll(component.Example, "\n", "\n      "))
			text := "services:" + exampleServices + example + "processors:\n  feed: {type: GenerateFlowFile, terminate: [success]}\n"
			if component.Kind == "processor" {
				text = "services:" + exampleServices + "processors:\n" + example + "    terminate: [" + strings.Join(relationshipsOf(component.Type, component.Example), ", ") + "]\n"
			}
			if component.Input == "required" {
				text += "  feed: {type: GenerateFlowFile}\nconnections: [{from: feed, to: example}]\n"
			}
			if loaded, diagnostics := definition.Parse("example", text, definition.Options{Registry: processors.Registry()}); loaded == nil {
				t.Error(diagnostics)
			}
		})
	}
}

// relationshipsOf has the validator work out those that depend on the properties, which are YAML.
func relationshipsOf(processorType, properties string) (names []string) {
	registry := processors.Registry()
	spec := &registry.Processors[slices.IndexFunc(registry.Processors, func(spec flow.ProcessorSpec) bool { return spec.Type == processorType })]
	all := spec.Relationships
	if routes := spec.Routes; routes != nil {
		spec.Routes = func(config flow.Config) []flow.Relationship {
			all = slices.Concat(spec.Relationships, routes(config))
			return nil
		}
		text := fmt.Sprintf("services:%sprocessors:\n  p:\n    type: %s\n    properties:\n      %s\n", exampleServices, processorType, strings.ReplaceAll(properties, "\n", "\n      "))
		_, _ = definition.Parse("routes", text, definition.Options{Registry: registry}) // the flow has loose ends, but Routes is called
	}
	for _, relationship := range all {
		names = append(names, relationship.Name)
	}
	return names
}
