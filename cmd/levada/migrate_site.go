package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/dialect/open"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/migrate"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/storage/bucket"
	"github.com/levada-flow/levada/processors"
)

// endFlags say how to reach the source and the targets of a migration, and its repository.
type endFlags struct {
	source, target *databaseFlags
	name           string
	dir            *string
}

func (f *endFlags) addEndFlags(command *cobra.Command, dir *string) {
	f.source, f.target, f.dir = addDatabaseFlags(command, "source"), addDatabaseFlags(command, "target"), dir
	command.Flags().StringVar(dir, "repo", "", "the repository's `directory` (default: one for this source and target, in ~/.local/state/levada)")
	command.Flags().StringVar(&f.name, "name", "", "use a default repository of this `name`, apart from other migrations between the same databases")
}

// historyPrefix comes before a target that is to keep every change as a row.
const historyPrefix = "history:"

// request replaces each target's env:NAME or @FILE with its URL. A flow that is only
// printed keeps a database's as it is written, and needs no variable to be set.
func (f *endFlags) request(sourceURL string, targetURLs []string, printed bool) (migrate.Request, error) {
	request := migrate.Request{Source: f.source.end(sourceURL)}
	if f.name != "" && *f.dir != "" {
		return request, exitError{exitUsage, errors.New("--name and --repo both choose the repository; use one of them")}
	}
	databases := false
	for i, url := range targetURLs {
		url, history := strings.CutPrefix(url, historyPrefix)
		resolved, err := open.Resolve(url)
		export := bucket.IsURL(resolved)
		if export && err == nil {
			_, err = bucket.Parse(resolved)
		}
		if printed && !export {
			resolved, err = url, nil
		}
		if err != nil {
			return request, exitError{exitUsage, fmt.Errorf("%s: %w", targetRole(i, len(targetURLs)), err)}
		}
		request.Targets, databases = append(request.Targets, f.target.end(resolved)), databases || !export
		request.Targets[i].History = history
	}
	if !databases && f.target.caFile+f.target.serverName != "" {
		return request, exitError{exitUsage, errors.New("--target-ca-file and --target-server-name are not for a bucket; name a PEM file in SSL_CERT_FILE")}
	}
	return request, nil
}

func targetRole(index, all int) string {
	if all == 1 {
		return "the target"
	}
	return fmt.Sprintf("the %s target", humanize.Ordinal(index+1))
}

func (f *databaseFlags) end(url string) migrate.End {
	return migrate.End{URL: url, CAFile: f.caFile, ServerName: f.serverName}
}

// openOnce replaces env:NAME or @FILE with its URL, since the file may be a pipe.
func (f *databaseFlags) openOnce(url *string) (dialect.Database, error) {
	resolved, err := open.Resolve(*url)
	if err != nil {
		return nil, exitError{exitUsage, fmt.Errorf("the %s: %w", f.role, err)}
	}
	*url = resolved
	return f.open(resolved, dialect.Options{})
}

// site is what a command finds before it builds the flow.
type site struct {
	source  migration.Place
	targets []migrate.Sighted
	// setups have the open ends of each target.
	setups  []migration.Setup
	closers []io.Closer

	exists  bool
	shared  control.Shared
	roster  migration.Roster
	seating migrate.Seating
}

func (s *site) close() {
	for _, closer := range s.closers {
		_ = closer.Close() // nothing was written
	}
}

