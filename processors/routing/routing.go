// Package routing holds the processors that make, label and route flowfiles.
package routing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
)

// specs is filled by the file of each processor.
var specs []flow.ProcessorSpec

// Processors returns the declarations of this family.
func Processors() []flow.ProcessorSpec { return slices.Clone(specs) }

const success = "success"

var characterSetProperty = flow.Property{
	Name: "character_set", Aliases: []string{"Character Set"}, Type: flow.Choice, Choices: []string{"UTF-8"}, Default: "UTF-8",
	Description: "The encoding of text. Only UTF-8 is supported.",
}

// fatalFor stops the flow over a property that fails on one flowfile, which stays
// queued. These processors have no failure relationship to send it to.
func fatalFor(file *flow.FlowFile, err error) error {
	id, _ := file.Attribute("uuid")
	return flow.Fatal(fmt.Errorf("flowfile %s: %w; correct the property and run again", id, err))
}

// wholeName compiles a property's regular expression for names. It returns
// nil if the property is empty.
func wholeName(config flow.Config, property string) (*expression.Pattern, error) {
	source := config.Text(property)
	if source == "" {
		return nil, nil
	}
	pattern, err := expression.CompilePattern(source)
	if err != nil {
		return nil, fmt.Errorf("property %s: %w", property, err)
	}
	return pattern, nil
}

// checkPatterns leaves a pattern that holds an expression until it is evaluated.
func checkPatterns(config flow.Config, properties ...string) []flow.Finding {
	var findings []flow.Finding
	for _, property := range properties {
		source := config.Text(property)
		if _, err := expression.CompilePattern(source); err != nil && !strings.Contains(source, "${") {
			findings = append(findings, flow.Finding{Property: property, Message: err.Error()})
		}
	}
	return findings
}

// checkNoState refuses getStateValue, which could only give null.
func checkNoState(config flow.Config) (findings []flow.Finding) {
	for _, name := range slices.Sorted(maps.Keys(config.Dynamic())) {
		if template, err := expression.Compile(config.Source(name)); err == nil && template.ReadsState() {
			findings = append(findings, flow.Finding{Property: name, Message: "getStateValue needs an UpdateAttribute with store_state: store_state_locally"})
		}
	}
	return findings
}

func checkAttributeNames(config flow.Config) []flow.Finding {
	if _, ok := config.Dynamic()["uuid"]; ok {
		return []flow.Finding{{Property: "uuid", Message: "a flowfile's uuid cannot be set; use another name"}}
	}
	return nil
}
