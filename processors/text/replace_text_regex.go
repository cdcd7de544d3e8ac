package text

import (
	"bufio"
	"regexp"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/language/expression"
)

// regexReplacement keeps what the flow's author wrote apart from what expressions give.
type regexReplacement struct {
	search, replacement []*expression.Template
	// pattern is nil if it depends on the flowfile.
	pattern *expression.Pattern
}

func compileRegexReplacement(search, replacement string) (*regexReplacement, []flow.Finding) {
	// The engine has compiled both.
	r := &regexReplacement{}
	r.search, _ = expression.Parts(search)
	r.replacement, _ = expression.Parts(replacement)
	pattern, err := r.compile(func(*expression.Template) (string, error) { return "x", nil })
	if err != nil {
		return nil, []flow.Finding{{Property: "search_value", Message: err.Error()}}
	}
	if len(r.search) == 1 {
		r.pattern = pattern
	}
	return r, nil
}

func (r *regexReplacement) compile(evaluate func(*expression.Template) (string, error)) (*expression.Pattern, error) {
	var source strings.Builder
	for _, part := range r.search {
		text, constant := part.Constant()
		if !constant {
			result, err := evaluate(part)
			if err != nil {
				return nil, err
			}
			text = regexp.QuoteMeta(result)
		}
		source.WriteString(text)
	}
	return expression.CompileJavaPattern(source.String())
}

func (r *regexReplacement) editFor(file *flow.FlowFile) (_ edit, err error) {
	pattern := r.pattern
	if pattern == nil {
		pattern, err = r.compile(func(part *expression.Template) (string, error) { return part.Evaluate(file) })
	}
	return edit{search: func(out *bufio.Writer, text []byte) error {
		return replaceEach(out, text, pattern, func(m match) error {
			for _, part := range r.replacement {
				written, constant := part.Constant()
				if constant {
					m.expand(out, written)
					continue
				}
				result, err := part.Evaluate(withGroups{file, m})
				if err != nil {
					return err
				}
				_, _ = out.WriteString(result)
			}
			return nil
		})
	}}, err
}

func replaceEach(out *bufio.Writer, text []byte, pattern *expression.Pattern, replace func(match) error) error {
	done := 0
	for bounds := range pattern.Matches(string(text)) {
		_, _ = out.Write(text[done:bounds[0]])
		if err := replace(match{text, bounds}); err != nil {
			return err
		}
		done = bounds[1]
	}
	_, err := out.Write(text[done:])
	return err
}

type match struct {
	text   []byte
	bounds []int
}

func (m match) has(group int) bool { return 0 <= group && group < len(m.bounds)/2 }

// group is nil for one that took no part in the match.
func (m match) group(n int) []byte {
	if !m.has(n) || m.bounds[2*n] < 0 {
		return nil
	}
	return m.text[m.bounds[2*n]:m.bounds[2*n+1]]
}

// expand writes a replacement in Java's spelling. As in NiFi, a dollar that names no group is plain text.
func (m match) expand(out *bufio.Writer, replacement string) {
	for i := 0; i < len(replacement); i++ {
		group, end := 0, i+1
		for replacement[i] == '$' && end < len(replacement) && replacement[end]-'0' <= 9 && m.has(group*10+int(replacement[end]-'0')) {
			group, end = group*10+int(replacement[end]-'0'), end+1
		}
		if end > i+1 {
			_, _ = out.Write(m.group(group))
			i = end - 1
			continue
		}
		if replacement[i] == '\\' && end < len(replacement) {
			i++
		}
		_ = out.WriteByte(replacement[i])
	}
}

// withGroups shows a match's groups to an expression, as the attributes $0, $1 and so on.
type withGroups struct {
	*flow.FlowFile
	match match
}

func (w withGroups) Attribute(name string) (string, bool) {
	if digits, ok := strings.CutPrefix(name, "$"); ok {
		if n, err := strconv.Atoi(digits); err == nil && w.match.has(n) {
			return string(w.match.group(n)), w.match.group(n) != nil
		}
	}
	return w.FlowFile.Attribute(name)
}
