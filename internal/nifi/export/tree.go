package export

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html/charset"
)

// element is a part of a JSON or an XML document. A JSON array is its items
// under one repeated name, which is how a template writes a list. Null is left out.
// The methods take a nil element for an empty one.
type element struct {
	name, value string
	children    []*element
}

// first returns the first child that has the earliest of the names.
func (e *element) first(names ...string) *element {
	for _, name := range names {
		if found := e.all(name); len(found) > 0 {
			return found[0]
		}
	}
	return nil
}

func (e *element) members() []*element {
	if e == nil {
		return nil
	}
	return e.children
}

func (e *element) all(name string) (found []*element) {
	for _, child := range e.members() {
		if child.name == name {
			found = append(found, child)
		}
	}
	return found
}

func (e *element) text(names ...string) string {
	if found := e.first(names...); found != nil {
		return found.value
	}
	return ""
}

func (e *element) word(names ...string) string { return strings.TrimSpace(e.text(names...)) }

func (e *element) texts(name string) (texts []string) {
	for _, child := range e.all(name) {
		if child.value != "" {
			texts = append(texts, child.value)
		}
	}
	return texts
}

// budget holds a document to the limits.
type budget struct{ elements int }

func (b *budget) spend(depth int) error {
	switch b.elements++; {
	case depth > maxNesting:
		return fmt.Errorf("it nests more than %d levels deep", maxNesting)
	case b.elements > maxElements:
		return fmt.Errorf("it has more than %d values; export its process groups one by one", maxElements)
	}
	return nil
}

func parseJSON(data []byte) (*element, error) {
	decoder, limits, top := jsontext.NewDecoder(bytes.NewReader(data)), &budget{}, &element{}
	err := readJSON(decoder, limits, top, "")
	if err == nil {
		if _, end := decoder.ReadToken(); !errors.Is(end, io.EOF) {
			err = errors.New("more text follows the end of its JSON")
		}
	}
	// The library's message may quote the file, and so a password.
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.ByteOffset), len(data))], []byte("\n"))
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("its JSON is cut short; export it again")
		case errors.Is(err, jsontext.ErrDuplicateName):
			return nil, fmt.Errorf("its JSON repeats a key on line %d", line)
		}
		return nil, fmt.Errorf("its JSON is malformed on line %d", line)
	}
	return top.first(""), err
}

func readJSON(decoder *jsontext.Decoder, limits *budget, parent *element, name string) error {
	token, err := decoder.ReadToken()
	if err = errors.Join(err, limits.spend(decoder.StackDepth())); err != nil {
		return err
	}
	switch token.Kind() {
	case 'n':
		return nil
	case '[':
		for decoder.PeekKind() != ']' {
			if err := readJSON(decoder, limits, parent, name); err != nil {
				return err
			}
		}
	case '{':
		object := &element{name: name}
		parent.children = append(parent.children, object)
		for decoder.PeekKind() != '}' {
			key, err := decoder.ReadToken()
			if err == nil {
				err = readJSON(decoder, limits, object, key.String())
			}
			if err != nil {
				return err
			}
		}
	default:
		parent.children = append(parent.children, &element{name: name, value: token.String()})
		return nil
	}
	_, err = decoder.ReadToken()
	return err
}

// parseXML expands no entity that the document declares.
func parseXML(data []byte, decoded bool) (*element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if decoded || strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil
		}
		return charset.NewReaderLabel(label, input)
	}
	limits, open := &budget{}, []*element{{}}
	var text []byte
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(open[0].children) == 1 {
			return open[0].children[0], nil
		} else if err != nil {
			line, _ := decoder.InputPos()
			if strings.Contains(err.Error(), "unexpected EOF") {
				return nil, errors.New("its XML is cut short; export it again")
			}
			return nil, fmt.Errorf("its XML is malformed on line %d", line)
		}
		switch current := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			if err := limits.spend(len(open)); err != nil {
				return nil, err
			}
			child := &element{name: token.Name.Local}
			current.children, open, text = append(current.children, child), append(open, child), text[:0]
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			if open = open[:len(open)-1]; current.children == nil {
				current.value = string(text)
			}
		}
	}
}
