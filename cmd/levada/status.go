package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/control"
)

func init() { commands = append(commands, statusCommand) }

func statusCommand() *cobra.Command {
	var repo string
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show a repository's processors and queues, running or not",
		Args:  cobra.NoArgs,
		RunE: onRepo(&repo, func(ctx context.Context, client *control.Client, _ []string) error {
			status, err := client.Status(ctx)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(status)
			}
			return printStatus(status)
		}),
	}
	addRepoFlag(command, &repo)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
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
