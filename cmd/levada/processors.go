package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/reference"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, processorsCommand) }

func processorsCommand() *cobra.Command {
	var asJSON, asMarkdown bool
	components := reference.Components(processors.Registry())
	var names []string
	for _, component := range components {
		names = append(names, component.Type)
	}
	command := &cobra.Command{
		Use:       "processors [NAME]",
		Short:     "List the processors and services, or describe one",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			document, text := any(components), reference.Index(components)
			if len(args) > 0 {
				i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, args[0]) })
				if i < 0 {
					return exitError{exitUsage, fmt.Errorf("unknown processor or service %q%s", args[0], cmp.Or(spelling.Hint(args[0], names), "; levada processors lists them"))}
				}
				document, text, components = components[i], components[i].Text(), components[i:i+1]
			}
			switch {
			case asJSON && asMarkdown:
				return exitError{exitUsage, errors.New("give --json or --markdown, not both")}
			case asJSON:
				return printJSON(document)
			case asMarkdown:
				text = reference.Markdown(components)
			}
			_, err := fmt.Print(text)
			return err
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&asMarkdown, "markdown", false, "print the reference page")
	return command
}
