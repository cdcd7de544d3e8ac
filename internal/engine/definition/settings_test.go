package definition

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors"
)

func TestCompareNamesEveryChangeAndNoSecret(t *testing.T) {
	load := func(text string) *flow.Definition {
		loaded, diagnostics := Parse("flow", text, Options{Registry: processors.Registry()})
		if loaded == nil {
			t.Fatal(diagnostics)
		}
		return loaded
	}
	before := load(`
alerts: {webhook: "https://hooks.example/one", held: 5}
services:
  db: {type: Database, properties: {url: "sqlite:a.db", Password: hunter2}}
processors:
  make: {type: GenerateFlowFile, schedule: once, properties: {Batch Size: 2}}
  log: {type: LogAttribute, terminate: [success]}
connections: [{from: make, to: log}]`)
	after := load(`
alerts: {webhook: "https://hooks.example/two", held: 0}
services:
  db: {type: Database, properties: {url: "sqlite:a.db", password: hunter3}}
processors:
  log: {type: LogAttribute, hold: [success], retry: {max_backoff: 90s}, position: {x: 0, y: 0}}
  make: {type: GenerateFlowFile, schedule: once, properties: {count: 2, link: "mysql://me:hunter4@db/x"}}
connections: [{from: make, to: log, ordered: true}]`)
	want := []Difference{
		{"services.db.properties.password", "***", "***"},
		{"processors.log.hold", "", "success"},
		{"processors.log.retry.max_backoff", "", "1m30s"},
		{"processors.log.position", "", "0, 0"},
		{"processors.make.properties.link", "", "mysql://me:***@db/x"},
		{"connections.make:log.ordered", "", "true"},
		{"alerts.webhook", "***", "***"},
		{"alerts.held", "5", "0"},
		{"processors.log.terminate", "success", ""},
	}
	if diff := cmp.Diff(want, Compare(before, after, processors.Registry())); diff != "" {
		t.Error(diff)
	}
}

func TestAWebhookStaysOutOfDiagnostics(t *testing.T) {
	for _, line := range []string{`webhook: "https://hooks.example/hunter2`, `web_hook: https://hooks.example/hunter2`, `webhook: hooks.example/hunter2`} {
		_, diagnostics := Parse("flow", "alerts:\n  "+line+"\n", Options{Registry: processors.Registry()})
		if diagnostics.Errors() == 0 || strings.Contains(diagnostics.Error(), "hunter2") {
			t.Errorf("%s gave %v", line, diagnostics)
		}
	}
}
