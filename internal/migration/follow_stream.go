package migration

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/migration/plan"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The life of the stream that a group follows.
//
//  1. Its name is durable before the source has anything for it, and its position before any snapshot is taken.
//  2. Its position commits with the batch that leads there.
//  3. Its end is durable before anything is removed, and the next start does the removing.

func (g *Group) readStream(values map[string]string) (err error) {
	var stream streamRecord
	if text := values[streamKey]; text != "" {
		if stream, err = decode[streamRecord](text); err != nil {
			return fmt.Errorf("the repository's record %s is damaged: %w", streamKey, err)
		}
	}
	stream.Ended = Stage(values[endKey])
	g.locked(func() { g.stream = stream })
	return nil
}

func (g *Group) currentStream() (stream streamRecord) {
	g.locked(func() { stream = g.stream })
	return stream
}

func (g *Group) saveStream(store Store, stream streamRecord) {
	store.SetShared(streamKey, encode(stream))
	store.OnCommit(func() {
		g.locked(func() { g.stream = stream })
		g.moved.fire()
	})
}

// Ended reports that the stream was cut over or abandoned, so that nothing is left to do.
func (g *Group) Ended() bool { return g.follows() && g.currentStream().Ended != "" }

// greetStream comes before the plans. It does all that is left to do for a stream that has ended.
func (g *Group) greetStream(ctx context.Context, store *batch, sweep Sweeper, outsets map[*Migration]*outset) (ended bool, err error) {
	lead, stream := g.lead(), g.stream
	if !g.follows() {
		if stream.Name != "" && !stream.Cleaned {
			return false, refuse("this migration follows the source's log; add --follow, or end that with levada cutover")
		}
		return false, nil
	}
	switch g.log = lead.SourceLog; {
	case g.log == nil: // the plan says so
		return false, nil
	case g.abandoning.Load() && stream.Ended == "":
		store.SetShared(endKey, string(Abandoned))
		if err := store.Flush(); err != nil {
			return false, err
		}
		g.locked(func() { g.stream.Ended = Abandoned })
		return true, g.conclude(ctx, store, sweep, outsets)
	case stream.Ended == CutOver, stream.Ended != "" && (g.abandoning.Load() || !stream.Cleaned):
		return true, g.conclude(ctx, store, sweep, outsets)
	case stream.Name == "" || stream.Ended != "":
		g.locked(func() {
			g.stream = streamRecord{Name: "levada_" + delivery.Digest(lead.RepositoryID, rand.Text())[:20]}
		})
	}
	lead.EndSnapshot() // that of a start which failed
	// A source that cannot tell is refused later, with all that it lacks.
	if g.headed, err = g.log.Head(ctx); dialect.CauseOf(err) == dialect.Transient && err != nil {
		return false, fmt.Errorf("the source: %w", err)
	}
	return false, nil
}

// StreamOf lists the tables that feed those of the plans, and the columns whose old values the log must have.
func StreamOf(name string, plans ...*plan.Plan) (dialect.Stream, map[schema.TableName][]string) {
	stream, keys := dialect.Stream{Name: name}, map[schema.TableName][]string{}
	for _, p := range plans {
		for _, t := range p.Tables {
			for _, feed := range t.Feeds {
				key, listed := keys[feed]
				switch {
				case !listed:
					stream.Tables, keys[feed] = append(stream.Tables, feed), t.Identity
				case len(key) == 0 || len(t.Identity) == 0:
					keys[feed] = []string{}
				default:
					keys[feed] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(key, t.Identity))))
				}
			}
		}
	}
	return stream, keys
}

// CheckLog gives a *plan.Refusal with all that the source lacks for a stream.
func CheckLog(ctx context.Context, log dialect.Log, stream dialect.Stream, keys map[schema.TableName][]string) error {
	const most = 20
	unmet, err := log.Unmet(ctx, stream, keys)
	if err != nil || len(unmet) == 0 {
		return err
	}
	refusal := &plan.Refusal{Reasons: []string{"the source's changes cannot be captured until:"}}
	// One grant may meet many needs.
	met := map[string]int{}
	unmet = slices.DeleteFunc(unmet, func(need dialect.Requirement) bool {
		if strings.HasPrefix(need.Fix, "GRANT ") {
			met[need.Fix]++
		}
		return met[need.Fix] > 1
	})
	for _, need := range unmet[:min(len(unmet), most)] {
		if others := met[need.Fix] - 1; others > 0 {
			need.What += fmt.Sprintf(", and %d more like it", others)
		}
		refusal.Reasons = append(refusal.Reasons, fmt.Sprintf("  %s: %s", need.What, need.Fix))
	}
	if len(unmet) > most {
		refusal.Reasons = append(refusal.Reasons, fmt.Sprintf("  and %d more", len(unmet)-most))
	}
	return refusal
}

func (g *Group) checkSource(ctx context.Context, members []*Migration) error {
	var plans []*plan.Plan
	for _, m := range members {
		plans = append(plans, m.plan)
	}
	stream, keys := StreamOf(cmp.Or(g.stream.Name, "levada_rehearsal"), plans...)
	g.feeds = stream.Tables
	return CheckLog(ctx, g.lead().SourceLog, stream, keys)
}

