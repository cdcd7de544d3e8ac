package flow_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

// batchOf makes n children of parent in a sealed batch.
func batchOf(s *flow.Session, parent *flow.FlowFile, name string, n int) {
	batch := s.OpenBatch(parent, map[string]string{"batch": name})
	for i := range n {
		file := numbered(s, parent, i)
		s.Join(file, batch)
		s.Transfer(file, "success")
	}
	s.Seal(batch)
}

func TestNestedBatchesCompleteOnceFromTheInsideOut(t *testing.T) {
	r, end := newRig(t), &sink{}
	rows := 0
	r.add("tables", trigger(func(s *flow.Session) error { batchOf(s, nil, "run", 3); return nil })).Schedule = "once"
	// Table 0 is empty, table 1 has one row, and table 2 has two.
	r.add("rows", each(func(s *flow.Session, table *flow.FlowFile) error {
		batchOf(s, table, "table "+attribute(table, "n"), int(attribute(table, "n")[0]-'0'))
		s.Remove(table)
		return nil
	}))
	r.add("load", each(func(s *flow.Session, row *flow.FlowFile) error {
		if rows++; rows == 2 {
			return flow.Fatal(errors.New("crash"))
		}
		s.Transfer(row, map[string]string{"0": "success", "1": "failure"}[attribute(row, "n")])
		return nil
	})).Hold = []string{"failure"}
	r.add("end", end)
	r.connect("tables", "rows")
	r.connect("rows", "load")
	r.connect("tables", "end", "complete")
	r.connect("rows", "end", "complete")
	_, err := r.tryRun()
	failsWith(t, err, "crash")
	if early := end.all("batch"); slices.Contains(early, "run") || slices.Contains(early, "table 2") {
		t.Fatal("completed too soon:", early)
	}
	r.run()
	r.run()
	same(t, "completions", end.all("batch"), []string{"table 0", "table 1", "table 2", "run"})
	same(t, "held members", end.all("batch.held"), []string{"0", "0", "1", "1"})
}

func TestAnUnsealedBatchDoesNotComplete(t *testing.T) {
	r, end := newRig(t), &sink{}
	var batch flow.Batch
	r.add("make", trigger(func(s *flow.Session) error {
		if batch == 0 {
			batch = s.OpenBatch(nil, nil)
		} else {
			s.Seal(batch)
		}
		return nil
	}))
	r.add("end", end)
	r.connect("make", "end", "complete")
	for _, want := range []int{0, 1, 1} {
		r.run()
		same(t, "completions", len(end.all("uuid")), want)
	}
}

func TestABatchCompletesWhenItsParentIsDiscardedHalfway(t *testing.T) {
	for how, discard := range map[string]func(*rig){
		"dropped": func(r *rig) {
			r.control(func(client *control.Client) {
				if _, err := client.Drop(t.Context(), "make:split", control.Selection{}); err != nil {
					t.Fatal(err)
				}
			})
		},
		"expired": func(r *rig) { r.definition.Connections[0].Expiration = time.Nanosecond },
	} {
		r, end := newRig(t), &sink{}
		r.add("make", counter(1)).Schedule = "once"
		r.add("split", each(func(s *flow.Session, parent *flow.FlowFile) error {
			if parent.Cursor() != "" {
				return flow.Fatal(errors.New("crash"))
			}
			s.OpenBatch(parent, nil)
			parent.SetCursor("halfway")
			s.Keep(parent)
			return nil
		}))
		r.add("end", end)
		r.connect("make", "split")
		r.connect("split", "end", "complete")
		_, err := r.tryRun()
		failsWith(t, err, "crash")
		discard(r)
		r.run()
		same(t, "completions once "+how, end.all("batch.held"), []string{"0"})
	}
}
