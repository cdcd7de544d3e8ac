package main

import (
	"os"
	"runtime/debug"

	"github.com/levada-flow/levada/internal/engine/ballast"
)

// boundGarbage allows garbage of about 20 MiB, for the ballast, and a quarter of the live heap.
// The default, as much again as is live, would double the cost of a large row;
// the percentage alone would collect a small heap too often.
func boundGarbage() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(25)
	} else {
		ballast.Drop()
	}
}
