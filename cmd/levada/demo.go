package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/demo"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	var rows int64
	var dir string
	command := &cobra.Command{
		Use:   "demo",
		Short: "Make a SQLite table, copy it through a flow and check the result",
		Long: `Make a SQLite table, copy it through the flow that levada init writes, and check the result.

It works in a temporary directory. With --dir the files are kept: kill it during
the copy, run the same command again, and every row still arrives once.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if rows < 1 {
				return exitError{exitUsage, errors.New("--rows must be at least 1")}
			}
			if dir == "" {
				if dir, err = os.MkdirTemp("", "levada-demo"); err != nil {
					return err
				}
				defer os.RemoveAll(dir)
			}
			return runDemo(command.Context(), dir, rows)
		},
	}
	command.Flags().Int64Var(&rows, "rows", 2_000_000, "rows in the table")
	command.Flags().StringVar(&dir, "dir", "", "keep the databases, the flow and its repository in this `directory`")
	return command
}

func runDemo(ctx context.Context, dir string, rows int64) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	databases, flowPath := demo.In(dir), filepath.Join(dir, "demo.yaml")
	if !databases.Exist() {
		fmt.Fprintf(os.Stderr, "Making a table of %s in %s\n", plural(rows, "row"), databases.Source)
		if err := databases.Make(ctx, rows); err != nil {
			return err
		}
	}
	if _, err := os.Stat(flowPath); err != nil {
		if err := writeStarter(flowPath); err != nil {
			return err
		}
	}
	flags := flowFlags{assignments: []string{"source=" + demo.URL(databases.Source), "target=" + demo.URL(databases.Target), "table=" + demo.Table}}
	definition, err := flags.load(flowPath)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Copying it to %s\n", databases.Target)
	if err := (runJob{repo: filepath.Join(dir, "repository"), untilIdle: true}).run(ctx, definition); err != nil {
		return err
	}

	fmt.Fprintln(os.Stderr, "Comparing the two tables")
	found, err := databases.Compare(ctx)
	if err != nil {
		return err
	}
	if !found.Same() {
		return exitError{exitSetAside, fmt.Errorf("the tables differ: the source has %s, the target has %s, and %s match",
			plural(found.Source, "row"), count(found.Target), count(found.Equal))}
	}
	_, err = fmt.Printf("Verified: %s, equal in every column.\nFor a table of your own, start with: levada init\n", plural(found.Equal, "row"))
	return err
}
