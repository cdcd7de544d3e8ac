package records

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/internal/format/avro"
)

type triggerFunc func(context.Context, *flow.Session) error

func (f triggerFunc) Trigger(ctx context.Context, session *flow.Session) error {
	return f(ctx, session)
}

const queueLimit = 2

// rig runs SplitAvro between a source and a sink, over several lives of one repository.
type rig struct {
	t          *testing.T
	dir        string
	content    []byte
	properties texts
	// around stands between the engine and SplitAvro's Trigger.
	around func(*splitAvro) triggerFunc

	splits, completions []flowtest.File
	keys                []string
	deepest             int64
}

func newRig(t *testing.T, content []byte, size string) *rig {
	return &rig{t: t, dir: t.TempDir(), content: content, properties: texts{"output_size": size}}
}

func (r *rig) feed(_ context.Context, session *flow.Session) error {
	file := session.Create(nil)
	defer session.Transfer(file, "success")
	return replace(session, file, r.content)
}

func replace(session *flow.Session, file *flow.FlowFile, content []byte) error {
	w := session.Write(file)
	_, err := w.Write(content)
	return errors.Join(err, w.Close())
}

// live runs the flow until it is idle, or the sink has taken so many more flowfiles.
func (r *rig) live(flowfiles int) {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	var engine *flow.Engine
	sink := func(_ context.Context, session *flow.Session) error {
		for _, q := range engine.Status().Queues {
			if q.Name == "split:sink" {
				r.deepest = max(r.deepest, q.Count)
			}
		}
		file := session.Get()
		if file == nil {
			return nil
		}
		content := make([]byte, file.Size())
		_, err := io.ReadFull(session.Read(file), content)
		session.OnCommit(func() {
			if got := (flowtest.File{Attributes: maps.Collect(file.Attributes()), Content: content}); got.Attributes["batch.held"] != "" {
				r.completions = append(r.completions, got)
			} else {
				r.splits, r.keys = append(r.splits, got), append(r.keys, file.DeliveryKey())
			}
			if flowfiles--; flowfiles == 0 {
				stop()
			}
		})
		session.Remove(file)
		return err
	}
	engine, err := flow.Open(r.dir, &flow.Definition{
		Processors: []flow.ProcessorDefinition{
			{Name: "feed", Type: "feed", Schedule: "once"},
			{
				Name: "split", Type: "SplitAvro", Properties: r.properties, Concurrency: 2,
				Terminate: []string{"original"}, Hold: []string{"failure"}, Retry: flow.Retry{Backoff: time.Millisecond},
			},
			{Name: "sink", Type: "sink"},
		},
		Connections: []flow.Connection{
			{From: "feed", To: "split"},
			{From: "split", To: "sink", Relationships: []string{"split", "complete"}, Backpressure: flow.Backpressure{Count: queueLimit}},
		},
	}, r.registry(sink), flow.Options{UntilIdle: true, Log: slog.New(slog.NewTextHandler(r.t.Output(), nil))})
	check(r.t, err)
	if err = engine.Run(ctx); errors.Is(err, context.Canceled) {
		err = nil
	}
	check(r.t, errors.Join(err, engine.Close()))
}

func (r *rig) registry(sink triggerFunc) flow.Registry {
	made := func(f triggerFunc) func(flow.Config) (flow.Processor, error) {
		return func(flow.Config) (flow.Processor, error) { return f, nil }
	}
	split := splitAvroSpec
	if r.around != nil {
		split.New = func(config flow.Config) (flow.Processor, error) {
			p, err := splitAvroSpec.New(config)
			return r.around(p.(*splitAvro)), err
		}
	}
	return flow.Registry{Processors: []flow.ProcessorSpec{
		split,
		{Type: "feed", Input: flow.InputForbidden, Relationships: []flow.Relationship{{Name: "success"}}, New: made(r.feed)},
		{Type: "sink", New: made(sink)},
	}}
}

func (r *rig) retryFailure() {
	r.t.Helper()
	client, err := control.Connect(r.dir, false)
	check(r.t, err)
	moved, err := client.Retry(r.t.Context(), "split.failure", control.Selection{})
	check(r.t, errors.Join(err, client.Close()))
	same(r.t, "requeued", moved, 1)
}

func (r *rig) held() (counts []string) {
	for _, completion := range r.completions {
		counts = append(counts, completion.Attributes["batch.held"])
	}
	return counts
}

const untilIdle = -1

// stumbling takes one step in a trigger, and rolls every third trigger back.
func stumbling(p *splitAvro) triggerFunc {
	p.slice = 0
	var triggers atomic.Int64
	return func(ctx context.Context, session *flow.Session) error {
		if err := p.Trigger(ctx, session); err != nil || triggers.Add(1)%3 > 0 {
			return err
		}
		return errors.New("stumbled")
	}
}

