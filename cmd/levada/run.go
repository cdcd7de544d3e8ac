package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/spelling"
	"github.com/levada-flow/levada/internal/ui"
)

// stopGrace is how long a stop may take before the process just ends, which is safe.
const stopGrace = 10 * time.Second

func init() { commands = append(commands, runCommand) }

func runCommand() *cobra.Command {
	var flags flowFlags
	var job runJob
	command := &cobra.Command{
		Use:   "run FLOW",
		Short: "Run a flow",
		Long: `Run a flow. It can be stopped or killed at any moment: the same command goes on from there.

The exit status is 0 when all work is done, 3 when it is done but flowfiles are held,
and 1 when it is not done. Without --until-idle, the flow runs until Ctrl-C or SIGTERM;
if it has a timed source, its work has no end, and such a stop is status 0.`,
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			return job.attend(command.Context(), func(ctx context.Context) error {
				definition, file, err := flags.load(arguments[0])
				if err != nil {
					return err
				}
				job.file, job.nats.variables = file, flags.variables
				return job.run(ctx, definition)
			})
		},
	}
	flags.register(command)
	addRepoFlag(command, &job.repo)
	command.Flags().BoolVar(&job.untilIdle, "until-idle", false, "end when all work is done")
	job.register(command)
	job.nats.register(command)
	return command
}

// runJob runs one flow and reports on it.
type runJob struct {
	repo      string
	untilIdle bool
	timeout   time.Duration
	json      bool
	logs      logFlags
	listen    listenFlags
	nats      coordinatorFlags
	// file is nil unless the flow is in one that can be read again.
	file *ui.File
	attendance
}

var errRequeued = errors.New("flowfiles were requeued as the run ended")

func (j *runJob) register(command *cobra.Command) {
	command.Flags().DurationVar(&j.timeout, "timeout", 0, "stop after this long, such as 90m")
	command.Flags().BoolVar(&j.json, "json", false, "print the summary as JSON")
	j.logs.register(command)
	j.listen.register(command)
}

// run opens the flow again for as long as a follower asks for that.
func (j *runJob) run(ctx context.Context, definition *flow.Definition) error {
	started := time.Now()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abandon) })()
	var options flow.Options
	disconnect, err := j.nats.connect(ctx, definition, j.log, &options)
	if err != nil {
		return err
	}
	defer disconnect()
	for {
		options.UntilIdle, options.Log = j.untilIdle, j.log
		if err := j.runOnce(ctx, definition, options, started); !errors.Is(err, migration.ErrRestart) {
			return err
		}
	}
}

func (j *runJob) runOnce(ctx context.Context, definition *flow.Definition, options flow.Options, started time.Time) error {
	var watch migrationWatch
	j.console.Expect(ui.Run{Definition: definition, File: j.file, Stays: !j.untilIdle, Migrations: newMigrationViewer(j.repo, watch.look)})
	engine, err := flow.Open(j.repo, definition, watch.registry(), options)
	if _, invalid := errors.AsType[flow.Problems](err); invalid || errors.Is(err, flow.ErrRepositoryMismatch) {
		return exitError{exitUsage, err}
	}
	if err != nil {
		return err
	}
	detach, err := j.attach(engine)
	if err != nil {
		return errors.Join(err, engine.Close())
	}
	if group := watch.group(); group != nil && !j.untilIdle {
		group.Stay()
	}
	takeOrders(engine, &watch)
	stopProgress := j.showProgress(engine, watch.look)
	err = engine.Run(ctx)
	stopProgress()
	detach()
	status, ends := engine.Status(), engine.Ends()
	status.Running = false
	closed := engine.Close()
	if refusal, refused := errors.AsType[*plan.Refusal](err); refused {
		return exitError{exitUsage, errors.Join(refusal, closed)}
	}
	if errors.Is(err, loan.ErrUnshareable) {
		return exitError{exitUsage, errors.Join(err, closed)}
	}
	if errors.Is(err, migration.ErrBehind) && closed == nil {
		return migration.ErrBehind
	}
	if closed == nil && watch.restarts(err, j.log) {
		// A cut-over ends the follower, also one that was run without --until-idle.
		j.untilIdle = j.untilIdle || errors.Is(err, migration.ErrCleanUp)
		return migration.ErrRestart
	}

	// Which of a follower's processors met a halt means nothing to its user.
	if halt, halted := errors.AsType[migration.Stop](err); halted && follows(status) {
		err = halt
	}

	story := storyOf(watch.look(status), j.repo)
	if !story.ended() {
		// Only a cut-over makes a follower's target right, so a stop before it is never status 0.
		status.Unfinished, ends, err = true, ends || follows(status), cmp.Or(err, story.trouble())
	}
	outcome, err := j.judge(ctx, err, status, ends)
	if closed != nil {
		outcome, err = "failed", errors.Join(errors.Unwrap(err), closed)
	}
	if j.outcome = outcome; len(story) > 0 && story.ended() {
		j.verdict = story.verdict()
	}
	summary := runSummary{Status: status, Outcome: outcome, Seconds: time.Since(started).Seconds()}
	if len(story) > 0 {
		return summary.closeMigration(context.WithoutCancel(ctx), story, started, j.json, err)
	}
	err = errors.Join(err, summary.print(j.json))
	tellOfSlots(context.WithoutCancel(ctx), j.repo, status)
	return err
}

