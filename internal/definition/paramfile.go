package definition

import (
	"path/filepath"
	"slices"
	"strings"
)

// ReadParameters reads values for parameters: a mapping if the file's name ends
// in .yaml, .yml or .json, and otherwise NAME=VALUE lines.
func ReadParameters(path string) (map[string]string, error) {
	d, values := newDecoder(path, Options{}), map[string]string{}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		if root := d.parse(); root != nil {
			for _, member := range d.entries(place{node: root, key: root}) {
				if d.is(member, scalarNode) {
					values[member.name()] = member.text
				}
			}
		}
	} else if d.readLines() {
		d.readAssignments(values)
	}
	// Any line may hold a secret, so none is shown.
	d.lines = nil
	if diagnostics := d.finish(); len(diagnostics) > 0 {
		return nil, diagnostics
	}
	return values, nil
}

func (d *decoder) readAssignments(values map[string]string) {
	for i, line := range d.lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if last := len(value) - 1; last > 0 && (value[0] == '"' || value[0] == '\'') && strings.IndexByte(value[1:], value[0]) == last-1 {
			value = value[1:last]
		}
		if _, repeated := values[name]; repeated {
			d.report(position{i + 1, 1}, nil, false, name+" is given twice; remove one")
		} else if !found || !validParameterName.MatchString(name) {
			d.report(position{i + 1, 1}, nil, false, "expected NAME=VALUE; the name of a YAML or JSON file must end in .yaml or .json")
		} else {
			values[name] = value
		}
	}
}
