package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/levada-flow/levada/internal/engine/api"
	"github.com/levada-flow/levada/internal/engine/control"
)

type object = map[string]any

// contract is the OpenAPI file, made strict: an answer may have no key that it does not declare.
type contract struct {
	document object
	compiler *jsonschema.Compiler
	// operations finds the one that a request is for.
	operations *http.ServeMux
	names      []string
}

var theContract = sync.OnceValue(func() (c contract) {
	var parsed any
	if err := yaml.Unmarshal(openAPI, &parsed); err != nil {
		panic(err)
	}
	encoded, _ := json.Marshal(parsed)
	parsed, _ = jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	c = contract{document: parsed.(object), compiler: jsonschema.NewCompiler(), operations: http.NewServeMux()}
	closeSchemas(c.document, false)
	if err := c.compiler.AddResource("openapi.json", c.document); err != nil {
		panic(err)
	}
	for path, item := range c.document["paths"].(object) {
		for method := range item.(object) {
			if name := strings.ToUpper(method) + " " + api.Root + path; method != "parameters" {
				c.names = append(c.names, name)
				c.operations.Handle(name, http.NotFoundHandler())
			}
		}
	}
	slices.Sort(c.names)
	return c
})

// closeSchemas leaves the parts of an allOf open, since each has only some of the keys.
func closeSchemas(node any, part bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			closeSchemas(item, part)
		}
	case object:
		for key, child := range node {
			closeSchemas(child, key == "allOf")
		}
		if reference, _ := node["$ref"].(string); strings.Contains(reference, "/schemas/") && !part {
			node["unevaluatedProperties"] = false
		}
	}
}

func checkSchema(t *testing.T, pointer, text string) {
	t.Helper()
	schema, err := theContract().compiler.Compile("openapi.json" + pointer)
	must(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	must(t, err)
	must(t, schema.Validate(value))
}

// checkAnswer returns the name of the operation.
func checkAnswer(t *testing.T, response *http.Response, text string) string {
	t.Helper()
	c := theContract()
	_, operation := c.operations.Handler(response.Request)
	method, path, _ := strings.Cut(strings.Replace(operation, api.Root, "", 1), " ")
	method, status := strings.ToLower(method), "200"
	if response.StatusCode != http.StatusOK {
		status = "default"
	}
	declared := c.document["paths"].(object)[path].(object)[method].(object)["responses"].(object)[status].(object)
	pointer := fmt.Sprintf("#/paths/%s/%s/responses/%s", strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(path), method, status)
	if reference, shared := declared["$ref"].(string); shared {
		pointer = reference
		declared = c.document["components"].(object)["responses"].(object)[reference[strings.LastIndex(reference, "/")+1:]].(object)
	}
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	same(t, operation+": media types", slices.Collect(maps.Keys(declared["content"].(object))), []string{mediaType})
	if mediaType == "application/json" {
		checkSchema(t, pointer+"/content/application~1json/schema", text)
	}
	return operation
}

func TestTheOpenAPIFileHasJustTheRoutes(t *testing.T) {
	var routed []string
	for _, route := range slices.Concat((&Console{}).routes(), (&control.Desk{}).Routes()) {
		routed = append(routed, route.Method+" "+api.Root+route.Path)
	}
	same(t, "operations", theContract().names, slices.Sorted(slices.Values(routed)))
}
