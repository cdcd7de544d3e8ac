package migration

import (
	"context"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// openSnapshot gives nil if nothing is to be read or counted.
func (g *Group) openSnapshot(ctx context.Context, outsets map[*Migration]*outset) (dialect.View, error) {
	request, needed, named := dialect.ViewRequest{Weaker: true, Place: g.follows()}, false, true
	var resumes []string
	for _, m := range g.members {
		o := outsets[m]
		if m.absence != nil {
			for _, queued := range o.queued {
				needed = needed || queued.unread > 0
			}
			continue
		}
		resumes = append(resumes, o.resumable(o.state))
		for _, t := range o.agenda.tables {
			needed = needed || t.reads() || !g.follows() && t.next.Status < Verified && !t.next.Bare
			named = named && t.Query == ""
			request.Tables = append(request.Tables, t.Source.Name)
			if g.follows() && t.reads() && len(t.Identity) == 0 {
				request.Exactly = append(request.Exactly, t.Source.Name)
			}
		}
	}
	if !needed {
		return nil, nil
	}
	if request.Tables, request.Exactly = distinct(request.Tables), distinct(request.Exactly); !named {
		request.Tables = nil
	}
	if len(slices.Compact(resumes)) == 1 {
		request.Resume = resumes[0]
	}
	g.enter("taking a snapshot of the source")
	view, err := g.lead().Snapshot(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("take a snapshot of the source: %w", err)
	}
	if view.Weakness() != "" {
		g.lead().Log.Warn(view.Weakness())
	}
	return view, nil
}

// distinct keeps the order.
func distinct(names []schema.TableName) []schema.TableName {
	seen := map[schema.TableName]bool{}
	return slices.DeleteFunc(names, func(name schema.TableName) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

// shareReads has the first member that is to load a table read it for the later ones too.
func (g *Group) shareReads(outsets map[*Migration]*outset) {
	readers, unread := map[string]*table{}, map[loadID]bool{}
	for _, m := range g.members {
		o := outsets[m]
		for name, queued := range o.queued {
			if queued.unread > 0 && (m.absence != nil || m.tables[name] != nil && m.tables[name].reads()) {
				unread[loadID{m.Number, name}] = true
			}
		}
		if m.absence != nil {
			continue
		}
		for _, t := range o.agenda.tables {
			if o.table(t.Name).Status != Created || t.Hollow {
				continue
			}
			unread[loadID{m.Number, t.Name}] = true
			// Each target has a watermark of its own.
			switch reader := readers[t.Name]; {
			case t.next.Watermark != "":
			case reader == nil:
				readers[t.Name] = t
			default:
				reader.fellows, t.led = append(reader.fellows, m), true
			}
		}
	}
	g.locked(func() { g.unread = unread })
	g.releaseSnapshot()
}

// releaseSnapshot ends it when the last read is over, if the group follows: it would otherwise
// keep the source from cleaning up, for weeks.
func (g *Group) releaseSnapshot(read ...loadID) {
	var over bool
	g.locked(func() {
		for _, id := range read {
			delete(g.unread, id)
		}
		over = len(g.unread) == 0
	})
	if over && g.follows() {
		g.lead().EndSnapshot()
	}
}

// reading reports that the copy still needs the snapshot.
func (g *Group) reading() (reads bool) {
	g.locked(func() { reads = len(g.unread) > 0 })
	return reads
}

func (g *Group) locked(use func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	use()
}
