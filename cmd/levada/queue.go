package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/control"
)

// listedByDefault keeps a table, which is aligned in memory, to a screen or two.
const listedByDefault = 100

func init() { commands = append(commands, queueCommand) }

// queueJob holds the flags of the queue commands.
type queueJob struct {
	repo      string
	json      bool
	all       bool
	limit     int64
	selection control.Selection
}

func queueCommand() *cobra.Command {
	var job queueJob
	command := &cobra.Command{
		Use:   "queue",
		Short: "List, export, retry or drop queued flowfiles",
		Args:  cobra.NoArgs,
		RunE:  onRepo(&job.repo, job.list),
	}
	addRepoFlag(command, &job.repo)
	command.PersistentFlags().BoolVar(&job.json, "json", false, "print JSON")
	add := func(use, short string, arguments cobra.PositionalArgs, action repoAction) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: arguments, RunE: onRepo(&job.repo, action)}
		sub.Flags().StringSliceVar(&job.selection.IDs, "id", nil, "only the flowfile with this `uuid` (may be repeated)")
		command.AddCommand(sub)
		return sub
	}
	one := cobra.ExactArgs(1)
	add("list [QUEUE]", "List the queues, or the flowfiles of one with their reasons", cobra.MaximumNArgs(1), job.list).
		Flags().Int64Var(&job.limit, "limit", 0, "list at most this many (default 100, or all with --json)")
	add("export QUEUE", "Print the rows of the flowfiles as JSON lines", one, job.export)
	add("content QUEUE --id UUID", "Print the content of a flowfile as it is", one, job.content)
	add("retry QUEUE", "Send held flowfiles back to where they failed", one, job.retry).
		Flags().StringVar(&job.selection.To, "to", "", "send them to this `queue` instead")
	add("drop QUEUE (--id UUID | --all)", "Discard flowfiles for good", one, job.drop).
		Flags().BoolVar(&job.all, "all", false, "discard every flowfile of the queue")
	return command
}

// errEnough ends a walk early.
var errEnough = errors.New("enough")

// each visits the selected flowfiles of a queue.
func (j *queueJob) each(ctx context.Context, client *control.Client, queue string, visit func(control.FlowFile) error) error {
	var visited int64
	for file, err := range client.FlowFiles(ctx, queue) {
		if err == nil && (len(j.selection.IDs) == 0 || slices.Contains(j.selection.IDs, file.ID)) {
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

func (j *queueJob) list(ctx context.Context, client *control.Client, arguments []string) error {
	if len(arguments) == 0 {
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
	err := j.each(ctx, client, arguments[0], func(file control.FlowFile) error {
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

func (j *queueJob) content(ctx context.Context, client *control.Client, arguments []string) error {
	if len(j.selection.IDs) != 1 {
		return exitError{exitUsage, errors.New("name one flowfile with --id; levada queue list shows them")}
	}
	return j.each(ctx, client, arguments[0], func(file control.FlowFile) error {
		content := client.Content(ctx, arguments[0], file)
		defer content.Close()
		_, err := io.Copy(os.Stdout, content)
		return err
	})
}

func (j *queueJob) export(ctx context.Context, client *control.Client, arguments []string) error {
	return j.each(ctx, client, arguments[0], func(file control.FlowFile) error {
		content := client.Content(ctx, arguments[0], file)
		defer content.Close()
		if err := writeRowsAsJSON(os.Stdout, content); err != nil {
			return fmt.Errorf("flowfile %s: %w; levada queue content prints it as it is", file.ID, err)
		}
		return nil
	})
}

func (j *queueJob) retry(ctx context.Context, client *control.Client, arguments []string) error {
	moved, err := client.Retry(ctx, arguments[0], j.selection)
	if err != nil {
		return err
	}
	if moved > 0 {
		fmt.Fprintln(os.Stderr, "Caution: under upsert or update, a retried row overwrites newer data with the same key.")
	}
	return j.report("requeued", arguments[0], moved)
}

func (j *queueJob) drop(ctx context.Context, client *control.Client, arguments []string) error {
	if j.all == (len(j.selection.IDs) > 0) {
		return exitError{exitUsage, errors.New("dropping cannot be undone: name flowfiles with --id, or else say --all")}
	}
	dropped, err := client.Drop(ctx, arguments[0], j.selection)
	if err != nil {
		return err
	}
	return j.report("dropped", arguments[0], dropped)
}

func (j *queueJob) report(verb, queue string, flowfiles int64) error {
	if j.json {
		return errors.Join(printJSON(map[string]int64{verb: flowfiles}), j.checkFound(queue, flowfiles))
	}
	fmt.Println(verb, plural(flowfiles, "flowfile"))
	return j.checkFound(queue, flowfiles)
}
