package definition

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// Diagnostic is one problem of a file. It holds no secret.
type Diagnostic struct {
	File string `json:"file"`
	// Line and Column count characters from 1. They are 0 for the file as a whole.
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning"`
	// excerpt is the source line with a caret under it, or empty.
	excerpt string
}

func (d Diagnostic) String() string {
	where, severity, path := d.File, "error", ""
	if d.Line > 0 {
		where = fmt.Sprintf("%s:%d:%d", d.File, d.Line, d.Column)
	}
	if d.Warning {
		severity = "warning"
	}
	if d.Path != "" {
		path = d.Path + ": "
	}
	return fmt.Sprintf("%s: %s: %s%s%s", where, severity, path, d.Message, d.excerpt)
}

// Diagnostics is an error that lists several, in the order of the file.
type Diagnostics []Diagnostic

func (d Diagnostics) Error() string {
	texts := make([]string, len(d))
	for i, diagnostic := range d {
		texts[i] = diagnostic.String()
	}
	return strings.Join(texts, "\n")
}

// Errors counts those that are not warnings.
func (d Diagnostics) Errors() int {
	count := 0
	for _, diagnostic := range d {
		if !diagnostic.Warning {
			count++
		}
	}
	return count
}

func (d *decoder) report(at position, path []string, warning bool, message string) {
	d.diagnostics = append(d.diagnostics, Diagnostic{
		File: d.file, Line: at.line, Column: at.column, Path: strings.Join(path, "."), Message: message, Warning: warning,
	})
}

// finish orders the diagnostics and adds their source lines, now that every
// secret is known.
func (d *decoder) finish() Diagnostics {
	slices.SortStableFunc(d.diagnostics, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	d.diagnostics = slices.Compact(d.diagnostics)
	shown, redactor := map[int][]rune{}, redact.New(d.secrets)
	if len(d.diagnostics) > 0 {
		d.hideSuspectLines(redactor)
	}
	for i := range d.diagnostics {
		diagnostic := &d.diagnostics[i]
		diagnostic.Message = printable(redact.Passwords(redactor.Text(diagnostic.Message)))
		diagnostic.Path = fmt.Sprintf("%.200s", printable(redact.Passwords(diagnostic.Path)))
		if line := diagnostic.Line; line > 0 && line <= len(d.lines) && !d.hidden[line] {
			if shown[line] == nil {
				shown[line] = []rune(printable(d.lines[line-1]))
			}
			diagnostic.excerpt = excerpt(shown[line], line, diagnostic.Column)
		}
	}
	return d.diagnostics
}

// hideSuspectLines hides the lines that look as if they held a secret, and what
// is indented under them. It needs no parsed file, so it covers syntax errors.
func (d *decoder) hideSuspectLines(redactor redact.Redactor) {
	var keys []string
	for _, property := range d.secretProperties() {
		for _, name := range append([]string{property.Name}, property.Aliases...) {
			keys = append(keys, strings.ReplaceAll(spelling.Snake(name), "_", "[-_. ]?"))
		}
	}
	if d.parameters == nil {
		keys = append(keys, "parameters")
	}
	slices.Sort(keys)
	suspect := regexp.MustCompile(`passw|secret|token|hook|\b(` + strings.Join(append(slices.Compact(keys), "pwd"), "|") + `)["']?\s*[:=]`)
	under := -1
	for i, line := range d.lines {
		content := strings.TrimLeft(line, " ")
		indent, blank := len(line)-len(content), content == "" || content[0] == '#' || content[0] == '\t'
		if !blank && indent <= under {
			under = -1
		}
		matches := suspect.MatchString(strings.ToLower(content))
		if matches && !blank && under < 0 {
			under = indent
		}
		if matches || under >= 0 || redact.HasPassword(line) || redactor.Text(line) != line {
			d.hidden[i+1] = true
		}
	}
}

func (d *decoder) secretProperties() []flow.Property {
	var properties []flow.Property
	for _, spec := range d.Registry.Services {
		properties = append(properties, spec.Properties...)
	}
	for _, spec := range d.Registry.Processors {
		properties = append(properties, spec.Properties...)
	}
	return slices.DeleteFunc(properties, func(property flow.Property) bool { return !property.Secret })
}

// hide keeps the lines that a node stands on out of the diagnostics.
func (d *decoder) hide(n *node) {
	d.hidden[n.line] = true
	for _, child := range slices.Concat(n.keys, n.values) {
		d.hide(child)
	}
}

func excerpt(source []rune, line, column int) string {
	const width = 120
	caret := min(max(column-1, 0), len(source))
	start := max(0, min(caret-width/2, len(source)-width))
	text := strings.TrimRight(string(source[start:min(start+width, len(source))]), " ")
	if text == "" {
		return ""
	}
	return fmt.Sprintf("\n%5d | %s\n      | %*s", line, text, caret-start+1, "^")
}

// printable keeps control characters away from the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
