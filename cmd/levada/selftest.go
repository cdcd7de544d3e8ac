package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/conformance"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/redact"
	"github.com/levada-flow/levada/internal/text/spelling"
)

func init() { commands = append(commands, selftestCommand) }

// mostRemarks is how many of one check's are printed. The JSON has all.
const mostRemarks = 8

type selftestJob struct {
	caFile, serverName string
	only               []string
	json               bool
	report             struct {
		Server schema.Server        `json:"server"`
		Checks []conformance.Result `json:"checks"`
	}
}

func selftestCommand() *cobra.Command {
	var job selftestJob
	command := &cobra.Command{
		Use:   "selftest URL",
		Short: "Check Levada against your own server, in scratch tables",
		Long: `Run the checks that every database must pass: each type at its edges, bulk loads, key order,
transactions, the ledger, snapshots and schema conversion. Use it on a server version that
Levada has not met.

It makes small tables whose names start with ` + conformance.Prefix + `, touches no other, and drops
them, also after Ctrl-C. The user must be allowed to make tables and views. Some checks start a
long query and cancel it, so prefer a test database on the same kind of server.

The exit status is 0 when no check failed, 3 when one did, and 1 when they could not be run.`,
		Example:     "  levada selftest env:TARGET_URL\n  levada selftest env:TARGET_URL --only types,ledger",
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{promisesResult: ""},
		RunE: func(command *cobra.Command, arguments []string) error {
			return job.run(command.Context(), arguments[0])
		},
	}
	flags := command.Flags()
	flags.StringVar(&job.caFile, "ca-file", "", "use TLS, and trust the certificates in this PEM `file`")
	flags.StringVar(&job.serverName, "server-name", "", "use TLS, and expect this `name` on the certificate")
	flags.StringSliceVar(&job.only, "only", nil, "run just these `checks`")
	flags.BoolVar(&job.json, "json", false, "print the results as JSON")
	return command
}

func (j *selftestJob) chosen() (names []string, err error) {
	all := conformance.Names()
	for _, given := range j.only {
		at := slices.IndexFunc(all, func(name string) bool { return spelling.Matches(given, name, nil) })
		if at < 0 {
			return nil, fmt.Errorf("--only: there is no check %s; the checks are %s", spelling.Quote(given), strings.Join(all, ", "))
		}
		names = append(names, all[at])
	}
	if names == nil {
		return all, nil
	}
	return names, nil
}

func (j *selftestJob) run(ctx context.Context, argument string) error {
	names, err := j.chosen()
	// A file or a pipe is read once, though each check opens the database anew.
	url, unresolved := open.Resolve(argument)
	if err = errors.Join(err, unresolved); err == nil {
		err = open.Check(url)
	}
	if err != nil {
		return exitError{exitUsage, err}
	}
	err = conformance.Run(ctx, func(options dialect.Options) (dialect.Database, error) {
		options.CAFile, options.ServerName = j.caFile, j.serverName
		return open.Database(url, options)
	}, names, j.begin, j.show)
	if j.json && len(j.report.Checks) > 0 {
		result.hold(j.report)
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("stopped before every check had run")
	case err != nil:
		return errors.New(strings.NewReplacer("tls_ca_file", "--ca-file", "tls_server_name", "--server-name").Replace(err.Error()))
	}
	tally := map[conformance.Outcome]int64{}
	for _, check := range j.report.Checks {
		tally[check.Outcome]++
	}
	j.print("\n%d passed, %d failed, %d skipped", tally[conformance.Passed], tally[conformance.Failed], tally[conformance.Skipped])
	if failed := tally[conformance.Failed]; failed > 0 {
		return exitError{exitSetAside, fmt.Errorf("%s failed; do not rely on what they cover with this server, and use --verify", plural(failed, "check"))}
	}
	return nil
}

func (j *selftestJob) begin(server schema.Server) {
	j.report.Server = server
	j.print("%s %s, database %s\n", server.Product, server.Version, server.Database)
}

func (j *selftestJob) show(check conformance.Result) {
	for i, remark := range check.Remarks {
		check.Remarks[i] = redact.Passwords(remark)
	}
	j.report.Checks = append(j.report.Checks, check)
	outcome := string(check.Outcome)
	if check.Outcome == conformance.Failed {
		outcome = strings.ToUpper(outcome)
	}
	j.print("%-8s %-18s %5.1f s", outcome, check.Name, check.Seconds)
	for _, remark := range check.Remarks[:min(len(check.Remarks), mostRemarks)] {
		j.print("    %s", clip(harmless(remark), 400))
	}
	if more := len(check.Remarks) - mostRemarks; more > 0 {
		j.print("    and %d more, which --json lists", more)
	}
	if len(check.Left) > 0 {
		say("These could not be dropped; drop them yourself: %s", harmless(strings.Join(check.Left, ", ")))
	}
}

func (j *selftestJob) print(format string, args ...any) {
	if !j.json {
		fmt.Println(harmlessLines(fmt.Sprintf(format, args...)))
	}
}
