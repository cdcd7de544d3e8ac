package jsonquery

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/theory/jsonpath/spec"
)

// MaxValue bounds a value that is found, and any one string of a document.
const MaxValue = 16 << 20

var (
	errTooLarge = fmt.Errorf("a JSON value is larger than the limit of %d MiB", MaxValue>>20)
	errMore     = errors.New("more follows the first JSON value; for JSON lines, use a record processor with JsonTreeReader")
)

// stream walks a document in bounded memory.
type stream struct {
	*jsontext.Decoder
	source io.Reader
	// base is where the decoder's input starts in the content, and read how much it has had.
	base, read int64
	// values counts towards maxValues.
	values int
}

func newStream(source io.Reader, base int64) *stream {
	s := &stream{source: source, base: base}
	// The check for duplicates would remember every name of an object.
	s.Decoder = jsontext.NewDecoder(s, jsontext.AllowDuplicateNames(true))
	return s
}

var byteOrderMark = []byte("\ufeff")

func openStream(content io.Reader) *stream {
	buffered := bufio.NewReader(content)
	skipped := 0
	if start, _ := buffered.Peek(len(byteOrderMark)); bytes.Equal(start, byteOrderMark) {
		skipped, _ = buffered.Discard(len(byteOrderMark))
	}
	return newStream(buffered, int64(skipped))
}

// Read feeds the decoder, which holds all that it has not consumed.
func (s *stream) Read(p []byte) (int, error) {
	room := MaxValue + 1 - (s.read - s.InputOffset())
	if room <= 0 {
		return 0, errTooLarge
	}
	n, err := s.source.Read(p[:min(int64(len(p)), room)])
	s.read += int64(n)
	return n, err
}

// more reports that the open array or object has another member. A fault shows in the next read.
func (s *stream) more() bool { return s.PeekKind() != ']' && s.PeekKind() != '}' }

// follow reads a whole value, and has visit read the part that the steps lead to, if there is one.
func (s *stream) follow(steps []spec.Selector, visit func() error) error {
	if len(steps) == 0 {
		return visit()
	}
	name, byName := steps[0].(spec.Name)
	if kind := s.PeekKind(); byName && kind != '{' || !byName && kind != '[' {
		return s.SkipValue()
	}
	_, err := s.ReadToken()
	for index, seen := 0, false; err == nil && s.more(); index++ {
		wanted := steps[0] == spec.Index(index)
		if byName {
			key, err := s.ReadToken()
			if err != nil {
				return err
			}
			wanted = key.String() == string(name)
		}
		switch {
		case wanted && seen:
			err = fmt.Errorf("an object has the name %q twice", string(name))
		case wanted:
			seen, err = true, s.follow(steps[1:], visit)
		default:
			err = s.SkipValue()
		}
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

// document is follow on all that the stream holds.
func (s *stream) document(steps []spec.Selector, visit func() error) error {
	if err := s.follow(steps, visit); err != nil {
		return s.explain(err)
	}
	if _, err := s.ReadToken(); err != io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		return errMore
	}
	return nil
}

func (s *stream) explain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the content is not JSON in UTF-8: at byte %d: %w", s.base+syntax.ByteOffset, syntax.Err)
	}
	switch {
	case errors.Is(err, errTooLarge):
		return errTooLarge
	case errors.Is(err, io.EOF):
		return errors.New("the content is empty, and not JSON")
	}
	return err
}

// member reads the next member of the open array or object, which is valid until the next read.
func (s *stream) member(named bool) (jsontext.Value, error) {
	if named {
		if _, err := s.ReadToken(); err != nil {
			return nil, err
		}
	}
	return s.ReadValue()
}

// members reads the array or the object that comes next.
func (s *stream) members(visit func(jsontext.Value) error) error {
	open, err := s.ReadToken()
	for named := open.Kind() == '{'; err == nil && s.more(); {
		var member jsontext.Value
		if member, err = s.member(named); err == nil {
			err = visit(member)
		}
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

func (s *stream) atContainer() bool { return s.PeekKind() == '[' || s.PeekKind() == '{' }
