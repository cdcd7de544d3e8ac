package main

import (
	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, schemaCommand) }

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of flow files, for editors",
		Example: "  levada schema > levada.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return printJSON(definition.Schema(processors.Registry()))
		},
	}
}
