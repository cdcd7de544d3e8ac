package text

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/language/jsonquery"
	"github.com/levada-flow/levada/processors/internal/attrlimit"
)

func init() { specs = append(specs, evaluateJSONPathSpec) }

const (
	evaluateError = "evaluatejsonpath.error"
	jsonPathNote  = "A path of names, indexes from 0 and perhaps a last wildcard streams through content of any size. " +
		"Any other path takes content of up to 4 MiB and 200,000 values. One value may be 16 MiB."
)

var (
	jsonPathDifferences = []string{
		"JsonPath filters are those of RFC 9535: no `=~`, `in` or `size`, and no function after a dot but `length()`.",
		"A filter compares numbers in floating point, and one with a number from 2^53 up is refused.",
		"Numbers keep their spelling. Content with more than one JSON value fails, where NiFi reads only the first.",
	}
	jsonPathProperties = []flow.Property{
		{
			Name: "null_value_representation", Aliases: []string{"Null Value Representation"}, Type: flow.Choice,
			Choices: []string{"empty_string", "null_string"}, Default: "empty_string", ChoiceAliases: map[string]string{"the string 'null'": "null_string"},
			Description: "Whether a JSON null becomes no text, or the text `null`.",
		},
		{Name: "max_string_length", Aliases: []string{"Max String Length"}, Needless: true, Description: "A value may be 16 MiB long."},
	}
)

var evaluateJSONPathSpec = flow.ProcessorSpec{
	Type:        "EvaluateJsonPath",
	Summary:     "Puts parts of JSON content into attributes, or makes one part the content.",
	Description: jsonPathNote,
	Example:     "destination: flowfile-attribute\norder.id: $.order.id",
	NiFi:        flow.NiFi{Types: []string{"EvaluateJsonPath"}, Differences: jsonPathDifferences},
	Properties: append([]flow.Property{
		{
			Name: "destination", Type: flow.Choice, Choices: []string{toContent, toAttribute}, Default: toContent,
			Description: "Where the results go. The content takes exactly one path.",
		},
		{
			Name: "return_type", Aliases: []string{"Return Type"}, Type: flow.Choice, Choices: []string{"auto-detect", "json", "scalar"}, Default: "auto-detect",
			Description: "With scalar, an object or an array fails the flowfile. auto-detect is scalar for attributes and json for content.",
		},
		{
			Name: "path_not_found_behavior", Aliases: []string{"Path Not Found Behavior"}, Type: flow.Choice,
			Choices: []string{"ignore", "warn", "skip"}, Default: "ignore",
			Description: "For a path that is not there: ignore sets an empty attribute, warn also logs it, and skip sets none.",
		},
	}, jsonPathProperties...),
	Dynamic: &flow.Property{Name: "*", Description: "A JsonPath, under the name of the attribute to set."},
	Relationships: []flow.Relationship{
		{Name: "matched", Description: "The flowfile, with the results."},
		{Name: "unmatched", Description: "A flowfile whose content was to be replaced, but lacks the path."},
		{Name: failure, Role: flow.Failure, Description: "Content that is not JSON, or a result that does not suit its destination."},
	},
	Attributes: []flow.Attribute{{Name: evaluateError, Description: "Why a flowfile went to failure."}},
	Check: func(config flow.Config) []flow.Finding {
		_, findings := newEvaluator(config)
		return findings
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		e, _ := newEvaluator(config)
		return router{evaluateError, e.route}, nil
	},
}

type evaluator struct {
	config flow.Config
	names  []string
	paths  map[string]*jsonquery.Path
}

func newEvaluator(config flow.Config) (*evaluator, []flow.Finding) {
	var findings []flow.Finding
	sources := config.Dynamic()
	e := &evaluator{config, slices.Sorted(maps.Keys(sources)), map[string]*jsonquery.Path{}}
	for _, name := range e.names {
		var err error
		if e.paths[name], err = jsonquery.Compile(sources[name]); err != nil {
			findings = append(findings, flow.Finding{Property: name, Message: err.Error()})
		} else if name == "uuid" && config.Text("destination") == toAttribute {
			findings = append(findings, flow.Finding{Property: name, Message: "a flowfile's uuid cannot be set; use another name"})
		}
	}
	if config.Text("destination") == toContent && len(e.names) != 1 {
		findings = append(findings, flow.Finding{Message: "the content takes exactly one JsonPath, as in `id: $.id`; for several, set destination: " + toAttribute})
	}
	return e, findings
}

func (e *evaluator) route(session *flow.Session, file *flow.FlowFile) (*flow.FlowFile, string, error) {
	replaces := e.config.Text("destination") == toContent
	scalar := e.config.Text("return_type") == "scalar" || e.config.Text("return_type") == "auto-detect" && !replaces
	absent, results := e.config.Text("path_not_found_behavior"), map[string]string{}
	for _, name := range e.names {
		content := session.Read(file)
		found, err := e.paths[name].Read(content)
		_ = content.Close()
		if found == nil && err == nil && absent == "warn" {
			id, _ := file.Attribute("uuid")
			e.config.Log().Warn("a JsonPath was not found", "property", name, "uuid", id)
		}
		switch {
		case err != nil:
			return nil, "", err
		case scalar && (found.Kind() == '{' || found.Kind() == '['):
			return nil, "", fmt.Errorf("the JsonPath of %s gives an object or an array; to keep it as text, set return_type: json", name)
		case replaces && found == nil:
			return file, "unmatched", nil
		case replaces:
			setContent(session, file, spell(e.config, found))
		case found != nil:
			if results[name] = spell(e.config, found); len(results[name]) > attrlimit.Bytes {
				return nil, "", setAll(file, results)
			}
		case absent != "skip":
			results[name] = ""
		}
	}
	return file, "matched", setAll(file, results)
}

func spell(config flow.Config, found jsontext.Value) string {
	if found.Kind() == 'n' && config.Text("null_value_representation") == "empty_string" {
		return ""
	}
	return jsonquery.Text(found)
}
