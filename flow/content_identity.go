package flow

import (
	"crypto/sha256"
	"fmt"
)

// Identity is equal only for equal bytes, since claims never change. The record readers remember their work by it.
func (r *contentReader) Identity() [sha256.Size]byte {
	return sha256.Sum256(fmt.Append(nil, r.file.stored.Content))
}
