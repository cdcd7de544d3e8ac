package jsonquery

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var errNoArray = errors.New("the JsonPath does not lead to an array")

// Mark is a place between two items of the array that a path selects. Cursors store it as JSON.
type Mark struct {
	Index int64 `json:"index"`
	Count int64 `json:"count"`
	// Offset is the end of the item before, or of the opening bracket.
	Offset int64 `json:"offset"`
	// Named says that the items are the members of an object.
	Named bool `json:"named,omitempty"`
}

// Gathered gives a path that streams and content in which it selects the same. They
// are the path and the content themselves where they can be.
func (p *Path) Gathered(content io.ReadSeeker) (*Path, io.ReadSeeker, error) {
	if p.streams {
		return p, content, nil
	}
	found, err := p.Read(content)
	if err == nil && found == nil {
		err = errNoArray
	}
	return &Path{streams: true}, bytes.NewReader(found), err
}

// Survey checks the whole content, and counts the items. The path must be one from Gathered.
func (p *Path) Survey(content io.Reader) (first Mark, err error) {
	s, found := openStream(content), false
	err = s.document(p.steps, func() error {
		if first.Named = p.each && s.PeekKind() == '{'; p.length || !first.Named && s.PeekKind() != '[' {
			return s.SkipValue()
		}
		found = true
		first.Offset = s.base + s.InputOffset() + int64(bytes.IndexAny(s.UnreadBuffer(), "[{")) + 1
		return s.members(func(jsontext.Value) error { first.Count++; return nil })
	})
	if err == nil && !found {
		err = errNoArray
	}
	return first, err
}

// Items reads on from a Mark.
type Items struct {
	Mark
	stream *stream
}

// Resume takes the content that Survey gave the mark for.
func Resume(content io.ReadSeeker, mark Mark) (*Items, error) {
	if _, err := content.Seek(mark.Offset, io.SeekStart); err != nil {
		return nil, err
	}
	// The decoder has to believe that it is inside the array or the object.
	lead, tokens := "[", 1
	switch {
	case mark.Named && mark.Index > 0:
		lead, tokens = `{"":""`, 3
	case mark.Named:
		lead = "{"
	case mark.Index > 0:
		lead, tokens = `[""`, 2
	}
	s := newStream(io.MultiReader(strings.NewReader(lead), content), mark.Offset-int64(len(lead)))
	for range tokens {
		if _, err := s.ReadToken(); err != nil {
			return nil, err
		}
	}
	return &Items{mark, s}, nil
}

// Next returns an item, which is valid until the next call. Index must be below Count.
func (i *Items) Next() (jsontext.Value, error) {
	item, err := i.stream.member(i.Named)
	i.Index, i.Offset = i.Index+1, i.stream.base+i.stream.InputOffset()
	return item, i.stream.explain(err)
}
