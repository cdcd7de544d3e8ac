package flow_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/repository"
)

func TestAFlushThatWaitsOnALowDiskEndsTheRun(t *testing.T) {
	r := fill(t, counter(1)).edited()
	r.definition.Repository.MinFreeDisk = 1 << 60
	r.add("make", stopHere).Schedule = "once"
	r.add("end", each(func(s *flow.Session, file *flow.FlowFile) error {
		s.Transfer(s.Create(file), "success")
		err := s.Flush()
		s.Remove(file)
		return err
	}))
	r.add("fetch", &sink{})
	r.registry.Processors[2].Ingests = true
	r.connect("make", "end")
	r.connect("end", "fetch").Backpressure.Count = 1
	engine, err := r.open()
	same(t, "open", err, nil)
	defer engine.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	if err := engine.Run(ctx); !errors.Is(err, repository.ErrDiskFull) {
		t.Fatal("the run ended with", err)
	}
}

func TestACronLineKeepsInputWaiting(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(3))
	r.add("end", end).Schedule = "0 3 29 2 *"
	r.connect("make", "end")
	engine, stop := r.start()
	await(t, "the wait or the work", func() bool { return engine.Status().Processors[1].Waiting != "" || len(end.all("n")) > 0 })
	stop()
	same(t, "before its time", len(end.all("n")), 0)
	r.options.UntilIdle = true
	r.run()
	same(t, "until idle", end.all("n"), numbers(3))
}

func TestACronTimeDrainsTheQueue(t *testing.T) {
	r, end := newRig(t), &sink{}
	// At one trigger a second, these would outlast the wait.
	r.add("make", counter(70))
	r.add("paced", sendTo("success")).Schedule = "* * * * * *"
	r.add("end", end)
	r.connect("make", "paced")
	r.connect("paced", "end")
	r.start()
	end.await(t, 70)
}

func TestWarningsOfTheGraph(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"make", "ping", "pong"} {
		r.add(name, &sink{}).Hold = []string{"success", "failure", "retry"}
	}
	r.connect("ping", "pong")
	r.connect("pong", "ping")
	problems := flow.Validate(&r.definition, r.registry)
	same(t, "problems", len(problems), 3)
	failsWith(t, problems, "warning: processors.make: it has no schedule", "warning: processors.ping: no source", "warning: processors.pong: no source")
	r.definition.Processors[0].Schedule = "on-start"
	same(t, "problems with a schedule", len(flow.Validate(&r.definition, r.registry)), 2)
}
