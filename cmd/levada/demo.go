package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/demo"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/plan"
	"github.com/levada-flow/levada/internal/spelling"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	var rows int64
	var dir string
	command := &cobra.Command{
		Use:   "demo",
		Short: "Make a small SQLite database, migrate it and verify the copy",
		Long: `Make a small shop in SQLite, with keys, foreign keys and indexes, and do what
levada migrate sqlite:source.db sqlite:target.db --verify does.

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
	command.Flags().Int64Var(&rows, "rows", 200_000, "rows in the largest table")
	command.Flags().StringVar(&dir, "dir", "", "keep the databases and the repository in this `directory`")
	return command
}

func runDemo(ctx context.Context, dir string, rows int64) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	source, target := filepath.Join(dir, "source.db"), filepath.Join(dir, "target.db")
	if _, err := os.Stat(source); err != nil {
		fmt.Fprintf(os.Stderr, "Making a shop with %s in %s\n", plural(rows, "order"), source)
		if err := demo.Make(ctx, source, rows); err != nil {
			return err
		}
	}
	request := migrate.Request{
		Source: migrate.End{URL: "sqlite:" + source}, Target: migrate.End{URL: "sqlite:" + target},
		Values: plan.Values{"verify": {"true"}},
	}
	definition, err := request.Definition(processors.Registry())
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Running: levada migrate %s %s --verify\n", spelling.ShellWord(request.Source.URL), spelling.ShellWord(request.Target.URL))
	if err := (runJob{repo: filepath.Join(dir, "repository"), untilIdle: true}).run(ctx, definition); err != nil {
		return err
	}
	_, err = fmt.Println("For a database of your own, start with: levada migrate --help")
	return err
}
