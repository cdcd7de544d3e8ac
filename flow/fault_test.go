package flow_test

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/storehook"
)

// tallyShape is the size of a tallyFlow. With a bin, so many parts are joined on their way.
type tallyShape struct{ inputs, parts, bin int }

// tallyFlow makes inputs, splits each into parts in a batch, and counts in its
// state what arrives. Only the repository can make those counts come out right.
func tallyFlow(t *testing.T, shape tallyShape, acknowledged *atomic.Int64) *rig {
	r := newRig(t)
	r.add("make", counter(shape.inputs)).Schedule = "once"
	r.add("split", each(func(s *flow.Session, file *flow.FlowFile) error {
		batchOf(s, file, attribute(file, "n"), shape.parts)
		s.Remove(file)
		return nil
	}))
	r.add("tally", trigger(func(s *flow.Session) error {
		sums := map[string]int{}
		for file := s.Get(); file != nil; file = s.Get() {
			content, err := io.ReadAll(s.Read(file))
			if err != nil {
				return err
			}
			switch {
			case attribute(file, "batch") != "":
				sums["batches"]++
			case attribute(file, "joined") != "":
				sums["members"]++
			default:
				for part := range strings.FieldsSeq(string(content)) {
					n, _ := strconv.Atoi(part)
					sums["parts"], sums["sum"] = sums["parts"]+1, sums["sum"]+n+1
				}
			}
			s.Remove(file)
		}
		for key, more := range sums {
			before, _ := strconv.Atoi(s.State()[key])
			s.SetState(key, strconv.Itoa(before+more))
		}
		s.OnCommit(func() { acknowledged.Add(int64(sums["parts"])) })
		return nil
	}))
	r.connect("make", "split").Backpressure.Count = 1
	if shape.bin == 0 {
		r.connect("split", "tally", "success", "complete")
		return r
	}
	r.addJoiner("join", joiner{}, int64(shape.bin), 0)
	r.connect("split", "tally", "complete")
	r.connect("split", "join")
	r.connect("join", "tally", "success", "retry").Backpressure.Count = 3
	return r
}

func (r *rig) tally() (state map[string]string) {
	r.control(func(client *control.Client) {
		all, err := client.State(r.t.Context())
		same(r.t, "state", err, nil)
		state = all["tally"]
	})
	return state
}

func TestEveryWriteMayFail(t *testing.T) {
	// The first bin has a union of batches and leaves in several commits. The second is flushed.
	for name, shape := range map[string]tallyShape{"small sessions": {2, 3, 0}, "a staged session": {1, 2100, 0}, "bins": {6, 1, 5}} {
		for _, applied := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, applied %t", name, applied), func(t *testing.T) {
				t.Parallel()
				k := 1
				for failWrite(t, shape, int64(k), applied) {
					k++
				}
				if k < 10 {
					t.Fatalf("the flow made only %d writes", k)
				}
			})
		}
	}
}

// failWrite fails the kth write and all that follow, as a dying disk does, then
// runs again on a good one. It reports whether there were that many.
func failWrite(t *testing.T, shape tallyShape, k int64, applied bool) bool {
	var writes, acknowledged atomic.Int64
	r := tallyFlow(t, shape, &acknowledged)
	healthy := r.options
	r.options = healthy.WithHook(func(_ storehook.Store, write func() error) error {
		n := writes.Add(1)
		if n < k {
			return write()
		}
		if n == k && applied {
			_ = write()
		}
		return errors.New("injected fault")
	})
	if _, err := r.tryRun(); err != nil {
		failsWith(t, err, "injected fault")
	}
	if stored, _ := strconv.ParseInt(r.tally()["parts"], 10, 64); stored < acknowledged.Load() {
		t.Fatalf("write %d: %d parts were acknowledged and %d stored", k, acknowledged.Load(), stored)
	}
	r.options = healthy
	r.run()
	parts := shape.inputs * shape.parts
	want := map[string]string{"batches": strconv.Itoa(shape.inputs), "parts": strconv.Itoa(parts), "sum": strconv.Itoa(parts * (shape.parts + 1) / 2)}
	if shape.bin > 0 {
		want["members"] = want["parts"]
	}
	same(t, fmt.Sprint("the tally after a fault in write ", k), r.tally(), want)
	return writes.Load() >= k
}

// A kill cannot show this: what was written survives it, synced or not.
func TestNothingIsAcknowledgedOrVisibleBeforeItsSync(t *testing.T) {
	r, end := newRig(t), &sink{}
	var armed, acknowledged atomic.Bool
	type pausedWrite struct {
		store  storehook.Store
		resume func()
	}
	paused := make(chan pausedWrite, 16)
	r.options = r.options.WithHook(func(store storehook.Store, write func() error) error {
		err := write()
		if armed.Load() {
			var resumed sync.WaitGroup
			resumed.Add(1)
			paused <- pausedWrite{store, resumed.Done}
			resumed.Wait()
		}
		return err
	})
	r.add("make", trigger(func(s *flow.Session) error {
		armed.Store(true)
		s.Transfer(numbered(s, nil, 1), "success")
		s.OnCommit(func() { acknowledged.Store(true) })
		return nil
	}))
	r.add("end", end)
	r.connect("make", "end")
	engine, _ := r.start()
	for _, want := range []storehook.Store{storehook.Content, storehook.Records} {
		write := <-paused
		time.Sleep(100 * time.Millisecond) // time enough for the engine to run ahead
		status := engine.Status()
		got := []any{write.store, len(paused), acknowledged.Load(), status.Queued, status.Processors[1].Tasks}
		armed.Store(want != storehook.Records)
		write.resume()
		same(t, "store, later writes, acknowledged, queued and consumers", got, []any{want, 0, false, int64(0), 0})
	}
	end.await(t, 1)
	await(t, "the acknowledgement", acknowledged.Load)
}
