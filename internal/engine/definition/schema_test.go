package definition

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors"
)

func asJSON(t *testing.T, value any) any {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

// editor checks a flow as an editor does, with an independent validator.
func editor(t *testing.T, registry flow.Registry) func(content string) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("flow.json", asJSON(t, Schema(registry))); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("flow.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(content string) error {
		var document any
		if err := yaml.Unmarshal([]byte(content), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(asJSON(t, document))
	}
}

func TestSchemaAcceptsEveryKey(t *testing.T) {
	if err := editor(t, registry)(everyKey); err != nil {
		t.Error(err)
	}
}

func TestSchemaAcceptsTheExampleFlows(t *testing.T) {
	check := editor(t, processors.Registry())
	paths, _ := filepath.Glob("../../../flows/*.[yj]*")
	if len(paths) == 0 {
		t.Fatal("there are no example flows")
	}
	for _, path := range append(paths, "../../../cmd/levada/starter.yaml") {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if err := check(string(content)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSchemaAgreesWithValidate(t *testing.T) {
	options := Options{Registry: processors.Registry()}
	check := editor(t, options.Registry)
	for properties, valid := range map[string]bool{
		`{database: db, table_name: t}`: true,
		`{Database Connection Pooling Service: db, put-db-record-table-name: t, Statement Type: INSERT_IGNORE}`:  true,
		`{database: db, table_name: "${t}", statement_type: "#{p}", update_keys: [a, b], max_wait_time: 5 mins}`: true,
		`{database: db, table_name: t, unmatched_field_behavior: Ignore Unmatched Fields, delivery: null}`:       true,
		`null`:           false,
		`{database: db}`: false,
		`{database: db, table_name: t, tabel: t}`:                   false,
		`{database: db, table_name: [t]}`:                           false,
		`{database: db, table_name: t, statement_type: merge}`:      false,
		`{database: db, table_name: t, max_wait_time: 30}`:          false,
		`{database: db, table_name: t, translate_field_names: yep}`: false,
	} {
		content := `parameters: {p: upsert}
services: {db: {type: Database, properties: {url: "env:URL"}}}
connections: {from: make, to: put}
processors:
  make: {type: GenerateFlowFile, properties: {Batch Size: 2, any.attribute: x}}
  put: {type: PutDatabaseRecord, hold: [success, failure, retry], properties: ` + properties + "}\n"
		_, diagnostics := Load(write(t, "flow.yaml", content), options)
		if err := check(content); (err == nil) != valid || (diagnostics.Errors() == 0) != valid {
			t.Errorf("%s: valid is %v, but the schema says %v, and validate %v", properties, valid, err, diagnostics)
		}
	}
}
