//go:build !linux

package diskspace

// Allocate does nothing on this system.
func Allocate(string, int64) error { return nil }