// survey reaches the ends, which the engine would go on trying for minutes, finds the repository and
// numbers the request's targets. The site must be closed, also after an error.
func (f *endFlags) survey(ctx context.Context, request *migrate.Request, settings plan.Settings) (*site, error) {
	s := &site{}
	if err := f.reach(ctx, s, request, settings.Follow); err != nil {
		return s, err
	}
	var err error
	if *f.dir == "" {
		if *f.dir, err = migrate.FindRepository(ctx, s.source, s.targets, f.name); err != nil && errors.Is(err, s.targets[0].Fault) {
			return s, err
		} else if err != nil {
			return s, exitError{exitUsage, err}
		}
	}
	if s.shared, s.exists, err = migrate.ReadShared(ctx, *f.dir); err != nil {
		return s, err
	}
	if s.roster, err = migration.RosterOf(s.shared.Values); err == nil {
		s.seating, err = migrate.Seat(s.roster, s.targets, settings.Moved)
	}
	if err != nil {
		return s, exitError{exitUsage, err}
	}
	shared := settings.Follow || len(s.targets) > 1 || slices.ContainsFunc(s.roster.Targets, func(k migration.Known) bool { return k.Shared })
	for i, target := range s.targets {
		// A follower goes on without a target that it knows.
		if target.Fault != nil && (!settings.Follow || !s.seating.Known[i]) {
			return s, target.Fault
		}
		if shared {
			request.Targets[i].Number = s.seating.Numbers[i]
		}
	}
	return s, nil
}

func (f *endFlags) reach(ctx context.Context, s *site, request *migrate.Request, follows bool) error {
	source, err := f.source.openOnce(&request.Source.URL)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, source)
	shared, databases := migration.Setup{Source: source, Read: source.Reader}, []dialect.Database{source}
	if follows {
		if err := plan.CheckFollowed(source); err != nil {
			return err
		}
		shared.SourceLog = source.(dialect.Logged).Log()
	}
	for _, target := range request.Targets {
		setup := shared
		if !bucket.IsURL(target.URL) {
			if setup.Target, err = f.target.open(target.URL, dialect.Options{}); err != nil {
				return err
			}
			s.closers, databases = append(s.closers, setup.Target), append(databases, setup.Target)
		}
		s.setups = append(s.setups, setup)
	}
	if untried := open.Untried(databases...); len(untried) > 0 {
		say("Levada has never been run against a real %s: run `levada selftest` on yours first, and add --verify.", strings.Join(untried, " or "))
	}
	if s.source, err = migration.Locate(ctx, source); err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	for i, target := range request.Targets {
		setup, sighted := &s.setups[i], migrate.Sighted{Address: target.URL}
		if setup.Target != nil {
			sighted.Address = open.Redact(target.URL)
			sighted.Place, err = migration.LocateTarget(ctx, setup.Target)
		} else if setup.Bucket, err = reachBucket(ctx, target.URL); err == nil {
			s.closers, sighted.Place = append(s.closers, setup.Bucket), migration.PlaceOfBucket(setup.Bucket.Location)
		}
		if err != nil {
			sighted.Fault = fmt.Errorf("%s: %w", targetRole(i, len(request.Targets)), err)
		}
		s.targets = append(s.targets, sighted)
	}
	return nil
}

// reseat readies a repository for the command's targets, and no others.
func (f *endFlags) reseat(ctx context.Context, s *site, request migrate.Request, placed bool) error {
	settings, err := request.Settings()
	if err != nil {
		return err
	}
	if s.roster.Stream != "" && !s.roster.Cleaned && !settings[0].Follow {
		return exitError{exitUsage, errors.New("this migration follows the source's log; add --follow, or end that with levada cutover")}
	}
	if s.roster.Ended == migration.CutOver && (!settings[0].Follow || slices.Contains(s.seating.Known, false)) {
		return exitError{exitUsage, errors.New("this migration has been cut over; to begin another, give it a repository of its own with --name or --repo")}
	}
	if len(s.seating.Unnamed) > 0 {
		// A command that is invalid must not cost a target its place.
		if _, err := request.Definition(processors.Registry()); err != nil {
			return err
		}
		if err := migrate.Remove(ctx, *f.dir, s.seating.Unnamed); err != nil {
			return err
		}
	}
	for _, target := range s.seating.Unnamed {
		if !target.Removed {
			say("Target %d, %s, is not named, and so is removed from this migration. It keeps its tables, and perhaps a table levada_ledger.", target.Number, harmless(target.Place.String()))
		}
	}
	if !placed {
		migrate.Remember(*f.dir, s.source, s.targets, s.seating.Unnamed, f.name)
	}
	return nil
}
