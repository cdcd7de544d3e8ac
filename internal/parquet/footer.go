package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var compact = &thrift.CompactProtocol{}

// footer is the part of format.FileMetaData that a reader needs, which takes far less memory.
type footer struct {
	Schema    []format.SchemaElement `thrift:"2,required"`
	Rows      int64                  `thrift:"3,required"`
	Groups    []rowGroup             `thrift:"4,required"`
	Metadata  []entry                `thrift:"5,optional"`
	CreatedBy string                 `thrift:"6,optional"`
}

type entry struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type rowGroup struct {
	Chunks []chunkPlace `thrift:"1,required"`
	Rows   int64        `thrift:"3,required"`
}

type chunkPlace struct {
	OtherFile string `thrift:"1,optional"`
	About     struct {
		Codec      format.CompressionCodec `thrift:"4,required"`
		Values     int64                   `thrift:"5,required"`
		Data       int64                   `thrift:"9,required"`
		Dictionary int64                   `thrift:"11,optional"`
	} `thrift:"3,required"`
}

// source is a file's bytes. Pages lie before end.
type source struct {
	content io.ReadSeeker
	end     int64
}

func (s *source) read(buffer []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > s.end-offset {
		return nil, malformed("it refers to bytes that it does not have")
	}
	if int64(cap(buffer)) < size {
		buffer = make([]byte, size)
	}
	if _, err := s.content.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	_, err := io.ReadFull(s.content, buffer[:size])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return buffer[:size], err
}

func (s *source) readFooter() (f footer, err error) {
	if s.end, err = s.content.Seek(0, io.SeekEnd); err != nil {
		return f, err
	}
	if s.end < 12 {
		return f, malformed("the content is too short to be a Parquet file")
	}
	tail, err := s.read(nil, s.end-8, 8)
	if err != nil {
		return f, err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	switch {
	case string(tail[4:]) == "PARE":
		return f, malformed("the file is encrypted, which is not supported")
	case string(tail[4:]) != magic:
		return f, malformed("the content does not end with %s, so it is another format or is cut short", magic)
	case size > maxFooterBytes:
		return f, malformed("its footer passes the limit of %d MiB", maxFooterBytes>>20)
	}
	data, err := s.read(nil, s.end-8-size, size)
	if err != nil {
		return f, err
	}
	s.end -= 8 + size
	if _, err = unmarshal(data, &f); err != nil {
		return f, malformed("its footer is damaged: %v", err)
	}
	return f, nil
}

// unmarshal decodes the Thrift structure at the start of data, and gives its size.
// The error is io.ErrUnexpectedEOF if there is more of it.
func unmarshal(data []byte, into any) (size int, err error) {
	walk := thriftWalk{cursor{data: data}, nil}
	if walk.skip(thrift.STRUCT, 0); walk.err != nil {
		return 0, walk.err
	}
	if walk.short {
		return 0, io.ErrUnexpectedEOF
	}
	defer func() {
		// Fields of the wrong type reach the library's reflection.
		if recover() != nil {
			err = errThrift
		}
	}()
	size = len(data) - len(walk.data)
	if thrift.Unmarshal(compact, data[:size:size], into) != nil {
		return 0, errThrift
	}
	return size, nil
}

var errThrift = errors.New("it is not the structure that Parquet has there")

const maxListItems = 1 << 18

// thriftWalk checks that all that a structure claims is there, before the library allocates or recurses for it.
type thriftWalk struct {
	cursor
	err error
}

func (w *thriftWalk) skip(kind thrift.Type, depth int) {
	if depth > 32 {
		w.err = errThrift
		return
	}
	switch kind {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		w.take(1)
	case thrift.I16, thrift.I32, thrift.I64:
		w.uvarint()
	case thrift.DOUBLE:
		w.take(8)
	case thrift.BINARY:
		w.take(w.uvarint())
	case thrift.LIST:
		head := w.byte()
		count := uint64(head >> 4)
		if count == 15 {
			count = w.uvarint()
		}
		if count > maxListItems {
			w.err = errThrift
		}
		for ; count > 0 && w.err == nil && !w.short; count-- {
			w.skip(thrift.Type(head&15), depth+1)
		}
	case thrift.STRUCT:
		for head := w.byte(); head != 0 && w.err == nil; head = w.byte() {
			if head>>4 == 0 {
				w.uvarint()
			}
			if field := thrift.Type(head & 15); field != thrift.TRUE && field != thrift.FALSE {
				w.skip(field, depth+1)
			}
		}
	default:
		w.err = errThrift
	}
}
