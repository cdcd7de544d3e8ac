package definition

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors"
)

func TestTheManual(t *testing.T) {
	content, err := os.ReadFile("../../../docs/flows.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(content)
	for _, field := range slices.Concat(
		flowFields(&flow.Definition{}), processorFields(&flow.ProcessorDefinition{}), connectionFields(&flow.Connection{}), parameterFields(&parameter{}),
	) {
		members, _ := field.schema["properties"].(object)
		for key := range with(object{field.key: nil}, members) {
			if !strings.Contains(manual, "`"+key+"`") {
				t.Errorf("it does not describe the key %s", key)
			}
		}
	}
	_, example, _ := strings.Cut(manual, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	options := Options{Registry: processors.Registry(), Parameters: map[string]string{"source": "sqlite:a.db", "target": "sqlite:b.db"}}
	if _, diagnostics := Load(write(t, "example.yaml", example), options); len(diagnostics) > 0 {
		t.Error(diagnostics)
	}
}
