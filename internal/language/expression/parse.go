package expression

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	blanks     = " \t\r\n"
	delimiters = blanks + `${}()[],:;/*'"#`
)

// parser reads this grammar, with blanks and # comments between tokens:
//
//	template   = { text | expression }
//	expression = "${" subject { ":" call } "}"
//	subject    = name | string | expression | call
//	call       = name "(" [ argument { "," argument } ] ")"
//	argument   = string | number | "true" | "false" | "null" | expression
//
// A subject other than a call gives the name of an attribute. The inside of a
// string is a template too.
type parser struct {
	source string
	at     int
	depth  int
}

func (p *parser) errorf(format string, args ...any) error {
	return fmt.Errorf("character %d: %w", utf8.RuneCountInString(p.source[:p.at])+1, fmt.Errorf(format, args...))
}

func (p *parser) expected(what string) error {
	if p.at == len(p.source) {
		return p.errorf("expected %s, but the text ends; write $${ for a plain ${", what)
	}
	found, _ := utf8.DecodeRuneInString(p.source[p.at:])
	return p.errorf("expected %s, not %q", what, found)
}

func (p *parser) template() (operand, error) {
	var parts []operand
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			parts = append(parts, operand{literal: text(plain.String())})
			plain.Reset()
		}
	}
	for {
		before, _, found := strings.Cut(p.source[p.at:], "${")
		if !found {
			plain.WriteString(before)
			flush()
			return concatenation(parts), nil
		}
		// In a run of dollars before a brace, each pair is one plain dollar.
		earlier := len(before) - len(strings.TrimRight(before, "$"))
		plain.WriteString(before[:len(before)-earlier/2])
		p.at += len(before) + len("${")
		if earlier%2 == 1 {
			plain.WriteByte('{')
			continue
		}
		flush()
		part, err := p.expression()
		if err != nil {
			return operand{}, err
		}
		parts = append(parts, part)
	}
}

// expression reads what follows "${".
func (p *parser) expression() (operand, error) {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		return operand{}, p.errorf("expressions may nest at most %d deep", maxDepth)
	}
	start := *p
	subject, calls, err := p.subject()
	if err != nil {
		return operand{}, err
	}
	for p.take(":") {
		name := p.word()
		if name == "" {
			return operand{}, p.expected("a function")
		}
		next, err := p.call(name, true)
		if err != nil {
			return operand{}, err
		}
		calls = append(calls, next)
	}
	if !p.take("}") {
		return operand{}, p.expected(`":" or "}"`)
	}
	if len(calls) == 0 || calls[0].step != nil {
		return chain(subject, calls), nil
	}
	selected, err := selection(calls[0], calls[1:])
	if err != nil {
		return operand{}, start.errorf("%s: %w", calls[0].name, err)
	}
	return selected, nil
}

func (p *parser) subject() (operand, []call, error) {
	if p.take("${") {
		inner, err := p.expression()
		return attribute(inner), nil, err
	}
	if p.sees(`'`) || p.sees(`"`) {
		name, err := p.stringTemplate()
		return attribute(name), nil, err
	}
	name := p.word()
	switch {
	case name == "":
		return operand{}, nil, p.expected("an attribute or a function")
	case p.sees("("):
		first, err := p.call(name, false)
		return operand{}, []call{first}, err
	case name[0] >= '0' && name[0] <= '9':
		return operand{}, nil, p.errorf("a name that starts with a digit needs quotes; for a number, write literal(%s)", name)
	}
	return attribute(operand{literal: text(name)}), nil, nil
}

func (p *parser) call(name string, hasSubject bool) (call, error) {
	start := *p
	start.at = strings.LastIndex(p.source[:p.at], name)
	function, err := lookUp(name, hasSubject)
	if err != nil {
		return call{}, start.errorf("%w", err)
	}
	if !p.take("(") {
		return call{}, p.expected(`"(" after ` + name)
	}
	var args []operand
	for !p.take(")") {
		if len(args) > 0 && !p.take(",") {
			return call{}, p.expected(`"," or ")"`)
		}
		arg, err := p.argument()
		if err != nil {
			return call{}, err
		}
		args = append(args, arg)
	}
	if len(args) < function.least || len(args) > function.most {
		return call{}, start.errorf("%s takes %s, not %d", name, function.arity(), len(args))
	}
	step, err := function.bind(args)
	if err != nil {
		return call{}, start.errorf("%s: %w", name, err)
	}
	return call{name, args, step}, nil
}

func (p *parser) argument() (operand, error) {
	if p.take("${") {
		return p.expression()
	}
	if p.sees(`'`) || p.sees(`"`) {
		return p.stringTemplate()
	}
	word := p.word()
	switch word {
	case "":
		return operand{}, p.expected("an argument")
	case "true", "false":
		return operand{literal: boolean(word == "true")}, nil
	case "null":
		return operand{}, nil
	}
	p.at -= len(word)
	number, err := text(word).number()
	switch {
	case err != nil:
		return operand{}, p.errorf("%w", err)
	case number.isNull():
		return operand{}, p.errorf("write '%.40[1]s' for text, or ${%.40[1]s} for an attribute", word)
	}
	p.at += len(word)
	return operand{literal: number}, nil
}

func (p *parser) stringTemplate() (operand, error) {
	start := *p
	source, err := p.quoted()
	if err != nil {
		return operand{}, err
	}
	inner := parser{source: source, depth: p.depth}
	content, err := inner.template()
	switch {
	case err != nil:
		return operand{}, start.errorf("in this string, %w", err)
	case content.compute == nil:
		return content, nil
	}
	// A string is text even where its expression is null.
	return concatenation([]operand{content, {}}), nil
}

// quoted reads a string. A backslash that escapes nothing stays, for regular expressions.
func (p *parser) quoted() (string, error) {
	var content strings.Builder
	for i := p.at + 1; i < len(p.source) && p.source[i] != '\n'; i++ {
		c := p.source[i]
		if c == p.source[p.at] {
			p.at = i + 1
			return content.String(), nil
		}
		if c == '\\' && i+1 < len(p.source) {
			if escape := strings.IndexByte(`"'\nrt`, p.source[i+1]); escape >= 0 {
				c = "\"'\\\n\r\t"[escape]
				i++
			}
		}
		content.WriteByte(c)
	}
	return "", p.errorf("this string is not closed on its line")
}

func (p *parser) word() string {
	p.skipBlanks()
	start := p.at
	for p.at < len(p.source) && strings.IndexByte(delimiters, p.source[p.at]) < 0 {
		p.at++
	}
	return p.source[start:p.at]
}

func (p *parser) sees(token string) bool {
	p.skipBlanks()
	return strings.HasPrefix(p.source[p.at:], token)
}

func (p *parser) take(token string) bool {
	if !p.sees(token) {
		return false
	}
	p.at += len(token)
	return true
}

func (p *parser) skipBlanks() {
	for {
		rest := strings.TrimLeft(p.source[p.at:], blanks)
		p.at = len(p.source) - len(rest)
		if !strings.HasPrefix(rest, "#") || strings.HasPrefix(rest, "#{") {
			return
		}
		comment, _, _ := strings.Cut(rest, "\n")
		p.at += len(comment)
	}
}
