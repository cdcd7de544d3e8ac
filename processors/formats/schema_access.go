package formats

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// The choices for schema_access_strategy.
const (
	accessAuto     = "auto"
	accessText     = "schema_text"
	accessName     = "schema_name"
	accessInfer    = "infer_schema"
	accessHeader   = "csv_header_derived"
	accessEmbedded = "embedded_avro_schema"
	accessInherit  = "inherit_record_schema"
)

// accessProperties say where a schema comes from. The first of own is what needs no setting.
func accessProperties(meaning string, own ...string) []flow.Property {
	return []flow.Property{
		{
			Name: "schema_access_strategy", Type: flow.Choice, Default: accessAuto, NiFiDefault: own[0],
			Choices:       slices.Concat([]string{accessAuto}, own, []string{accessText, accessName}),
			ChoiceAliases: map[string]string{"schema-text-property": accessText},
			Description:   "Where the schema comes from. " + meaning + " auto uses schema_text or schema_registry if one is set, and otherwise " + own[0] + ".",
		},
		{Name: "schema_text", Default: "${avro.schema}", Expression: true, Description: "The schema, as the JSON text of an Avro record."},
		{Name: "schema_registry", Type: flow.Service, ServiceType: schemaRegistryType, Description: "The service that holds schemas by name."},
		{Name: "schema_name", Default: "${schema.name}", Expression: true, Description: "The schema's name in schema_registry."},
	}
}

func accessStrategy(config flow.Config) string {
	switch strategy := config.Text("schema_access_strategy"); {
	case strategy != accessAuto:
		return strategy
	case config.IsSet("schema_text"):
		return accessText
	case config.IsSet("schema_registry") || config.IsSet("schema_name"):
		return accessName
	}
	return accessAuto
}

func hasSchema(config flow.Config) bool {
	return accessStrategy(config) == accessText || accessStrategy(config) == accessName
}

func isComputed(config flow.Config, name string) bool {
	return strings.Contains(config.Source(name), "${")
}

func checkAccess(config flow.Config) []flow.Finding {
	switch strategy := accessStrategy(config); {
	case strategy == accessName && !config.IsSet("schema_registry"):
		return []flow.Finding{{Property: "schema_registry", Message: "a schema by name needs a schema_registry; name an AvroSchemaRegistry"}}
	case strategy == accessText && config.Text("schema_access_strategy") == accessAuto && config.IsSet("schema_registry"):
		return []flow.Finding{{Property: "schema_text", Message: "schema_text and schema_registry are both set; keep one, or set schema_access_strategy"}}
	case strategy == accessText && !isComputed(config, "schema_text"):
		if _, err := avro.ParseSchema(config.Text("schema_text")); err != nil {
			return []flow.Finding{{Property: "schema_text", Message: err.Error()}}
		}
	}
	return nil
}

// schemaAccess is the part of a service that finds the schema for a flowfile.
type schemaAccess struct {
	settings
	parsed recent[string, *avro.Schema]
}

// resolve gives the settings for a flowfile, and the schema that they name or nil.
func (a *schemaAccess) resolve(file *flow.FlowFile) (config flow.Config, given *avro.Schema, err error) {
	if config, err = a.config.For(file); err != nil {
		return config, nil, err
	}
	switch accessStrategy(config) {
	case accessText:
		text := config.Text("schema_text")
		if text == "" {
			return config, nil, fmt.Errorf("schema_text, %.80s, gives no text; is an attribute missing?", config.Source("schema_text"))
		}
		given, err = a.parsed.get(text, func() (*avro.Schema, error) { return avro.ParseSchema(text) })
	case accessName:
		name := config.Text("schema_name")
		registry, _ := config.Service("schema_registry").(schemaRegistry)
		if given = registry[name]; name == "" {
			err = fmt.Errorf("schema_name, %.80s, gives no text; is an attribute missing?", config.Source("schema_name"))
		} else if given == nil {
			err = errors.New("schema_registry has no schema " + spelling.Quote(name) + spelling.Hint(name, slices.Sorted(maps.Keys(registry))))
		}
	}
	return config, given, err
}
