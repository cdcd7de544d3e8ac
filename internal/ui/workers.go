package ui

import (
	"math"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/loan"
)

// Crew is the workers of a run, added up.
type Crew struct {
	ByState map[loan.State]int
	// Present counts those that take chunks, and Slots how many they can have at once.
	Present, Slots                int
	Chunks, HandedBack            int64
	RowsPerSecond, BytesPerSecond float64
}

// IsPresent reports that a worker takes chunks.
func IsPresent(w loan.Worker) bool { return w.State == loan.Working || w.State == loan.Idle }

// CrewOf leaves the workers that have gone out of the rates.
func CrewOf(cluster *loan.Status) Crew {
	crew := Crew{ByState: map[loan.State]int{}}
	for _, w := range cluster.Workers {
		crew.ByState[w.State]++
		crew.Chunks, crew.HandedBack = crew.Chunks+w.Chunks, crew.HandedBack+w.HandedBack
		if IsPresent(w) {
			crew.Present, crew.Slots = crew.Present+1, crew.Slots+w.Slots
			crew.RowsPerSecond, crew.BytesPerSecond = crew.RowsPerSecond+w.RowsPerSecond, crew.BytesPerSecond+w.BytesPerSecond
		}
	}
	return crew
}

// clusterForPage is a copy with no null list, and with rates that do not differ at every look.
func clusterForPage(cluster loan.Status) *loan.Status {
	cluster.Queues, cluster.Workers = append([]string{}, cluster.Queues...), append([]loan.Worker{}, cluster.Workers...)
	for i := range cluster.Workers {
		w := &cluster.Workers[i]
		w.RowsPerSecond, w.BytesPerSecond = math.Round(w.RowsPerSecond*10)/10, math.Round(w.BytesPerSecond)
	}
	return &cluster
}

// help is what the workers do for the processor after a load-balanced queue.
type help struct {
	// workers counts those that are present, and is 0 if they have none of its flowfiles.
	workers int
	// saturated says that they have no slot to spare.
	saturated bool
}

// show adds the workers, if the run has any, to a flow that has its queues.
func (g *Flow) show(cluster *loan.Status) {
	if cluster == nil {
		return
	}
	g.Cluster = clusterForPage(*cluster)
	for i, q := range g.Queues {
		g.Queues[i].LoadBalanced = slices.Contains(cluster.Queues, q.Name)
	}
}

// helpIn gives the help of each processor that has some.
func helpIn(g Flow) map[string]help {
	if g.Cluster == nil {
		return nil
	}
	crew, helped := CrewOf(g.Cluster), map[string]help{}
	for _, q := range g.Queues {
		// A flowfile stays on its queue while a worker has it.
		if q.LoadBalanced && q.Count > 0 && g.Cluster.InHand > 0 && g.Running {
			helped[q.To] = help{crew.Present, g.Cluster.InHand >= crew.Slots}
		}
	}
	return helped
}

// tally is a count, and when it last rose.
type tally struct {
	count int64
	rose  time.Time
}

func (t *tally) read(count int64, now time.Time) {
	if count > t.count {
		t.rose = now
	}
	t.count = count
}

func (t tally) justRose(now time.Time) bool { return now.Sub(t.rose) < afterglow }

// flowOnWorkers marks the queues whose copies on the workers carry flowfiles. Nothing arrives in
// those here, so it goes by the counts of the processors at their ends, which include the workers'.
func (m *meter) flowOnWorkers(g Flow, now time.Time) {
	if g.Cluster == nil || !g.Running {
		return
	}
	if m.reported.read(CrewOf(g.Cluster).Chunks, now); !m.reported.justRose(now) {
		return
	}
	var path []string
	for _, q := range g.Queues {
		if q.LoadBalanced && !slices.Contains(path, q.To) {
			path = append(path, q.To)
		}
	}
	for next := 0; next < len(path); next++ {
		for i, q := range g.Queues {
			from, to := m.gauges[q.From], m.gauges[q.To]
			if q.From != path[next] || from == nil || to == nil || isForTrouble(q) || !from.out.justRose(now) || !to.in.justRose(now) {
				continue
			}
			if g.Queues[i].Flowing = true; !slices.Contains(path, q.To) {
				path = append(path, q.To)
			}
		}
	}
}

// isForTrouble reports a queue that no worker uses, since they hand back what does not go well.
func isForTrouble(q Queue) bool {
	return !slices.ContainsFunc(q.Relationships, func(name string) bool { return name != "failure" && name != "retry" })
}
