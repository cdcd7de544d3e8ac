package flow_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

func TestOthersPassAPostponedInputUnlessTheQueueIsOrdered(t *testing.T) {
	for ordered, want := range map[bool][]string{false: {"1", "2"}, true: nil} {
		r, end := newRig(t), &sink{}
		var looks atomic.Int64
		r.add("make", counter(3))
		r.add("wait", trigger(func(s *flow.Session) error {
			for file := s.Get(); file != nil; file = s.Get() {
				if attribute(file, "n") == "0" {
					looks.Add(1)
					s.Postpone(file, time.Now().Add(time.Hour))
				} else {
					s.Transfer(file, "success")
				}
			}
			return nil
		}))
		r.add("end", end)
		r.connect("make", "wait").Ordered = ordered
		r.connect("wait", "end")
		engine, _ := r.start()
		await(t, "the first trigger", func() bool { return looks.Load() > 0 && engine.Status().Processors[1].Tasks == 0 })
		end.await(t, len(want))
		same(t, "passed", end.all("n"), want)
		r.control(func(client *control.Client) {
			dropped, err := client.Drop(t.Context(), "make:wait", control.Selection{Having: map[string]string{"n": "0"}, All: true})
			same(t, "drop", []any{dropped, err}, []any{int64(1), nil})
		})
		end.await(t, 2)
		same(t, "looks at the postponed one", looks.Load(), 1)
	}
}
