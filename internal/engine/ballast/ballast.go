// Package ballast holds memory that counts as live heap, but is never touched and so takes none.
//
// It imports nothing, so that it is made before other packages have made garbage. Go would
// clear, and so touch, an allocation that began on pages which had been used before.
package ballast

var weight = make([]byte, 80<<20) //nolint:unused // Only the collector reads it.

// Drop gives it up.
func Drop() { weight = nil }
