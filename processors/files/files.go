// Package files holds the processors that read and write local files.
package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/storage/localfile"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// specs is filled by the file of each processor.
var specs []flow.ProcessorSpec

// Processors returns the declarations of this family.
func Processors() []flow.ProcessorSpec { return slices.Clone(specs) }

const (
	success = "success"
	failure = "failure"
	// A commit takes this many files, and stops early at this many bytes, so that a kill costs little.
	filesPerCommit = 250
	bytesPerCommit = 32 << 20
)

var baseDirectoryProperty = flow.Property{
	Name:        "base_directory",
	Description: "A directory that no path of this processor may leave. Relative paths start there.",
}

// fenceOf confines the paths that a property gives.
func fenceOf(config flow.Config, property, base string) (*localfile.Fence, error) {
	repository, _, err := config.Disk()
	if err != nil {
		return nil, err
	}
	return localfile.NewFence(config.Source(property), base, repository)
}

// isConstant reports that a property has a value that Check can judge.
func isConstant(config flow.Config, property string) bool {
	return config.IsSet(property) && !strings.Contains(config.Source(property), "${")
}

func damagedState(key string, err error) error {
	return flow.Fatal(fmt.Errorf("the state %s is damaged: %w; clear it with levada state reset", key, err))
}

// reasonOf is short and printable, whatever names attributes have put in the error.
func reasonOf(err error) string { return spelling.Printable(fmt.Sprintf("%.1000s", err)) }
