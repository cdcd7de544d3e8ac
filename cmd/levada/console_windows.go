package main

import (
	"os"

	"golang.org/x/sys/windows"
)

// A console prints the escapes of the progress display as text, unless it is asked to obey them.
func init() {
	console := windows.Handle(os.Stderr.Fd())
	var mode uint32
	if windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) != nil {
		_ = os.Setenv("TERM", "dumb")
	}
}
