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

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/cluster"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/bucket"
)

func addAccessFlags(command *cobra.Command, access *cluster.Access, purpose string) {
	flags := command.Flags()
	flags.StringVar(&access.URL, "nats", "", purpose+" the NATS server at this `URL`, or env:NAME or @FILE")
	flags.StringVar(&access.CredsFile, "nats-creds", "", "log in to NATS with this .creds or nkey seed `file`")
	flags.StringVar(&access.CAFile, "nats-ca-file", "", "use TLS for NATS, and trust the certificates in this PEM `file`")
	flags.StringVar(&access.CertFile, "nats-cert", "", "show NATS the client certificate in this PEM `file`")
	flags.StringVar(&access.KeyFile, "nats-key", "", "the PEM `file` with that certificate's key")
}

// withNATSStatus gives status 2 to what trying again does not mend.
func withNATSStatus(err error) error {
	if errors.Is(err, loan.ErrUnshareable) || errors.Is(err, loan.ErrUnfit) || errors.Is(err, flow.ErrRepositoryMismatch) {
		return exitError{exitUsage, err}
	}
	return err
}

// coordinatorFlags let a run share its work.
type coordinatorFlags struct {
	access   cluster.Access
	deadline time.Duration
	// given reports whether the command line has any of them.
	given func() bool
	// variables is loan.Lending.Variables.
	variables map[string]string
}

// leastDeadline is far above a pause of the garbage collector.
const leastDeadline = 500 * time.Millisecond

func (f *coordinatorFlags) register(command *cobra.Command) {
	addAccessFlags(command, &f.access, "share the work with levada worker, through")
	command.Flags().DurationVar(&f.deadline, "nats-deadline", 5*time.Second, "how long a worker may be silent before its chunks go to another")
	f.given = func() bool {
		return f.access != cluster.Access{} || command.Flags().Changed("nats") || command.Flags().Changed("nats-deadline")
	}
}

// wanted checks the flags.
func (f *coordinatorFlags) wanted() (bool, error) {
	switch {
	case f.given == nil || !f.given():
		return false, nil
	case f.access.URL == "":
		return false, exitError{exitUsage, errors.New("--nats needs a URL, as in --nats nats://HOST:4222, and the other --nats flags need it")}
	case f.deadline < leastDeadline:
		return false, exitError{exitUsage, fmt.Errorf("--nats-deadline must be at least %s", leastDeadline)}
	}
	return true, nil
}

// connect makes the options those of a coordinator, if there is a URL.
func (f *coordinatorFlags) connect(ctx context.Context, definition *flow.Definition, log *slog.Logger, options *flow.Options) (disconnect func(), err error) {
	if wanted, err := f.wanted(); !wanted {
		return func() {}, err
	}
	if !slices.ContainsFunc(definition.Connections, func(c flow.Connection) bool { return c.LoadBalanced }) {
		return nil, exitError{exitUsage, errors.New("--nats: the flow has no work for workers; add load_balanced: true to a connection, " +
			"such as the one from GenerateTableFetch to ExecuteSQL")}
	}
	coordinator, err := cluster.Connect(ctx, f.access, cluster.Settings{Version: exactVersion(), Deadline: f.deadline, Log: log})
	if err != nil {
		return nil, withNATSStatus(err)
	}
	loan.LendThrough(options, &loan.Lending{Exchange: coordinator, Variables: f.variables})
	return func() { coordinator.Close() }, nil
}

// balance readies a migration for workers, if there is a URL. The arguments are its ends as they were written.
func (f *coordinatorFlags) balance(request *migrate.Request, settings plan.Settings, arguments []string) (err error) {
	if request.Balanced, err = f.wanted(); !request.Balanced {
		return err
	}
	if settings.Follow || len(request.Targets) > 1 || bucket.IsURL(request.Targets[0].URL) {
		return exitError{exitUsage, errors.New("--nats is for a copy to one database; run --follow, several targets or an export without it")}
	}
	f.variables = map[string]string{}
	for _, argument := range arguments {
		if name, found := strings.CutPrefix(argument, "env:"); found {
			f.variables[strings.TrimSpace(os.Getenv(name))] = name
		}
	}
	return nil
}

// checkShareable refuses, before anything is changed, what only the survey shows.
func checkShareable(s *site, request migrate.Request) error {
	switch {
	case s.source.Engine == "sqlite" || s.targets[0].Place.Engine == "sqlite":
		return exitError{exitUsage, errors.New("--nats: an SQLite database is a file of this machine, which workers cannot share; leave --nats out")}
	case request.Targets[0].Number > 0:
		return exitError{exitUsage, errors.New("--nats: this repository has served --follow or several targets; leave --nats out, or use another with --name or --repo")}
	}
	return nil
}
