package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/engine/cluster"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/processors"
)

func init() { commands = append(commands, workerCommand) }

const workerLesson = `Take chunks from levada migrate --nats or levada run --nats, read them from the source
and load them into the target. Start it at any time, on any machine that reaches NATS and
both databases, with the same version of levada. It may be stopped, killed or lost at any moment.

No password goes through NATS. For a migration, set SOURCE_PASSWORD and TARGET_PASSWORD, or
SOURCE_URL and TARGET_URL to the whole URLs. In a flow, the variables are named after its
services in the same way. One that the coordinator has read a URL from works here too.

Exit status:
  0  stopped by Ctrl-C or SIGTERM or, with --once, the run has ended
  1  failed, and safe to run again
  2  refused; the message says what to change`

type workerJob struct {
	access   cluster.Access
	settings cluster.WorkerSettings
	repo     string
	logs     logFlags
}

func workerCommand() *cobra.Command {
	var job workerJob
	command := &cobra.Command{
		Use:     "worker --nats URL",
		Short:   "Lend this machine to a migration or a flow that runs on another",
		Long:    workerLesson,
		Example: "  SOURCE_PASSWORD=... TARGET_PASSWORD=... levada worker --nats nats://broker:4222",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return withNATSStatus(job.work(command.Context())) },
	}
	addAccessFlags(command, &job.access, "find the work through")
	flags := command.Flags()
	flags.StringVar(&job.repo, "repo", "", "keep the chunks in hand in this `directory`; nothing in it is needed again (default: a temporary one)")
	flags.StringVar(&job.settings.Name, "name", "", "the `name` that status and the canvas show (default: the host's, with the process id)")
	flags.BoolVar(&job.settings.Once, "once", false, "end with the first run that it works for, and do not wait for the next")
	job.logs.register(command)
	return command
}

func (j *workerJob) work(ctx context.Context) (err error) {
	if j.access.URL == "" {
		return exitError{exitUsage, errors.New("--nats is required, as in --nats nats://HOST:4222")}
	}
	if j.settings.Log, err = j.logs.open(os.Stderr); err != nil {
		return err
	}
	if j.settings.Version = exactVersion(); j.settings.Name == "" {
		host, _ := os.Hostname() // the process id will do alone
		j.settings.Name = fmt.Sprint(host, "-", os.Getpid())
	}
	if j.repo == "" {
		if j.repo, err = os.MkdirTemp("", "levada-worker-"); err != nil {
			return fmt.Errorf("%w; name a directory with --repo", err)
		}
		defer os.RemoveAll(j.repo)
	}
	open, repo, err := loan.OpenWorkshop(processors.Registry(), j.repo, j.settings.Log)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abandon) })()
	return errors.Join(cluster.Work(ctx, j.access, j.settings, open), repo.Close())
}
