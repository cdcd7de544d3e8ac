package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/verify"
)

// check compares in full the tables that are not verified, and of the others the rows that have changed since.
func (f *follower) check(ctx context.Context, say func(string)) (differences []string, err error) {
	const mostTries, mostBlurred = 50, 3
	for try, blurs := 1, 0; ; try++ {
		blurred := false
		if err = f.await(ctx, f.consistent); err == nil {
			differences, blurred, err = f.checkOnce(ctx, say)
		}
		// The tables that differed are the only ones that are compared whole again.
		if err == nil && blurred && len(differences) > 0 && try < mostTries {
			if blurs++; blurs < mostBlurred {
				continue
			}
			differences = append(differences, "some of the target's rows may have been ahead of the comparison; try again when the source is quiet, before you load anything again")
		}
		lost := err != nil && dialect.CauseOf(err) == dialect.ViewLost
		if !lost && !errors.Is(err, errAskew) || try == mostTries {
			return differences, err
		}
		if lost {
			say(fmt.Sprintf("Going on in a new snapshot: %v.", err))
		}
	}
}

// checkOnce keeps what it has compared if it loses its snapshot, as it does to a TRUNCATE.
func (f *follower) checkOnce(ctx context.Context, say func(string)) (differences []string, blurred bool, err error) {
	at, err := f.align(ctx)
	if err != nil {
		return nil, false, err
	}
	defer at.close()
	s, checker := f.state.Load(), f.checkerOn(at.source, at.target)
	jobs, err := f.jobsFor(ctx, f.plan.Tables)
	if err != nil {
		return nil, false, err
	}
	whole, rows, err := f.recheck(ctx, at, checker, jobs)
	if err != nil {
		return nil, false, err
	}
	if rows > 0 {
		say(fmt.Sprintf("Rows that were compared again, since they had changed: %s.", humanize.Comma(rows)))
	}
	if jobs = slices.DeleteFunc(jobs, func(job verify.Job) bool { return !whole[job.Table.Name] }); len(jobs) > 0 {
		say(fmt.Sprintf("Tables of which every value is compared: %s.", humanize.Comma(int64(len(jobs)))))
	}
	outcomes, lost := f.compareWhole(ctx, checker, jobs)
	if lost != nil && dialect.CauseOf(lost) != dialect.ViewLost {
		return nil, false, lost
	}
	// The gate keeps a repair from recording a table at the same time.
	err = f.hold(ctx, "a check is being recorded", func() (err error) {
		differences, err = f.recordCheck(ctx, s, jobs, outcomes)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return differences, at.blurred, cmp.Or(at.applier.Forget(ctx, at.mark), lost)
}

// compareWhole returns what it has finished, also with an error. The tables that are not verified
// go first, so that one which has cost the last check its snapshot has the least time to do so again.
func (f *follower) compareWhole(ctx context.Context, checker *verify.Checker, jobs []verify.Job) (outcomes map[string]verify.Outcome, err error) {
	var mutex sync.Mutex
	outcomes = map[string]verify.Outcome{}
	for _, verified := range []bool{false, true} {
		some := slices.DeleteFunc(slices.Clone(jobs), func(job verify.Job) bool {
			return verified != (f.state.Load().table(job.Table.Name).Status == Verified)
		})
		_, err = checker.CompareAll(ctx, some, func(outcome verify.Outcome) {
			mutex.Lock()
			defer mutex.Unlock()
			outcomes[outcome.Table.Name] = outcome
		})
		if err != nil {
			break
		}
	}
	return outcomes, err
}

// recheck compares the rows that have changed in verified tables. It returns the tables that must be compared whole.
func (f *follower) recheck(ctx context.Context, at *moment, checker *verify.Checker, jobs []verify.Job) (whole map[string]bool, rows int64, err error) {
	whole, byName := map[string]bool{}, map[string]verify.Job{}
	for _, job := range jobs {
		byName[job.Table.Name], whole[job.Table.Name] = job, f.state.Load().table(job.Table.Name).Status != Verified
	}
	var mutex sync.Mutex
	spoil := func(table string, spoilt bool) bool {
		mutex.Lock()
		defer mutex.Unlock()
		whole[table] = whole[table] || spoilt
		return whole[table]
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(f.Settings.Workers)
	err = at.applier.Changed(groupCtx, at.mark, func(table string, keys []record.Row) error {
		job, planned := byName[table]
		if !planned || spoil(table, keys == nil) {
			return nil
		}
		job.Keys, rows = cloneRows(keys), rows+int64(len(keys))
		group.Go(func() error {
			result, err := checker.Compare(groupCtx, job)
			spoil(table, !result.Clean())
			return err
		})
		return nil
	})
	return whole, rows, cmp.Or(group.Wait(), err)
}

func cloneRows(rows []record.Row) []record.Row {
	clones := make([]record.Row, len(rows))
	for i, row := range rows {
		clones[i] = slices.Clone(row)
		for j := range row {
			clones[i][j].Bytes = slices.Clone(row[j].Bytes)
		}
	}
	return clones
}

// recordCheck leaves the table of a job with no outcome unverified.
func (f *follower) recordCheck(ctx context.Context, s *state, jobs []verify.Job, outcomes map[string]verify.Outcome) (differences []string, err error) {
	store, member := f.group.desk.store(ctx), s.currentMember()
	member.Fingerprint = f.group.fingerprint
	s.saveMember(store, member)
	for _, job := range jobs {
		name := job.Table.Name
		outcome, compared := outcomes[name]
		if outcome.Err != nil {
			return nil, fmt.Errorf("table %s: %w", name, outcome.Err)
		}
		record := s.table(name)
		record.Status, record.Difference = Verified, ""
		record.Compared, record.SourceRows, record.TargetRows = &outcome.Result, &outcome.SourceRows, &outcome.TargetRows
		if !compared {
			record.fallBack(Indexed)
		} else if !outcome.Clean() {
			record.Status, record.Difference = Indexed, f.describeDifference(name, outcome.Result)
			differences = append(differences, "table "+name+": "+record.Difference)
		}
		if s.saveTable(store, name, record); store.pause() != nil {
			return nil, context.Cause(ctx)
		}
	}
	for _, t := range f.plan.Tables {
		if record := s.table(t.Name); t.Hollow && record.Status != Verified {
			record.Status = Verified
			s.saveTable(store, t.Name, record)
		}
	}
	return differences, store.Flush()
}

func (f *follower) describeDifference(table string, result verify.Result) string {
	text := result.String()
	if len(result.Examples) > 0 {
		text += fmt.Sprintf(", such as %.*s", maxProblemBytes, result.Examples[0])
	}
	if rows := f.state.Load().counter(setAsideKey + table); rows > 0 {
		return text + fmt.Sprintf(", with %s set aside; `levada queue list` gives the reasons", humanize.Comma(rows))
	}
	return text + "; start the follower with --reload " + table
}
