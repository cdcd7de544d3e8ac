package ui

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/queue"
)

// lender is a → b → c, of which a:b is load-balanced, c retries itself, and b also leads to d.
type lender struct {
	meter
	clock   time.Time
	b, c    control.Activity
	cluster loan.Status
}

func newLender(depth int64, inHand int) *lender {
	return &lender{cluster: loan.Status{Connected: true, Queues: []string{"a:b"}, Depth: depth, InHand: inHand, Workers: []loan.Worker{
		{Name: "twin", State: loan.Working, Slots: 2, RowsPerSecond: 10.25},
		{Name: "twin", State: loan.Working, Slots: 2, RowsPerSecond: 5, HandedBack: 1, Reason: "a bad row"},
		{Name: "gone", State: loan.Lost, Slots: 2, RowsPerSecond: 100},
	}}}
}

func (l *lender) after(wait time.Duration) Flow {
	l.clock = cmp.Or(l.clock, time.Unix(1000, 0)).Add(wait)
	status := control.Status{
		Running: true, Cluster: &l.cluster,
		Processors: []control.ProcessorStatus{{Name: "a"}, {Name: "b", Activity: l.b}, {Name: "c", Activity: l.c}, {Name: "d"}},
		Queues:     []control.QueueStatus{{Name: "a:b", Count: l.cluster.Depth, MaxCount: 10}, {Name: "b:c"}, {Name: "b:d"}, {Name: "c:c"}},
	}
	layout := queue.Layout{Queues: []queue.Settings{{From: "a", To: "b"}, {From: "b", To: "c"}, {From: "b", To: "d"}, {From: "c", To: "c"}}}
	return l.graph(status, layout, &flow.Definition{Connections: []flow.Connection{3: {Relationships: []string{"retry"}}}}, l.clock)
}

func TestAProcessorWithNoTaskRunsOnItsWorkers(t *testing.T) {
	l := newLender(1, 1)
	l.after(0)
	g := l.after(3 * time.Second)
	same(t, "states", []string{g.State, g.Processors[1].State, g.Processors[2].State}, []string{running, running, idle})
	same(t, "marks", []bool{g.Queues[0].LoadBalanced, g.Queues[1].LoadBalanced}, []bool{true, false})
	same(t, "with slots to spare", g.Bottleneck, nil)
	l.b.Stopped = true
	same(t, "stopped", l.after(0).Processors[1].State, stopping)
	same(t, "with nothing lent", newLender(0, 0).after(0).Processors[1].State, idle)
}

func TestTheBottleneckCountsTheWorkers(t *testing.T) {
	for want, l := range map[string]*lender{
		"b is the bottleneck, with 2 workers: its queue is full and a": newLender(10, 4),
		"b sets the pace, with 2 workers: every slot is taken":         newLender(5, 4),
	} {
		l.after(0)
		holds(t, l.after(3*time.Second).Bottleneck.Text, want)
	}
}

func TestQueuesFlowOnTheWorkers(t *testing.T) {
	l := newLender(1, 1)
	flowing := func(wait time.Duration) (names []string) {
		for _, q := range l.after(wait).Queues {
			if q.Flowing {
				names = append(names, q.Name)
			}
		}
		return names
	}
	l.b, l.c = control.Activity{In: 1, Out: 1}, control.Activity{In: 1, Out: 1}
	same(t, "before any report", flowing(0), nil)
	l.b, l.c, l.cluster.Workers[0].Chunks = control.Activity{In: 2, Out: 2}, control.Activity{In: 2, Out: 2}, 1
	same(t, "after one", flowing(time.Minute), []string{"b:c"})
	same(t, "later", flowing(afterglow), nil)
}

func TestWorkersAreAsTheOpenAPIFileSays(t *testing.T) {
	for _, l := range []*lender{newLender(1, 1), {}} {
		text, err := json.Marshal(Live{Flow: l.after(0)})
		must(t, err)
		holds(t, string(text), `"cluster":{`)
		checkSchema(t, "#/components/schemas/Live", strings.Replace(string(text), `"alerts":null`, `"alerts":[]`, 1))
	}
}

func TestMetricsAddTheWorkersUp(t *testing.T) {
	registry, answer := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collectCluster(out, &newLender(7, 3).cluster) }))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	holds(t, answer.Body.String(), `levada_cluster_workers{state="working"} 2`, `levada_cluster_workers{state="left"} 0`, "levada_cluster_slots 4",
		"levada_cluster_rows_per_second 15.25", "levada_cluster_queued_flowfiles 7", "levada_cluster_in_hand_flowfiles 3", "levada_cluster_connected 1")
}
