package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/definition"
)

func init() { commands = append(commands, validateCommand) }

func validateCommand() *cobra.Command {
	var flags flowFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "validate FLOW",
		Short: "Report every problem of a flow file",
		Long: `Report every problem of a flow file, without connecting to anything.

A parameter that has no value is only a warning here, so a flow can be checked
without its secrets. The exit status is 2 if the flow is invalid.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options, err := flags.options()
			if err != nil {
				return err
			}
			options.AllowUnset = true
			_, diagnostics := definition.Load(args[0], options)
			if asJSON {
				return printVerdict(diagnostics)
			}
			if err := printDiagnostics(args[0], diagnostics); err != nil {
				return err
			}
			verdict := args[0] + " is valid"
			if len(diagnostics) > 0 {
				verdict += ", with " + plural(int64(len(diagnostics)), "warning")
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), verdict)
			return err
		},
	}
	flags.register(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the problems as JSON")
	return command
}

func printVerdict(diagnostics definition.Diagnostics) error {
	valid := diagnostics.Errors() == 0
	err := printJSON(struct {
		Valid    bool                    `json:"valid"`
		Problems []definition.Diagnostic `json:"problems"`
	}{valid, append([]definition.Diagnostic{}, diagnostics...)})
	if err == nil && !valid {
		return exitError{status: exitUsage}
	}
	return err
}
