// Package avro streams rows to and from Avro container files, and splits them.
// It trusts no length or count that a file states.
package avro

import (
	"errors"
	"fmt"
)

// MimeType is the media type of a container file.
const MimeType = "application/avro-binary"

// ErrMalformed marks a file that is not Avro, is damaged or passes a limit.
// Reading it again gives the same error. No error of the underlying stream
// wraps it.
var ErrMalformed = errors.New("malformed Avro")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

const (
	magic     = "Obj\x01"
	syncSize  = 16
	schemaKey = "avro.schema"
	codecKey  = "avro.codec"

	// blockTarget is the size at which the writer ends a block.
	blockTarget = 64 << 10
	// keptBytes is the largest buffer that outlives its use.
	keptBytes = 2 << 20

	// maxHeaderBytes bounds the work of parsing a schema.
	maxHeaderBytes = 2 << 20
	// maxBatchHeaderBytes and maxBatchColumns bound a batch of changes, whose schema is not parsed.
	maxBatchHeaderBytes = 256 << 20
	maxBatchColumns     = 1 << 20
	// maxNamespaceBytes bounds what the parser repeats for each named type.
	maxNamespaceBytes = 1024
	// maxBlockBytes bounds a block once it is decompressed, and so a row.
	maxBlockBytes = 1 << 30
	// maxDepth bounds the nesting of a schema's JSON, and of a value.
	maxDepth = 500
	// maxDecimalDigits keeps the conversion of a binary decimal quick.
	maxDecimalDigits = 10_000
)

// reuse empties a buffer, or drops one that a large value has grown.
func reuse(buffer []byte) []byte {
	if cap(buffer) > keptBytes {
		return nil
	}
	return buffer[:0]
}

// sized gives a buffer of this length, with undefined content.
func sized(buffer []byte, size int) []byte {
	switch {
	case size <= cap(buffer):
		return buffer[:size]
	case size < keptBytes/2:
		return make([]byte, size, size+size/4) // the next block differs a little
	}
	return make([]byte, size)
}
