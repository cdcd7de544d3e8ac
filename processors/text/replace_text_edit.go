package text

import (
	"bufio"
	"bytes"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
)

// edit is what ReplaceText does to each line of one flowfile, or to the whole.
type edit struct {
	// search is nil where the text is only surrounded, or dropped.
	search        func(out *bufio.Writer, text []byte) error
	before, after string
	drops         bool
}

func (r *replacer) editFor(file *flow.FlowFile) (edit, error) {
	if r.regex != nil {
		return r.regex.editFor(file)
	}
	config, err := r.config.For(file)
	replacement := config.Text("replacement_value")
	switch config.Text("replacement_strategy") {
	case "literal_replace":
		return edit{search: literal([]byte(config.Text("search_value")), replacement)}, err
	case "substitute_variables":
		return edit{search: substitution(file)}, err
	case "prepend":
		return edit{before: replacement}, err
	case "append":
		return edit{after: replacement}, err
	case "surround":
		return edit{before: config.Text("text_to_prepend"), after: config.Text("text_to_append")}, err
	}
	// As in NiFi, the pattern .* means always_replace.
	return edit{before: replacement, drops: true}, err
}

// surround keeps the line break last.
func (e edit) surround(out *bufio.Writer, line []byte) {
	text := bytes.TrimRight(line, "\r\n")
	if _, _ = out.WriteString(e.before); !e.drops {
		_, _ = out.Write(text)
	}
	_, _ = out.WriteString(e.after)
	_, _ = out.Write(line[len(text):])
}

func literal(old []byte, replacement string) func(*bufio.Writer, []byte) error {
	return func(out *bufio.Writer, text []byte) error {
		for len(old) > 0 {
			before, after, found := bytes.Cut(text, old)
			if !found {
				break
			}
			_, _ = out.Write(before)
			_, _ = out.WriteString(replacement)
			text = after
		}
		_, err := out.Write(text)
		return err
	}
}

// variable is ${name} or ${name:-default}. Another dollar before it makes it plain text.
var variable, _ = expression.CompilePattern(`\$(\$?)\{([^{}]*?)(?::-([^{}]*))?\}`)

func substitution(file *flow.FlowFile) func(*bufio.Writer, []byte) error {
	return func(out *bufio.Writer, text []byte) error {
		return replaceEach(out, text, variable, func(m match) error {
			value, found := file.Attribute(string(m.group(2)))
			switch {
			case len(m.group(1)) > 0:
				value = string(m.group(0)[1:])
			case !found && m.group(3) != nil:
				value = string(m.group(3))
			case !found:
				value = string(m.group(0))
			}
			_, err := out.WriteString(value)
			return err
		})
	}
}
