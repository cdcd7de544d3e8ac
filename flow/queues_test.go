package flow_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

var stopHere = trigger(func(*flow.Session) error { return flow.Fatal(errors.New("stop here")) })

// fill leaves what the source makes in one trigger on the queue make:end.
func fill(t *testing.T, source trigger) *rig {
	r := newRig(t)
	r.add("make", source).Schedule = "once"
	r.add("end", stopHere)
	r.connect("make", "end")
	_, err := r.tryRun()
	failsWith(t, err, "stop here")
	return r
}

// drained runs what fill left through a changed connection.
func drained(r *rig, change func(*flow.Connection)) *sink {
	r, end := r.edited(), &sink{}
	r.add("make", stopHere).Schedule = "once"
	r.add("end", end)
	change(r.connect("make", "end"))
	r.run()
	return end
}

func TestBackpressureBindsByCountAndByBytes(t *testing.T) {
	for name, test := range map[string]struct {
		limit flow.Backpressure
		depth int64
	}{
		"count": {flow.Backpressure{Count: 7}, 7},
		"bytes": {flow.Backpressure{Size: 4}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			r, end := newRig(t), &sink{}
			release := make(chan struct{})
			r.add("make", counter(40))
			r.add("end", trigger(func(s *flow.Session) error { <-release; return end.Trigger(t.Context(), s) }))
			r.connect("make", "end").Backpressure = test.limit
			engine, _ := r.start()
			await(t, "backpressure", func() bool { return engine.Status().Processors[0].Waiting == "for room in make:end" })
			depth := depthOf(engine.Status(), "make:end").Count
			close(release)
			same(t, "depth", depth, test.depth)
			end.await(t, 40)
			same(t, "order", end.all("n"), numbers(40))
		})
	}
}

func TestNeitherALargeFlowFileNorAFullCycleDeadlocks(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(20))
	r.add("a", each(func(s *flow.Session, file *flow.FlowFile) error {
		write(s, file, strings.Repeat("x", 1000))
		s.Transfer(file, "success")
		return nil
	}))
	r.add("b", each(func(s *flow.Session, file *flow.FlowFile) error {
		file.Set("rounds", attribute(file, "rounds")+"o")
		s.Transfer(file, map[bool]string{true: "success", false: "failure"}[attribute(file, "rounds") == "ooo"])
		return nil
	}))
	r.add("end", end)
	for _, c := range []*flow.Connection{r.connect("b", "a", "failure"), r.connect("make", "a"), r.connect("a", "b"), r.connect("b", "end")} {
		c.Backpressure = flow.Backpressure{Count: 1, Size: 10}
	}
	r.run()
	same(t, "flowfiles", sorted(end.all("n")), sorted(numbers(20)))
}

func TestConcurrencyIsUsedAndBounded(t *testing.T) {
	r := newRig(t)
	var mu sync.Mutex
	running, most, together := 0, 0, make(chan struct{})
	r.add("make", counter(30))
	r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
		mu.Lock()
		if running++; running > most {
			if most = running; most == 3 {
				close(together)
			}
		}
		mu.Unlock()
		<-together
		s.Remove(file)
		mu.Lock()
		defer mu.Unlock()
		running--
		return nil
	})).Concurrency = 3
	r.connect("make", "work")
	r.run()
	same(t, "most tasks at once", most, 3)
}

func TestAChangedPrioritizerReordersWhatIsQueued(t *testing.T) {
	source := trigger(func(s *flow.Session) error {
		var files []*flow.FlowFile
		for i, priority := range []string{"b", "", "10", "-1", "a", "9"} {
			files = append(files, numbered(s, nil, i))
			if priority != "" {
				files[i].Set("priority", priority)
			}
			time.Sleep(time.Millisecond) // so that each has an age of its own
		}
		for _, i := range []int{2, 0, 1, 5, 4, 3} {
			s.Transfer(files[i], "success")
		}
		return nil
	})
	for prioritizer, want := range map[string]string{"fifo": "201543", "oldest": "012345", "newest": "543210", "priority": "352401"} {
		end := drained(fill(t, source), func(c *flow.Connection) { c.Prioritizer = prioritizer })
		same(t, prioritizer, strings.Join(end.all("n"), ""), want)
	}
}

func TestExpiredFlowFilesAreNotDelivered(t *testing.T) {
	end := drained(fill(t, counter(5)), func(c *flow.Connection) { c.Expiration = time.Nanosecond })
	same(t, "delivered", len(end.all("n")), 0)
	end = drained(fill(t, counter(5)), func(c *flow.Connection) { c.Expiration = time.Hour })
	same(t, "delivered", len(end.all("n")), 5)
}

