package flow_test

import (
	"context"
	"errors"
	"testing"

	"github.com/levada-flow/levada/flow"
)

// phased is a processor with all three phases. A nil one does nothing.
type phased struct{ start, work, settle trigger }

func (p *phased) Start(ctx context.Context, s *flow.Session) error   { return run(ctx, p.start, s) }
func (p *phased) Trigger(ctx context.Context, s *flow.Session) error { return run(ctx, p.work, s) }
func (p *phased) Settle(ctx context.Context, s *flow.Session, _ int64) error {
	return run(ctx, p.settle, s)
}

func run(ctx context.Context, phase trigger, s *flow.Session) error {
	if phase == nil {
		return nil
	}
	return phase.Trigger(ctx, s)
}

func TestAStarterSweepsBeforeAnythingMoves(t *testing.T) {
	r, end, source := newRig(t), &sink{}, &phased{work: counter(6)}
	broken := true
	r.add("make", source).Schedule = "once"
	r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
		if broken {
			return flow.Fatal(errors.New("broken"))
		}
		s.Transfer(file, "success")
		return nil
	}))
	r.add("end", end)
	r.connect("make", "work")
	r.connect("work", "end")
	_, err := r.tryRun()
	failsWith(t, err, "broken")

	tries := 0
	source.start = func(s *flow.Session) error {
		if tries++; tries == 1 {
			return errors.New("not yet")
		}
		broken = false
		return s.Sweep(func(attributes map[string]string, held bool) bool { return !held && attributes["n"] < "4" })
	}
	r.run()
	same(t, "arrivals", sorted(end.all("n")), []string{"4", "5"})
}

func TestSharedStateCommitsWithTheSessionAndASettlerMayGoOn(t *testing.T) {
	r, end, rounds := newRig(t), &sink{}, 0
	var values map[string]string
	var counters map[string]int64
	r.add("make", &phased{
		start: func(s *flow.Session) (err error) {
			values, counters, err = s.Shared()
			return err
		},
		settle: func(s *flow.Session) error {
			if rounds++; rounds <= 3 {
				s.Transfer(numbered(s, nil, rounds), "success")
			}
			return nil
		},
	})
	failed := false
	r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
		s.SetShared("last", attribute(file, "n"))
		s.AddShared("seen", 1)
		if !failed {
			failed = true
			return errors.New("rolled back")
		}
		s.Transfer(file, "success")
		return nil
	}))
	r.add("end", end)
	r.connect("make", "work")
	r.connect("work", "end")
	r.run()
	same(t, "arrivals", end.all("n"), []string{"1", "2", "3"})
	r.run()
	same(t, "shared", []any{values, counters}, []any{map[string]string{"last": "3"}, map[string]int64{"seen": 3}})
}
