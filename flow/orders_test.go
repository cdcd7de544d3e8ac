package flow_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

func obey(engine *flow.Engine, processor string, order control.Order) error {
	desk := control.DeskOf(engine)
	return desk.Use(func() error { return desk.Engine.Obey(processor, order) })
}

func activityOf(engine *flow.Engine, name string) control.Activity {
	processors := engine.Status().Processors
	return processors[slices.IndexFunc(processors, func(p control.ProcessorStatus) bool { return p.Name == name })].Activity
}

// startStopped starts the flow with one processor stopped from the first.
func (r *rig) startStopped(processor string) *flow.Engine {
	r.beforeRun = func(engine *flow.Engine) { same(r.t, "stop", obey(engine, processor, control.Stop), nil) }
	engine, _ := r.start()
	return engine
}

func TestAStoppedProcessorTakesOneFlowFileAtATime(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(20)).Schedule = "once"
	r.add("end", end)
	r.connect("make", "end").Backpressure.Count = 5
	engine := r.startStopped("end")
	settled := func(taken int) {
		await(t, "a full queue", func() bool {
			return len(end.all("n")) >= taken && engine.Status().Queued == 5 && activityOf(engine, "end").Waiting == "to be started"
		})
		same(t, "taken", end.all("n"), numbers(taken))
	}
	settled(0)
	failsWith(t, obey(engine, "make", control.RunOnce), "make:end is full")
	for taken := range 3 {
		same(t, "run once", obey(engine, "end", control.RunOnce), nil)
		settled(taken + 1)
	}
	same(t, "start", obey(engine, "end", control.Start), nil)
	await(t, "the end", func() bool { return !engine.Status().Unfinished })
	same(t, "taken", end.all("n"), numbers(20))

	failsWith(t, obey(engine, "end", control.RunOnce), "nothing is queued")
	failsWith(t, obey(engine, "make", control.RunOnce), "would fetch everything again")
}

func TestRunOnceFiresATimedSourceEarly(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(2)).Schedule = "0 0 1 1 *"
	r.add("end", end)
	r.connect("make", "end")
	engine, _ := r.start()
	<-control.DeskOf(engine).Stirred()
	same(t, "run once", obey(engine, "make", control.RunOnce), nil)
	end.await(t, 2)
	same(t, "made", end.all("n"), numbers(2))
}

func TestTheLastErrorStaysUntilItIsDismissed(t *testing.T) {
	r := newRig(t)
	var attempts atomic.Int32
	r.add("make", counter(1))
	r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
		if attempts.Add(1) == 1 {
			return errors.New("the password hunter2hunter2 is wrong")
		}
		s.Remove(file)
		return nil
	})).Properties = map[string]string{"password": "hunter2hunter2"}
	r.connect("make", "work")
	engine, _ := r.start()
	await(t, "the second attempt", func() bool { work := activityOf(engine, "work"); return work.In == 1 && work.Tasks == 0 })
	work := activityOf(engine, "work")
	same(t, "errors", []any{work.Error, work.Failures, work.LastError.Text}, []any{"", 0, "the password *** is wrong"})
	same(t, "dismiss", obey(engine, "work", control.Dismiss), nil)
	same(t, "the last error", activityOf(engine, "work").LastError, nil)
}