func TestAQueueThatNobodyTakesFromStillExpires(t *testing.T) {
	r := newRig(t)
	r.add("make", counter(5))
	r.add("slow", sendTo("success")).Schedule = "1h"
	r.connect("make", "slow").Expiration = 50 * time.Millisecond
	engine, _ := r.start()
	await(t, "expiry", func() bool {
		status := engine.Status()
		return status.Processors[0].Out == 5 && status.Queued == 0
	})
	if taken := engine.Status().Processors[1].In; taken > 1 {
		t.Fatalf("a processor paced by the hour took %d flowfiles", taken)
	}
}

func TestAPenalizedFlowFileWaitsAndOthersPass(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", trigger(func(s *flow.Session) error {
		first := numbered(s, nil, 0)
		s.Penalize(first)
		s.Transfer(first, "success")
		s.Transfer(numbered(s, nil, 1), "success")
		return nil
	})).Penalty = time.Hour
	r.add("end", end)
	r.connect("make", "end")
	engine, _ := r.start()
	end.await(t, 1)
	same(t, "delivered", end.all("n"), []string{"1"})
	same(t, "queued", engine.Status().Queued, 1)
}

func TestAFailingHeadIsPassedUnlessTheQueueIsOrdered(t *testing.T) {
	for ordered, want := range map[bool][]string{true: {"0", "1", "2"}, false: {"1", "2", "0"}} {
		r := newRig(t)
		var done []string
		failures := 0
		r.add("make", counter(3))
		r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
			if attribute(file, "n") == "0" && (ordered && failures < 6 || !ordered && len(done) < 2) {
				failures++
				return errors.New("not yet")
			}
			done = append(done, attribute(file, "n"))
			s.Remove(file)
			return nil
		})).Retry = flow.Retry{Attempts: 1000, Backoff: 20 * time.Millisecond, MaxBackoff: 20 * time.Millisecond}
		r.connect("make", "work").Ordered = ordered
		r.run()
		same(t, "order when ordered is "+strconv.FormatBool(ordered), done, want)
	}
}

func TestAttemptsAreBounded(t *testing.T) {
	attempts := 0
	for want, work := range map[string]trigger{
		"gave up after 4 attempts: down": func(*flow.Session) error { attempts++; return errors.New("down") },
		"failed 4 times and is in queue work:work again: odd": each(func(s *flow.Session, file *flow.FlowFile) error {
			attempts++
			child := s.Clone(file)
			child.Set("work.error", "odd")
			s.Transfer(child, "failure")
			s.Remove(file)
			return nil
		}),
	} {
		r := newRig(t)
		attempts = 0
		r.add("make", counter(1))
		r.add("work", work)
		r.connect("make", "work")
		r.connect("work", "work", "failure", "retry")
		status, err := r.tryRun()
		failsWith(t, err, want)
		same(t, "attempts", attempts, 4)
		same(t, "queued", status.Queued, 1)
	}
}

func TestAFlowWithNoEndSendsSpentInputsToRetry(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(2))
	r.add("work", trigger(func(*flow.Session) error { return errors.New("down") })).Retry.MaxBackoff = 2 * time.Millisecond
	r.add("end", end)
	r.connect("make", "work")
	r.connect("work", "end", "retry")
	r.start()
	end.await(t, 2)
	same(t, "reasons", end.all("retry.error"), []string{"down", "down"})
}

func TestHeldFlowFilesGoBackWithTheirKeys(t *testing.T) {
	r := newRig(t)
	var keys []string
	r.add("make", counter(3)).Schedule = "once"
	r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
		keys = append(keys, file.DeliveryKey())
		s.Transfer(file, map[bool]string{true: "failure", false: "success"}[len(keys) <= 3])
		return nil
	})).Hold = []string{"failure"}
	r.connect("make", "work")
	same(t, "held", r.run().Held, 3)
	same(t, "held after a restart", r.run().Held, 3)
	r.control(func(client *control.Client) {
		moved, err := client.Retry(t.Context(), "work.failure", control.Selection{})
		same(t, "requeued", []any{moved, err}, []any{int64(3), nil})
	})
	same(t, "held at the end", r.run().Held, 0)
	same(t, "keys", keys, slices.Repeat(keys[:3], 2))
}

func TestAnEditThatWouldStrandFlowFilesIsRefused(t *testing.T) {
	r, end := fill(t, counter(3)).edited(), &sink{}
	r.add("make", stopHere).Schedule = "once"
	r.add("renamed", end)
	connection := r.connect("make", "renamed")
	_, err := r.tryRun()
	failsWith(t, err, "make:end (3)", "name: QUEUE", "levada queue drop")
	if !errors.Is(err, flow.ErrRepositoryMismatch) {
		t.Fatal(err)
	}
	connection.Name = "make:end"
	r.run()
	same(t, "delivered", end.all("n"), numbers(3))

	r.definition.Name = "another"
	_, err = r.tryRun()
	failsWith(t, err, `belongs to a flow with no name, and this is the flow "another"`)
}
