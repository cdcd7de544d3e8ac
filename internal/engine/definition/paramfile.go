package definition

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A file that a failed script left empty must not bring in the flow's defaults.
const noParametersHint = "give it a parameter, or leave out --param-file"

// ReadParameters reads values for parameters: a mapping if the file's name ends
// in .yaml, .yml or .json, and otherwise NAME=VALUE lines. The error is Diagnostics.
func ReadParameters(path string) (map[string]string, error) {
	d, values := newDecoder(path, Options{}), map[string]string{}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		d.readMapping(values)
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

func (d *decoder) readMapping(values map[string]string) {
	root := d.parse(noParametersHint)
	if root == nil {
		return
	}
	for _, member := range d.entries(place{node: root, key: root}) {
		if member.kind == nullNode {
			d.fail(member.atKey(), `has no value; give one, or "" for empty text`)
		} else if d.is(member, scalarNode) {
			values[member.name()] = member.text
		}
	}
}

var (
	quotedValue  = regexp.MustCompile(`^\s*(?:"([^"]*)"|'([^']*)')(?:\s+#.*)?$`)
	maybeComment = regexp.MustCompile(`\s#`)
)

func (d *decoder) readAssignments(values map[string]string) {
	for i, line := range d.lines {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		refuse := func(message string) { d.report(position{i + 1, 1}, nil, false, message) }
		name, value, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name = strings.TrimSpace(name)
		_, repeated := values[name]
		switch quoted := quotedValue.FindStringSubmatch(value); {
		case !found || !validParameterName.MatchString(name):
			refuse("expected NAME=VALUE; the name of a YAML or JSON file must end in .yaml or .json")
		case repeated:
			refuse(name + " is given twice; remove one")
		case quoted != nil:
			values[name] = quoted[1] + quoted[2]
		case maybeComment.MatchString(value):
			refuse("the # on this line may start a comment or be part of the value; put the value in quotes")
		default:
			values[name] = strings.TrimSpace(value)
		}
	}
	if len(values) == 0 && len(d.diagnostics) == 0 {
		d.report(position{}, nil, false, "the file is empty; "+noParametersHint)
	}
}
