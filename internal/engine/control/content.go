package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Content opens the content of a flowfile that FlowFiles gave.
func (c *Client) Content(ctx context.Context, queue string, file FlowFile) io.ReadSeekCloser {
	stream := &contentStream{open: func(offset int64) (io.ReadCloser, error) {
		return c.open(ctx, http.MethodGet, fmt.Sprintf("%s/flowfiles/%s/content?offset=%d", queuePath(queue), file.Position, offset), nil)
	}}
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(stream, 0, file.Size), stream}
}

// contentStream asks anew only when a read does not follow the last.
type contentStream struct {
	open   func(offset int64) (io.ReadCloser, error)
	body   io.ReadCloser
	offset int64
}

func (s *contentStream) ReadAt(p []byte, offset int64) (n int, err error) {
	if s.body == nil || offset != s.offset {
		s.Close()
		if s.body, err = s.open(offset); err != nil {
			return 0, err
		}
	}
	n, err = io.ReadFull(s.body, p)
	if s.offset = offset + int64(n); err == nil {
		return n, nil
	}
	// The section reader never asks for more than there is, so the answer was cut.
	// Asked again from there, the server says why.
	s.Close()
	s.body, err = s.open(s.offset)
	return n, cmp.Or(err, io.ErrUnexpectedEOF)
}

func (s *contentStream) Close() error {
	if s.body == nil {
		return nil
	}
	return s.body.Close()
}
