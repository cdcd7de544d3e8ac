package flow_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
)

func TestAProcessorThatAwaitsRestsUntilItsChannelCloses(t *testing.T) {
	r, end, open := newRig(t), &sink{}, make(chan struct{})
	var triggers atomic.Int64
	r.add("make", counter(3))
	r.add("gate", trigger(func(s *flow.Session) error {
		if triggers.Add(1) == 1 {
			s.Await("for the tide", open)
			return nil
		}
		return sendTo("success")(s)
	}))
	r.add("end", end)
	r.connect("make", "gate")
	r.connect("gate", "end")
	engine, _ := r.start()
	awaitStatus(t, engine, func(status flow.Status) bool { return status.Processors[1].Waiting == "for the tide" })
	same(t, "triggers while it waits", triggers.Load(), 1)
	close(open)
	awaitStatus(t, engine, func(status flow.Status) bool { return status.Processors[2].In == 3 })
}

func TestAnEndlessSourceFiresAgainUnlessTheRunIsToEnd(t *testing.T) {
	r := newRig(t)
	r.add("make", counter(1))
	r.registry.Processors[0].Endless = true
	r.add("end", &sink{})
	r.connect("make", "end")
	same(t, "flowfiles until idle", r.run().Processors[1].In, 1)

	engine, _ := r.start()
	awaitStatus(t, engine, func(status flow.Status) bool { return status.Processors[1].In >= 3 })
	same(t, "its work ends", engine.Ends(), false)
}

func TestATriggerSweepsOnlyWhatIsHeld(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(4))
	r.add("sort", each(func(s *flow.Session, file *flow.FlowFile) error {
		switch attribute(file, "n") {
		case "0", "1":
			s.Transfer(file, "failure")
		case "2":
			s.Transfer(file, "success")
			return s.Sweep(func(attributes map[string]string, _ bool) bool { return attributes["n"] != "1" })
		default:
			s.Transfer(file, "success")
		}
		return nil
	})).Hold = []string{"failure"}
	r.add("end", end)
	r.connect("make", "sort")
	r.connect("sort", "end")
	same(t, "held", r.run().Held, 1)
	same(t, "arrivals", sorted(end.all("n")), []string{"2", "3"})
}

func awaitStatus(t *testing.T, engine *flow.Engine, holds func(flow.Status) bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(engine.Status()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the status stayed %+v", engine.Status())
		}
	}
}
