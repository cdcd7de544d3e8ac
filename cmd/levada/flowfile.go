package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/text/secret"
	"github.com/levada-flow/levada/internal/ui"
	"github.com/levada-flow/levada/processors"
)

// flowFlags are the flags of a command that reads a flow file.
type flowFlags struct {
	assignments, files []string
	keyFile            string
	// variables is definition.Options.Variables, of the latest load.
	variables map[string]string
}

func (f *flowFlags) register(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.assignments, "param", nil, "set a parameter, as `NAME=VALUE`; may be repeated")
	command.Flags().StringArrayVar(&f.files, "param-file", nil, "read parameters from a `file` of NAME=VALUE lines, YAML or JSON; may be repeated")
	addKeyFlag(command, &f.keyFile)
}

// load reads a flow that is to be run, and prints its warnings. For a pipe, the file is nil.
func (f *flowFlags) load(path string) (loaded *flow.Definition, file *ui.File, err error) {
	options, err := f.options()
	if err != nil {
		return nil, nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, exitError{exitUsage, fmt.Errorf("there is no file %s; levada init writes a flow to start from", path)}
	}
	options.Piped = map[string]string{}
	file = ui.WatchFile(path, options)
	f.variables = map[string]string{}
	options.Variables = f.variables
	loaded, diagnostics := definition.Load(path, options)
	return loaded, file, printDiagnostics(path, diagnostics)
}

// options gives --param precedence over files, and a later file over an earlier.
func (f *flowFlags) options() (definition.Options, error) {
	options := definition.Options{Registry: processors.Registry(), Parameters: map[string]string{}, Key: secret.KeyIn(f.keyFile)}
	for _, file := range f.files {
		values, err := definition.ReadParameters(file)
		if err != nil {
			sayAt(slog.LevelError, err.Error())
			return options, exitError{exitUsage, fmt.Errorf("%s is not a valid parameter file", file)}
		}
		maps.Copy(options.Parameters, values)
	}
	for _, assignment := range f.assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found || name == "" {
			// The argument is not repeated, as it may be a secret.
			return options, exitError{exitUsage, errors.New("--param takes NAME=VALUE")}
		}
		options.Parameters[name] = value
	}
	return options, nil
}

// printDiagnostics returns an error if the flow is invalid.
func printDiagnostics(path string, diagnostics definition.Diagnostics) error {
	for _, diagnostic := range diagnostics {
		level := slog.LevelError
		if diagnostic.Warning {
			level = slog.LevelWarn
		}
		sayAt(level, diagnostic.String())
	}
	if count := diagnostics.Errors(); count > 0 {
		return exitError{exitUsage, fmt.Errorf("%s is not a valid flow: %s", path, plural(int64(count), "error"))}
	}
	return nil
}
