package jsonquery

import (
	"bytes"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Find returns what the path selects, or nil if it names something that is not there.
// A path that may match several values gives an array of them.
func (p *Path) Find(document []byte) (jsontext.Value, error) {
	return p.Read(bytes.NewReader(document))
}

// Read is Find on a stream, all of which it checks.
func (p *Path) Read(content io.Reader) (found jsontext.Value, err error) {
	s := openStream(content)
	if !p.streams {
		return p.search(s)
	}
	err = s.document(p.steps, func() (err error) {
		switch {
		case !p.each && !p.length:
			found, err = s.ReadValue()
			found = found.Clone()
		case !s.atContainer():
			err = s.SkipValue()
		case p.length:
			found, err = s.count()
		default:
			var matches array
			err = s.members(matches.add)
			found = matches.value()
		}
		return err
	})
	return found, err
}

func (s *stream) count() (jsontext.Value, error) {
	var count int64
	err := s.members(func(jsontext.Value) error { count++; return nil })
	return strconv.AppendInt(nil, count, 10), err
}

// array gathers matches.
type array struct{ text []byte }

func (a *array) add(match jsontext.Value) error {
	if len(a.text)+len(match) > MaxValue {
		return errTooLarge
	}
	a.text = append(append(a.text, ','), match...)
	return nil
}

func (a *array) value() jsontext.Value {
	if a.text == nil {
		return jsontext.Value("[]")
	}
	a.text[0] = '['
	return append(a.text, ']')
}

// Text spells a value as NiFi does: a string without its quotes, and anything else as compact JSON.
func Text(value jsontext.Value) string {
	if value.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, value) // a decoder has checked it
		return string(text)
	}
	compact := value.Clone()
	_ = compact.Compact() // likewise
	return string(compact)
}