// showProgress reports on a flow with no end only to a terminal, unless it is a follower.
func (j *runJob) showProgress(engine *flow.Engine, look func(flow.Status) []sight) (stop func()) {
	refresh := pipeRefresh
	if follows(engine.Status()) {
		refresh = stageRefresh
	} else if !j.progress.terminal && !j.untilIdle {
		return func() {}
	}
	started := time.Now()
	display := newDisplay(started)
	return j.progress.followEvery(refresh, func(room screen) []string {
		status := engine.Status()
		if sights := look(status); len(sights) > 0 {
			return display.frame(sights, room)
		}
		return []string{progressLine(status, time.Since(started))}
	})
}

// judge names the outcome of a run, and gives the error that sets its exit status.
func (j *runJob) judge(ctx context.Context, err error, status flow.Status, ends bool) (string, error) {
	stopped := ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
	timedOut := errors.Is(err, errTimeout)
	switch {
	case errors.Is(err, migration.ErrLost):
		return "failed", exitError{exitFailed, err}
	case err != nil && !stopped:
		return "failed", exitError{exitFailed, fmt.Errorf("%w\nNothing is lost: once that is mended, the same command goes on from here", err)}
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
			notice += fmt.Sprintf("\n  levada queue list %s --repo %s", spelling.ShellWord(q.Name), spelling.ShellWord(repo))
		}
	}
	return errors.New(notice)
}

func abandon() {
	os.Exit(conclude(exitError{exitFailed, errors.New("a task did not stop in time; the same command goes on from here")}))
}

// runSummary is what a run prints at its end.
type runSummary struct {
	flow.Status
	*migrationSummary
	Targets story `json:"targets,omitempty"`
	// Outcome is complete, held, stopped, unfinished or failed.
	Outcome string  `json:"outcome"`
	Seconds float64 `json:"seconds"`
}

func (s runSummary) print(asJSON bool) error {
	if asJSON {
		result.hold(s)
		return nil
	}
	if err := printWorkers(writeWorkDone, s.Cluster); err != nil {
		return err
	}
	table := newTable("PROCESSOR", "IN", "OUT", "ROWS", "SIZE")
	for _, p := range s.Processors {
		table.row(p.Name, count(p.In), count(p.Out), count(p.Rows), size(p.Bytes))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	discarded := ""
	if s.Discarded > 0 {
		discarded = fmt.Sprintf(", %s discarded by a person", count(s.Discarded))
	}
	_, err := fmt.Printf("%s in %.1f s: %s queued, %s held%s\n", s.Outcome, s.Seconds, count(s.Queued), count(s.Held), discarded)
	return err
}
