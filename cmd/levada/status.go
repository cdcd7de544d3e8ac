package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/control"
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

For a migration that follows its source, it shows each target's stage and lag,
the log that the source keeps, and what to do next. For a run with --nats, it
shows each worker and the queue that they share.

With no --repo, and no .levada in this directory, it shows the migration
that is running or else the latest, and names the others.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{promisesResult: ""},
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
			err = status.print(asJSON)
			if !status.Running && status.migrationSummary == nil {
				tellOfSlots(command.Context(), repo, status.Status)
			}
			if known, _ := migrate.Repositories(); len(known) > 0 && !command.Flags().Changed("repo") {
				say("\nThat is %s in this directory. For a migration:%s", defaultRepo, listRepositories(known))
			}
			return err
		},
	}
	addRepoFlag(command, &repo)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

// repoStatus has a summary only if the repository is a migration's. It is that of the first target with a plan.
type repoStatus struct {
	control.Status
	*migrationSummary
	Targets story `json:"targets,omitempty"`
	story   story
}

func newRepoStatus(status control.Status, reports []*migration.Report, repo string) repoStatus {
	story := storyOf(sightsOf(reports, status), repo)
	return repoStatus{Status: status, migrationSummary: story.first(), Targets: story.ifSeveral(), story: story}
}

func readStatus(ctx context.Context, repo string) (status repoStatus, err error) {
	err = withRepo(repo, false, func(client *control.Client) (err error) {
		if status.Status, err = client.Status(ctx); err != nil || !slices.ContainsFunc(status.Processors, plansMigration) {
			return err
		}
		reports, err := readReports(ctx, client)
		if err != nil {
			return err
		}
		status = newRepoStatus(status.Status, reports, repo)
		return status.story.sampleHeld(ctx, client)
	})
	return status, err
}

// readReports gives one for each target that has a plan.
func readReports(ctx context.Context, client *control.Client) ([]*migration.Report, error) {
	shared, err := client.Shared(ctx)
	if err != nil {
		return nil, err
	}
	return migration.ReportsOf(shared.Values, shared.Counters)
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
	return s.page().print()
}

func (s repoStatus) page() *page {
	page := &page{}
	page.line("From %s", s.Source)
	if s.Targets == nil {
		page.line("To %s", s.Target)
	}
	page.line("Repository: %s", s.Repository)
	page.line("")
	s.story.write(page, targetSummary.standing)
	writeWorkers(page, s.Cluster)
	return page
}

// standing is the last word of levada status on a target with a plan.
func (t targetSummary) standing() []string {
	lines, flow := t.followLines(), t.sight.status
	switch {
	case flow.Running && !t.ended():
		if t.Follow == nil || !t.sight.isSteady() {
			lines = append(lines, fmt.Sprintf("Running since %s: %s, %s.", moment(t.Started), t.Stage, tally(t.Report)))
		}
		for _, wait := range t.sight.waits() {
			lines = append(lines, "  "+wait)
		}
		return lines
	case t.Stale:
		return append(lines, t.staleNotice())
	case !t.ended() || flow.Unfinished && !flow.Running && !t.sight.several && t.Follow == nil:
		return append(lines, fmt.Sprintf("Not running, and unfinished: %s. The same command goes on from here.", tally(t.Report)))
	}
	return append(lines, fmt.Sprintf("Finished at %s.", moment(t.Finished)), t.verdict(flow.Held))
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
	if err := printQueues(status.Queues); err != nil {
		return err
	}
	return printWorkers(writeWorkers, status.Cluster)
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
