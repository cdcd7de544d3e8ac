package records

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math"

	"github.com/levada-flow/levada/flow/record"
)

const allRows = math.MaxInt64

// copyRows copies fewer than the limit only at the end of the rows, or with an error.
func copyRows(to record.Writer, from record.Reader, limit int64) (copied int64, err error) {
	for ; copied < limit; copied++ {
		row, err := from.Read()
		if atEnd(err) {
			break
		}
		if err == nil {
			err = to.Write(row)
		}
		if err != nil {
			return copied, err
		}
	}
	return copied, nil
}

// discardRows takes rows and keeps none.
type discardRows struct{}

func (discardRows) Write(record.Row) error { return nil }
func (discardRows) Close() error           { return nil }

func atEnd(err error) bool { return err == io.EOF } //nolint:errorlint // an error that wraps EOF is a fault

// schemaDigest is the same only for equal schemas. Cursors and bins store it.
func schemaDigest(schema *record.Schema) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", schema.Name)
	for _, f := range schema.Fields {
		fmt.Fprintf(digest, " %q %d %d %d %d %d %q", f.Name, f.Kind, f.Also, f.Bits, f.Precision, f.Scale, f.SQLType)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// briefReason keeps an error that quotes a huge value within the limit for attributes.
func briefReason(cause error) string { return fmt.Sprintf("%.2000s", cause) }
