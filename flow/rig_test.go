package flow_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type trigger func(*flow.Session) error

func (f trigger) Trigger(_ context.Context, s *flow.Session) error { return f(s) }

// rig builds a flow out of functions, on one repository.
type rig struct {
	t          *testing.T
	dir        string
	definition flow.Definition
	registry   flow.Registry
	options    flow.Options
	// beforeRun may be nil.
	beforeRun func(*flow.Engine)
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, dir: t.TempDir(), options: flow.Options{UntilIdle: true, Log: slog.New(slog.DiscardHandler)}}
	// No pointer that add or connect returns may move.
	r.definition.Processors, r.definition.Connections = make([]flow.ProcessorDefinition, 0, 16), make([]flow.Connection, 0, 16)
	return r
}

// edited is an empty flow on the same repository.
func (r *rig) edited() *rig {
	next := newRig(r.t)
	next.dir = r.dir
	return next
}

var testRelationships = []flow.Relationship{
	{Name: "success"}, {Name: "failure", Role: flow.Failure}, {Name: "retry", Role: flow.Exhausted}, {Name: "complete", Role: flow.Completion},
}

func (r *rig) add(name string, processor flow.Processor) *flow.ProcessorDefinition {
	r.registry.Processors = append(r.registry.Processors, flow.ProcessorSpec{
		Type: name, Input: flow.InputOptional, Relationships: testRelationships,
		Properties: []flow.Property{{Name: "table", Subject: true}, {Name: "password", Secret: true}},
		New:        func(flow.Config) (flow.Processor, error) { return processor, nil },
	})
	r.definition.Processors = append(r.definition.Processors, flow.ProcessorDefinition{
		Name: name, Type: name, Retry: flow.Retry{Attempts: 4, Backoff: time.Millisecond},
	})
	return &r.definition.Processors[len(r.definition.Processors)-1]
}

func (r *rig) connect(from, to string, relationships ...string) *flow.Connection {
	r.definition.Connections = append(r.definition.Connections, flow.Connection{From: from, To: to, Relationships: relationships})
	return &r.definition.Connections[len(r.definition.Connections)-1]
}

func (r *rig) open() (*flow.Engine, error) {
	return flow.Open(r.dir, r.finished(), r.registry, r.options)
}

// finished terminates every relationship that the test has left alone.
func (r *rig) finished() *flow.Definition {
	definition := r.definition
	definition.Processors = slices.Clone(definition.Processors)
	for i, p := range definition.Processors {
		for _, name := range []string{"success", "failure", "retry"} {
			connected := slices.ContainsFunc(definition.Connections, func(c flow.Connection) bool {
				return c.From == p.Name && (slices.Contains(c.Relationships, name) || len(c.Relationships) == 0 && name == "success")
			})
			if !connected && !slices.Contains(p.Hold, name) {
				definition.Processors[i].Terminate = append(definition.Processors[i].Terminate, name)
			}
		}
	}
	return &definition
}

func (r *rig) tryRun() (flow.Status, error) {
	engine, err := r.open()
	if err != nil {
		return flow.Status{}, err
	}
	defer engine.Close()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	err = engine.Run(ctx)
	return engine.Status(), err
}

func (r *rig) run() flow.Status {
	r.t.Helper()
	status, err := r.tryRun()
	if err != nil {
		r.t.Fatal(err)
	}
	return status
}

// start runs the flow, with no end, until stop is called or the test is over.
func (r *rig) start() (engine *flow.Engine, stop func()) {
	r.t.Helper()
	r.options.UntilIdle = false
	engine, err := r.open()
	if err != nil {
		r.t.Fatal(err)
	}
	if r.beforeRun != nil {
		r.beforeRun(engine)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- engine.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err == nil || err.Error() != context.Canceled.Error() {
			r.t.Errorf("the run ended with %v", err)
		}
		if err := engine.Close(); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return engine, stop
}

func (r *rig) control(use func(*control.Client)) {
	r.t.Helper()
	client, err := control.Connect(r.dir, true)
	if err != nil {
		r.t.Fatal(err)
	}
	defer client.Close()
	use(client)
}

// counter makes flowfiles 0 to n-1 in each firing, as backpressure allows. Each
// has its number as attribute n and as content.
func counter(n int) trigger {
	return func(s *flow.Session) error {
		next, _ := strconv.Atoi(s.State()["next"])
		for ; next < n && !s.Full(); next++ {
			s.Transfer(numbered(s, nil, next), "success")
		}
		s.SetState("next", "")
		if next < n {
			s.SetState("next", strconv.Itoa(next))
			s.Again()
		}
		return nil
	}
}

func numbered(s *flow.Session, parent *flow.FlowFile, n int) *flow.FlowFile {
	file := s.Create(parent)
	file.Set("n", strconv.Itoa(n))
	write(s, file, strconv.Itoa(n))
	return file
}

// write leaves errors to the session, which keeps them.
func write(s *flow.Session, file *flow.FlowFile, content string) {
	writer := s.Write(file)
	_, _ = io.WriteString(writer, content)
	_ = writer.Close()
}

// each handles one flowfile in each trigger.
func each(handle func(*flow.Session, *flow.FlowFile) error) trigger {
	return func(s *flow.Session) error {
		if file := s.Get(); file != nil {
			return handle(s, file)
		}
		return nil
	}
}

func sendTo(relationship string) trigger {
	return each(func(s *flow.Session, file *flow.FlowFile) error {
		s.Transfer(file, relationship)
		return nil
	})
}

func attribute(file *flow.FlowFile, name string) string {
	value, _ := file.Attribute(name)
	return value
}

// sink remembers what it has committed: attributes, and also content and key.
type sink struct {
	mu  sync.Mutex
	got []map[string]string
}

func (k *sink) Trigger(_ context.Context, s *flow.Session) error {
	for file := s.Get(); file != nil; file = s.Get() {
		content, err := io.ReadAll(s.Read(file))
		if err != nil {
			return err
		}
		seen := maps.Collect(file.Attributes())
		seen["content"], seen["key"] = string(content), file.DeliveryKey()
		s.OnCommit(func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.got = append(k.got, seen)
		})
		s.Remove(file)
	}
	return nil
}

func (k *sink) all(name string) (values []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, seen := range k.got {
		values = append(values, seen[name])
	}
	return values
}

func (k *sink) await(t *testing.T, n int) {
	t.Helper()
	await(t, strconv.Itoa(n)+" flowfiles", func() bool { return len(k.all("n")) >= n })
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for", what)
		}
	}
}

func numbers(n int) (texts []string) {
	for i := range n {
		texts = append(texts, strconv.Itoa(i))
	}
	return texts
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func distinct(texts []string) int { return len(slices.Compact(sorted(texts))) }

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func depthOf(status flow.Status, name string) control.QueueStatus {
	return status.Queues[slices.IndexFunc(status.Queues, func(q control.QueueStatus) bool { return q.Name == name })]
}
