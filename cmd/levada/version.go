package main

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in a packaged build.
var release string

// version is otherwise the one that Go has recorded: a tag, a commit, or "(devel)".
func version() string {
	if build, known := debug.ReadBuildInfo(); known {
		return cmp.Or(release, build.Main.Version)
	}
	return release
}
