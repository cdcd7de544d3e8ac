package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/diskspace"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, migrateCommand) }

const migrateLesson = `Copy a whole database: make its tables on the target, load them from one snapshot,
build the indexes and foreign keys, and check the result.

SOURCE and TARGET are postgres://, mysql://, mariadb://, sqlserver:// or oracle:// URLs, or sqlite:PATH.
env:NAME and @FILE stand for a URL, and keep its password out of ps.

A TARGET of s3://BUCKET/PREFIX, gs://, azblob:// or file:///DIRECTORY exports the tables as files
(--format), with a manifest.json that is written last. Credentials are those of the store's own tools.

With several TARGETs the source is read once for all. With --follow, the changes of a PostgreSQL, MySQL
or MariaDB source are applied after the copy, until levada cutover. SQL Server, Oracle and SQLite
sources follow by high-water mark only, with --incremental.

With --follow, a bucket or a TARGET that begins with history: (history:env:URL) is an append-only history:
it gets every change as a row, with its operation, position and time.

With --nats, levada worker on other machines takes a share of the chunks.

Stop it or kill it at any moment: the same command goes on from there, and every row
arrives once. What it has done is kept in a repository, whose directory it prints.
levada status shows it from another terminal.

No value is changed unless you name a --rule. A row that the target cannot hold
exactly is set aside, and levada queue lists, exports and retries such rows.

Exit status:
  0  complete and right; the summary lists what was not carried over, such as views
  1  failed or stopped, and safe to run again
  2  refused; the message says what to change
  3  finished, but rows were set aside, a constraint does not hold, or a table differs`

const migrateExamples = `  # Look first: the plan and the DDL, with nothing changed.
  levada migrate env:SOURCE_URL env:TARGET_URL --dry-run

  # Copy everything, then compare every value.
  levada migrate env:SOURCE_URL env:TARGET_URL --verify

  # Some tables, gently, with zero dates as NULL.
  levada migrate env:SOURCE_URL env:TARGET_URL --tables 'order*,customers' --max-rate 20MB --rule zero-date=null

  # Make the tables, edit them as you like, then load them.
  levada migrate env:SOURCE_URL env:TARGET_URL --schema-only
  levada migrate env:SOURCE_URL env:TARGET_URL --data-only

  # Copy while the application runs, and follow its changes. Then, from another terminal, levada cutover.
  levada migrate env:SOURCE_URL env:TARGET_URL --follow

  # Export to Parquet files on S3.
  levada migrate env:SOURCE_URL s3://lake/shop/2026-01-31

  # Every night: upsert the orders that changed, and reload the other tables.
  levada migrate env:SOURCE_URL env:TARGET_URL --incremental --watermark orders=updated_at`

// migrateJob holds the flags of levada migrate.
type migrateJob struct {
	runJob
	settings *settingFlags
	endFlags
	dryRun, printFlow bool
}

func migrateCommand() *cobra.Command {
	job := migrateJob{runJob: runJob{untilIdle: true}}
	command := &cobra.Command{
		Use:         "migrate SOURCE TARGET...",
		Short:       "Copy a whole database, with its schema, and check the result",
		Long:        migrateLesson,
		Example:     migrateExamples,
		Args:        cobra.MinimumNArgs(2),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			job.rehearsal = job.dryRun || job.printFlow
			return job.attend(command.Context(), func(ctx context.Context) error {
				return withStatus(job.migrate(ctx, arguments[0], arguments[1:]))
			})
		},
	}
	job.settings = addSettingFlags(command, nil)
	job.addEndFlags(command, &job.repo)
	job.register(command)
	job.nats.register(command)
	flags := command.Flags()
	flags.BoolVar(&job.dryRun, "dry-run", false, "print the plan and the DDL, and change nothing")
	flags.BoolVar(&job.printFlow, "print-flow", false, "print the flow for levada run, and connect to nothing")
	return command
}

