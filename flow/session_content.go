package flow

import (
	"errors"
	"fmt"
	"io"

	"github.com/levada-flow/levada/repository"
)

// Read opens the content. The session closes it at the latest.
func (s *Session) Read(file *FlowFile) io.ReadSeekCloser {
	if s.spool != nil && file.rewritten {
		_ = s.stored(s.spool.Sync()) // the fault is kept, and the reader reports it
	}
	reader := &contentReader{s.node.engine.repo.Read(file.stored.Content), s, file}
	s.readers = append(s.readers, reader)
	return reader
}

type contentReader struct {
	io.ReadSeekCloser
	session *Session
	file    *FlowFile
}

func (r *contentReader) Read(p []byte) (int, error) {
	if err := r.session.stored(nil); err != nil {
		return 0, err
	}
	n, err := r.ReadSeekCloser.Read(p)
	if err == nil || err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		return n, err
	}
	if errors.Is(err, repository.ErrCorrupt) && r.file.item != nil {
		err = fmt.Errorf("flowfile %[1]s: %[2]w; to go on without it: levada queue drop %[3]q --id %[1]s", r.file.uuid(), err, r.file.item.Entry.Queue)
	}
	return n, r.session.stored(err)
}

// stored keeps an error of the repository as the session's fault, so that no
// processor can take it for bad data, and returns that fault.
func (s *Session) stored(err error) error {
	switch {
	case errors.Is(err, repository.ErrDiskFull):
		s.fail(err)
	case err != nil:
		s.fail(Fatal(err))
	default:
		s.fail(s.ctx.Err())
	}
	return s.fault
}

// Write replaces the content, once the writer is closed. A flowfile can be
// removed with its writer still open.
func (s *Session) Write(file *FlowFile) *ContentWriter {
	s.usable(file)
	if s.spool == nil {
		s.spool = s.node.engine.repo.NewSpool(s.node.ingests())
	}
	file.writing = true
	return &ContentWriter{s.spool.NewWriter(), s, file}
}

// ContentWriter streams new content.
type ContentWriter struct {
	writer  *repository.Writer
	session *Session
	file    *FlowFile
}

func (w *ContentWriter) Write(p []byte) (int, error) {
	if w.session.fault != nil {
		return 0, w.session.fault
	}
	n, err := w.writer.Write(p)
	w.session.written += int64(n)
	w.session.node.writing.Add(int64(n))
	return n, w.session.stored(err)
}

// Share appends a range of another flowfile's content without copying it.
func (w *ContentWriter) Share(from *FlowFile, offset, length int64) error {
	return w.session.stored(w.writer.Share(from.stored.Content, offset, length))
}

// Close gives the content to the flowfile.
func (w *ContentWriter) Close() error {
	if !w.file.writing || w.file.fate != undecided {
		return w.session.fault
	}
	w.file.writing = false
	content, err := w.writer.Finish()
	if err != nil {
		return w.session.stored(err)
	}
	w.file.stored.Content, w.file.rewritten = content, true
	return w.session.fault
}

// forgetWritten takes the session's content out of the processor's uncommitted bytes.
func (s *Session) forgetWritten() {
	s.node.writing.Add(-s.written)
	s.written = 0
}
