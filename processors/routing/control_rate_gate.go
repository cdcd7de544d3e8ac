package routing

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"
)

const (
	maxRateGroups = 100_000
	// What passes within a tenth of the period is remembered as one, which bounds a group's state.
	rateSlotsPerPeriod = 10
	longestRateWait    = 100 * 365 * 24 * time.Hour
)

// rateAmount is bytes and units. As a limit, 0 is none.
type rateAmount [2]float64

const (
	rateBytes = iota
	rateUnits
)

// rateGate is a sliding window for each group.
type rateGate struct {
	limits rateAmount
	period time.Duration
	seed   maphash.Seed
	groups map[uint64]*rateGroup
	// sweepAt is the next time to forget the groups of which nothing counts any more.
	sweepAt time.Time
}

type rateGroup struct {
	// slots are in the order in which they expire.
	slots []rateSlot
	// firstRefused is the flowfile at the head of those that wait.
	firstRefused string
}

type rateSlot struct {
	amount          rateAmount
	opened, expires time.Time
}

func newRateGate(limits rateAmount, period time.Duration) *rateGate {
	return &rateGate{limits: limits, period: period, seed: maphash.MakeSeed(), groups: map[uint64]*rateGroup{}}
}

// pass counts the amount and returns zero, or else returns when to ask again.
// The id of a flowfile that will ask again keeps it its turn.
func (g *rateGate) pass(name, id string, amount rateAmount, now time.Time) time.Time {
	group := g.group(name, now)
	if group == nil {
		return g.sweepAt
	}
	group.slots = slices.DeleteFunc(group.slots, func(slot rateSlot) bool { return !slot.expires.After(now) })
	for i, slot := range slices.Backward(group.slots) {
		if g.load(group.slots[i:]) >= 1 {
			if group.firstRefused == "" {
				group.firstRefused = id
			}
			return slot.expires
		}
	}
	// A flowfile that was taken just before the others were due would overtake them.
	if first := group.firstRefused; first != "" {
		if group.firstRefused = ""; first != id {
			return now
		}
	}
	g.count(group, amount, now)
	return time.Time{}
}

func (g *rateGate) count(group *rateGroup, amount rateAmount, now time.Time) {
	at := slices.IndexFunc(group.slots, func(slot rateSlot) bool { return now.Sub(slot.opened) < g.period/rateSlotsPerPeriod })
	if at < 0 {
		at, group.slots = len(group.slots), append(group.slots, rateSlot{opened: now})
	}
	slot := &group.slots[at]
	for i := range amount {
		slot.amount[i] += amount[i]
	}
	// What goes beyond the limit counts for longer, so that the average holds.
	lasts := min(float64(g.period)*max(g.load(group.slots), 1), float64(longestRateWait))
	if expires := now.Add(time.Duration(lasts)); expires.After(slot.expires) {
		slot.expires = expires
	}
	slices.SortFunc(group.slots, func(a, b rateSlot) int { return a.expires.Compare(b.expires) })
}

// load is 1 where the slots reach a limit.
func (g *rateGate) load(slots []rateSlot) (load float64) {
	for i, limit := range g.limits {
		var sum float64
		for _, slot := range slots {
			sum += slot.amount[i]
		}
		if limit > 0 {
			load = max(load, sum/limit)
		}
	}
	return load
}

// group gives nil if there are too many.
func (g *rateGate) group(name string, now time.Time) *rateGroup {
	key := maphash.String(g.seed, name)
	if group := g.groups[key]; group != nil {
		return group
	}
	if !g.sweepAt.After(now) {
		maps.DeleteFunc(g.groups, func(_ uint64, group *rateGroup) bool {
			return len(group.slots) == 0 || !group.slots[len(group.slots)-1].expires.After(now)
		})
		g.sweepAt = now.Add(g.period)
	}
	if len(g.groups) < maxRateGroups {
		g.groups[key] = &rateGroup{}
	}
	return g.groups[key]
}
