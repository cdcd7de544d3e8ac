// Package recordpath reads and updates rows by the common part of NiFi's RecordPath.
// No error of it quotes a value of a row, since that may be one that was to be masked.
package recordpath

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/language/expression"
	"github.com/levada-flow/levada/internal/table/value"
)

// Limits on a path.
const (
	maxSource = 16 << 10
	maxDepth  = 32
)

// Path is a literal, a call, or steps to fields. It is safe for concurrent use.
type Path struct {
	literal *record.Value

	name     string
	function function
	args     []*Path
	// template does the work of a function that Expression Language has too.
	template *expression.Template

	absolute bool
	steps    []step
}

type axis uint8

const (
	child axis = iota
	everyChild
	descendant
	parent
	items
	everyItem
	filter
)

type step struct {
	axis axis
	name string
	// ranges are the first and the last of some items. Those below zero count from the end.
	ranges    [][2]int
	condition *Path
}

// parser reads this grammar, with blanks between tokens:
//
//	condition = term [ ( "=" | "!=" | "<" | "<=" | ">" | ">=" ) term ]
//	term      = string | number | name "(" condition { "," condition } ")" | path
//	path      = ( "." | ".." | step ) { step | "[" bracket "]" }
//	step      = "/" ( name | string | "*" | "." | ".." ) | "//" ( name | string )
//	bracket   = "*" | string | range { "," range } | condition
//	range     = integer [ ".." integer ]
type parser struct {
	rest  string
	depth int
}

var (
	bareName   = regexp.MustCompile(`^[^/\[\]*"',\s=!?<>()0-9.-][^/\[\]*"',\s=!?<>()]*`)
	number     = regexp.MustCompile(`^-?\d+(?:\.\d+)?`)
	itemRanges = regexp.MustCompile(`^(?:\s*-?\d{1,9}\s*(?:\.\.\s*-?\d{1,9}\s*)?,)*\s*-?\d{1,9}\s*(?:\.\.\s*-?\d{1,9}\s*)?\]`)
)

// Compile checks the syntax, the functions and their literal arguments.
func Compile(source string) (*Path, error) {
	if len(source) > maxSource || !utf8.ValidString(source) {
		return nil, fmt.Errorf("a RecordPath is UTF-8 text of at most %d KiB", maxSource>>10)
	}
	p := &parser{rest: source}
	path, err := p.condition()
	if p.skipBlanks(); err == nil && p.rest != "" {
		err = p.expected("the end")
	}
	if err != nil {
		return nil, fmt.Errorf("character %d of the RecordPath: %w", utf8.RuneCountInString(source[:len(source)-len(p.rest)])+1, err)
	}
	return path, nil
}

// CompileTarget is Compile for a path that says which fields to set.
func CompileTarget(source string) (*Path, error) {
	path, err := Compile(source)
	switch {
	case err != nil:
		return nil, err
	case !path.absolute || len(path.steps) == 0 || path.steps[0].axis > descendant:
		return nil, errors.New("the path must start with a field to set, such as /email")
	case slices.ContainsFunc(path.steps, func(s step) bool { return s.axis == parent }):
		return nil, errors.New("the path of a field to set may have .. only inside brackets")
	}
	return path, nil
}

// IsLiteral reports that it is only a string or a number.
func (p *Path) IsLiteral() bool { return p.literal != nil }

func (p *parser) expected(what string) error {
	if p.rest == "" {
		return fmt.Errorf("expected %s, but the text ends", what)
	}
	return fmt.Errorf("expected %s, not %.12q", what, p.rest)
}

func (p *parser) skipBlanks() { p.rest = strings.TrimLeft(p.rest, " \t\r\n\f") }

func (p *parser) take(token string) (found bool) {
	p.skipBlanks()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) match(pattern *regexp.Regexp) string {
	p.skipBlanks()
	found := pattern.FindString(p.rest)
	p.rest = p.rest[len(found):]
	return found
}

