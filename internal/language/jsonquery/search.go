package jsonquery

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/theory/jsonpath/spec"
)

// Limits on a document that a path cannot stream through.
const (
	maxSearched = 4 << 20
	maxDepth    = 200
	// The library takes some 250 bytes for a value, and as much again for every 8 levels above it.
	maxValues, levelsPerValue = 200_000, 8

	streamHint = "so its JsonPath may have only names, indexes from 0, and a last wildcard"
)

// spot is a place in a document that is a match, or leads to one.
type spot struct {
	inside     map[spec.NormalSelector]*spot
	start, end int64
}

func (s *spot) at(path spec.NormalizedPath) *spot {
	for _, step := range path {
		if s.inside == nil {
			s.inside = map[spec.NormalSelector]*spot{}
		}
		if s.inside[step] == nil {
			s.inside[step] = &spot{}
		}
		s = s.inside[step]
	}
	return s
}

// search has the library choose the matches in a decoded copy, and takes their text from the document.
func (p *Path) search(s *stream) (jsontext.Value, error) {
	document, err := io.ReadAll(io.LimitReader(s.source, maxSearched+1))
	if err != nil {
		return nil, err
	}
	if len(document) > maxSearched {
		return nil, fmt.Errorf("the content is larger than %d MiB, %s", maxSearched>>20, streamHint)
	}
	walk := func(root *spot) error {
		s := newStream(bytes.NewReader(document), s.base)
		return s.document(nil, func() error { return s.locate(root) })
	}
	if err := walk(nil); err != nil {
		return nil, err
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	root := &spot{}
	var matches []*spot
	for _, node := range p.query.SelectLocated(tree) {
		matches = append(matches, root.at(node.Path))
	}
	if err := walk(root); err != nil {
		return nil, err
	}
	return p.gather(document, matches)
}

func (p *Path) gather(document []byte, matches []*spot) (jsontext.Value, error) {
	textOf := func(match *spot) jsontext.Value { return bytes.TrimLeft(document[match.start:match.end], " \t\r\n,:") }
	switch {
	case p.definite && matches == nil:
		return nil, nil
	case p.definite:
		return (&Path{streams: true, length: p.length}).Find(textOf(matches[0]))
	case p.unordered:
		slices.SortFunc(matches, func(a, b *spot) int { return cmp.Compare(a.start, b.start) })
	}
	var all array
	for _, match := range matches {
		if err := all.add(textOf(match)); err != nil {
			return nil, err
		}
	}
	return all.value(), nil
}

// locate reads a value, and notes where the spots in it are. The spot may be nil.
func (s *stream) locate(at *spot) error {
	if s.StackDepth() > maxDepth {
		return fmt.Errorf("the content nests deeper than %d levels", maxDepth)
	}
	if s.values += 1 + s.StackDepth()/levelsPerValue; s.values > maxValues {
		return fmt.Errorf("the content has too many values (%d, or fewer that nest deep), %s", maxValues, streamHint)
	}
	if at == nil {
		at = &spot{}
	}
	at.start = s.InputOffset()
	open, err := s.ReadToken()
	kind, names := open.Kind(), map[spec.NormalSelector]bool{}
	if kind == '[' || kind == '{' {
		for index := 0; err == nil && s.more(); index++ {
			var step spec.NormalSelector = spec.Index(index)
			if kind == '{' {
				key, err := s.ReadToken()
				if err != nil {
					return err
				}
				if step = spec.Name(key.String()); names[step] {
					return fmt.Errorf("an object has the name %.80q twice", key.String())
				}
				names[step] = true
			}
			err = s.locate(at.inside[step])
		}
		if err == nil {
			_, err = s.ReadToken()
		}
	}
	at.end = s.InputOffset()
	return err
}
