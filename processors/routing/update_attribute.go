package routing

import (
	"context"
	"regexp"

	"github.com/levada-flow/levada/flow"
)

func init() { specs = append(specs, updateSpec) }

const deleteProperty = "delete_attributes_expression"

var updateSpec = flow.ProcessorSpec{
	Type:        "UpdateAttribute",
	Summary:     "Sets and deletes attributes.",
	Description: "Expressions see the attributes that the flowfile came with, not each other's results. One that fails stops the flow.",
	Properties: []flow.Property{
		{
			Name: deleteProperty, Aliases: []string{"Delete Attributes Expression"}, Expression: true,
			Description: "A regular expression. Incoming attributes whose whole name it matches are deleted, even if they are also set.",
		},
		// These are declared so that NiFi's keys are not taken for attributes.
		{
			Name: "store_state", Aliases: []string{"Store State"}, Type: flow.Choice, Choices: []string{"do_not_store_state"},
			Description: "State is not supported.",
		},
		{Name: "stateful_variables_initial_value", Aliases: []string{"Stateful Variables Initial Value"}, Description: "Accepted from NiFi, with no effect."},
		{
			Name: "cache_value_lookup_cache_size", Aliases: []string{"Cache Value Lookup Cache Size", "canonical-value-lookup-cache-size"},
			Type: flow.Integer, Description: "Accepted from NiFi, with no effect.",
		},
	},
	Dynamic:       &flow.Property{Name: "*", Expression: true, Description: "An attribute to set."},
	Relationships: []flow.Relationship{{Name: success, Description: "Every flowfile."}},
	Check: func(config flow.Config) []flow.Finding {
		return append(checkAttributeNames(config), checkPatterns(config, deleteProperty)...)
	},
	New: func(config flow.Config) (flow.Processor, error) {
		pattern, _ := wholeName(config, deleteProperty) // An expression need not be a pattern yet.
		return &updater{config, pattern}, nil
	},
}

type updater struct {
	config flow.Config
	// deleted serves wherever evaluation leaves the property as it is.
	deleted *regexp.Regexp
}

func (u *updater) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		if err := u.update(file); err != nil {
			return fatalFor(file, err)
		}
		session.Transfer(file, success)
	}
	return nil
}

func (u *updater) update(file *flow.FlowFile) error {
	config, err := u.config.For(file)
	if err != nil {
		return err
	}
	pattern := u.deleted
	if pattern == nil || config.Text(deleteProperty) != u.config.Text(deleteProperty) {
		if pattern, err = wholeName(config, deleteProperty); err != nil {
			return err
		}
	}
	var deleted []string
	if pattern != nil {
		for name := range file.Attributes() {
			if pattern.MatchString(name) {
				deleted = append(deleted, name)
			}
		}
	}
	for name, value := range config.Dynamic() {
		file.Set(name, value)
	}
	for _, name := range deleted {
		file.Unset(name)
	}
	return nil
}
