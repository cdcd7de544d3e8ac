package routing

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
)

func init() { specs = append(specs, updateSpec) }

const (
	deleteProperty  = "delete_attributes_expression"
	initialProperty = "stateful_variables_initial_value"
	storeLocally    = "store_state_locally"
	stateFailure    = "set state fail"
)

var updateSpec = flow.ProcessorSpec{
	Type:    "UpdateAttribute",
	Summary: "Sets and deletes attributes.",
	Description: "Expressions see the attributes that the flowfile came with, not each other's results. One that fails stops the flow. " +
		"When it stores state it also has NiFi's relationship `set state fail`, which gets nothing.",
	Example: "filename: ${table}.avro\ndelete_attributes_expression: fragment\\..*",
	NiFi: flow.NiFi{
		Types: []string{"UpdateAttribute"},
		Differences: []string{
			"The rules of the Advanced tab are not supported.",
			"An expression that fails stops the flow, where NiFi retries the flowfile for ever.",
			"Tasks that store state take turns, where NiFi sends the slower one's flowfile to set state fail.",
		},
	},
	Properties: []flow.Property{
		{
			Name: deleteProperty, Aliases: []string{"Delete Attributes Expression"}, Expression: true,
			Description: "A regular expression. Incoming attributes whose whole name it matches are deleted, even if they are also set.",
		},
		{
			Name: "store_state", Aliases: []string{"Store State"}, Type: flow.Choice, Default: "do_not_store_state",
			Choices:     []string{"do_not_store_state", storeLocally},
			Description: "Whether to store each attribute that it sets, in the same commit as the flowfile, for `getStateValue` to read for the next.",
		},
		{Name: initialProperty, Aliases: []string{"Stateful Variables Initial Value"}, Description: "What `getStateValue` gives for an attribute that has not been stored yet."},
		{
			Name: "cache_value_lookup_cache_size", Aliases: []string{"Cache Value Lookup Cache Size", "canonical-value-lookup-cache-size"},
			Type: flow.Integer, Needless: true, Description: "There is no such cache.",
		},
	},
	Dynamic:       &flow.Property{Name: "*", Expression: true, Description: "An attribute to set."},
	Relationships: []flow.Relationship{{Name: success, Description: "Every flowfile."}},
	Routes: func(config flow.Config) []flow.Relationship {
		if !storesState(config) {
			return nil
		}
		return []flow.Relationship{{Name: stateFailure, Role: flow.Failure, Description: "Never used: the state is stored in the same commit as the flowfile."}}
	},
	Check: func(config flow.Config) []flow.Finding {
		findings := append(checkAttributeNames(config), checkPatterns(config, deleteProperty)...)
		if !storesState(config) {
			findings = append(findings, checkNoState(config)...)
		}
		return findings
	},
	Portable: func(config flow.Config) bool { return !storesState(config) },
	New:      newUpdater,
}

func storesState(config flow.Config) bool { return config.Text("store_state") == storeLocally }

type updater struct {
	config    flow.Config
	names     []string
	templates map[string]*expression.Template
	// deleted is nil if there is no pattern, or it depends on the flowfile.
	deleted *expression.Pattern
	turn    stateTurn
}

func newUpdater(config flow.Config) (_ flow.Processor, err error) {
	u := &updater{config: config, names: slices.Sorted(maps.Keys(config.Dynamic())), templates: map[string]*expression.Template{}}
	u.turn.patience = commitPatience
	for _, name := range append(u.names, deleteProperty) {
		if u.templates[name], err = expression.Compile(config.Source(name)); err != nil {
			return nil, err
		}
	}
	if _, constant := u.templates[deleteProperty].Constant(); constant {
		u.deleted, err = wholeName(config, deleteProperty)
	}
	return u, err
}

func (u *updater) Trigger(ctx context.Context, session *flow.Session) error {
	if storesState(u.config) {
		return u.triggerWithState(ctx, session)
	}
	for file := session.Get(); file != nil; file = session.Get() {
		if _, err := u.update(file, file); err != nil {
			return fatalFor(file, err)
		}
		session.Transfer(file, success)
	}
	return nil
}

// update returns the value of each of the names.
func (u *updater) update(file *flow.FlowFile, seen expression.FlowFile) (values []string, err error) {
	values = make([]string, len(u.names))
	for i, name := range u.names {
		if values[i], err = u.templates[name].Evaluate(seen); err != nil {
			return nil, fmt.Errorf("property %s: %w", name, err)
		}
	}
	deleted, err := u.namesToDelete(file, seen)
	if err != nil {
		return nil, fmt.Errorf("property %s: %w", deleteProperty, err)
	}
	for i, name := range u.names {
		file.Set(name, values[i])
	}
	for _, name := range deleted {
		file.Unset(name)
	}
	return values, nil
}

func (u *updater) namesToDelete(file *flow.FlowFile, seen expression.FlowFile) (names []string, err error) {
	pattern := u.deleted
	if pattern == nil {
		source, err := u.templates[deleteProperty].Evaluate(seen)
		if err != nil || source == "" {
			return nil, err
		}
		if pattern, err = expression.CompilePattern(source); err != nil {
			return nil, err
		}
	}
	for name := range file.Attributes() {
		if pattern.MatchWhole(name) {
			names = append(names, name)
		}
	}
	return names, nil
}
