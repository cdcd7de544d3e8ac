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
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand() *cobra.Command {
	job := demoJob{runJob: runJob{untilIdle: true}}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Make a small SQLite database, migrate it and verify the copy",
		Long: `Make a small shop in SQLite, with keys, foreign keys and indexes, and do what
levada migrate sqlite:source.db sqlite:target.db --verify does.

It works in a temporary directory. With --dir the files are kept: kill it during
the copy, run the same command again, and every row still arrives once.

With --listen it is a show of about a minute for the canvas. It copies slowly, into
a target that is busy now and then, is killed once and goes on. It keeps its files.`,
		Example: "  levada demo --listen :8080",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if _, err := job.logs.open(os.Stderr); err != nil {
				return err
			}
			if job.rows < 1 {
				return exitError{exitUsage, errors.New("--rows must be at least 1")}
			}
			if _, err := job.listen.resolve(); err != nil {
				return err
			}
			if job.dir == "" {
				if job.dir, err = os.MkdirTemp("", "levada-demo"); err != nil {
					return err
				}
				if job.listen.address == "" {
					defer os.RemoveAll(job.dir)
				}
			}
			return job.perform(command)
		},
	}
	command.Flags().Int64Var(&job.rows, "rows", 200_000, "the `number` of rows in the largest table")
	command.Flags().StringVar(&job.dir, "dir", "", "keep the databases and the repository in this `directory`")
	job.logs.register(command)
	job.listen.register(command)
	return command
}

type demoJob struct {
	runJob
	rows int64
	dir  string
}

func (j *demoJob) perform(command *cobra.Command) error {
	if err := os.MkdirAll(j.dir, 0o777); err != nil {
		return err
	}
	source, target := filepath.Join(j.dir, "source.db"), filepath.Join(j.dir, "target.db")
	if _, err := os.Stat(source); err != nil {
		say("Making a shop with %s in %s", plural(j.rows, "order"), source)
		if err := demo.Make(command.Context(), source, j.rows); err != nil {
			return err
		}
	}
	j.repo = filepath.Join(j.dir, "repository")
	request := migrate.Request{
		Source: migrate.End{URL: "sqlite:" + source}, Targets: []migrate.End{{URL: "sqlite:" + target}},
		Values: plan.Values{"verify": {"true"}},
	}
	if j.listen.address != "" {
		return j.show(command, request)
	}
	say("Running: levada migrate %s --verify", bothEnds(request))
	return j.attend(command.Context(), func(ctx context.Context) error {
		if err := j.runRequest(ctx, request); err != nil {
			return err
		}
		_, err := fmt.Println("To watch it on the canvas: levada demo --listen :8080\nFor a database of your own, start with: levada migrate --help")
		return err
	})
}

func bothEnds(request migrate.Request) string {
	return spelling.ShellWord(request.Source.URL) + " " + spelling.ShellWord(request.Targets[0].URL)
}
