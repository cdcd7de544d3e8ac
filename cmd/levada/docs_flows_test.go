package main

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/processors"
)

// docFrame has what a fragment of a flow may refer to without declaring it. Feed leads to every processor that is no source.
const docFrame = `
services:
  src: {type: Database, properties: {url: "env:SOURCE_URL"}}
  dst: {type: Database, properties: {url: "env:TARGET_URL"}}
  csv: {type: CSVReader}
  csv_out: {type: CSVRecordSetWriter}
  avro: {type: AvroReader}
  avro_out: {type: AvroRecordSetWriter}
processors:
  feed: {type: GenerateFlowFile, schedule: once}
  pages: {type: GenerateTableFetch, schedule: once, properties: {database: src, table_name: orders}}
  read: {type: ExecuteSQL, properties: {database: src}}
`

// A snippet with a name is a whole flow, and is run. Any other is checked within docFrame.
func TestDocsFlowsAreValidAndRun(t *testing.T) {
	for _, page := range docPages(t) {
		// Its examples come from the declarations, which the suite of package processors checks.
		if page.name == "docs/processors.md" {
			continue
		}
		for _, block := range page.blocks {
			if block.language != "yaml" && block.language != "json" {
				continue
			}
			t.Run(block.place, func(t *testing.T) {
				t.Parallel()
				r := newDocReader(t, block)
				var snippet map[string]any
				r.must(yaml.Unmarshal([]byte(block.text), &snippet))
				if block.language == "json" && !json.Valid([]byte(block.text)) {
					t.Fatal("this is not JSON")
				}
				file := "snippet." + block.language
				r.write(file, block.text)
				switch {
				case block.mark == "output":
				case block.mark == "settings":
					r.run(docCommand{arguments: []string{"migrate", "env:SOURCE_URL", "env:TARGET_URL", "--config", file}})
				case snippet["name"] == nil:
					r.checkFragment(snippet)
				case block.mark == "not-run":
					r.run(docCommand{arguments: []string{"validate", file}})
				default:
					r.stayHere(block.text)
					r.run(docCommand{arguments: []string{"run", file, "--until-idle"}})
				}
			})
		}
	}
}

func (r *docReader) checkFragment(fragment map[string]any) {
	var frame map[string]map[string]any
	r.must(yaml.Unmarshal([]byte(docFrame), &frame))
	for key, members := range frame {
		own, _ := fragment[key].(map[string]any)
		maps.Copy(members, own)
		fragment[key] = members
	}
	connections, _ := fragment["connections"].([]any)
	for name, processor := range frame["processors"] {
		if keys, _ := processor.(map[string]any); keys["schedule"] == nil {
			connections = append(connections, map[string]string{"from": "feed", "to": name})
		}
	}
	fragment["connections"] = connections
	framed, err := json.Marshal(fragment)
	r.must(err)
	r.write("framed.json", string(framed))
	parameters, _ := fragment["parameters"].(map[string]any)
	options := definition.Options{Registry: processors.Registry(), Parameters: map[string]string{}}
	for name := range parameters {
		options.Parameters[name] = "https://example.invalid"
	}
	_, problems := definition.Load(filepath.Join(r.dir, "framed.json"), options)
	for _, problem := range problems {
		// A fragment need not say where its output goes.
		if !strings.Contains(problem.Message, "leads nowhere") {
			r.Errorf("%s: %s", problem.Path, problem.Message)
		}
	}
}