func (j *migrateJob) migrate(ctx context.Context, sourceURL string, targetURLs []string) error {
	if j.dryRun && j.printFlow {
		return exitError{exitUsage, errors.New("--dry-run and --print-flow print different things; use one of them")}
	}
	values, err := j.settings.values()
	if err != nil {
		return err
	}
	request, err := j.request(sourceURL, targetURLs, j.printFlow)
	if err != nil {
		return err
	}
	request.Values = values
	settings, err := request.Settings()
	if err != nil {
		return err
	}
	if err := j.nats.balance(&request, settings[0], append([]string{sourceURL}, targetURLs...)); err != nil {
		return err
	}
	if j.printFlow {
		return printFlow(request, settings[0].Follow, j.json)
	}
	placed := j.repo != ""
	site, err := j.survey(ctx, &request, settings[0])
	if err == nil && request.Balanced {
		err = checkShareable(site, request)
	}
	if err == nil && j.dryRun {
		err = j.rehearse(ctx, site, request, settings)
	}
	if site.close(); err != nil || j.dryRun {
		if ctx.Err() != nil && err != nil {
			err = fmt.Errorf("stopped before anything was changed: %w", context.Cause(ctx))
		}
		return err
	}
	if control.Running(j.repo) {
		return fmt.Errorf("this migration is running in another process, or one has stayed open after it; to watch it: levada status --repo %s", spelling.ShellWord(j.repo))
	}
	say("Repository: %s", harmless(j.repo))
	_, unseen := os.Lstat(j.repo)
	if err := j.reseat(ctx, site, request, placed); err != nil {
		return err
	}
	err = j.runRequest(ctx, request)
	if err != nil && !placed && errors.Is(unseen, fs.ErrNotExist) {
		if err := migrate.RemoveUnused(context.WithoutCancel(ctx), j.repo); err != nil {
			say("The unused repository could not be removed: %s", harmless(err.Error()))
		}
	}
	for range request.Targets {
		if errors.Is(err, migration.ErrBehind) {
			say("The interrupted run is finished. Catching up with what has changed since it began.")
			delete(request.Values, "reload")
			err = j.runRequest(ctx, request)
		}
	}
	return err
}

func (j *runJob) runRequest(ctx context.Context, request migrate.Request) error {
	definition, err := request.Definition(processors.Registry())
	if err != nil {
		return err
	}
	return j.run(ctx, definition)
}

func printFlow(request migrate.Request, follows, asJSON bool) error {
	variables := map[string]string{"SOURCE_URL": request.Source.URL}
	for i, target := range request.Targets {
		if variables[migrate.Variable(i+1)] = target.URL; follows || len(request.Targets) > 1 {
			request.Targets[i].Number = i + 1
		}
	}
	if _, err := request.Definition(processors.Registry()); err != nil {
		return err
	}
	file, err := request.Flow()
	if err != nil {
		return err
	}
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		if redact.HasPassword(variables[variable]) {
			say("The flow holds no password. To run it, set %s to the whole URL.", variable)
		}
	}
	if asJSON {
		result.hold(map[string]string{"flow": file})
		return nil
	}
	_, err = fmt.Print(file)
	return err
}

func (j *migrateJob) rehearse(ctx context.Context, site *site, request migrate.Request, settings []plan.Settings) error {
	state := "it would be made"
	if site.exists {
		state = "what it has done is left out"
	}
	say("Repository: %s (%s)", harmless(j.repo), state)
	var script bytes.Buffer
	for i, target := range request.Targets {
		if fault := site.targets[i].Fault; fault != nil {
			return fault
		}
		if len(request.Targets) > 1 {
			fmt.Fprintf(&script, "-- Target %d: %s\n\n", target.Number, spelling.Printable(site.targets[i].Place.String()))
		}
		setup := site.setups[i]
		setup.Settings, setup.Number, setup.Log = settings[i], target.Number, j.log
		setup.Disk = func() (string, int64, error) {
			room, err := diskspace.Room(j.repo)
			return j.repo, room, err
		}
		if err := migration.Rehearse(ctx, setup, &script, site.shared.Values, site.shared.Counters); err != nil {
			return err
		}
	}
	if j.json {
		result.hold(map[string]string{"repository": j.repo, "script": script.String()})
		return nil
	}
	_, err := script.WriteTo(os.Stdout)
	return err
}
