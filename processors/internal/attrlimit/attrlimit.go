// Package attrlimit lets a processor refuse a flowfile whose attributes would stop the engine.
package attrlimit

import (
	"fmt"
	"maps"

	"github.com/levada-flow/levada/flow"
)

const (
	// Bytes leaves room below the engine's 256 KiB for a reason, a cursor and the processors that follow.
	Bytes = 240 << 10
	// overhead is what the engine counts for each attribute besides its text.
	overhead = 32
)

// Check fails if the flowfile, which may be nil, could not carry these attributes too. It sets none.
func Check(file *flow.FlowFile, added map[string]string) error {
	all, size := map[string]string{}, 0
	if file != nil {
		maps.Insert(all, file.Attributes())
	}
	maps.Copy(all, added)
	for name, value := range all {
		size += len(name) + len(value) + overhead
	}
	if size > Bytes {
		return fmt.Errorf("its attributes would take %d KiB and the limit is %d KiB", (size+1023)>>10, Bytes>>10)
	}
	return nil
}
