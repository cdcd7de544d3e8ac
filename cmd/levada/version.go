package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

func init() { commands = append(commands, versionCommand) }

func versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if asJSON {
				return printJSON(thisBuild())
			}
			_, err := fmt.Println(thisBuild())
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return command
}

// addVersionFlag uses a template, so that no other command pays for exactVersion.
func addVersionFlag(root *cobra.Command) {
	cobra.AddTemplateFunc("thisBuild", thisBuild)
	root.Version = cmp.Or(version(), "unknown")
	root.SetVersionTemplate("{{thisBuild}}\n")
	root.Flags().Bool("version", false, "print the version")
}

// The linker sets these in a packaged build.
var release, commit string

type buildFacts struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() buildFacts {
	facts := buildFacts{exactVersion(), commit, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if build, known := debug.ReadBuildInfo(); known {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				facts.Commit = setting.Value
			}
		}
	}
	return facts
}

// String has only the name and the version on its first line, which scripts read.
func (b buildFacts) String() string {
	text := fmt.Sprintf("levada %s\nbuilt with %s for %s", b.Version, b.Go, b.Platform)
	if b.Commit != "" {
		text += " from commit " + b.Commit
	}
	return text
}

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
