package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
)

func init() { commands = append(commands, statusCommand) }

func statusCommand() *cobra.Command {
	var repo string
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show a migration's tables, or a flow's processors and queues, running or not",
		Long: `Show a migration's tables, or a flow's processors and queues, running or not.

With no --repo, and no .levada in this directory, it shows the migration
that is running or else the latest, and names the others.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if isUnplaced(command) {
				if shown, err := showLatestMigration(command.Context(), asJSON); shown || err != nil {
					return err
				}
			}
			status, err := readStatus(command.Context(), repo)
			if err != nil {
				return err
			}
			return status.print(asJSON)
		},
	}
	addRepoFlag(command, &repo)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// repoStatus has a summary only if the repository is a migration's.
type repoStatus struct {
	control.Status
	*migrationSummary
}

func readStatus(ctx context.Context, repo string) (status repoStatus, err error) {
	err = withRepo(repo, false, func(client *control.Client) (err error) {
		if status.Status, err = client.Status(ctx); err != nil || !slices.ContainsFunc(status.Processors, plansMigration) {
			return err
		}
		report, err := readReport(ctx, client)
		if status.migrationSummary = summarize(report, repo); report == nil {
			return err
		}
		return status.sampleHeld(ctx, client, status.Queues)
	})
	return status, err
}

// readReport gives nil unless the repository has a migration's plan.
func readReport(ctx context.Context, client *control.Client) (*migration.Report, error) {
	shared, err := client.Shared(ctx)
	if err != nil {
		return nil, err
	}
	return migration.ReportOf(shared.Values, shared.Counters)
}

func plansMigration(p control.ProcessorStatus) bool { return p.Type == planningType }

// showLatestMigration passes over the repositories of commands that were killed before they had a plan.
func showLatestMigration(ctx context.Context, asJSON bool) (shown bool, err error) {
	known, err := migrate.Repositories()
	for i, repo := range known {
		status, err := readStatus(ctx, repo.Dir)
		if err != nil {
			return false, err
		}
		if status.migrationSummary == nil && !status.Running {
			continue
		}
		err = status.print(asJSON)
		if others := slices.Delete(known, i, i+1); len(others) > 0 {
			fmt.Fprintf(os.Stderr, "\nOther migrations:%s\n", listRepositories(others))
		}
		return true, err
	}
	return false, err
}

func (s repoStatus) print(asJSON bool) error {
	switch {
	case asJSON:
		return printJSON(s)
	case s.migrationSummary == nil:
		return printStatus(s.Status)
	}
	page := &page{}
	page.line("From %s", s.Source)
	page.line("To %s", s.Target)
	page.line("Repository: %s", s.Repository)
	page.line("")
	s.write(page)
	switch sight := (sight{report: s.Report, status: s.Status}); {
	case s.Running && !s.ended():
		page.line("Running since %s: %s, %s.", moment(s.Started), sight.stage(), tally(s.Report))
		for _, wait := range sight.waits() {
			page.line("  %s", wait)
		}
	case !s.ended() || s.Unfinished && !s.Running:
		page.line("Not running, and unfinished: %s. The same command goes on from here.", tally(s.Report))
	default:
		page.line("Finished at %s.", moment(s.Finished))
		page.line("%s", s.verdict(s.Held))
	}
	return page.print()
}

func printStatus(status control.Status) error {
	state := "not running"
	switch {
	case status.Running:
		state = "running"
	case status.Unfinished:
		state = "not running, with work left"
	}
	fmt.Printf("%s is %s: %s queued, %s held\n\n", cmp.Or(status.Flow, "The flow"), state, count(status.Queued), count(status.Held))
	if status.Running {
		table := newTable("PROCESSOR", "TYPE", "TASKS", "IN", "OUT", "ROWS", "NOTE")
		for _, p := range status.Processors {
			note := p.Error
			if p.Waiting != "" {
				note = "waits " + p.Waiting + ". " + note
			}
			table.row(p.Name, p.Type, count(int64(p.Tasks)), count(p.In), count(p.Out), count(p.Rows), note)
		}
		if err := table.Flush(); err != nil {
			return err
		}
		fmt.Println()
	}
	return printQueues(status.Queues)
}

func printQueues(queues []control.QueueStatus) error {
	against := func(format func(int64) string, value, limit int64) string {
		if limit == 0 {
			return format(value)
		}
		return format(value) + " of " + format(limit)
	}
	table := newTable("QUEUE", "FLOWFILES", "SIZE", "")
	for _, q := range queues {
		note := ""
		if q.Held {
			note = "held"
		}
		table.row(q.Name, against(count, q.Count, q.MaxCount), against(size, q.Bytes, q.MaxBytes), note)
	}
	return table.Flush()
}
