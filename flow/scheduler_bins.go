package flow

import (
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
)

func (n *node) hasBins() bool { return n.bins != nil && n.bins.Depth().Count > 0 }

// dueBin returns the next bin to empty or, with none, when one is due. With
// flush, the oldest is due whatever the processor says.
func (n *node) dueBin(now time.Time, flush bool) (task *emptying, next time.Time) {
	if n.bins == nil {
		return nil, next
	}
	bins, release := n.bins.Bins()
	if release != nil {
		// A person may have dropped all that was left.
		task = &emptying{stored: queue.Bin{ID: string(release.Bin)}, release: release}
		if at := slices.IndexFunc(bins, func(bin queue.Bin) bool { return bin.ID == task.stored.ID }); at >= 0 {
			task.stored = bins[at]
		}
		return task, next
	}
	quiet := !n.hasInput()
	for i := range bins {
		bin := describeBin(bins, i, quiet)
		due := n.spec.Due(n.config, bin)
		if flush || !due.IsZero() && !due.After(now) {
			return &emptying{stored: bins[i], described: bin}, time.Time{}
		}
		next = queue.Earlier(next, due)
	}
	return nil, next
}

// nextToFlush is for when only members of bins are left. It chooses a processor
// whose bins no other's can fill, or the first if they are on a loop.
func (e *Engine) nextToFlush() *node {
	gatherers := slices.DeleteFunc(slices.Clone(e.nodes), func(n *node) bool { return !n.hasBins() })
	reaches := func(from, to *node) bool { return e.plan.reaches(from.Name, to.Name, map[string]bool{}) }
	for _, n := range gatherers {
		if !slices.ContainsFunc(gatherers, func(other *node) bool { return reaches(other, n) && !reaches(n, other) }) {
			return n
		}
	}
	return nil
}
