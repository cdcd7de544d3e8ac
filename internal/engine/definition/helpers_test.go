package definition

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
)

var registry = flow.Registry{
	Services: []flow.ServiceSpec{{Type: "Pool", Properties: []flow.Property{{Name: "url", Aliases: []string{"Connection URL"}, Secret: true}}}},
	Processors: []flow.ProcessorSpec{{
		Type: "Step", Input: flow.InputOptional, Relationships: []flow.Relationship{{Name: "success"}},
		Properties: []flow.Property{
			{Name: "text"}, {Name: "query", Expression: true}, {Name: "columns", Type: flow.List},
			{Name: "rows", Aliases: []string{"Max Rows", "esql-max-rows"}, Type: flow.Integer},
		},
	}},
}

// step is a valid flow, to which a test adds properties from line 6 on.
const step = `processors:
  a:
    type: Step
    terminate: [success]
    properties:
`

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, content string) *flow.Definition {
	t.Helper()
	definition, diagnostics := Load(write(t, "flow.yaml", content), Options{Registry: registry})
	if len(diagnostics) > 0 {
		t.Fatal(diagnostics)
	}
	return definition
}

// wantOneError checks that the flow has one problem, at "line:column", whose message holds part.
func wantOneError(t *testing.T, content, at, part string) {
	t.Helper()
	path := write(t, "flow.yaml", content)
	definition, diagnostics := Load(path, Options{Registry: registry})
	start := strings.TrimSuffix(path+":"+at, ":")
	if definition != nil || len(diagnostics) != 1 || !strings.HasPrefix(diagnostics.Error(), start+":") || !strings.Contains(diagnostics[0].Message, part) {
		t.Errorf("got:\n%.2000v\nwant one error at %s with %q", diagnostics, at, part)
	}
}
