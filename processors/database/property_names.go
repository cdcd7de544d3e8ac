package database

import (
	"encoding/json"
	"fmt"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/table/schema"
)

// namesIn reads a List property of columns. An expression that gives a JSON array
// holds them exactly. Otherwise a person typed them, and may have quoted some.
func namesIn(config flow.Config, property string) (names []string, exact bool) {
	var array []string
	if json.Unmarshal([]byte(config.Text(property)), &array) == nil && array != nil {
		return array, true
	}
	for _, name := range config.List(property) {
		if name != "" {
			names = append(names, unquoteName(name))
		}
	}
	return names, false
}

// tableInSchema joins the properties table_name and schema_name.
func tableInSchema(tableText, schemaText string) (schema.TableName, error) {
	name, err := parseTableName(tableText)
	if schemaName := unquoteName(schemaText); err == nil && schemaName != "" {
		if name.Schema != "" && name.Schema != schemaName {
			return name, fmt.Errorf("table_name is in schema %q but schema_name is %q; remove one of them", name.Schema, schemaName)
		}
		name.Schema = schemaName
	}
	return name, err
}
