package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

// footer is the part of format.FileMetaData that a reader needs. parquet-go's File
// takes several times the memory, and allocates for a schema before it can be checked.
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
