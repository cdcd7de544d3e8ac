package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func init() {
	commands = append(commands, func() *cobra.Command {
		return &cobra.Command{
			Use: "version", Short: "Print the version", Args: cobra.NoArgs,
			RunE: func(*cobra.Command, []string) error {
				_, err := fmt.Println("levada", version())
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
