package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/migration/assess"
	"github.com/levada-flow/levada/internal/migration/plan"
)

func init() { commands = append(commands, assessCommand) }

// assessedOptions bear on an assessment, besides those that select and map.
var assessedOptions = []string{"on-existing", "strategy", "chunk-size", "chunk-rows", "workers", "max-rate", "max-rejects"}

type assessJob struct {
	flags          *settingFlags
	source, target *databaseFlags
	buckets        int
	scan, json     bool
	html           string
}

func assessCommand() *cobra.Command {
	var job assessJob
	command := &cobra.Command{
		Use:   "assess SOURCE TARGET",
		Short: "Tell what a migration would meet, and change nothing",
		Long: `Tell what a migration would meet: incompatibilities and the flags that settle them,
tables to look at, and estimates of disk and time. It changes nothing on either side.

TARGET is a database, or just an engine's name, such as postgres, mariadb, sqlite or oracle.
Give it the same selection, mappings and rules as migrate.

The exit status is 0 when the assessment was made, whatever it says, and 3 only if
--scan found rows that would be set aside.`,
		Args:        cobra.ExactArgs(2),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			if command.Flags().Changed("buckets") && job.buckets < 1 {
				return exitError{exitUsage, errors.New("--buckets must be 1 or more")}
			}
			if command.Flags().Changed("html") {
				if err := checkPagePath(job.html); err != nil {
					return exitError{exitUsage, fmt.Errorf("--html: %w", err)}
				}
			}
			report, err := job.assess(command.Context(), arguments[0], arguments[1])
			if err != nil {
				return withStatus(err)
			}
			return job.publish(report)
		},
	}
	job.flags = addSettingFlags(command, func(option plan.Option) bool {
		return option.Maps || slices.Contains(assessedOptions, option.Name)
	})
	job.source, job.target = addDatabaseFlags(command, "source"), addDatabaseFlags(command, "target")
	command.Flags().BoolVar(&job.scan, "scan", false, "read the values at risk, and count the rows that would be set aside")
	command.Flags().IntVar(&job.buckets, "buckets", 0, "divide the tables into this `number` of balanced groups")
	command.Flags().BoolVar(&job.json, "json", false, "print the assessment as JSON")
	command.Flags().StringVar(&job.html, "html", "", "also write the assessment to this `file`, as one web page")
	addTimeout(command)
	return command
}

// checkPagePath finds a mistake before a long scan, and not after it.
func checkPagePath(path string) error {
	if found, err := os.Stat(path); path == "" || path[0] == '-' || err == nil && found.IsDir() {
		return errors.New("it needs the name of a file, such as report.html")
	}
	if found, err := os.Stat(filepath.Dir(path)); err != nil || !found.IsDir() {
		return fmt.Errorf("there is no directory %s", filepath.Dir(path))
	}
	if holdsBinary(path) {
		return fmt.Errorf("%s is not text, and may be a database; name another file", path)
	}
	return nil
}

func holdsBinary(path string) bool {
	if found, err := os.Stat(path); err != nil || !found.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 512))
	return slices.Contains(head, 0)
}

var bareWord = regexp.MustCompile(`^\w*$`)

func (j *assessJob) assess(ctx context.Context, sourceURL, targetURL string) (*assess.Report, error) {
	request := assess.Request{Cores: runtime.GOMAXPROCS(0), Buckets: j.buckets, Scan: j.scan}
	var err error
	if request.Settings, err = j.flags.settings(); err != nil {
		return nil, err
	}
	if request.Source, err = j.source.open(sourceURL, dialect.Options{MaxConnections: request.Settings.Workers}); err != nil {
		return nil, err
	}
	defer request.Source.Close()
	switch designer, server, named := open.Engine(targetURL); {
	case named:
		request.Target = plan.Target{Designer: designer, Server: server}
	case bareWord.MatchString(targetURL):
		return nil, exitError{exitUsage, errors.New("the target must be a database URL, or an engine: postgres, mysql, mariadb, sqlite, sqlserver or oracle")}
	default:
		if request.Target.Database, err = j.target.open(targetURL, dialect.Options{}); err != nil {
			return nil, err
		}
		defer request.Target.Database.Close()
	}
	request.Progress = scanProgress(time.Now())
	report, err := assess.Run(ctx, request)
	if err != nil && ctx.Err() != nil {
		err = errors.New("stopped before the assessment was made")
	}
	return report, err
}

// scanProgress prints a line now and then, so that a short scan prints none.
func scanProgress(started time.Time) func(rows int64) {
	const every = 10 * time.Second
	var scanned, lines atomic.Int64
	return func(rows int64) {
		total, elapsed := scanned.Add(rows), time.Since(started)
		if due := int64(elapsed / every); lines.Swap(due) < due {
			fmt.Fprintf(os.Stderr, "scanned %s in %s\n", plural(total, "row"), elapsed.Round(time.Second))
		}
	}
}

// publish prints the report even if the page cannot be written.
func (j *assessJob) publish(report *assess.Report) (err error) {
	if j.json {
		result.hold(report)
	} else {
		err = report.WriteText(os.Stdout)
	}
	if j.html != "" {
		err = errors.Join(err, writePage(j.html, report))
	}
	switch scan := report.Scan; {
	case err != nil || scan == nil:
		return err
	case len(scan.Unread) > 0:
		first := scan.Unread[0]
		return fmt.Errorf("%s could not be scanned; %s: %s", plural(int64(len(scan.Unread)), "table"), first.Table, first.Error)
	case scan.SetAside > 0:
		return exitError{exitSetAside, fmt.Errorf("%s would be set aside", plural(scan.SetAside, "row"))}
	}
	return nil
}

func writePage(path string, report *assess.Report) error {
	file, err := os.Create(path)
	if err == nil {
		err = cmp.Or(report.WriteHTML(file), file.Close())
	}
	if err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}
