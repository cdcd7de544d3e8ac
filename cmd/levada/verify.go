package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/migration/verify"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/throttle"
)

// mostExamples keeps a table's examples, which are held in memory, to some megabytes.
const mostExamples = 100_000

func init() { commands = append(commands, verifyCommand) }

// verifyJob compares one source with one target, and reports on it.
type verifyJob struct {
	flags          *settingFlags
	source, target *databaseFlags
	repair, json   bool
	examples       int
}

func verifyCommand() *cobra.Command {
	var job verifyJob
	command := &cobra.Command{
		Use:   "verify SOURCE TARGET",
		Short: "Compare every value of a database with its copy",
		Long: `Compare every value of a database with its copy, and name the rows and columns that differ.
Give it the same selection, mappings and rules as migrate. It changes nothing without --repair.

The exit status is 0 when the two hold the same rows, 3 when they do not, and 1 when
a table could not be compared.`,
		Args:        cobra.ExactArgs(2),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			return withStatus(job.run(command.Context(), arguments[0], arguments[1]))
		},
	}
	job.flags = addSettingFlags(command, func(option plan.Option) bool {
		return option.Maps || option.Name == "workers" || option.Name == "max-rate"
	})
	job.source, job.target = addDatabaseFlags(command, "source"), addDatabaseFlags(command, "target")
	command.Flags().BoolVar(&job.repair, "repair", false, "insert, update and delete rows of the target until they are those of the source")
	command.Flags().IntVar(&job.examples, "examples", verify.DefaultExamples, "name up to this many `rows` of each table")
	command.Flags().BoolVar(&job.json, "json", false, "print the results as JSON")
	addTimeout(command)
	return command
}

func (j *verifyJob) run(ctx context.Context, sourceURL, targetURL string) error {
	started := time.Now()
	if j.examples < 1 || j.examples > mostExamples {
		return exitError{exitUsage, fmt.Errorf("--examples must be from 1 to %s", count(mostExamples))}
	}
	settings, err := j.flags.settings()
	if err != nil {
		return err
	}
	rate, err := throttle.Parse(settings.MaxRate)
	if err != nil {
		return exitError{exitUsage, fmt.Errorf("--max-rate: %w", err)}
	}
	options := dialect.Options{MaxConnections: settings.Workers}
	source, err := j.source.open(sourceURL, options)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := j.target.open(targetURL, options)
	if err != nil {
		return err
	}
	defer target.Close()

	p, err := plan.Make(ctx, settings, source, plan.Target{Database: target})
	if err != nil {
		return err
	}
	view, err := source.View(ctx, dialect.ViewRequest{Readers: settings.Workers, Tables: tablesToRead(p), Weaker: true})
	if err != nil {
		return fmt.Errorf("take a snapshot of the source: %w", err)
	}
	defer view.Close()
	weakness := weaknessOf(view, p)
	if weakness != "" {
		fmt.Fprintln(os.Stderr, "levada: warning:", weakness)
	}

	progress := followVerifying(p.Tables, j.repair)
	checker := &verify.Checker{
		Source: source, Target: target, Read: throttle.New(rate).Leaser(view.Reader),
		Workers: settings.Workers, Examples: j.examples, Progress: progress.read,
	}
	jobs := make([]verify.Job, len(p.Tables))
	for i, table := range p.Tables {
		jobs[i] = verify.Job{Table: table, Target: table.Existing, Repair: j.repair}
	}
	outcomes, err := checker.CompareAll(ctx, jobs, progress.compared)
	progress.stop()
	if ctx.Err() != nil {
		return errors.New("stopped before every table was compared")
	} else if err != nil {
		return err
	}
	summary := newVerifySummary(outcomes, weakness, time.Since(started))
	if err := summary.print(j.json); err != nil {
		return err
	}
	return summary.verdict(j.repair)
}

// tablesToRead is nil if there is a query, which may read anything.
func tablesToRead(p *plan.Plan) (names []schema.TableName) {
	if slices.ContainsFunc(p.Tables, func(table *plan.Table) bool { return table.Query != "" }) {
		return nil
	}
	for _, table := range p.Tables {
		names = append(names, table.Source.Name)
	}
	return names
}

// weaknessOf adds the tables that have no transactions, since verify prints none of the plan's notes.
func weaknessOf(view dialect.View, p *plan.Plan) string {
	var weaknesses, uncovered []string
	if weakness := view.Weakness(); weakness != "" {
		weaknesses = append(weaknesses, weakness)
	}
	for _, table := range p.Tables {
		if table.Source.Form == schema.Base && !table.Source.Transactional {
			uncovered = append(uncovered, table.Name)
		}
	}
	if len(uncovered) > 0 {
		weaknesses = append(weaknesses, "no snapshot covers "+harmless(listSome(uncovered, mostNames))+", whose storage has no transactions; stop their writers")
	}
	return strings.Join(weaknesses, "; ")
}
