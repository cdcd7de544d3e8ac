package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Group is the migrations of one source. They share its snapshot, its reads and its log.
// The zero value has no member.
type Group struct {
	// members are in the order of their numbers.
	members []*Migration
	// spool is the most disk that the copy needs.
	spool int64

	// Start sets these, if the members follow.
	log   dialect.Log
	feeds []schema.TableName
	// headed is the log's position from before the catalogue was read.
	headed      string
	fingerprint string
	// snapshotTime is when the start's snapshot was taken.
	snapshotTime time.Time

	// moved fires when anything has changed that a background task may wait for.
	moved signal
	desk  desk
	// ordered says that an order is being carried out, so that no batch is to wait for more.
	ordered atomic.Bool

	mutex  sync.Mutex
	stream streamRecord
	// unread has the loads that still need the snapshot.
	unread map[loadID]bool
	// lost says that the log is, so that the halt is the last word on each target.
	lost bool
	// orderer is nil, or ends with the command whose order is being carried out.
	orderer context.Context
	// abandoning asks the start to end the stream.
	abandoning atomic.Bool
	// stays says that the run goes on when it is idle.
	stays bool
}

type loadID struct {
	number int
	table  string
}

// Join makes a migration. It does not connect, and comes before Start.
func (g *Group) Join(setup Setup) (*Migration, error) {
	for _, other := range g.members {
		switch {
		case setup.Number == 0 || other.Number == 0 || other.Number == setup.Number:
			return nil, errors.New("another Migration reads from the same source; give each a number of its own")
		case other.Settings.Follow != setup.Settings.Follow:
			return nil, errors.New("another Migration reads from the same source; all of them must follow, or none")
		}
	}
	m := newMigration(g, setup)
	g.members = append(g.members, m)
	slices.SortFunc(g.members, func(a, b *Migration) int { return cmp.Compare(a.Number, b.Number) })
	return m, nil
}

// Group is the one that it has joined.
func (m *Migration) Group() *Group { return m.group }

// Lendable reports that workers may read and load for its members, if it has any.
func (g *Group) Lendable() bool {
	return !slices.ContainsFunc(g.members, func(m *Migration) bool { return m.Number > 0 || m.Exports() })
}

// lead is any member, for what they all have in common.
func (g *Group) lead() *Migration { return g.members[0] }

func (g *Group) follows() bool { return g.lead().Settings.Follow }

// present are the members that the start has planned for.
func (g *Group) present() []*Migration {
	return slices.DeleteFunc(slices.Clone(g.members), func(m *Migration) bool { return m.absence != nil })
}

func (g *Group) enter(phase string) {
	for _, m := range g.members {
		m.enter(phase)
	}
}

// outset is what one start knows of a member.
type outset struct {
	*state
	queued map[string]census
	// agenda is nil for a member that is absent.
	*agenda
}

// Start plans, readies the targets and lists their first tasks. What the user must
// mend is a *plan.Refusal. After any error it may be called again.
func (g *Group) Start(ctx context.Context, session StartStore) error {
	defer g.enter("")
	values, counters, err := session.Shared()
	if err != nil {
		return err
	}
	outsets, err := g.recall(session, values, counters)
	if err != nil {
		return err
	}
	store := &batch{Store: session}
	if ended, err := g.greetStream(ctx, store, session.Sweep, outsets); ended || err != nil {
		return err
	}
	if err := g.considerAll(ctx, store, outsets); err != nil {
		return err
	}
	if g.follows() {
		if err := g.establish(ctx, store); err != nil {
			return g.haltStart(store, outsets, err)
		}
	}
	if err := cmp.Or(g.forgetOthers(store, values, counters), g.recordAll(ctx, store, outsets)); err != nil {
		return err
	}
	if err := g.discardStale(session.Sweep); err != nil {
		return err
	}
	for _, m := range g.present() {
		if err := g.excuse(store, m, outsets[m].state, m.ready(ctx, store, outsets[m].agenda)); err != nil {
			return err
		}
	}
	g.shareReads(outsets)
	for _, m := range g.present() {
		if err := m.launch(store, outsets[m]); err != nil {
			return err
		}
	}
	return store.Flush()
}

// recall reads the records, and counts the flowfiles.
func (g *Group) recall(session StartStore, values map[string]string, counters map[string]int64) (map[*Migration]*outset, error) {
	outsets := map[*Migration]*outset{}
	for _, m := range g.members {
		s, err := readState(m.Number, values, counters)
		if err := cmp.Or(err, g.readStream(values)); err != nil {
			return nil, refuse("%v", err)
		}
		queued, err := m.takeCensus(session.Sweep, s)
		if err != nil {
			return nil, err
		}
		m.absence, outsets[m] = nil, &outset{state: s, queued: queued}
	}
	return outsets, nil
}