// establish has the source keep its log for us.
func (g *Group) establish(ctx context.Context, store *batch) error {
	g.enter("readying the source's log; this waits for its open transactions")
	if err := g.checkSource(ctx, g.present()); err != nil {
		return err
	}
	if g.headed == "" {
		return errors.New("the source did not tell the position of its log")
	}
	stream, from := g.stream, g.lead().Settings.FromPosition
	if stream.Position != "" && from != "" && from != stream.From {
		return refuse("this migration follows the source already, and cannot go to another position; leave out --from-position, or begin anew after levada cutover --abandon")
	}
	g.saveStream(store, stream)
	store.SetShared(endKey, "")
	err := store.Flush()
	switch captured := (dialect.Stream{Name: stream.Name, Tables: g.feeds}); {
	case err != nil:
	case stream.Position == "" && from != "":
		stream.From = from
		if stream.Position, err = g.log.Adopt(ctx, captured, from); err != nil && dialect.CauseOf(err) != dialect.Transient {
			return cmp.Or(g.log.Remove(ctx, stream.Name), refuse("--from-position: %v", err))
		}
	default:
		stream.Position, err = g.log.Establish(ctx, captured, stream.Position)
	}
	if err == nil {
		g.fingerprint, err = g.log.Fingerprint(ctx, g.captured())
	}
	if err != nil {
		return err
	}
	g.saveStream(store, stream)
	return store.Flush()
}

func (g *Group) captured() dialect.Stream {
	return dialect.Stream{Name: g.currentStream().Name, Tables: g.feeds}
}

// Capture returns what the capture is to read, from where, and the disk that it must leave to the copy.
func (g *Group) Capture() (stream dialect.Stream, at Progress, reserve int64) {
	g.locked(func() {
		if at = g.stream.Progress; len(g.unread) > 0 {
			reserve = g.spool
		}
	})
	return g.captured(), at, reserve
}

// Captured moves the stream on, with the commit.
func (g *Group) Captured(store Store, at Progress) {
	stream := g.currentStream()
	stream.Progress = at
	g.saveStream(store, stream)
}

// Abandon, before Start, has that end the stream.
func (g *Group) Abandon() { g.abandoning.Store(true) }

// Stay, before Start, says that the run would outlast the stream, and so must be ended with ErrCleanUp.
func (g *Group) Stay() { g.stays = true }

// conclude removes what the source and the targets keep for a stream that has ended.
func (g *Group) conclude(ctx context.Context, store *batch, sweep Sweeper, outsets map[*Migration]*outset) error {
	g.enter("cleaning up")
	stream := g.currentStream()
	for _, m := range g.members {
		m.state.Store(outsets[m].state)
	}
	if err := sweep(func(map[string]string, bool) bool { return true }); err != nil || stream.Cleaned {
		return err
	}
	if err := g.log.Remove(ctx, stream.Name); err != nil {
		return fmt.Errorf("remove %s from the source: %w", stream.Name, err)
	}
	for _, m := range g.members {
		s := m.state.Load()
		// A target that is gone for good is one reason to abandon.
		if err := m.leaveTarget(ctx, stream.Ended); err != nil && (stream.Ended == CutOver || ctx.Err() != nil) {
			return err
		} else if err != nil {
			m.Log.Warn("this target could not be cleaned up; drop its table "+delivery.DefaultLedger+" if nothing else uses it", "error", err)
		}
		if run, standing := s.run, s.standing; run.Number > 0 {
			run.Finished, standing.Stage, standing.Reason, standing.KeptBytes = time.Now(), stream.Ended, "", 0
			if stream.Ended == CutOver {
				standing.LagSeconds, standing.LagBytes, standing.QueuedBytes, standing.Prepared = 0, 0, 0, true
				standing.Captured, standing.Applied, standing.Changes = stream.Position, stream.Position, s.counter(changesKey)
			}
			s.saveRun(store, run)
			s.saveStanding(store, standing)
		}
	}
	stream.Cleaned = true
	g.saveStream(store, stream)
	return store.Flush()
}

// leaveTarget also gives an abandoned target back the foreign keys that it had, unchecked.
func (m *Migration) leaveTarget(ctx context.Context, ended Stage) error {
	s := m.state.Load()
	if m.Exports() || s.member.Run == "" {
		return nil
	}
	ledger := m.ledgerOf(s.member)
	if err := ledger.Leave(ctx); err != nil {
		return err
	}
	if err := ledger.DropIfUnused(ctx); errors.Is(err, delivery.ErrKept) {
		m.Log.Warn(err.Error())
	} else if err != nil {
		return err
	}
	for _, link := range s.links {
		if ended == Abandoned && link.Suspended != nil {
			if err := dialect.Apply(ctx, m.Target, link.Suspended.Add, true); err != nil {
				m.Log.Warn("a foreign key could not be put back", "table", link.Table, "error", err)
			}
		}
	}
	return nil
}

func (m *Migration) ledgerOf(member memberRecord) *delivery.Ledger {
	return &delivery.Ledger{Database: m.Target, Table: ledgerTable, Run: member.Run}
}

var ledgerTable = schema.TableName{Name: delivery.DefaultLedger}