func (p *parser) condition() (*Path, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, fmt.Errorf("it may nest at most %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	left, err := p.term()
	if err != nil {
		return nil, err
	}
	for _, operator := range []string{"=", "!=", "<=", "<", ">=", ">"} {
		if p.take(operator) {
			right, err := p.term()
			if err != nil {
				return nil, err
			}
			return newCall(operator, []*Path{left, right})
		}
	}
	return left, nil
}

func (p *parser) term() (*Path, error) {
	if text, found, err := p.quoted(); found {
		return &Path{literal: new(value.Text(text))}, err
	}
	if digits := p.match(number); digits != "" {
		literal, ok := value.Parse(record.Int, []byte(digits))
		if !ok {
			literal, _ = value.Parse(record.Decimal, []byte(digits))
		}
		return &Path{literal: &literal}, nil
	}
	name := p.match(bareName)
	switch {
	case name == "":
		return p.path()
	case !p.take("("):
		return nil, fmt.Errorf("write /%.40[1]s for a field, or '%.40[1]s' for text", name)
	}
	var args []*Path
	for !p.take(")") {
		if len(args) > 0 && !p.take(",") {
			return nil, p.expected(`"," or ")"`)
		}
		arg, err := p.condition()
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return newCall(name, args)
}

func (p *parser) path() (*Path, error) {
	path := &Path{absolute: strings.HasPrefix(p.rest, "/")}
	if p.take("..") {
		path.steps = []step{{axis: parent}}
	} else if !path.absolute && !p.take(".") {
		return nil, p.expected("a path, a function, a string or a number")
	}
	for {
		var next step
		var err error
		switch {
		case p.take("["):
			next, err = p.bracket()
		case p.take("//"):
			next, err = p.named(descendant)
		case !p.take("/"):
			return path, nil
		case p.take(".."):
			next.axis = parent
		case p.take("."):
			continue
		case p.take("*"):
			next.axis = everyChild
		default:
			next, err = p.named(child)
		}
		if err != nil {
			return nil, err
		}
		path.steps = append(path.steps, next)
	}
}

func (p *parser) named(axis axis) (step, error) {
	name, found, err := p.quoted()
	if !found {
		name = p.match(bareName)
	}
	if name == "" && err == nil {
		err = p.expected("a field's name, in quotes if it has a blank or starts with a digit")
	}
	return step{axis: axis, name: name}, err
}

// bracket reads what follows "[".
func (p *parser) bracket() (s step, err error) {
	if list := p.match(itemRanges); list != "" {
		for item := range strings.SplitSeq(strings.TrimSuffix(list, "]"), ",") {
			from, to, spans := strings.Cut(item, "..")
			if !spans {
				to = from
			}
			first, _ := strconv.Atoi(strings.TrimSpace(from))
			last, _ := strconv.Atoi(strings.TrimSpace(to))
			s.ranges = append(s.ranges, [2]int{first, last})
		}
		s.axis = items
		return s, nil
	}
	if s.axis = everyItem; !p.take("*") {
		switch s.condition, err = p.condition(); {
		case err != nil:
			return s, err
		case s.condition.IsLiteral() && s.condition.literal.Kind == record.String:
			s = step{axis: child, name: string(s.condition.literal.Bytes)}
		case !s.condition.function.tests:
			return s, errors.New("brackets hold an index, a quoted key or a condition such as isEmpty(.) or . = 'x'")
		default:
			s.axis = filter
		}
	}
	if !p.take("]") {
		return s, p.expected(`"]"`)
	}
	return s, nil
}

// quoted reads a string. As in NiFi, other backslashes stay, even two in a row, for regular expressions.
func (p *parser) quoted() (text string, found bool, err error) {
	if p.skipBlanks(); p.rest == "" || p.rest[0] != '\'' && p.rest[0] != '"' {
		return "", false, nil
	}
	var content []byte
	for i := 1; i < len(p.rest); i++ {
		c := p.rest[i]
		if c == p.rest[0] {
			p.rest = p.rest[i+1:]
			return string(content), true, nil
		}
		if c == '\\' && i+1 < len(p.rest) {
			i++
			if escape := strings.IndexByte(`"'nrt`, p.rest[i]); escape >= 0 {
				c = "\"'\n\r\t"[escape]
			} else {
				content, c = append(content, c), p.rest[i]
			}
		}
		content = append(content, c)
	}
	return "", true, errors.New("this string is not closed")
}
