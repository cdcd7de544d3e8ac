package definition

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// object is a JSON object. Those of the variables below are shared: copy them to change them.
type object = map[string]any

var (
	scalarSchema   = object{"type": []string{"string", "number", "boolean", "null"}}
	listSchema     = object{"type": []string{"array", "string", "number", "boolean", "null"}, "items": scalarSchema}
	booleanSchema  = typed("boolean", anyCase("true")+"|"+anyCase("false"))
	integerSchema  = with(typed("integer", `[0-9]+(\.0)?`), object{"minimum": 0})
	sizeSchema     = with(typed("integer", `[0-9]+(\.[0-9]+)? *([kKmMgGtT]([iI]?[bB])?|[bB](ytes?)?)?`), object{"minimum": 0})
	durationSchema = with(typed("integer", `0|([0-9.]+ *[a-zA-Zµ]+)+`), object{"minimum": 0, "maximum": 0})
)

// Schema returns the JSON Schema of a flow file, ready to be marshalled.
func Schema(registry flow.Registry) map[string]any {
	var services, processors []component
	for _, spec := range registry.Services {
		services = append(services, component{spec.Type, spec.Summary, spec.Properties, spec.Dynamic})
	}
	for _, spec := range registry.Processors {
		processors = append(processors, component{spec.Type, spec.Summary, spec.Properties, spec.Dynamic})
	}
	return with(fieldsSchema(flowFields(&flow.Definition{})), object{
		"$schema":           "http://json-schema.org/draft-07/schema#",
		"title":             "Levada flow",
		"type":              "object",
		"required":          []string{"processors"},
		"patternProperties": object{"^" + extensionPrefix: true},
		"definitions": object{
			"service":    componentSchema(serviceFields(&flow.ServiceDefinition{}), services),
			"processor":  componentSchema(processorFields(&flow.ProcessorDefinition{}), processors),
			"connection": with(fieldsSchema(connectionFields(&flow.Connection{})), object{"type": "object", "required": []string{"from", "to"}}),
		},
	})
}

type component struct {
	name, summary string
	properties    []flow.Property
	dynamic       *flow.Property
}

func componentSchema(fields []field, components []component) object {
	types, cases := []object{{"type": "string", "pattern": `#\{`}}, []any{true}
	for _, c := range components {
		types = append(types, object{"const": c.name, "description": c.summary})
		settings, needsSettings := c.settingsSchema()
		then := object{"properties": object{"properties": settings}}
		if needsSettings {
			then["required"] = []string{"properties"}
		}
		cases = append(cases, object{
			"if":   object{"properties": object{"type": object{"const": c.name}}, "required": []string{"type"}},
			"then": then,
		})
	}
	schema := with(fieldsSchema(fields), object{"type": "object", "required": []string{"type"}, "allOf": cases})
	schema["properties"].(object)["type"] = object{"description": fields[0].description, "anyOf": types}
	return schema
}

// settingsSchema offers the snake_case names, and accepts NiFi's as they are declared.
func (c component) settingsSchema() (schema object, needed bool) {
	named, patterned := object{}, object{}
	var requirements []object
	for _, property := range c.properties {
		named[property.Name] = propertySchema(property)
		present := []object{{"required": []string{property.Name}}}
		for _, alias := range property.Aliases {
			for _, key := range slices.Compact([]string{alias, spelling.Snake(alias)}) {
				if key != property.Name {
					patterned["^"+regexp.QuoteMeta(key)+"$"] = valueSchema(property)
					present = append(present, object{"required": []string{key}})
				}
			}
		}
		if property.Required && property.Default == "" {
			requirements = append(requirements, object{"type": "object", "anyOf": present})
		}
	}
	schema = object{"properties": named, "patternProperties": patterned, "additionalProperties": false}
	if c.dynamic != nil && c.dynamic.Name == "*" {
		schema["additionalProperties"] = propertySchema(*c.dynamic)
	} else if c.dynamic != nil {
		patterned["^"+strings.Replace(regexp.QuoteMeta(c.dynamic.Name), `\*`, ".+", 1)+"$"] = propertySchema(*c.dynamic)
	}
	if requirements != nil {
		schema["allOf"] = requirements
	}
	return schema, requirements != nil
}

func propertySchema(property flow.Property) object {
	schema := with(valueSchema(property), object{"description": property.Description})
	if property.Default != "" {
		schema["default"] = property.Default
	}
	return schema
}

func valueSchema(property flow.Property) object {
	schema, ok := map[flow.PropertyType]object{
		flow.Integer: integerSchema, flow.Boolean: booleanSchema, flow.Duration: durationSchema, flow.Size: sizeSchema,
		flow.Choice: choiceSchema(property.Choices, slices.Sorted(maps.Keys(property.ChoiceAliases))),
	}[property.Type]
	switch {
	case property.Type == flow.List:
		return listSchema
	case !ok:
		return scalarSchema
	case property.Expression:
		return with(schema, object{"pattern": fmt.Sprint(schema["pattern"], `|\$\{`)})
	}
	return schema
}

// typed accepts a JSON type, text of the pattern, and text with a parameter.
func typed(jsonType, pattern string) object {
	return object{"type": []string{jsonType, "string", "null"}, "pattern": `^(` + pattern + `)?$|#\{`}
}

func choiceSchema(choices, aliases []string) object {
	var patterns []string
	for _, choice := range slices.Concat(choices, aliases) {
		patterns = append(patterns, anyCase(choice))
	}
	// Editors offer the examples. An enum would refuse the other spellings.
	return with(typed("boolean", strings.Join(patterns, "|")), object{"examples": choices})
}

// anyCase spells out a match in any letter case, for which JSON Schema has no flag.
func anyCase(word string) string {
	var pattern strings.Builder
	for _, r := range word {
		switch {
		case unicode.IsLetter(r):
			fmt.Fprintf(&pattern, "[%c%c]", unicode.ToLower(r), unicode.ToUpper(r))
		case r == '-' || r == '_' || r == ' ':
			pattern.WriteString("[-_ ]?")
		default:
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return pattern.String()
}

func fieldsSchema(fields []field) object {
	properties := object{}
	for _, field := range fields {
		properties[field.key] = with(field.schema, object{"description": field.description})
	}
	return object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}

func parameterSchema() object {
	return with(fieldsSchema(parameterFields(&parameter{})), object{"type": []string{"object", "string", "number", "boolean", "null"}})
}

func mappingSchema(member object) object {
	return object{"type": []string{"object", "null"}, "additionalProperties": member}
}

func oneOrMany(member object) object {
	return object{"if": object{"type": "object"}, "then": member, "else": object{"type": []string{"array", "null"}, "items": member}}
}

func reference(name string) object { return object{"$ref": "#/definitions/" + name} }

func with(base, more object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}
