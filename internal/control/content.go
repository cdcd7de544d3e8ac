package control

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
)

// Content opens the content of a flowfile that FlowFiles gave.
func (c *Client) Content(ctx context.Context, queue string, file FlowFile) io.ReadSeekCloser {
	stream := &contentStream{open: func(offset int64) (io.ReadCloser, error) {
		return c.open(ctx, http.MethodGet, nil, "queues", queue, "content", file.Position, strconv.FormatInt(offset, 10))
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
	if s.offset = offset + int64(n); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // the section reader never asks for more than there is
	}
	return n, err
}

func (s *contentStream) Close() error {
	if s.body == nil {
		return nil
	}
	return s.body.Close()
}
