package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/bucket"
	"github.com/levada-flow/levada/internal/control"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/diskspace"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/plan"
	"github.com/levada-flow/levada/internal/redact"
	"github.com/levada-flow/levada/internal/spelling"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, migrateCommand) }

const migrateLesson = `Copy a whole database: make its tables on the target, load them from one snapshot,
build the indexes and foreign keys, and check the result.

SOURCE and TARGET are postgres://, mysql://, mariadb://, sqlserver:// or oracle:// URLs, or sqlite:PATH.
env:NAME and @FILE stand for a URL, and keep its password out of ps.

A TARGET of s3://BUCKET/PREFIX, gs://, azblob:// or file:///DIRECTORY exports the tables as files
(--format), with a manifest.json that is written last. Credentials are those of the store's own tools.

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

  # Export to Parquet files on S3.
  levada migrate env:SOURCE_URL s3://lake/shop/2026-01-31

  # Every night: upsert the orders that changed, and reload the other tables.
  levada migrate env:SOURCE_URL env:TARGET_URL --incremental --watermark orders=updated_at`

// migrateJob holds the flags of levada migrate.
type migrateJob struct {
	runJob
	settings          *settingFlags
	source, target    *databaseFlags
	name              string
	dryRun, printFlow bool
}

func migrateCommand() *cobra.Command {
	job := migrateJob{runJob: runJob{untilIdle: true}}
	command := &cobra.Command{
		Use:         "migrate SOURCE TARGET",
		Short:       "Copy a whole database, with its schema, and check the result",
		Long:        migrateLesson,
		Example:     migrateExamples,
		Args:        cobra.ExactArgs(2),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			job.rehearsal = job.dryRun || job.printFlow
			return job.attend(command.Context(), func(ctx context.Context) error {
				return withStatus(job.migrate(ctx, arguments[0], arguments[1]))
			})
		},
	}
	job.settings = addSettingFlags(command, nil)
	job.source, job.target = addDatabaseFlags(command, "source"), addDatabaseFlags(command, "target")
	job.register(command)
	flags := command.Flags()
	flags.StringVar(&job.repo, "repo", "", "the repository's `directory` (default: one for this source and target, in ~/.local/state/levada)")
	flags.StringVar(&job.name, "name", "", "use a default repository of this `name`, apart from other migrations between the same databases")
	flags.BoolVar(&job.dryRun, "dry-run", false, "print the plan and the DDL, and change nothing")
	flags.BoolVar(&job.printFlow, "print-flow", false, "print the flow for levada run, and connect to nothing")
	return command
}

