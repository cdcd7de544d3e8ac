package nifi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
)

// manual lists in Markdown the types that import, with their differences.
func manual(registry flow.Registry) string {
	var page strings.Builder
	all := slices.DeleteFunc(declarations(registry), func(d *declaration) bool { return d.nifi.Types == nil })
	slices.SortFunc(all, func(a, b *declaration) int { return cmp.Compare(a.name, b.name) })
	var same, alike []string
	for i, d := range all {
		heading := d.name
		if !slices.Equal(d.nifi.Types, []string{d.name}) {
			heading += " (from " + strings.Join(d.nifi.Types, ", ") + ")"
		}
		if d.nifi.Differences == nil {
			same = append(same, heading)
			continue
		}
		// A type and its Record form share their list.
		if alike = append(alike, heading); i+1 == len(all) || !slices.Equal(d.nifi.Differences, all[i+1].nifi.Differences) {
			page.WriteString("### " + strings.Join(alike, ", ") + "\n\n- " + strings.Join(d.nifi.Differences, "\n- ") + "\n\n")
			alike = nil
		}
	}
	if same != nil {
		page.WriteString("### With no known difference\n\n- " + strings.Join(same, "\n- ") + "\n")
	}
	return strings.TrimSpace(page.String()) + "\n"
}
