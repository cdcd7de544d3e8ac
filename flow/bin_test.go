package flow_test

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

// joiner gathers all inputs in one bin, in the order of n, and joins their
// contents. The result goes to success, and the members to retry.
type joiner struct{ beforeCommit func() error }

func (joiner) Trigger(_ context.Context, s *flow.Session) error {
	for file := s.Get(); file != nil; file = s.Get() {
		n, _ := strconv.ParseInt(attribute(file, "n"), 10, 64)
		s.Gather(file, flow.Place{Rank: n})
	}
	return nil
}

func (j joiner) Empty(_ context.Context, s *flow.Session, _ flow.Bin) (string, map[string]string, error) {
	var parts []string
	for member, err := range s.Members() {
		if err != nil {
			return "", nil, err
		}
		content, _ := io.ReadAll(s.Read(member))
		parts = append(parts, string(content))
	}
	merged := s.Merge()
	write(s, merged, strings.Join(parts, " "))
	s.Transfer(merged, "success")
	if j.beforeCommit != nil {
		return "retry", nil, j.beforeCommit()
	}
	return "retry", map[string]string{"joined": "yes", "n": ""}, nil
}

// addJoiner makes a bin due at so many members, or at an age unless that is zero.
func (r *rig) addJoiner(name string, j flow.Processor, members int64, age time.Duration) *flow.ProcessorDefinition {
	definition := r.add(name, j)
	spec := &r.registry.Processors[len(r.registry.Processors)-1]
	spec.Relationships = []flow.Relationship{{Name: "success"}, {Name: "failure", Role: flow.Failure}, {Name: "retry"}}
	spec.Due = func(_ flow.Config, bin flow.Bin) time.Time {
		switch {
		case bin.Count >= members:
			return bin.Opened
		case age > 0:
			return bin.Opened.Add(age)
		}
		return time.Time{}
	}
	return definition
}

func TestABinMayOutgrowItsQueuesAndASession(t *testing.T) {
	r, merged, members := newRig(t), &sink{}, &sink{}
	r.add("make", counter(2600))
	r.addJoiner("join", joiner{}, 2500, 0).Concurrency = 1
	r.add("merged", merged)
	r.add("members", members)
	r.connect("make", "join").Backpressure.Count = 300
	r.connect("join", "merged")
	r.connect("join", "members", "retry").Backpressure.Count = 400
	r.run()
	all := numbers(2600)
	same(t, "merged", merged.all("content"), []string{strings.Join(all[:2500], " "), strings.Join(all[2500:], " ")})
	same(t, "keys", distinct(append(merged.all("key"), members.all("key")...)), 2602)
	same(t, "members", members.all("content"), all)
	same(t, "their attributes", []any{distinct(members.all("joined")), members.got[2499]["joined"], members.got[2499]["n"]}, []any{1, "yes", ""})
}

func TestBinsAreFlushedFromUpstreamDown(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.addJoiner("second", joiner{}, 100, time.Hour)
	r.addJoiner("first", joiner{}, 2, 0)
	r.add("make", counter(5))
	r.add("end", end)
	r.connect("make", "first")
	r.connect("first", "second")
	r.connect("second", "end")
	r.start() // it has an end, as no source is timed
	end.await(t, 1)
	same(t, "merged", end.all("content"), []string{"0 1 2 3 4"})
}

func TestMembersWaitInAFlowWithNoEnd(t *testing.T) {
	end := &sink{}
	build := func(r *rig, age time.Duration) *rig {
		r.add("make", counter(3)).Schedule = "1h"
		r.addJoiner("join", joiner{}, 100, age)
		r.add("end", end)
		r.connect("make", "join")
		r.connect("join", "end")
		return r
	}
	r := build(newRig(t), 0)
	engine, stop := r.start()
	await(t, "the members", func() bool {
		status := engine.Status()
		return depthOf(status, "join::bins").Count == 3 && status.Processors[1].Waiting == "for its bins to fill"
	})
	stop()
	r.control(func(client *control.Client) {
		_, err := client.Drop(t.Context(), "join::bins", control.Selection{Having: map[string]string{"n": "1"}, All: true})
		same(t, "drop", err, nil)
		_, err = client.Retry(t.Context(), "make:join", control.Selection{To: "join::bins"})
		failsWith(t, err, "only its processor fills")
	})
	build(r.edited(), 300*time.Millisecond).start()
	end.await(t, 1)
	same(t, "merged", end.all("content"), []string{"0 2"})
}

