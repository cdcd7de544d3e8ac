package formats

import (
	"io"
	"maps"
	"slices"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/avro"
)

func init() { specs = append(specs, schemaRegistrySpec) }

const schemaRegistryType = "AvroSchemaRegistry"

var schemaRegistrySpec = flow.ServiceSpec{
	Type:        schemaRegistryType,
	Summary:     "Holds Avro schemas by name, for readers and writers.",
	Description: "A reader or a writer names it in `schema_registry`, and the schema in `schema_name`.",
	Example:     `orders: '{"type": "record", "name": "orders", "fields": [{"name": "id", "type": "long"}]}'`,
	NiFi:        flow.NiFi{Types: []string{"AvroSchemaRegistry"}},
	Properties: []flow.Property{
		{Name: "validation_strategy", Needless: true, Description: "Every schema is checked, and a field may have any name."},
		{Name: "validate_field_names", Aliases: []string{"avro-reg-validated-field-names"}, Needless: true, Description: "A field may have any name."},
	},
	Dynamic: &flow.Property{Name: "*", Description: "The schema of that name, as the JSON text of an Avro record."},
	Check: func(config flow.Config) []flow.Finding {
		_, findings := parseRegistry(config)
		return findings
	},
	New: func(config flow.Config) (io.Closer, error) {
		registry, _ := parseRegistry(config)
		return registry, nil
	},
}

type schemaRegistry map[string]*avro.Schema

func (schemaRegistry) Close() error { return nil }

func parseRegistry(config flow.Config) (registry schemaRegistry, findings []flow.Finding) {
	registry, texts := schemaRegistry{}, config.Dynamic()
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		var err error
		if registry[name], err = avro.ParseSchema(texts[name]); err != nil {
			findings = append(findings, flow.Finding{Property: name, Message: err.Error()})
		}
	}
	return registry, findings
}
