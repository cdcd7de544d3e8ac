package flow_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/engine/loan/loantest"
)

// balanced is source, step and sink. Its step is stuck on the coordinator, so that the worker gets the work.
type balanced struct {
	*rig
	sink       *sink
	step       *flow.ProcessorDefinition
	connection *flow.Connection
	// onWorker is what a worker has for the step.
	onWorker trigger
	// atHome counts the flowfiles that the coordinator's step has done.
	atHome   atomic.Int64
	offered  atomic.Int64
	exchange *loantest.Exchange
}

func newBalanced(t *testing.T, source trigger) *balanced {
	b := &balanced{rig: newRig(t), sink: &sink{}, onWorker: each(func(s *flow.Session, file *flow.FlowFile) error {
		file.Set("by", "worker")
		s.Transfer(file, "success")
		return nil
	})}
	b.add("source", source).Schedule = "once"
	b.step = b.add("step", each(func(s *flow.Session, file *flow.FlowFile) error {
		await(t, "a loan", func() bool { return b.offered.Load() > 0 })
		s.OnCommit(func() { b.atHome.Add(1) })
		file.Set("by", "coordinator")
		s.Transfer(file, "success")
		return nil
	}))
	b.registry.Processors[1].Portable = loan.Always
	b.add("sink", b.sink)
	b.connection = b.connect("source", "step")
	b.connection.LoadBalanced = true
	b.connect("step", "sink")
	return b
}

func (b *balanced) lend(script loantest.Script) {
	spec := b.registry.Processors[1]
	spec.New = func(flow.Config) (flow.Processor, error) { return b.onWorker, nil }
	b.exchange = loantest.New(b.t, flow.Registry{Processors: []flow.ProcessorSpec{spec}},
		func(ctx context.Context, worker loan.Borrower, lent loan.Loan, deaths int) loan.Ending {
			b.offered.Add(1)
			return script(ctx, worker, lent, deaths)
		})
	loan.LendThrough(&b.options, &loan.Lending{Exchange: b.exchange})
}

func (b *balanced) doneBy(who string) int {
	return strings.Count(strings.Join(b.sink.all("by"), " "), who)
}

func TestWhatWorkersMakeReturnsOnceAndIsCounted(t *testing.T) {
	b := newBalanced(t, counter(200))
	b.lend(loantest.Work)
	status := b.run()
	same(t, "flowfiles", sorted(b.sink.all("n")), sorted(numbers(200)))
	same(t, "done by the worker", int64(b.doneBy("worker")), b.offered.Load())
	same(t, "the step's inputs", status.Processors[1].In, 200)
	same(t, "shared queues", status.Cluster.Queues, []string{"source:step"})
}

func TestWithoutABrokerALoadBalancedConnectionIsAnOrdinaryOne(t *testing.T) {
	b := newBalanced(t, counter(20))
	b.offered.Store(1)
	status := b.run()
	same(t, "flowfiles", b.sink.all("n"), numbers(20))
	same(t, "queues", len(status.Queues), 2)
	same(t, "a cluster", status.Cluster != nil, false)
}

func TestWhatAWorkerCannotFinishIsDoneByTheCoordinator(t *testing.T) {
	for reason, onWorker := range map[string]trigger{
		"it leads to step.failure": sendTo("failure"),
		"step: no route to host":   func(*flow.Session) error { return errors.New("no route to host") },
		"panic":                    func(*flow.Session) error { panic("at a loss") },
		"it has to wait":           func(s *flow.Session) error { s.Yield(); return nil },
		"512 KiB": each(func(s *flow.Session, file *flow.FlowFile) error {
			write(s, file, strings.Repeat("x", loan.MaxContent+1))
			s.Transfer(file, "success")
			return nil
		}),
	} {
		t.Run(reason, func(t *testing.T) {
			var log bytes.Buffer
			b := newBalanced(t, counter(10))
			b.onWorker, b.options.Log = onWorker, slog.New(slog.NewTextHandler(&log, nil))
			b.lend(loantest.Work)
			b.run()
			same(t, "flowfiles", sorted(b.sink.all("n")), sorted(numbers(10)))
			same(t, "done by the coordinator", b.doneBy("coordinator"), 10)
			same(t, "warnings", strings.Count(log.String(), reason), 1)
			if b.offered.Load() > 10 {
				t.Errorf("%d loans: one that was handed back was lent again", b.offered.Load())
			}
		})
	}
}

func TestLentFlowFilesCountTowardsBackpressure(t *testing.T) {
	b := newBalanced(t, counter(50))
	b.connection.Backpressure.Count, b.step.Concurrency = 3, 8
	release := make(chan struct{})
	b.lend(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, deaths int) loan.Ending {
		<-release
		return loantest.Work(ctx, worker, lent, deaths)
	})
	b.registry.Processors[1].New = func(flow.Config) (flow.Processor, error) {
		return trigger(func(s *flow.Session) error { s.Await("for the test", release); return nil }), nil
	}
	engine, stop := b.start()
	await(t, "three loans", func() bool { return b.offered.Load() == 3 })
	await(t, "the source to wait", func() bool { return engine.Status().Processors[0].Waiting == "for room in source:step" })
	same(t, "depth", engine.Status().Cluster.Depth, 3)
	close(release)
	b.sink.await(t, 50)
	stop()
}

