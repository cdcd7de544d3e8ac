package reference

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/processors"
)

func TestTheReferencePageIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../../docs/processors.md")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(page), Markdown(Components(processors.Registry()))); diff != "" {
		t.Errorf("docs/processors.md is stale. Regenerate it:\n\tgo run ./cmd/levada processors --markdown > docs/processors.md\n%s", diff)
	}
}

func TestEveryPropertyIsDescribedAndUnambiguous(t *testing.T) {
	for _, c := range Components(processors.Registry()) {
		for i, p := range c.Properties {
			if p.Description == "" || !p.Dynamic && p.Name != spelling.Snake(p.Name) {
				t.Errorf("%s: %s needs a description and a snake_case name", c.Type, p.Name)
			}
			for _, key := range append([]string{p.Name}, p.Aliases...) {
				if first := slices.IndexFunc(c.Properties, func(other Property) bool { return spelling.Matches(key, other.Name, other.Aliases) }); first != i {
					t.Errorf("%s: %q spells both %s and %s", c.Type, key, c.Properties[first].Name, p.Name)
				}
			}
		}
	}
}

func TestRendering(t *testing.T) {
	components := Components(flow.Registry{Processors: []flow.ProcessorSpec{{
		Type: "Sort", Summary: "Sorts.", Serial: true,
		Properties: []flow.Property{{
			Name: "order", Aliases: []string{"Sort Order"}, Type: flow.Choice, Choices: []string{"up", "down"}, Default: "up", Description: "a|b",
		}},
		Dynamic:       &flow.Property{Name: "*", Expression: true, Description: strings.Repeat("word ", 19) + "more"},
		Relationships: []flow.Relationship{{Name: "complete", Role: flow.Completion, Description: "The end."}},
	}}})
	want := `Sort

Sorts. It needs input. It runs one task at a time.

Properties
  order (up, down; default up)
      a|b
  * (text; expression; you name it)
      ` + strings.Repeat("word ", 17) + `word
      word more

Relationships
  complete
      The end. It may be left unconnected.
`
	if diff := cmp.Diff(want, components[0].Text()); diff != "" {
		t.Error(diff)
	}
	if page, row := Markdown(components), "| `order` | `up`, `down`; default `up` | a\\|b | Sort Order |\n"; !strings.Contains(page, row) {
		t.Errorf("the page lacks the row %s%s", row, page)
	}
}
