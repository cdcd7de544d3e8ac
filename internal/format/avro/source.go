package avro

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// source reads a file whose size it knows. A length is compared with what is
// left before anything is allocated, so bad data and a failing stream are never
// confused, and neither is taken for the end.
type source struct {
	file         io.ReadSeeker
	buffered     *bufio.Reader
	offset, size int64
}

func newSource(file io.ReadSeeker) (*source, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	return &source{file: file, buffered: bufio.NewReaderSize(file, 512), size: size}, err
}

func (s *source) left() int64 { return s.size - s.offset }

func (s *source) truncated() error {
	return malformed("the file is truncated: it ends after %d bytes", s.size)
}

func (s *source) seek(offset int64) error {
	if ahead := offset - s.offset; 0 <= ahead && ahead <= int64(s.buffered.Buffered()) {
		s.offset = offset
		_, err := s.buffered.Discard(int(ahead))
		return err
	}
	s.offset = offset
	s.buffered.Reset(s.file)
	_, err := s.file.Seek(offset, io.SeekStart)
	return err
}

// read gives the next size bytes, in buffer if they fit.
func (s *source) read(buffer []byte, size int64) ([]byte, error) {
	if size > s.left() {
		return nil, s.truncated()
	}
	buffer = sized(buffer, int(size))
	n, err := io.ReadFull(s.buffered, buffer)
	s.offset += int64(n)
	return buffer, s.streamError(err)
}

func (s *source) streamError(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("read byte %d of %d: %w", s.offset, s.size, io.ErrUnexpectedEOF)
	}
	return err
}

func (s *source) long() (int64, error) {
	ahead, err := s.buffered.Peek(int(min(binary.MaxVarintLen64, s.left())))
	if err != nil {
		return 0, s.streamError(err)
	}
	n, size := binary.Varint(ahead)
	switch {
	case size > 0:
		return n, s.seek(s.offset + int64(size))
	case len(ahead) < binary.MaxVarintLen64:
		return 0, s.truncated()
	}
	return 0, malformed("the number at byte %d passes 64 bits", s.offset)
}

// section reads a range of the file, wherever the source has been meanwhile.
type section struct {
	in      *source
	at, end int64
	// err is a failure of the stream, which a codec may pass off as bad data.
	err error
}

func (s *source) section(offset, size int64) section {
	return section{in: s, at: offset, end: offset + size}
}

func (s *section) Read(p []byte) (int, error) {
	if s.at >= s.end {
		return 0, io.EOF
	}
	if s.err = s.in.seek(s.at); s.err == nil {
		p, s.err = s.in.read(p, min(int64(len(p)), s.end-s.at))
	}
	if s.err != nil {
		return 0, s.err
	}
	s.at += int64(len(p))
	return len(p), nil
}
