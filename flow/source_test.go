package flow_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/storehook"
)

func TestFiringsOverThreeRuns(t *testing.T) {
	for name, test := range map[string]struct {
		schedule  string
		source    flow.Processor
		interrupt bool
		firings   int
	}{
		"once":                     {"once", counter(4), false, 1},
		"once, interrupted":        {"once", counter(4), true, 1},
		"on-start":                 {"on-start", counter(4), false, 3},
		"on-start, interrupted":    {"on-start", counter(4), true, 2},
		"incremental, interrupted": {"on-start", counter(4), true, 3},
		"interval":                 {"1ms", counter(4), false, 3},
		"cron":                     {"0 3 1 1 *", counter(4), false, 3},
	} {
		// With room for one, the interruption comes in mid-firing; with more, after it.
		for _, room := range []int64{1, 100} {
			r, end := newRig(t), &sink{}
			interrupt := test.interrupt
			r.add("make", test.source).Schedule = test.schedule
			r.registry.Processors[0].Incremental = func(flow.Config) bool { return strings.HasPrefix(name, "incremental") }
			r.add("end", trigger(func(s *flow.Session) error {
				if interrupt {
					return flow.Fatal(errors.New("interrupted"))
				}
				return end.Trigger(t.Context(), s)
			}))
			r.connect("make", "end").Backpressure.Count = room
			status, err := r.tryRun()
			same(t, name+": first run", []bool{err != nil, status.Unfinished}, []bool{interrupt, interrupt})
			interrupt = false
			r.run()
			r.run()
			same(t, name+": flowfiles", len(end.all("n")), 4*test.firings)
		}
	}
}

func TestTimedSourcesFireAgainAndAgain(t *testing.T) {
	for _, schedule := range []string{"5ms", "* * * * * *"} {
		r, end := newRig(t), &sink{}
		r.add("make", counter(1)).Schedule = schedule
		r.add("end", end)
		r.connect("make", "end")
		_, stop := r.start()
		end.await(t, 2)
		stop()
	}
}

func TestOnceIsForEachSubjectAndUntilAReset(t *testing.T) {
	r, end := newRig(t), &sink{}
	source := r.add("make", counter(1))
	source.Schedule = "once"
	r.add("end", end)
	r.connect("make", "end")
	for _, table := range []string{"a", "b", "a"} {
		source.Properties = map[string]string{"table": table}
		r.run()
	}
	same(t, "firings", len(end.all("n")), 2)
	r.control(func(client *control.Client) {
		same(t, "reset", client.ReplaceState(t.Context(), control.State{"make": nil}), nil)
	})
	r.run()
	same(t, "firings after a reset", len(end.all("n")), 3)
}

func TestAnInterruptedRunIsNotMixedWithAnotherSubject(t *testing.T) {
	r := fill(t, counter(1))
	r.definition.Processors[0].Properties = map[string]string{"table": "other"}
	_, err := r.tryRun()
	failsWith(t, err, "make was fetching something else")
}

func TestAProcessorThatYieldsIsLeftAloneAndAnIdleEngineWritesNothing(t *testing.T) {
	r := newRig(t)
	var triggers, writes atomic.Int64
	r.options = r.options.WithHook(func(_ storehook.Store, write func() error) error { writes.Add(1); return write() })
	r.add("make", trigger(func(s *flow.Session) error {
		triggers.Add(1)
		s.Again()
		s.Yield()
		return nil
	})).Yield = time.Hour
	engine, _ := r.start()
	await(t, "the trigger", func() bool { return triggers.Load() > 0 && engine.Status().Processors[0].Tasks == 0 })
	before := writes.Load()
	time.Sleep(200 * time.Millisecond)
	same(t, "triggers and writes", []int64{triggers.Load(), writes.Load()}, []int64{1, before})
}