func (j *migrateJob) migrate(ctx context.Context, sourceURL, targetURL string) error {
	switch {
	case j.dryRun && j.printFlow:
		return exitError{exitUsage, errors.New("--dry-run and --print-flow print different things; use one of them")}
	case j.name != "" && j.repo != "":
		return exitError{exitUsage, errors.New("--name and --repo both choose the repository; use one of them")}
	}
	values, err := j.settings.values()
	if err != nil {
		return err
	}
	export, err := j.resolveTarget(&targetURL)
	if err != nil {
		return err
	}
	settings, err := plan.ParseFor(values, export)
	if err != nil {
		return err
	}
	request := migrate.Request{Source: j.source.end(sourceURL), Target: j.target.end(targetURL), Values: values}
	if j.printFlow {
		return printFlow(request, j.json)
	}
	placed := j.repo != ""
	if err := j.prepare(ctx, &request, settings); err != nil || j.dryRun {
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
	err = j.runRequest(ctx, request)
	if err != nil && !placed && errors.Is(unseen, fs.ErrNotExist) {
		if err := migrate.RemoveUnused(context.WithoutCancel(ctx), j.repo); err != nil {
			say("The unused repository could not be removed: %s", harmless(err.Error()))
		}
	}
	if !errors.Is(err, migration.ErrBehind) {
		return err
	}
	say("The interrupted run is finished. Catching up with what has changed since it began.")
	delete(request.Values, "reload")
	return j.runRequest(ctx, request)
}

func (j *runJob) runRequest(ctx context.Context, request migrate.Request) error {
	definition, err := request.Definition(processors.Registry())
	if err != nil {
		return err
	}
	return j.run(ctx, definition)
}

func (f *databaseFlags) end(url string) migrate.End {
	return migrate.End{URL: url, CAFile: f.caFile, ServerName: f.serverName}
}

func printFlow(request migrate.Request, asJSON bool) error {
	if _, err := request.Definition(processors.Registry()); err != nil {
		return err
	}
	file, err := request.Flow()
	if err != nil {
		return err
	}
	for _, end := range [][2]string{{"SOURCE_URL", request.Source.URL}, {"TARGET_URL", request.Target.URL}} {
		if redact.HasPassword(end[1]) {
			say("The flow holds no password. To run it, set %s to the whole URL.", end[0])
		}
	}
	if asJSON {
		result.hold(map[string]string{"flow": file})
		return nil
	}
	_, err = fmt.Print(file)
	return err
}

// prepare reaches both ends, which the engine would go on trying for minutes,
// and finds the repository. It is also the whole of a dry run.
func (j *migrateJob) prepare(ctx context.Context, request *migrate.Request, settings plan.Settings) error {
	source, err := j.source.openOnce(&request.Source.URL)
	if err != nil {
		return err
	}
	defer source.Close()
	setup, databases := migration.Setup{Settings: settings, Source: source, Read: source.Reader, Log: j.log}, []dialect.Database{source}
	if !bucket.IsURL(request.Target.URL) {
		if setup.Target, err = j.target.openOnce(&request.Target.URL); err != nil {
			return err
		}
		defer setup.Target.Close()
		databases = append(databases, setup.Target)
	}
	if untried := open.Untried(databases...); len(untried) > 0 {
		say("Levada has never been run against a real %s: run `levada selftest` on yours first, and add --verify.", strings.Join(untried, " or "))
	}
	from, err := migration.Locate(ctx, source)
	if err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	var to migration.Place
	if setup.Target != nil {
		to, err = migration.LocateTarget(ctx, setup.Target)
	} else if setup.Bucket, err = reachBucket(ctx, request.Target.URL); err == nil {
		defer setup.Bucket.Close()
		to = migration.PlaceOfBucket(setup.Bucket.Location)
	}
	if err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	if j.repo == "" {
		if j.repo, err = migrate.DefaultRepository(from, to, j.name); err != nil {
			return exitError{exitUsage, err}
		}
	}
	if !j.dryRun {
		return nil
	}
	setup.Disk = func() (string, int64, error) {
		room, err := diskspace.Room(j.repo)
		return j.repo, room, err
	}
	return j.rehearse(ctx, migration.New(setup))
}

// openOnce replaces env:NAME or @FILE with its URL, since the file may be a pipe.
func (f *databaseFlags) openOnce(url *string) (dialect.Database, error) {
	resolved, err := open.Resolve(*url)
	if err != nil {
		return nil, exitError{exitUsage, fmt.Errorf("the %s: %w", f.role, err)}
	}
	*url = resolved
	return f.open(resolved, dialect.Options{})
}

func (j *migrateJob) rehearse(ctx context.Context, m *migration.Migration) error {
	var shared control.Shared
	state := "it would be made"
	if client, err := control.Connect(j.repo, false); err == nil {
		shared, err = client.Shared(ctx)
		if err := errors.Join(err, client.Close()); err != nil {
			return err
		}
		state = "what it has done is left out"
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	say("Repository: %s (%s)", harmless(j.repo), state)
	var script bytes.Buffer
	if err := m.Rehearse(ctx, &script, shared.Values, shared.Counters); err != nil {
		return err
	}
	if j.json {
		result.hold(map[string]string{"repository": j.repo, "script": script.String()})
		return nil
	}
	_, err := script.WriteTo(os.Stdout)
	return err
}
