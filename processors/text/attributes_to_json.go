package text

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/language/expression"
)

func init() { specs = append(specs, attributesToJSONSpec) }

const (
	jsonAttribute   = "JSONAttributes"
	toJSONError     = "attributestojson.error"
	patternProperty = "attributes_regular_expression"
)

// coreAttributes are those that NiFi calls so.
var coreAttributes = []string{"uuid", "filename", "path", "absolute.path", "mime.type", "priority", "discard.reason", "alternate.identifier"}

var attributesToJSONSpec = flow.ProcessorSpec{
	Type:    "AttributesToJSON",
	Summary: "Writes a flowfile's attributes as a JSON object.",
	Example: "attributes_list: [filename, path]\ndestination: flowfile-content",
	NiFi:    flow.NiFi{Types: []string{"AttributesToJSON"}},
	Properties: []flow.Property{
		{
			Name: "attributes_list", Aliases: []string{"Attributes List"}, Type: flow.List,
			Description: "The attributes to write, in this order. With neither this nor a regular expression, all are written.",
		},
		{
			Name: patternProperty, Aliases: []string{"Attributes Regular Expression", "attributes-to-json-regex"},
			Description: "Attributes whose whole name it matches are written too.",
		},
		{
			Name: "destination", Type: flow.Choice, Choices: []string{toAttribute, toContent}, Default: toAttribute,
			Description: "Whether the object goes into the attribute JSONAttributes, or replaces the content.",
		},
		{
			Name: "include_core_attributes", Aliases: []string{"Include Core Attributes"}, Type: flow.Boolean, Default: "true",
			Description: "Whether all attributes take in " + strings.Join(coreAttributes, ", ") + ".",
		},
		{
			Name: "null_value", Aliases: []string{"Null Value"}, Type: flow.Boolean, Default: "false",
			Description: "Whether a listed attribute that is missing is null, or an empty string.",
		},
		{
			Name: "json_handling_strategy", Aliases: []string{"JSON Handling Strategy"}, Type: flow.Choice, Choices: []string{"escaped", "nested"}, Default: "escaped",
			Description: "With nested, a value in braces or brackets is written as JSON, and not as a string.",
		},
		{Name: "pretty_print", Aliases: []string{"Pretty Print"}, Type: flow.Boolean, Default: "false", Description: "Whether content is indented."},
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The flowfile, with the object."},
		{Name: failure, Role: flow.Failure, Description: "A flowfile with an attribute that JSON cannot hold."},
	},
	Attributes: []flow.Attribute{
		{Name: jsonAttribute, Description: "The object, if that is its destination."},
		{Name: "mime.type", Description: "application/json, if the content is replaced."},
		{Name: toJSONError, Description: "Why a flowfile went to failure."},
	},
	Check: func(config flow.Config) []flow.Finding {
		if _, err := expression.CompilePattern(config.Text(patternProperty)); err != nil {
			return []flow.Finding{{Property: patternProperty, Message: err.Error()}}
		}
		return nil
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		pattern, err := expression.CompilePattern(config.Text(patternProperty))
		return router{toJSONError, attributeWriter{config, pattern}.route}, err
	},
}

type attributeWriter struct {
	config  flow.Config
	pattern *expression.Pattern
}

func (w attributeWriter) names(file *flow.FlowFile) []string {
	var names []string
	listed := w.config.List("attributes_list")
	all := listed == nil && !w.config.IsSet(patternProperty)
	for _, name := range append(listed, slices.Sorted(maps.Keys(maps.Collect(file.Attributes())))...) {
		wanted := slices.Contains(listed, name) || w.pattern.MatchWhole(name) ||
			all && (w.config.Bool("include_core_attributes") || !slices.Contains(coreAttributes, name))
		if wanted && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

var bracketed = regexp.MustCompile(`(?s)^\s*(\{.*\}|\[.*\])\s*$`)

func (w attributeWriter) route(session *flow.Session, file *flow.FlowFile) (*flow.FlowFile, string, error) {
	replaces := w.config.Text("destination") == toContent
	var object strings.Builder
	var options []jsontext.Options
	if replaces && w.config.Bool("pretty_print") {
		options = append(options, jsontext.WithIndent("  "))
	}
	encoder := jsontext.NewEncoder(&object, options...)
	_ = encoder.WriteToken(jsontext.BeginObject) // a Builder takes every write
	for _, name := range w.names(file) {
		text, found := file.Attribute(name)
		err := encoder.WriteToken(jsontext.String(name))
		switch {
		case err != nil:
		case !found && w.config.Bool("null_value"):
			err = encoder.WriteToken(jsontext.Null)
		case w.config.Text("json_handling_strategy") == "nested" && bracketed.MatchString(text):
			err = encoder.WriteValue(jsontext.Value(text))
		default:
			err = encoder.WriteToken(jsontext.String(text))
		}
		if err != nil {
			return nil, "", fmt.Errorf("the attribute %q cannot be written as JSON: %w", name, err)
		}
	}
	_ = encoder.WriteToken(jsontext.EndObject)
	text := strings.TrimSuffix(object.String(), "\n")
	if !replaces {
		return file, "success", setAll(file, map[string]string{jsonAttribute: text})
	}
	setContent(session, file, text)
	file.Set("mime.type", "application/json")
	return file, "success", nil
}
