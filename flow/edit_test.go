package flow_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

// line is make → end, and a type "middle" that the flow does not use yet.
func line(t *testing.T, count int) (*rig, *sink) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(count)).Schedule = "on-start"
	r.add("end", end)
	r.add("middle", sendTo("success"))
	r.definition.Processors = r.definition.Processors[:2]
	r.connect("make", "end").Backpressure.Count = 5
	return r, end
}

func TestAnEditKeepsWhatIsQueuedAndFetchesNothingTwice(t *testing.T) {
	r, end := line(t, 12)
	engine := r.startStopped("end")
	await(t, "a full queue", func() bool { return engine.Status().Queued == 5 })

	r.definition.Processors = r.definition.Processors[:3]
	r.definition.Connections[0] = flow.Connection{Name: "make:end", From: "make", To: "middle"}
	r.connect("middle", "end")
	same(t, "the edit", engine.Apply(t.Context(), r.finished()), nil)
	await(t, "the flowfiles", func() bool { return depthOf(engine.Status(), "middle:end").Count == 12 })
	same(t, "still stopped; made", []any{activityOf(engine, "end").Stopped, activityOf(engine, "make").Out}, []any{true, int64(12)})
	same(t, "start", obey(engine, "end", control.Start), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished })

	// A start would fire the source again here.
	r.definition.Processors[1].Concurrency = 2
	same(t, "the edit", engine.Apply(t.Context(), r.finished()), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished })
	same(t, "delivered", end.all("n"), numbers(12))
}

func TestARefusedEditLeavesTheFlowAsItWas(t *testing.T) {
	r, end := line(t, 12)
	r.registry.Processors[2].New = func(flow.Config) (flow.Processor, error) { return nil, errors.New("it cannot be made") }
	r.add("late", failsToStart{})
	r.definition.Processors = r.definition.Processors[:2]
	engine := r.startStopped("end")
	await(t, "a full queue", func() bool { return engine.Status().Queued == 5 })
	for words, spoil := range map[string]func(*flow.Definition){
		"unknown processor type": func(d *flow.Definition) { d.Processors[1].Type = "none" },
		"no place for":           func(d *flow.Definition) { d.Connections = []flow.Connection{{Name: "other", From: "make", To: "end"}} },
		"restart the flow":       func(d *flow.Definition) { d.Repository.Compression = "zstd" },
		"it cannot be made":      func(d *flow.Definition) { d.Processors[1].Type = "middle" },
		"it cannot start":        func(d *flow.Definition) { d.Processors[1].Type = "late" },
	} {
		spoilt := r.finished()
		spoil(spoilt)
		failsWith(t, engine.Apply(t.Context(), spoilt), words)
	}
	same(t, "start", obey(engine, "end", control.Start), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished })
	same(t, "delivered", end.all("n"), numbers(12))
}

func TestEditsAndOrdersAtRandomLoseAndDoubleNothing(t *testing.T) {
	const count = 600
	random := rand.New(rand.NewPCG(5, 6))
	r, end := line(t, count)
	engine, _ := r.start()
	for edits := 0; edits < 40 && len(end.all("n")) < count; edits++ {
		order := []control.Order{control.Stop, control.Start, control.Start, control.RunOnce}[random.IntN(4)]
		_ = obey(engine, []string{"make", "end"}[random.IntN(2)], order) // run-once may be refused
		r.definition.Connections[0].Backpressure.Count = 1 + random.Int64N(9)
		r.definition.Processors[1].Concurrency = 1 + random.IntN(3)
		same(t, "the edit", engine.Apply(t.Context(), r.finished()), nil)
	}
	same(t, "start", errors.Join(obey(engine, "make", control.Start), obey(engine, "end", control.Start)), nil)
	await(t, "the end", func() bool { return len(end.all("n")) >= count && !engine.Status().Unfinished })
	same(t, "delivered", sorted(end.all("n")), sorted(numbers(count)))
}

type failsToStart struct{ trigger }

func (failsToStart) Start(context.Context, *flow.Session) error {
	return flow.Fatal(errors.New("it cannot start"))
}

func TestAFiringThatIsOwedOutlastsAnEdit(t *testing.T) {
	r, end := line(t, 3)
	r.run()
	engine := r.startStopped("make")
	r.definition.Processors[0].Schedule = "1h"
	same(t, "the edit", engine.Apply(t.Context(), r.finished()), nil)
	same(t, "start", obey(engine, "make", control.Start), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished })
	same(t, "delivered in two runs", len(end.all("n")), 6)
}

func TestAnEditOfAStoppedFlowStartsNothing(t *testing.T) {
	r, _ := line(t, 3)
	engine := r.startStopped("make")
	same(t, "stop", obey(engine, "end", control.Stop), nil)
	r.definition.Processors[0].Name, r.definition.Connections[0].From = "renamed", "renamed"
	same(t, "the edit", engine.Apply(t.Context(), r.finished()), nil)
	same(t, "stopped", activityOf(engine, "renamed").Stopped, true)
}

func TestAnEditWaitsForATaskThatHasFlushed(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", trigger(func(s *flow.Session) (err error) {
		for n := 0; n < 10 && err == nil; n++ {
			s.Transfer(numbered(s, nil, n), "success")
			err = s.Flush()
		}
		return err
	}))
	r.add("end", end)
	r.connect("make", "end").Backpressure.Count = 5
	engine := r.startStopped("end")
	await(t, "a full queue", func() bool { return engine.Status().Queued == 5 })
	failsWith(t, engine.Apply(t.Context(), r.finished()), "would come twice")
	same(t, "start", obey(engine, "end", control.Start), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished && activityOf(engine, "make").Tasks == 0 })
	same(t, "the edit", engine.Apply(t.Context(), r.finished()), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished })
	same(t, "delivered", end.all("n"), numbers(10))
}