func TestAFullExitOrAStoppedProcessorPausesLending(t *testing.T) {
	b := newBalanced(t, counter(100))
	b.definition.Connections[1].Backpressure.Count = 5
	b.lend(loantest.Work)
	order := func(engine *flow.Engine, processor string, order control.Order) {
		if err := control.DeskOf(engine).Engine.Obey(processor, order); err != nil {
			t.Fatal(err)
		}
	}
	b.beforeRun = func(engine *flow.Engine) {
		order(engine, "step", control.Stop)
		order(engine, "sink", control.Stop)
	}
	engine, _ := b.start()
	await(t, "the source", func() bool { return depthOf(engine.Status(), "source:step").Count == 100 })
	same(t, "loans for a stopped processor", b.offered.Load(), 0)
	order(engine, "step", control.Start)
	await(t, "the step to wait", func() bool { return engine.Status().Processors[1].Waiting == "for room in step:sink" })
	if depth, most := depthOf(engine.Status(), "step:sink").Count, int64(2*5+b.exchange.Worker.Slots()); depth > most {
		t.Errorf("the exit has %d flowfiles", depth)
	}
	order(engine, "sink", control.Start)
	b.sink.await(t, 100)
}

func TestAFlowFileThatKillsWorkersIsHeldAndCanBeRetriedWithoutThem(t *testing.T) {
	b := newBalanced(t, counter(10))
	var victim atomic.Pointer[string]
	ids := map[string]bool{}
	b.lend(func(ctx context.Context, worker loan.Borrower, lent loan.Loan, deaths int) loan.Ending {
		n := lent.File.Attributes["n"]
		if victim.CompareAndSwap(nil, &n); *victim.Load() != n {
			return loantest.Work(ctx, worker, lent, deaths)
		}
		ids[lent.ID] = true
		return loan.Ending{Deaths: deaths + loan.SuspectDeaths, Deadly: deaths > 0}
	})
	status := b.run()
	same(t, "held", depthOf(status, "step.abandoned").Count, 1)
	same(t, "ids of its loans", len(ids), 2)
	same(t, "others", len(b.sink.all("n")), 9)

	b.options = newRig(t).options
	same(t, "held in a run without workers", b.run().Held, 1)
	b.control(func(client *control.Client) {
		if _, err := client.Retry(t.Context(), "step.abandoned", control.Selection{}); err != nil {
			t.Fatal(err)
		}
	})
	same(t, "held after a retry", b.run().Held, 0)
	same(t, "reasons that it still has", strings.Join(b.sink.all("workers.error"), ""), "")
	same(t, "flowfiles", sorted(b.sink.all("n")), sorted(numbers(10)))
}

func TestContentThatCannotCrossTheBrokerIsRefused(t *testing.T) {
	sized := func(size int) *balanced {
		b := newBalanced(t, func(s *flow.Session) error {
			for range 3 {
				file := s.Create(nil)
				write(s, file, strings.Repeat("x", size))
				s.Transfer(file, "success")
			}
			return nil
		})
		b.onWorker = each(func(s *flow.Session, file *flow.FlowFile) error {
			content, err := io.ReadAll(s.Read(file))
			same(t, "content on the worker", len(content), size)
			s.Remove(file)
			return err
		})
		b.lend(loantest.Work)
		return b
	}
	sized(loan.MaxContent).run()
	_, err := sized(loan.MaxContent + 1).tryRun()
	if err == nil || !strings.Contains(err.Error(), "at most 512 KiB may cross the load-balanced connection source:step") {
		t.Errorf("got %v", err)
	}
}

func TestAWorkerTakesSecretsFromItsOwnEnvironment(t *testing.T) {
	b := newBalanced(t, counter(3))
	b.step.Properties = map[string]string{"table": "orders", "password": "the coordinator's"}
	t.Setenv("STEP_PASSWORD", "the worker's")
	b.lend(loantest.Work)
	spec := b.registry.Processors[1]
	var seen []string
	spec.New = func(config flow.Config) (flow.Processor, error) {
		seen = []string{config.Text("table"), config.Text("password")}
		return b.onWorker, nil
	}
	b.run()
	same(t, "the secret in the briefing", bytes.Contains(b.exchange.Briefing, []byte("coordinator's")), false)
	round, err := loantest.New(t, flow.Registry{Processors: []flow.ProcessorSpec{spec}}, nil).Begin(t.Context(), "", "", b.exchange.Briefing)
	if err != nil {
		t.Fatal(err)
	}
	round.End()
	same(t, "its properties", seen, []string{"orders", "the worker's"})
}

func TestOnlyAPortableProcessorCanBeBalancedTo(t *testing.T) {
	for reason, spoil := range map[string]func(*balanced){
		"is a step":                func(b *balanced) { b.registry.Processors[1].Portable = nil },
		"keeps state":              func(b *balanced) { b.registry.Processors[1].Portable = func(flow.Config) bool { return false } },
		"has a schedule":           func(b *balanced) { b.step.Schedule = "1s" },
		"takes its input in order": func(b *balanced) { b.connection.Ordered = true },
		"reports on complete":      func(b *balanced) { b.connect("step", "sink", "complete") },
	} {
		b := newBalanced(t, counter(1))
		spoil(b)
		if problems := flow.Validate(b.finished(), b.registry).Error(); !strings.Contains(problems, `connections.0.load_balanced: "step" `+reason) {
			t.Errorf("%s: got %q", reason, problems)
		}
	}
}

func TestAWorkerRefusesTheRepositoryOfAFlow(t *testing.T) {
	b := newBalanced(t, counter(3))
	b.offered.Store(1)
	b.run()
	if _, _, err := loan.OpenWorkshop(b.registry, b.dir, b.options.Log); !errors.Is(err, flow.ErrRepositoryMismatch) {
		t.Errorf("got %v", err)
	}
}