func TestRestartsRollbacksAndEditsChangeNoSplit(t *testing.T) {
	for _, codec := range []string{"none", "zstd"} {
		calm := newRig(t, numbered(t, 4100, codec), "250")
		calm.live(1)
		rough := newRig(t, nil, "250")
		check(t, os.CopyFS(rough.dir, os.DirFS(calm.dir)))
		rough.splits, rough.keys = slices.Clone(calm.splits), slices.Clone(calm.keys)
		calm.live(untilIdle)

		rough.around = stumbling
		for _, size := range []string{"1", "250", "100000"} {
			rough.properties["output_size"] = size
			rough.live(3)
		}
		if len(rough.splits) == len(calm.splits) {
			t.Fatal("no restart came in mid-file")
		}
		rough.live(untilIdle)

		for _, r := range []*rig{calm, rough} {
			same(t, "sizes", sizesOf(t, r.splits, 4100), append(slices.Repeat([]int{250}, 16), 100))
			same(t, "completions", r.held(), []string{"0"})
			if r.deepest > queueLimit {
				t.Errorf("%d splits were in a queue for %d", r.deepest, queueLimit)
			}
		}
		same(t, "delivery keys", rough.keys, calm.keys)
		same(t, "distinct keys", len(slices.Compact(slices.Sorted(slices.Values(calm.keys)))), len(calm.keys))
	}
}

func TestTheSurveyResumesToo(t *testing.T) {
	r := newRig(t, numbered(t, 2000, "snappy"), "300")
	r.around = stumbling
	r.live(untilIdle)
	same(t, "splits", len(sizesOf(t, r.splits, 2000)), 7)
}

func TestRetryingAFailureGivesNoRows(t *testing.T) {
	file := numbered(t, 3000, "none")
	r := newRig(t, file[:len(file)-100], "100")
	r.around = stumbling
	r.live(untilIdle)
	r.retryFailure()
	r.live(untilIdle)
	same(t, "splits", len(r.splits), 0)
	same(t, "held in each batch", r.held(), []string{"1", "1"})
}

// swapping gives the queued file other content, once, before SplitAvro sees it again.
func swapping(content []byte) func(*splitAvro) triggerFunc {
	return func(p *splitAvro) triggerFunc {
		var swapped atomic.Bool
		return func(ctx context.Context, session *flow.Session) error {
			if swapped.Swap(true) {
				return p.Trigger(ctx, session)
			}
			file := session.Get()
			defer session.Keep(file)
			return replace(session, file, content)
		}
	}
}

func TestAFailureInMidFileGoesOnAfterItsSplits(t *testing.T) {
	file := numbered(t, 3000, "none")
	r := newRig(t, file, "100")
	r.live(1)
	r.around = swapping(file[:len(file)-100])
	r.live(untilIdle)
	if n := len(r.splits); n < 20 || n == 30 {
		t.Fatalf("%d splits before the failure", n)
	}
	r.retryFailure()
	r.around = swapping(file)
	r.live(untilIdle)
	sizesOf(t, r.splits, 3000)
	same(t, "held in each batch", r.held(), []string{"1", "0"})
}

func TestA100MiBValueIsSplitOffWithinThreeTimesItsSize(t *testing.T) {
	const size = 100 << 20
	blob := make([]byte, size)
	blob[size-1] = 1
	file := bytes.NewBuffer(make([]byte, 0, size+4096))
	w, err := avro.NewWriter(file, &record.Schema{Fields: []record.Field{{Name: "blob", Kind: record.Bytes}}}, avro.WriterOptions{})
	check(t, err)
	check(t, errors.Join(w.Write(record.Row{{}}), w.Write(record.Row{{Kind: record.Bytes, Bytes: blob}}), w.Close()))

	r := newRig(t, file.Bytes(), "1")
	var most uint64
	r.around = func(p *splitAvro) triggerFunc {
		p.slice = 0
		return func(ctx context.Context, session *flow.Session) error {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := p.Trigger(ctx, session)
			runtime.ReadMemStats(&after)
			most = max(most, after.TotalAlloc-before.TotalAlloc)
			return err
		}
	}
	r.live(untilIdle)
	reader, err := avro.NewReader(bytes.NewReader(r.splits[1].Content))
	check(t, err)
	row, err := reader.Read()
	if check(t, err); !bytes.Equal(row[0].Bytes, blob) || most > 3*size {
		t.Errorf("a trigger allocates %d MiB, or the value differs", most>>20)
	}
}
