// Package jsonquery finds parts of JSON documents by JsonPath. A part keeps its
// own text, so no number is rounded and no key moves.
package jsonquery

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

const maxPath = 1024

// Path is a compiled JsonPath. It is safe for concurrent use.
type Path struct {
	query *jsonpath.Path
	// streams says that it is only steps, and perhaps a last wildcard: each.
	streams, each bool
	steps         []spec.Selector
	// definite paths give one value, and the others an array of their matches.
	definite bool
	// length asks for the number of members of what is found.
	length bool
	// unordered says that it goes through objects, whose order the library does not keep.
	unordered bool
}

// Compile takes RFC 9535's syntax, with the liberties of NiFi's library: any name
// after a dot, a dot before a bracket, no leading $, and a final .length().
func Compile(text string) (*Path, error) {
	if text = strings.TrimSpace(text); text == "" || len(text) > maxPath {
		return nil, fmt.Errorf("a JsonPath is text of 1 to %d bytes, such as $.orders[0].id", maxPath)
	}
	p := &Path{streams: true}
	source, counted := strings.CutSuffix(text, ".length()")
	if !strings.HasPrefix(source, "$") {
		source = "$." + source
	}
	var err error
	if p.query, err = jsonpath.Parse(standard(source)); err != nil {
		return nil, fmt.Errorf("%.80q is not a JsonPath of RFC 9535, which has neither =~ and in, nor functions after a dot other than length()", text)
	}
	for _, found := range wholeNumber.FindAllStringSubmatch(standard(source), -1) {
		if n, _ := strconv.ParseFloat(found[1], 64); n >= 1<<53 {
			return nil, fmt.Errorf("a JsonPath filter compares in floating point, which cannot tell %.40s from its neighbours; use QueryRecord", found[1])
		}
	}
	p.length, p.definite = counted, p.query.Query().Singular() != nil
	segments := p.query.Query().Segments()
	for i, segment := range segments {
		if err := p.add(segment, i == len(segments)-1); err != nil {
			return nil, err
		}
	}
	if p.length && !p.definite {
		return nil, errors.New("length() needs a path of names and indexes before it")
	}
	return p, nil
}

func (p *Path) add(segment *spec.Segment, last bool) error {
	selectors := segment.Selectors()
	p.unordered = p.unordered || segment.IsDescendant()
	plain := len(selectors) == 1 && !segment.IsDescendant()
	switch selector := selectors[0].(type) {
	case spec.Name:
		if len(selectors) > 1 {
			return errors.New("several names in one bracket are not supported; use a path for each")
		}
		p.steps = append(p.steps, selector)
	case spec.Index:
		p.steps, plain = append(p.steps, selector), plain && selector >= 0
	case spec.WildcardSelector:
		p.each, p.unordered, plain = true, true, plain && last
	case spec.SliceSelector:
		plain = false
	default:
		p.unordered, plain = true, false
	}
	p.streams = p.streams && plain
	return nil
}

// quoted is text that the patterns below find only to pass over it.
const quoted = `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`

var wholeNumber = regexp.MustCompile(quoted + `|([0-9]+)(?:\.[0-9]+)?`)

// dotted finds dots and what follows them.
var dotted = regexp.MustCompile(quoted + `|[0-9]+\.[0-9]+|(\.\.?)(\[|[^.\[\]()*\s'",=!<>&|]+)`)

// standard puts each name that follows a dot in brackets.
func standard(source string) string {
	return dotted.ReplaceAllStringFunc(source, func(part string) string {
		rest := strings.TrimLeft(part, ".")
		descend := strings.Repeat("..", (len(part)-len(rest))/2)
		switch rest {
		case part:
			return part
		case "[":
			return descend + rest
		}
		return descend + "[" + strconv.Quote(rest) + "]"
	})
}