func TestAMergedFlowFileIsInTheBatchesOfAllMembers(t *testing.T) {
	for _, batches := range []int{2, 12} {
		r, end, way := newRig(t), &sink{}, "crash"
		r.add("make", trigger(func(s *flow.Session) error {
			for i := range batches {
				batchOf(s, nil, strconv.Itoa(i), 1)
			}
			return nil
		})).Schedule = "once"
		r.addJoiner("join", joiner{}, 6, 0)
		r.addJoiner("again", joiner{}, 100, 0)
		r.add("load", each(func(s *flow.Session, file *flow.FlowFile) error {
			if way == "crash" {
				return flow.Fatal(errors.New("crash"))
			}
			s.Transfer(file, way)
			return nil
		})).Hold = []string{"failure"}
		r.add("end", end)
		r.connect("make", "join")
		r.connect("join", "again")
		r.connect("again", "load")
		r.connect("make", "end", "complete")
		for range 2 {
			status, err := r.tryRun()
			failsWith(t, err, "crash")
			same(t, "queued, and early completions", []any{status.Queued, len(end.got)}, []any{int64(1), 0})
		}
		way = "failure"
		r.run()
		same(t, "held", strings.Join(end.all("batch.held"), ""), strings.Repeat("1", batches))
	}
}

func TestAFailedEmptyingLosesNothing(t *testing.T) {
	r, end, tries := newRig(t), &sink{}, 0
	r.add("make", counter(3))
	r.addJoiner("join", joiner{func() error {
		if tries++; tries < 3 {
			return errors.New("not yet")
		}
		return nil
	}}, 3, 0).Hold = []string{"retry"}
	r.add("end", end)
	r.connect("make", "join")
	r.connect("join", "end")
	same(t, "held", r.run().Held, int64(3))
	r.control(func(client *control.Client) {
		_, err := client.Retry(t.Context(), "join.retry", control.Selection{})
		same(t, "retry", err, nil)
	})
	r.run()
	same(t, "merged", end.all("content"), []string{"0 1 2", "0 1 2"})
	same(t, "keys of two visits", distinct(end.all("key")), 2)
}

// preparer commits a change of state before it empties a bin.
type preparer struct {
	joiner
	durable *bool
}

func (p preparer) Empty(ctx context.Context, s *flow.Session, bin flow.Bin) (string, map[string]string, error) {
	if *p.durable {
		return p.joiner.Empty(ctx, s, bin)
	}
	s.SetState("prepared", "yes")
	s.OnCommit(func() { *p.durable = true })
	return "", nil, nil
}

func TestABinStaysIfEmptyNamesNoRelationship(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(3))
	r.addJoiner("join", preparer{durable: new(false)}, 100, 0)
	r.add("end", end)
	r.connect("make", "join")
	r.connect("join", "end")
	r.run()
	same(t, "merged", end.all("content"), []string{"0 1 2"})
}

func TestMembersOfAnEmptiedBinCannotBeSentBack(t *testing.T) {
	r, end, stuck := newRig(t), &sink{}, true
	r.add("make", counter(5))
	r.addJoiner("join", joiner{}, 5, 0)
	r.add("next", each(func(s *flow.Session, file *flow.FlowFile) error {
		if stuck {
			return flow.Fatal(errors.New("crash"))
		}
		s.Remove(file)
		return nil
	}))
	r.add("end", end)
	r.connect("make", "join")
	r.connect("join", "end")
	r.connect("join", "next", "retry").Backpressure.Count = 2
	_, err := r.tryRun()
	failsWith(t, err, "crash")
	r.control(func(client *control.Client) {
		retried, err := client.Retry(t.Context(), "join::bins", control.Selection{})
		same(t, "retry", []any{retried, err}, []any{int64(0), nil})
		dropped, err := client.Drop(t.Context(), "join::bins", control.Selection{All: true})
		same(t, "drop", []any{dropped, err}, []any{int64(3), nil})
	})
	stuck = false
	r.run()
	r.run() // a new firing fills a bin of the same key
	same(t, "merged", end.all("content"), []string{"0 1 2 3 4", "0 1 2 3 4"})
}

func TestBinsOutlastAnEditOfTheRunningFlow(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(3)).Schedule = "1h"
	join := r.addJoiner("join", joiner{}, 100, 0)
	r.add("end", end)
	in, out := r.connect("make", "join"), r.connect("join", "end")
	engine, _ := r.start()
	await(t, "the members", func() bool { return depthOf(engine.Status(), "join::bins").Count == 3 })
	join.Name, in.To, out.From = "other", "other", "other"
	failsWith(t, engine.Apply(t.Context(), r.finished()), "join::bins (3)")
	join.Name, in.To, out.From = "join", "join", "join"
	r.definition.Processors[0].Schedule = "once" // which gives the flow an end
	same(t, "edit", engine.Apply(t.Context(), r.finished()), nil)
	end.await(t, 1)
	same(t, "merged", end.all("content"), []string{"0 1 2"})
}