// considerAll changes nothing, but that it carries changes of the source's tables over.
func (g *Group) considerAll(ctx context.Context, store *batch, outsets map[*Migration]*outset) error {
	for _, m := range g.members {
		o, consider := outsets[m], m.consider
		if m.Exports() {
			consider = m.considerExport
		}
		a, err := consider(ctx, o.state, o.queued)
		if err == nil && len(a.alterations) > 0 {
			a, err = m.alter(ctx, o, a.alterations)
		}
		if err == nil {
			o.agenda, err = a, m.checkDisk(a)
		}
		if err := g.excuse(store, m, o.state, err); err != nil {
			return err
		}
	}
	return nil
}

// excuse lets a group that follows go on without a member that is down or halted, if another is left.
func (g *Group) excuse(store *batch, m *Migration, s *state, err error) error {
	if err == nil {
		return nil
	}
	_, refused := errors.AsType[*plan.Refusal](err)
	_, halted := errors.AsType[Stop](err)
	// Trying again and again would keep the others from getting anywhere.
	if lasting := dialect.IsRefusal(err) || dialect.CauseOf(err) == dialect.Denied; lasting && !halted && !refused && g.follows() {
		err, halted = Stop{err}, true
	}
	if len(g.members) > 1 && !refused {
		err = fmt.Errorf("target %d: %w", m.Number, err)
	}
	if refused || !g.follows() || s.member.Stream != g.stream.Name || errors.Is(err, context.Canceled) {
		return err
	}
	m.absence = err
	m.state.Store(s)
	member, standing := s.member, s.standing
	if standing.Stage, standing.Reason = Down, brief(err); halted {
		standing.Stage, member.Halted = Halted, brief(err)
	}
	s.saveMember(store, member)
	s.saveStanding(store, standing)
	if err := store.Flush(); err != nil || len(g.present()) > 0 {
		m.Log.Warn("the other targets go on without this one", "error", m.absence)
		return err
	}
	return err
}

func brief(err error) string { return fmt.Sprintf("%.*s", 4*maxProblemBytes, err) }

// forgetOthers deletes the records of targets that are no longer members.
func (g *Group) forgetOthers(store *batch, values map[string]string, counters map[string]int64) error {
	gone := func(key string) bool {
		owner := ownerOf(key)
		return owner > 0 && !slices.ContainsFunc(g.members, func(m *Migration) bool { return max(m.Number, 1) == owner })
	}
	for key, count := range counters {
		if gone(key) && count != 0 {
			store.AddShared(key, -count)
		}
		if err := store.pause(); err != nil {
			return err
		}
	}
	for key := range values {
		if gone(key) && !strings.HasSuffix(key, removedKey) {
			store.SetShared(key, "")
		}
		if err := store.pause(); err != nil {
			return err
		}
	}
	return store.Flush()
}

// recordAll takes the snapshot, and makes the decisions durable.
func (g *Group) recordAll(ctx context.Context, store *batch, outsets map[*Migration]*outset) error {
	view, err := g.openSnapshot(ctx, outsets)
	if err != nil {
		return err
	}
	var mark, weakness string
	if view != nil {
		mark, weakness, g.snapshotTime = view.Mark(), view.Weakness(), time.Now()
	}
	for _, m := range g.members {
		o := outsets[m]
		if g.follows() {
			err = m.place(store, o, view)
		} else {
			m.judgeSpan(o.agenda, mark)
		}
		if err == nil && m.absence == nil {
			m.enrol(store, o.state)
			err = m.record(store, o.state, o.agenda, mark, m.notes(o.agenda, o.state, weakness))
		}
		if err == nil && m.absence == nil && g.follows() {
			err = m.rejoinIfRenewed(ctx, store, o)
		}
		if err != nil {
			return err
		}
		m.state.Store(o.state)
	}
	return store.Flush()
}

func (m *Migration) enrol(store Store, s *state) {
	if member := s.currentMember(); m.Number > 0 {
		member.Number, member.Address, member.Values, member.Halted = m.Number, m.Address, m.Values, ""
		s.saveMember(store, member)
	}
}

// launch lists the first tasks.
func (m *Migration) launch(store Store, o *outset) error {
	if m.Settings.Follow {
		m.follower = newFollower(m, o.queued)
		o.saveStanding(store, m.follower.report(dialect.Gauge{}))
	}
	if m.Exports() {
		m.scheduleExport(false, 0)
		return nil
	}
	m.schedule(false)
	return m.CheckRejects()
}
