// Package routing holds the processors that make, label and route flowfiles.
package routing

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/expression"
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

// wholeName compiles a property's regular expression to match whole names. It
// returns nil if the property is empty.
func wholeName(config flow.Config, property string) (*regexp.Regexp, error) {
	source := config.Text(property)
	if source == "" {
		return nil, nil
	}
	// On its own first: "a)(b" would compile once it is wrapped.
	if _, err := expression.Regexp(source); err != nil {
		return nil, fmt.Errorf("property %s: %w", property, err)
	}
	return regexp.Compile(`^(?:` + source + `)$`)
}

// checkPatterns leaves a pattern that holds an expression until it is evaluated.
func checkPatterns(config flow.Config, properties ...string) []flow.Finding {
	var findings []flow.Finding
	for _, property := range properties {
		source := config.Text(property)
		if _, err := expression.Regexp(source); err != nil && !strings.Contains(source, "${") {
			findings = append(findings, flow.Finding{Property: property, Message: err.Error()})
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
