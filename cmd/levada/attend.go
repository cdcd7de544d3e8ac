package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/ui"
	"github.com/levada-flow/levada/processors"
)

// shortToken could be guessed from another machine.
const shortToken = 16

// attendance is what a command has around its work: the log, alerts and the canvas.
type attendance struct {
	// rehearsal says that no flow is to run, so that there is nothing to watch or report.
	rehearsal bool
	progress  *progress
	log       *slog.Logger
	console   *ui.Console
	// server is nil without --listen.
	server *ui.Server
	// outcome is that of the latest engine, if one has run, and verdict a migration's last word.
	outcome, verdict string
}

// attend does the work of a command under the flags of runJob.register.
func (j *runJob) attend(ctx context.Context, work func(context.Context) error) (err error) {
	j.progress = &progress{out: os.Stderr}
	if j.log, err = j.logs.open(j.progress); err != nil {
		return err
	}
	if j.timeout < 0 {
		return errNegativeTimeout
	}
	j.progress.terminal = newProgress(os.Stderr).terminal
	access, err := j.listen.resolve()
	if err != nil {
		return err
	}
	timed := ctx
	if j.timeout > 0 {
		var end func()
		timed, end = context.WithTimeoutCause(ctx, j.timeout, errTimeout)
		defer end()
	}
	if j.rehearsal {
		return work(timed)
	}
	j.console = ui.New(ui.Setup{Log: j.log, Registry: processors.Registry(), Webhook: j.listen.webhook})
	defer j.console.Close()
	if access.Address != "" {
		if err := j.serve(access); err != nil {
			j.conclude(err)
			return err
		}
		defer j.server.Close()
	}
	err = work(timed)
	j.conclude(err)
	if j.listen.stayOpen && j.outcome != "" && ctx.Err() == nil {
		j.stayOpen(ctx, err)
	}
	return err
}

func (j *runJob) serve(access ui.Access) (err error) {
	if j.server, err = j.console.Serve(access); err != nil {
		return fmt.Errorf("--listen: %w; choose another address", err)
	}
	if j.server.Exposed {
		j.log.Warn("other machines can reach the canvas, and its token and rows travel unencrypted; use --tls-cert and --tls-key, or a tunnel")
	}
	for _, token := range []string{access.Token, access.ReadToken} {
		if token != "" && len(token) < shortToken {
			j.log.Warn(fmt.Sprintf("a token of fewer than %d characters can be guessed", shortToken))
		}
	}
	if access.Token != "" {
		say("Canvas: %s (it asks for your token)", j.server.URL)
	}
	return nil
}

func (j *runJob) attach(engine *flow.Engine) (detach func(), err error) {
	if j.server == nil {
		return j.console.Attach(engine), nil
	}
	link, err := j.server.UseRepository(j.repo)
	if err != nil {
		return nil, err
	}
	detach = j.console.Attach(engine)
	if link != "" {
		say("Canvas: %s", link)
	}
	return detach, nil
}

// conclude goes by the exit status, which has the last word.
func (j *runJob) conclude(err error) {
	outcome, detail := j.outcome, j.verdict
	if err != nil {
		detail = cmp.Or(detail, redact.Passwords(err.Error()))
		if exitOf(err).status == exitSetAside {
			outcome = "held"
		} else if outcome != "unfinished" {
			outcome = "failed"
		}
	}
	if lines, isText := j.log.Handler().(lineLog); isText {
		lines.conclude()
	}
	j.console.Conclude(outcome, detail)
}

// stayOpen cannot change how the command ends.
func (j *runJob) stayOpen(ctx context.Context, ending error) {
	desk, err := control.OpenDesk(j.repo, false)
	if err != nil {
		j.log.Warn("the canvas cannot stay open", "error", err)
		return
	}
	defer desk.Close()
	if err := desk.Listen(j.repo); err != nil {
		j.log.Warn("status, queue and state cannot reach the repository", "error", err)
	}
	defer j.console.AttachAtRest(desk)()
	if err := result.print(exitOf(ending)); err != nil {
		j.log.Warn("the summary could not be printed", "error", err)
	}
	if ending != nil {
		say("%s", harmlessLines(redact.Passwords(ending.Error())))
	}
	say("The canvas stays open at %s until Ctrl-C.", j.server.URL)
	<-ctx.Done()
}
