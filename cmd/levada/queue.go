package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/format/rowtext"
	"github.com/levada-flow/levada/internal/migration"
)

// listedByDefault keeps a table, which is aligned in memory, to a screen or two.
const listedByDefault = 100

func init() { commands = append(commands, queueCommand) }

const queueLesson = `List, export, retry or drop queued flowfiles. Alone, it lists the queues.

For a migration, leave out QUEUE to mean the rows that were set aside,
and --repo too if there is only one migration.`

// queueJob holds the flags of the queue commands.
type queueJob struct {
	repo, table string
	json        bool
	all         bool
	limit       int64
	selection   control.Selection
}

// queueAction is a command's work on one queue.
type queueAction func(ctx context.Context, client *control.Client, queue string) error

func queueCommand() *cobra.Command {
	var job queueJob
	command := &cobra.Command{
		Use:   "queue",
		Short: "List, export, retry or drop rows that were set aside, and other queued flowfiles",
		Long:  queueLesson,
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return withRepo(repoOrOnlyMigration(command, job.repo), false, func(client *control.Client) error {
				return job.list(command.Context(), client, "")
			})
		},
	}
	addRepoFlag(command, &job.repo)
	command.PersistentFlags().BoolVar(&job.json, "json", false, "print JSON")
	add := func(use, short string, action queueAction) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: cobra.MaximumNArgs(1), RunE: job.onQueue(action)}
		sub.Flags().StringSliceVar(&job.selection.IDs, "id", nil, "only the flowfile with this `uuid` (may be repeated)")
		sub.Flags().StringVar(&job.table, "table", "", "only those of this `table` of a migration, as its summary names it")
		command.AddCommand(sub)
		return sub
	}
	add("list [QUEUE]", "List the flowfiles of a queue with their reasons, or else the queues", job.list).
		Flags().Int64Var(&job.limit, "limit", 0, "list at most this `number` (default 100, or all with --json)")
	add("export [QUEUE]", "Print the rows of the flowfiles as JSON lines", job.export)
	add("content [QUEUE] --id UUID", "Print the content of a flowfile as it is", job.content)
	add("retry [QUEUE]", "Send held flowfiles back to where they failed", job.retry).
		Flags().StringVar(&job.selection.To, "to", "", "send them to this `queue` instead")
	add("drop [QUEUE] (--id UUID | --all)", "Discard flowfiles for good", job.drop).
		Flags().BoolVar(&job.all, "all", false, "discard every flowfile of the queue, or of the --table")
	return command
}

// onQueue finds the repository and the queue. Only list may be left with none.
func (j *queueJob) onQueue(action queueAction) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		ctx := command.Context()
		return withRepo(repoOrOnlyMigration(command, j.repo), false, func(client *control.Client) error {
			status, err := client.Status(ctx)
			if err != nil {
				return err
			}
			if j.table != "" {
				if err := checkTable(ctx, client, j.table); err != nil {
					return err
				}
				j.selection.Having = map[string]string{migration.TableAttribute: j.table}
			}
			queue := setAsideQueue(status)
			if len(arguments) > 0 {
				queue = arguments[0]
			}
			if queue == "" && command.Name() != "list" {
				return exitError{exitUsage, errors.New("name a queue; levada queue lists them")}
			}
			return action(ctx, client, queue)
		})
	}
}

// errEnough ends a walk early.
var errEnough = errors.New("enough")

// each visits the selected flowfiles of a queue.
func (j *queueJob) each(ctx context.Context, client *control.Client, queue string, visit func(control.FlowFile) error) error {
	var visited int64
	for file, err := range client.FlowFiles(ctx, queue) {
		if err == nil && j.selection.Chooses(file.ID, file.Attributes) {
			visited, err = visited+1, visit(file)
		}
		if err != nil {
			return err
		}
	}
	return j.checkFound(queue, visited)
}

func (j *queueJob) checkFound(queue string, found int64) error {
	if missing := int64(len(j.selection.IDs)) - found; missing > 0 {
		return fmt.Errorf("%s named by --id cannot be had from %s: not there, or being worked on", plural(missing, "flowfile"), queue)
	}
	return nil
}

func (j *queueJob) list(ctx context.Context, client *control.Client, queue string) error {
	if queue == "" {
		status, err := client.Status(ctx)
		if err != nil {
			return err
		}
		if j.json {
			return printJSON(status.Queues)
		}
		return printQueues(status.Queues)
	}
	show := json.NewEncoder(os.Stdout).Encode
	flush := func() error { return nil }
	if !j.json {
		table := newTable("ID", "SIZE", "ENTERED", "REASON")
		flush, show = table.Flush, func(value any) error {
			file := value.(control.FlowFile)
			table.row(file.ID, size(file.Size), file.Entered.Local().Format(time.DateTime), file.Reason)
			return nil
		}
		if j.limit == 0 {
			j.limit = listedByDefault
		}
	}
	var listed int64
	err := j.each(ctx, client, queue, func(file control.FlowFile) error {
		if listed++; j.limit > 0 && listed > j.limit {
			return errEnough
		}
		return show(file)
	})
	if errors.Is(err, errEnough) {
		defer fmt.Fprintln(os.Stderr, "There are more: raise --limit.")
	} else if err != nil {
		return err
	}
	return flush()
}

func (j *queueJob) content(ctx context.Context, client *control.Client, queue string) error {
	if len(j.selection.IDs) != 1 {
		return exitError{exitUsage, errors.New("name one flowfile with --id; levada queue list shows them")}
	}
	return j.each(ctx, client, queue, func(file control.FlowFile) error {
		content := client.Content(ctx, queue, file)
		defer content.Close()
		_, err := io.Copy(os.Stdout, content)
		return err
	})
}

func (j *queueJob) export(ctx context.Context, client *control.Client, queue string) error {
	return j.each(ctx, client, queue, func(file control.FlowFile) error {
		content := client.Content(ctx, queue, file)
		defer content.Close()
		if err := rowtext.WriteJSON(os.Stdout, content, labelsOf(file)); err != nil {
			return fmt.Errorf("flowfile %s: %w; levada queue content prints it as it is", file.ID, err)
		}
		return nil
	})
}

func (j *queueJob) retry(ctx context.Context, client *control.Client, queue string) error {
	moved, err := client.Retry(ctx, queue, j.selection)
	if err != nil {
		return err
	}
	if moved > 0 {
		defer say("Unless it is running, repeat the run or migrate command to load them.\n" +
			"Caution: under upsert or update, a retried row overwrites newer data with the same key.")
	}
	return j.report("requeued", queue, moved)
}

func (j *queueJob) drop(ctx context.Context, client *control.Client, queue string) error {
	if j.all == (len(j.selection.IDs) > 0) {
		return exitError{exitUsage, errors.New("dropping cannot be undone: name flowfiles with --id, or else say --all")}
	}
	dropped, err := client.Drop(ctx, queue, j.selection)
	if err != nil {
		return err
	}
	return j.report("dropped", queue, dropped)
}

func (j *queueJob) report(verb, queue string, flowfiles int64) error {
	if j.json {
		return errors.Join(printJSON(map[string]int64{verb: flowfiles}), j.checkFound(queue, flowfiles))
	}
	fmt.Println(verb, plural(flowfiles, "flowfile"))
	return j.checkFound(queue, flowfiles)
}
