package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/processors"
)

// stopGrace is how long a stop may take before the process just ends, which is safe.
const stopGrace = 10 * time.Second

func init() { commands = append(commands, runCommand) }

func runCommand() *cobra.Command {
	var flags flowFlags
	var job runJob
	var logLevel string
	command := &cobra.Command{
		Use:   "run FLOW",
		Short: "Run a flow",
		Long: `Run a flow. It can be stopped or killed at any moment: the same command goes on from there.

The exit status is 0 when all work is done, 3 when it is done but flowfiles are held,
and 1 when it is not done. Without --until-idle, the flow runs until Ctrl-C or SIGTERM;
if it has a timed source, its work has no end, and such a stop is status 0.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if job.timeout < 0 {
				return exitError{exitUsage, errors.New("--timeout must not be negative")}
			}
			if job.logLevel.UnmarshalText([]byte(logLevel)) != nil {
				return exitError{exitUsage, fmt.Errorf("--log-level is debug, info, warn or error, not %q", logLevel)}
			}
			definition, err := flags.load(arguments[0])
			if err != nil {
				return err
			}
			return job.run(command.Context(), definition)
		},
	}
	flags.register(command)
	addRepoFlag(command, &job.repo)
	command.Flags().BoolVar(&job.untilIdle, "until-idle", false, "end when all work is done")
	command.Flags().DurationVar(&job.timeout, "timeout", 0, "stop after this long, such as 90m")
	command.Flags().BoolVar(&job.json, "json", false, "print the summary as JSON")
	command.Flags().StringVar(&logLevel, "log-level", "info", "the least `level` to log: debug, info, warn or error")
	return command
}

// runJob runs one flow and reports on it.
type runJob struct {
	repo      string
	untilIdle bool
	timeout   time.Duration
	json      bool
	logLevel  slog.Level
}

var (
	errTimeout  = errors.New("the time is up (--timeout)")
	errRequeued = errors.New("flowfiles were requeued as the run ended")
)

func (j runJob) run(ctx context.Context, definition *flow.Definition) error {
	started := time.Now()
	if j.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.timeout, errTimeout)
		defer cancel()
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abandon) })()

	progress := newProgress(os.Stderr)
	options := flow.Options{UntilIdle: j.untilIdle, Log: slog.New(slog.NewTextHandler(progress, &slog.HandlerOptions{Level: j.logLevel}))}
	engine, err := flow.Open(j.repo, definition, processors.Registry(), options)
	if _, invalid := errors.AsType[flow.Problems](err); invalid || errors.Is(err, flow.ErrRepositoryMismatch) {
		return exitError{exitUsage, err}
	}
	if err != nil {
		return err
	}
	stopProgress := progress.follow(engine.Status, j.untilIdle)
	err = engine.Run(ctx)
	stopProgress()
	status := engine.Status()
	status.Running = false
	closed := engine.Close()

	outcome, err := j.judge(ctx, err, status, engine.Ends())
	if closed != nil {
		outcome, err = "failed", errors.Join(errors.Unwrap(err), closed)
	}
	summary := runSummary{Status: status, Outcome: outcome, Seconds: time.Since(started).Seconds()}
	return errors.Join(err, summary.print(j.json))
}

// judge names the outcome of a run, and gives the error that sets its exit status.
func (j runJob) judge(ctx context.Context, err error, status flow.Status, ends bool) (string, error) {
	stopped := ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
	timedOut := errors.Is(err, errTimeout)
	switch {
	case err != nil && !stopped:
		return "failed", exitError{exitFailed, fmt.Errorf("%w\nNothing is lost: the same command goes on from here", err)}
	case stopped && !ends && !timedOut:
		return "stopped", nil
	case status.Unfinished:
		cause := cmp.Or(err, errRequeued)
		return "unfinished", exitError{exitFailed, fmt.Errorf("stopped before the work was done: %w\nThe same command goes on from here", cause)}
	case status.Held > 0:
		return "held", exitError{exitSetAside, heldNotice(j.repo, status)}
	case !ends:
		return "stopped", nil
	default:
		return "complete", nil
	}
}

func heldNotice(repo string, status flow.Status) error {
	notice := fmt.Sprintf("finished, with %s held. To see why:", plural(status.Held, "flowfile"))
	for _, q := range status.Queues {
		if q.Held && q.Count > 0 {
			notice += fmt.Sprintf("\n  levada queue list %s --repo %s", shellWord(q.Name), shellWord(repo))
		}
	}
	return errors.New(notice)
}

func abandon() {
	fmt.Fprintln(os.Stderr, "levada: a task did not stop in time; the same command goes on from here")
	os.Exit(exitFailed)
}

// runSummary is what a run prints at its end.
type runSummary struct {
	flow.Status
	// Outcome is complete, held, stopped, unfinished or failed.
	Outcome string  `json:"outcome"`
	Seconds float64 `json:"seconds"`
}

func (s runSummary) print(asJSON bool) error {
	if asJSON {
		return printJSON(s)
	}
	table := newTable("PROCESSOR", "IN", "OUT", "ROWS", "SIZE")
	for _, p := range s.Processors {
		table.row(p.Name, count(p.In), count(p.Out), count(p.Rows), size(p.Bytes))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Printf("%s in %.1f s: %s queued, %s held\n", s.Outcome, s.Seconds, count(s.Queued), count(s.Held))
	return err
}
