package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

func init() {
	commands = append(commands, func() *cobra.Command {
		return &cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			RunE: func(*cobra.Command, []string) error {
				_, err := fmt.Println("levada", exactVersion())
				return err
			},
		}
	})
}

// release is set by the linker in a packaged build.
var release string

// version is otherwise the one that Go has recorded: a tag, a commit, or "(devel)".
func version() string {
	if build, known := debug.ReadBuildInfo(); known {
		return cmp.Or(release, build.Main.Version)
	}
	return release
}

// exactVersion tells apart the builds of sources that no commit names, by a hash of the program.
func exactVersion() string {
	named := version()
	if named != "(devel)" && !strings.HasSuffix(named, "+dirty") {
		return named
	}
	path, _ := os.Executable() // without it, the name will have to do
	program, err := os.Open(path)
	if err != nil {
		return named
	}
	defer program.Close()
	hash := sha256.New()
	_, _ = io.Copy(hash, program)
	return fmt.Sprintf("%s.%.4x", named, hash.Sum(nil))
}
