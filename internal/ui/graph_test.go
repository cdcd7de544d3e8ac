package ui

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/queue"
)

// chain is a → b → c, with queues of ten, as a meter sees it on a clock of the test's.
type chain struct {
	meter
	clock   time.Time
	a, b, c control.Activity
	ab, bc  int64
}

func (c *chain) after(wait time.Duration) Flow {
	c.clock = cmp.Or(c.clock, time.Unix(1000, 0)).Add(wait)
	status := control.Status{
		Running: true, Unfinished: c.ab+c.bc > 0,
		Processors: []control.ProcessorStatus{{Name: "a", Activity: c.a}, {Name: "b", Activity: c.b}, {Name: "c", Activity: c.c}},
		Queues:     []control.QueueStatus{{Name: "a:b", Count: c.ab, MaxCount: 10}, {Name: "b:c", Count: c.bc, MaxCount: 10}},
	}
	layout := queue.Layout{Queues: []queue.Settings{{From: "a", To: "b"}, {From: "b", To: "c"}}}
	return c.graph(status, layout, &flow.Definition{}, c.clock)
}

func TestTheBottleneckIsTheCauseAndNotItsVictims(t *testing.T) {
	type activity = control.Activity
	full := activity{Waiting: "for room in x"}
	for want, c := range map[string]*chain{
		"c is the bottleneck: it cannot keep up, so its queue is full and b": {a: full, b: full, c: activity{Tasks: 1, In: 1}, ab: 10, bc: 10},
		"c is the bottleneck: it has finished nothing":                       {a: full, b: full, c: activity{Tasks: 1}, ab: 10, bc: 10},
		"b is the bottleneck":             {a: full, b: activity{Tasks: 1, In: 1}, c: activity{Tasks: 1}, ab: 10, bc: 1},
		"a sets the pace":                 {a: activity{Tasks: 1}},
		"c is stopped, with 10 flowfiles": {a: full, b: activity{Stopped: true}, c: activity{Stopped: true}, ab: 10, bc: 10},
		"a is stopped, and has more":      {a: activity{Stopped: true, Waiting: "to be started"}},
		"b is failing: dial: refused":     {a: full, b: activity{Failures: 2, Error: strings.Repeat("long ", 30) + ": dial: refused\nmore"}, ab: 10},
		"a waits for disk space.":         {a: activity{Waiting: "for disk space"}},
	} {
		c.after(0)
		holds(t, c.after(3*time.Second).Bottleneck.Text, want)
	}
	same(t, "with nothing to do", (&chain{c: activity{Stopped: true}}).after(0).Bottleneck, nil)
}

func TestRatesDoNotDependOnThePaceOfLooks(t *testing.T) {
	for _, pace := range []time.Duration{50 * time.Millisecond, 200 * time.Millisecond, time.Second} {
		c := &chain{}
		g := c.after(0)
		for range 20 * time.Second / pace {
			c.a.Rows += int64(pace / time.Millisecond)
			g = c.after(pace)
		}
		// A total is known only as of the look before its second began.
		if a := g.Processors[0]; a.RowsPerSecond < 1000 || a.RowsPerSecond > 1200 || a.History[sparkSeconds-1] != 1000 || a.History[0] != 0 {
			t.Errorf("looks every %s: %v rows a second, and %v", pace, a.RowsPerSecond, a.History)
		}
		a := c.after(time.Hour).Processors[0]
		same(t, "an hour later", []any{a.RowsPerSecond, a.History, a.State}, []any{0.0, make([]float64, sparkSeconds), idle})
	}
}

func TestCausesOfAlerts(t *testing.T) {
	c := &chain{ab: 10, bc: 10}
	causes := func(wait time.Duration, thresholds flow.AlertSettings) (messages []string) {
		g := c.after(wait)
		for _, cause := range causesOf(g, thresholds, &c.meter, c.clock) {
			messages = append(messages, cause.Message)
		}
		return messages
	}
	soon := flow.AlertSettings{Backpressure: 3 * time.Second, Failures: 5}
	same(t, "at first", causes(0, soon), nil)
	c.bc = 9
	same(t, "as one leaves", causes(2*time.Second, soon), nil)
	c.bc, c.c.Failures = 10, 3
	same(t, "later", causes(time.Second, soon), []string{"b:c has been full for 3s, waiting for c"})
	same(t, "by default", causes(0, flow.AlertSettings{}), []string{"c has failed 3 times in a row"})
	same(t, "turned off", causes(time.Hour, flow.AlertSettings{Backpressure: -1, Failures: -1}), nil)
	c.ab, c.bc = 4, 4
	same(t, "drained", causes(0, soon), nil)
	same(t, "low disk", []int{len(lowDisk(1<<29, soon)), len(lowDisk(1<<30, soon)), len(lowDisk(0, flow.AlertSettings{LowDisk: -1}))}, []int{1, 0, 0})
}

func TestAlertsReachTheWebhookWithNobodyWatching(t *testing.T) {
	type posted struct {
		Kind, Subject, Flow string
		Resolved            *time.Time
	}
	got := make(chan posted, 20)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body posted
		if json.NewDecoder(r.Body).Decode(&body) == nil {
			got <- body
		}
	}))
	t.Cleanup(hook.Close)
	r := start(t, "alerts: {webhook: '"+hook.URL+"', backpressure: 1s, low_disk: 0}\n", "write")
	same(t, "the first", <-got, posted{Kind: "backpressure", Subject: "read:write", Flow: "copy"})
	r.post("/flow/start", "")
	kinds := map[string]bool{}
	for range 3 {
		next := <-got
		kinds[next.Kind] = next.Resolved != nil
	}
	same(t, "kinds, and whether they are over", kinds, map[string]bool{"backpressure": true, "held": false, "finished": false})
}

func TestOnlyAQueueThatCarriesSomethingFlows(t *testing.T) {
	r := start(t, "")
	r.awaitEnd()
	await(t, "a look", func() bool { return r.console.look(false).Flow.Held == 1 })
	r.console.looking.Lock()
	defer r.console.looking.Unlock()
	var carried []string
	for _, q := range r.console.latest.Flow.Queues {
		if at := r.console.meter.arrivals[q.Name].at; r.console.meter.flowing(q.QueueStatus, at) && !r.console.meter.flowing(q.QueueStatus, at.Add(afterglow)) {
			carried = append(carried, q.Name)
		}
	}
	same(t, "queues", carried, []string{"pages:read", "read:write", "write.failure"})
}
