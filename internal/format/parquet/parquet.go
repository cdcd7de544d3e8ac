// Package parquet streams rows to and from Parquet files.
//
// parquet-go writes the files, and decodes the footers, levels and values of
// those that are read. Here are the mapping of types, nested values as JSON,
// the way from page to page, and the checks of what a file claims.
package parquet

import (
	"errors"
	"fmt"

	"github.com/levada-flow/levada/internal/table/value"
)

// MimeType is the media type of a Parquet file, as NiFi spells it.
const MimeType = "application/parquet"

// errMalformed marks a file that is not Parquet, is damaged or passes a limit.
// No error of the underlying stream wraps it.
var errMalformed = errors.New("malformed Parquet")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMalformed, fmt.Sprintf(format, args...))
}

var errCount = malformed("a page does not have the values that its header says")

const (
	magic = "PAR1"
	// schemaKey names the file's entry that holds what Parquet's types cannot say.
	schemaKey = "levada.schema"

	maxFooterBytes = 64 << 20
	maxColumns     = 32_768
	maxDepth       = 100
	// maxPageBytes has room for the largest value after others.
	maxPageBytes = 2 * value.MaxBytes
	// maxOpenBytes bounds the pages and dictionaries that a reader holds at once.
	maxOpenBytes = 1 << 30
	// maxDecimalDigits keeps the conversion of a binary decimal quick.
	maxDecimalDigits = 10_000
	// keptBytes is the largest buffer that outlives its use.
	keptBytes = 2 << 20
)

// reuse empties a buffer, or drops one that a large value has grown.
func reuse(buffer []byte) []byte {
	if cap(buffer) > keptBytes {
		return nil
	}
	return buffer[:0]
}
