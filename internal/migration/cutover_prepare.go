package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/apply"
	"github.com/levada-flow/levada/internal/change"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/plan"
	"github.com/levada-flow/levada/internal/verify"
)

// makeReady adds the constraints that the target lacks, and compares what has not been. It may be repeated.
func (f *follower) makeReady(ctx context.Context, say func(string)) error {
	if !f.consistent() {
		say("Waiting for the copy, and for the changes that came during it.")
	}
	if err := f.await(ctx, f.consistent); err != nil {
		return err
	}
	if f.Settings.History {
		return cmp.Or(f.checkHistory(ctx, say), f.group.publish(ctx, dialect.Gauge{}))
	}
	problems, err := f.constrain(ctx, say)
	if err != nil {
		return err
	}
	differences, err := f.check(ctx, say)
	if err != nil {
		return err
	}
	return cmp.Or(f.group.publish(ctx, dialect.Gauge{}), unsoundIf(append(problems, differences...)))
}

// constrain keeps changes from the target while it adds constraints, but not while it validates them.
func (f *follower) constrain(ctx context.Context, say func(string)) (problems []string, err error) {
	s, store := f.state.Load(), f.group.desk.store(ctx)
	due := slices.DeleteFunc(slices.Clone(f.plan.Tables), func(t *plan.Table) bool {
		return s.table(t.Name).Followed.Constraints == f.tables[t.Name].constraints
	})
	f.Migration.mutex.Lock()
	clear(f.tried)
	f.Migration.mutex.Unlock()
	tasks := slices.DeleteFunc(f.linkTasks(), func(task Task) bool { return task.Table == "" })
	if len(due)+len(tasks) == 0 {
		return nil, nil
	}
	say("Adding the unique keys and the foreign keys.")
	err = f.hold(ctx, "constraints are being added", func() error {
		err := f.addConstraints(ctx, store, due, &problems)
		// Whatever became of that, the applier must know what the target has.
		if opened := f.open(f.group.desk.flow); opened != nil {
			f.group.desk.stop(ErrRestart)
			f.locked(func() { f.stopped = true })
			return cmp.Or(err, opened)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(f.Settings.Workers)
	for _, task := range tasks {
		group.Go(func() error {
			store := f.group.desk.store(ctx)
			broken, err := f.Link(ctx, store, attributeMap(f.Attributes(task)))
			mutex.Lock()
			problems = append(problems, about(task.Table, broken)...)
			mutex.Unlock()
			return cmp.Or(err, store.Flush())
		})
	}
	err = group.Wait()
	return problems, err
}

func about(table string, problems []string) (named []string) {
	for _, problem := range problems {
		named = append(named, "table "+table+": "+problem)
	}
	return named
}

// addConstraints takes the tables with parts last. Indexes that the source has got since the copy are built too.
func (f *follower) addConstraints(ctx context.Context, store *batch, due []*plan.Table, problems *[]string) error {
	s, unbuilt := f.state.Load(), make([][]string, len(due))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(f.Settings.Workers)
	build := func(ctx context.Context, i int) (err error) {
		unbuilt[i], err = f.attemptAll(ctx, [][]dialect.Step{slices.Concat(slices.Concat(due[i].Design.Index, due[i].Later)...)})
		return err
	}
	for i, t := range due {
		if !t.Hollow {
			group.Go(func() error { return build(groupCtx, i) })
		}
	}
	err := group.Wait()
	for i, t := range slices.Backward(due) {
		if err == nil && t.Hollow {
			err = build(ctx, i)
		}
		if err != nil {
			return err
		}
		record := s.table(t.Name)
		if record.Unbuilt = unbuilt[i]; len(record.Unbuilt) == 0 {
			record.Followed.Constraints = f.tables[t.Name].constraints
		}
		*problems = append(*problems, about(t.Name, record.Unbuilt)...)
		s.saveTable(store, t.Name, record)
		err = store.pause()
	}
	for _, links := range f.links {
		for _, id := range slices.Sorted(maps.Keys(links)) {
			if err == nil {
				_, err = f.attempt(ctx, links[id].Add, true) // Link meets a refusal again, and explains it
			}
		}
	}
	return cmp.Or(err, store.Flush())
}

func (f *follower) exactView(ctx context.Context, tables []*plan.Table) (dialect.View, error) {
	request := dialect.ViewRequest{Readers: f.Settings.Workers, Weaker: true, Place: true}
	for _, t := range tables {
		if request.Tables = append(request.Tables, t.Source.Name); t.Source.Transactional {
			request.Exactly = append(request.Exactly, t.Source.Name)
		}
	}
	view, err := f.Source.View(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of the source: %w", err)
	}
	return view, nil
}

func (f *follower) jobsFor(ctx context.Context, tables []*plan.Table) (jobs []verify.Job, err error) {
	for _, t := range tables {
		target, err := f.loadedTable(ctx, f.tables[t.Name].targetName())
		if err != nil {
			return nil, err
		}
		if !t.Hollow {
			jobs = append(jobs, verify.Job{Table: t, Target: target})
		}
	}
	return jobs, nil
}

// checkerOn takes no view of the target for a repair.
func (f *follower) checkerOn(source, target dialect.View) *verify.Checker {
	checker := &verify.Checker{
		Source: f.Source, Target: f.Target, Read: f.Throttle(source.Reader), Workers: f.Settings.Workers, Scratch: f.checker.Scratch, Progress: f.noteCompared,
	}
	if target != nil {
		checker.ReadTarget = target.Reader
	}
	return checker
}

// moment is a snapshot of each side, in which both have the same transactions.
type moment struct {
	source, target dialect.View
	// mark parts the keys that changed before it from later ones.
	applier *apply.Applier
	mark    int64
}

func (m *moment) close() {
	for _, view := range []dialect.View{m.source, m.target} {
		if view != nil {
			_ = view.Close() // a snapshot has nothing to save
		}
	}
}

// errAskew says that a snapshot is of no moment of the log.
var errAskew = errors.New("the source's snapshot saw transactions out of their order in the log; try again when it is less busy")

// align stops the target at a snapshot of the source, for as long as it takes to open one there.
func (f *follower) align(ctx context.Context) (at *moment, err error) {
	at = &moment{}
	var snapshot dialect.Snapshot
	var sees func(change.Transaction) bool
	steer := func(ctx context.Context, stop func(change.Transaction) bool, first func() error) error {
		return f.hold(ctx, "a snapshot is being taken", func() error {
			err := first()
			f.stop = stop
			f.locked(func() { f.stopped = false })
			return err
		})
	}
	passed := func() bool { return f.group.log.Reached(f.appliedPosition(), snapshot.Through) }
	defer func() {
		if err = cmp.Or(err, steer(f.group.desk.flow, nil, func() error { return nil })); err != nil {
			at.close()
		}
	}()
	err = steer(ctx, func(t change.Transaction) bool { return sees != nil && !sees(t) }, func() (err error) {
		if at.source, err = f.exactView(ctx, f.plan.Tables); err == nil {
			snapshot = at.source.(dialect.Placed).Snapshot()
			sees, err = f.group.log.Covers(snapshot.Seen)
		}
		return err
	})
	if err == nil {
		err = f.await(ctx, func() (stopped bool) {
			f.locked(func() { stopped = f.stopped })
			return stopped || passed()
		})
	}
	if err != nil {
		return at, err
	}
	// A later transaction that the snapshot sees shows that it is askew, and so does a repair meanwhile.
	var askew atomic.Bool
	err = steer(ctx, func(t change.Transaction) bool { askew.CompareAndSwap(false, sees(t)); return false }, func() (err error) {
		standing, through := f.applier.Standing(), f.state.Load().currentMember().Through
		if at.applier = f.applier; len(standing.Doubted) > 0 || through != "" && !f.group.log.Reached(snapshot.Through, through) {
			return errAskew
		}
		if at.mark, err = f.applier.Track(ctx); err == nil {
			at.target, err = f.Target.View(ctx, dialect.ViewRequest{Readers: f.Settings.Workers, Weaker: true})
		}
		return err
	})
	if err == nil {
		err = f.await(ctx, passed)
	}
	if err == nil && askew.Load() {
		err = errAskew
	}
	return at, err
}

// check compares in full the tables that are not verified, and of the others the rows that have changed since.
func (f *follower) check(ctx context.Context, say func(string)) (differences []string, err error) {
	const mostTries = 50
	for try := 1; ; try++ {
		if err = f.await(ctx, f.consistent); err == nil {
			differences, err = f.checkOnce(ctx, say)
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
func (f *follower) checkOnce(ctx context.Context, say func(string)) (differences []string, err error) {
	at, err := f.align(ctx)
	if err != nil {
		return nil, err
	}
	defer at.close()
	s, checker := f.state.Load(), f.checkerOn(at.source, at.target)
	jobs, err := f.jobsFor(ctx, f.plan.Tables)
	if err != nil {
		return nil, err
	}
	whole, rows, err := f.recheck(ctx, at, checker, jobs)
	if err != nil {
		return nil, err
	}
	if rows > 0 {
		say(fmt.Sprintf("Rows that were compared again, since they had changed: %s.", humanize.Comma(rows)))
	}
	if jobs = slices.DeleteFunc(jobs, func(job verify.Job) bool { return !whole[job.Table.Name] }); len(jobs) > 0 {
		say(fmt.Sprintf("Tables of which every value is compared: %s.", humanize.Comma(int64(len(jobs)))))
	}
	outcomes, lost := f.compareWhole(ctx, checker, jobs)
	if lost != nil && dialect.CauseOf(lost) != dialect.ViewLost {
		return nil, lost
	}
	// The gate keeps a repair from recording a table at the same time.
	err = f.hold(ctx, "a check is being recorded", func() (err error) {
		differences, err = f.recordCheck(ctx, s, jobs, outcomes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return differences, cmp.Or(at.applier.Forget(ctx, at.mark), lost)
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
