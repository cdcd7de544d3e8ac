package expression

import "strings"

// Parts compiles text as a row of templates, each either constant or one
// expression, for a caller to whom the author's text and a result mean different things.
func Parts(source string) (parts []*Template, err error) {
	if _, err := Compile(source); err != nil {
		return nil, err
	}
	var pieces []string
	p, start := parser{source: source}, 0
	for {
		before, _, found := strings.Cut(source[p.at:], "${")
		if !found {
			break
		}
		dollars := p.at + len(strings.TrimRight(before, "$"))
		escaped := (p.at+len(before)-dollars)%2 == 1
		if p.at += len(before) + len("${"); !escaped {
			if _, err := p.expression(); err != nil {
				return nil, err
			}
			pieces, start = append(pieces, source[start:dollars], source[dollars:p.at]), p.at
		}
	}
	for _, piece := range append(pieces, source[start:]) {
		part, err := Compile(piece)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}
