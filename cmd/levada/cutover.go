package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func init() { commands = append(commands, cutoverCommand) }

const cutoverLesson = `End a migration that follows its source, once the target is proven to be what the source is.
Give it the SOURCE, the TARGETs and the --repo of levada migrate --follow, which may be running or not.

  1. Any time before: levada cutover --prepare. It adds the unique and foreign keys and compares
     every value, while the application goes on writing.
  2. Stop the application's writes, and run levada cutover. It waits for the target to catch up,
     compares the rows that have changed since, and sets the sequences.
  3. Only if all that succeeds, it removes what Levada kept on the source and the target, and ends
     the follower. Point the application at the target.

Without --prepare beforehand it does that work too, which takes as long as reading the whole database.

Exit status:
  0  prepared, cut over or abandoned, as was asked
  1  writes go on, or it failed or was stopped; it is safe to run again
  2  refused; the message says what to change
  3  rows are set aside, a constraint does not hold, or a table differs; nothing was cut over`

// cutoverJob holds the flags of levada cutover.
type cutoverJob struct {
	endFlags
	repo  string
	order migration.Order
	json  bool
	logs  logFlags
	log   *slog.Logger
}

func cutoverCommand() *cobra.Command {
	var job cutoverJob
	command := &cobra.Command{
		Use:         "cutover SOURCE TARGET...",
		Short:       "Check a target that follows its source, and end the following",
		Long:        cutoverLesson,
		Args:        cobra.MinimumNArgs(2),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			return withStatus(job.cutOver(command.Context(), arguments[0], arguments[1:]))
		},
	}
	job.addEndFlags(command, &job.repo)
	job.logs.register(command)
	flags := command.Flags()
	flags.BoolVar(&job.order.Prepare, "prepare", false, "only add the constraints and compare every value; the following goes on")
	flags.BoolVar(&job.order.Abandon, "abandon", false, "only remove the slot, the publication and the ledger, and end the follower")
	flags.DurationVar(&job.order.Quiet, "quiet-for", 2*time.Second, "how long the source must have had no write")
	flags.DurationVar(&job.order.Wait, "wait", 10*time.Second, "how long to wait for the writes to stop")
	addTimeout(command)
	flags.BoolVar(&job.json, "json", false, "print the result as JSON")
	return command
}

func (j *cutoverJob) cutOver(ctx context.Context, sourceURL string, targetURLs []string) (err error) {
	switch {
	case j.order.Prepare && j.order.Abandon:
		return exitError{exitUsage, errors.New("--prepare and --abandon ask for different things; use one of them")}
	case min(j.order.Quiet, j.order.Wait) < 0:
		return exitError{exitUsage, errors.New("--quiet-for and --wait must not be negative")}
	}
	if j.log, err = j.logs.open(os.Stderr); err != nil {
		return err
	}
	started, placed := time.Now(), j.repo != ""
	request, err := j.request(sourceURL, targetURLs, false)
	if err != nil {
		return err
	}
	site, err := j.survey(ctx, &request, plan.Settings{Follow: true})
	if site.close(); err != nil {
		return err
	}
	if err := j.checkSite(site); err != nil {
		return exitError{exitUsage, err}
	}
	for _, target := range site.targets {
		if target.Fault != nil && !j.order.Abandon {
			return fmt.Errorf("%w\nA cut-over is of every target; bring that one back, leave it out of levada migrate, or give up with --abandon", target.Fault)
		}
	}
	say("Repository: %s", harmless(j.repo))
	for i := range request.Targets {
		request.Targets[i].Values = lastingValues(site.roster, site.seating.Numbers[i])
	}
	err = j.carryOut(ctx, request, func() error { return j.reseat(ctx, site, request, placed) })
	if ctx.Err() != nil && err != nil {
		return fmt.Errorf("stopped: %w; it is safe to run this again", context.Cause(ctx))
	} else if err != nil {
		return err
	}
	if j.hasLeftALedger(ctx) {
		return errors.New("the target is verified and the following has ended, but its table levada_ledger could not be dropped; run this again")
	}
	return j.report(ctx, time.Since(started))
}

