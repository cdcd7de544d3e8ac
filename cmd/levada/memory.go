package main

import (
	"os"
	"runtime/debug"
)

// ballast counts as live heap, but is never touched and so takes no memory.
var ballast []byte //nolint:unused // Only the collector reads it.

// boundGarbage allows garbage of about 20 MiB and a quarter of the live heap.
// The default, as much again as is live, would double the cost of a large row;
// the percentage alone would collect a small heap too often.
func boundGarbage() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 80<<20)
		debug.SetGCPercent(25)
	}
}