// checkSite refuses a command that is not about this very migration.
func (j *cutoverJob) checkSite(s *site) error {
	roster, stranger := s.roster, slices.Index(s.seating.Known, false)
	for i, target := range s.targets {
		if !slices.ContainsFunc(roster.Targets, func(k migration.Known) bool {
			return k.Number == s.seating.Numbers[i] && (target.Fault != nil || k.Place == target.Place)
		}) {
			stranger = i
		}
	}
	unnamed := slices.IndexFunc(s.seating.Unnamed, func(k migration.Known) bool { return !k.Removed })
	switch {
	case !s.exists:
		return fmt.Errorf("there is no migration in %s; give the --repo or --name that levada migrate --follow had", spelling.ShellWord(j.repo))
	case roster.Stream == "":
		return errors.New("this migration does not follow its source, so there is nothing to cut over; that takes levada migrate --follow")
	case roster.Ended == migration.Abandoned && !j.order.Abandon:
		return errors.New("this migration has been abandoned; levada migrate --follow --reload '*' begins it again")
	case roster.Ended == migration.CutOver && j.order.Abandon:
		return errors.New("this migration has been cut over, so there is nothing to abandon")
	case len(roster.Targets) == 0 && j.order.Abandon: // it was stopped before it had a plan
		return nil
	case len(roster.Targets) == 0:
		return errors.New("this migration has not begun its copy; run levada migrate --follow again")
	case roster.Source != s.source:
		return fmt.Errorf("the repository belongs to another source, %s, and this is %s", roster.Source, s.source)
	case stranger >= 0:
		return fmt.Errorf("%s is no target of this migration; levada status lists those", s.targets[stranger].Place)
	case unnamed >= 0 && !j.order.Abandon:
		return fmt.Errorf("a cut-over is of every target; name %s too, or first run levada migrate --follow without it", s.seating.Unnamed[unnamed].Place)
	}
	return nil
}

// lastingValues are the settings that a target was last started with, without those that were meant for that start alone.
func lastingValues(roster migration.Roster, number int) plan.Values {
	values := plan.Values{"follow": {"true"}}
	for _, target := range roster.Targets {
		for name, texts := range target.Values {
			once := slices.Contains([]string{"reload", "moved", "on-restart"}, name) || name == "on-schema-change" && texts[0] == "accept"
			if target.Number == number && !once {
				values[name] = texts
			}
		}
	}
	return values
}

func (j *cutoverJob) report(ctx context.Context, took time.Duration) error {
	shared, _, err := migrate.ReadShared(ctx, j.repo)
	if err != nil {
		return err
	}
	reports, err := migration.ReportsOf(shared.Values, shared.Counters)
	if err != nil {
		return err
	}
	outcome, words := "cut over", "Cut over in %.1f s: every value is verified, and the sequences are set. The application can use the target."
	switch {
	case j.order.Abandon:
		outcome, words = "abandoned", "Abandoned in %.1f s: the source keeps nothing for Levada any more. The target has its rows as they were, unchecked."
	case j.order.Prepare && !slices.ContainsFunc(reports, hasEnded):
		outcome, words = "prepared", "Prepared in %.1f s: the constraints are in place, and every value is verified. To finish, stop the writes and run levada cutover."
	}
	if outcome != "abandoned" {
		words = wordsForHistories(words, outcome, reports)
	}
	if j.json {
		result.hold(map[string]any{"outcome": outcome, "seconds": took.Seconds(), "repository": j.repo, "targets": reports})
		return nil
	}
	_, err = fmt.Printf(words+"\n", took.Seconds())
	return err
}

// wordsForHistories claims no more than was checked.
func wordsForHistories(words, outcome string, reports []*migration.Report) string {
	const checked = "has every change that the source's log told, and its values were not compared."
	isHistory := func(r *migration.Report) bool { return r.History }
	switch {
	case !slices.ContainsFunc(reports, isHistory):
		return words
	case slices.ContainsFunc(reports, func(r *migration.Report) bool { return !isHistory(r) }):
		return strings.Replace(words, ": ", ": in each copy, ", 1) + "\nEach history " + checked
	case outcome == "prepared":
		return "Prepared in %.1f s: the history " + checked + " To finish, stop the writes and run levada cutover."
	}
	return "Cut over in %.1f s: the history " + checked
}
