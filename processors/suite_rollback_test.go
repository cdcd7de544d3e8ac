package processors_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/definition"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/processors"
)

// Each piece of work is done and rolled back before it is done for good. What comes
// out, and what is written elsewhere, must be that of an undisturbed run.
func TestARollbackLosesNothingAndNothingLeaks(t *testing.T) {
	orders := newOrders(t, 3, 600, 10)
	for _, spec := range processors.Registry().Processors {
		t.Run(spec.Type, func(t *testing.T) {
			running := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, running) })
			want := runSubject(t, orders, spec.Type, nil)
			var rollbacks atomic.Int64
			got := runSubject(t, orders, spec.Type, &rollbacks)
			if len(want) == 0 || rollbacks.Load() == 0 {
				t.Errorf("it proves nothing: %d results and %d rollbacks", len(want), rollbacks.Load())
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-undisturbed +rolled back:\n%.2000s", diff)
			}
		})
	}
}

// runSubject returns a line for each row that came out or was stored.
func runSubject(t *testing.T, orders *orders, processorType string, rollbacks *atomic.Int64) []string {
	site, registry, seen := orders.site(t, processorType), processors.Registry(), &results{}
	var group *migration.Group
	for i, spec := range registry.Processors {
		registry.Processors[i].New = func(config flow.Config) (flow.Processor, error) {
			if config.Name() != "subject" && spec.Type == "Funnel" {
				return collector{config.Name(), seen}, nil
			}
			if spec.Type == "SuperviseReplication" {
				group = config.Service("migration").(interface{ Group() *migration.Group }).Group()
			}
			processor, err := spec.New(config)
			if spec.Type == processorType && rollbacks != nil {
				processor = &unlucky{Processor: processor, rollbacks: rollbacks}
			}
			return processor, err
		}
	}
	loaded, diagnostics := definition.Parse("the flow", site.flow, definition.Options{Registry: registry})
	if loaded == nil {
		t.Fatal(diagnostics, site.flow)
	}
	for i := range loaded.Processors {
		loaded.Processors[i].Retry = flow.Retry{Attempts: 1000, Backoff: time.Millisecond, MaxBackoff: time.Millisecond}
		loaded.Processors[i].Penalty = time.Millisecond
	}
	engine, err := flow.Open(t.TempDir(), loaded, registry, flow.Options{UntilIdle: true, Log: slog.New(slog.DiscardHandler)})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if site.followed != nil {
		err = runUntilCutOver(ctx, engine, group)
	} else {
		err = engine.Run(ctx)
	}
	held := engine.Status().Held
	if must(t, errors.Join(err, engine.Close())); held > 0 || slices.ContainsFunc(seen.lines, func(line string) bool { return strings.HasPrefix(line, "failure") }) {
		t.Errorf("flowfiles failed: %d are held, and the results begin %.5q", held, seen.lines[:min(len(seen.lines), 5)])
	}
	seen.addStored(t, site)
	slices.Sort(seen.lines)
	return seen.lines
}

// unlucky fails every other call, once the work is done.
type unlucky struct {
	flow.Processor
	rollbacks                 *atomic.Int64
	starts, triggers, empties atomic.Int64
}

func (u *unlucky) spoil(calls *atomic.Int64, err error) error {
	if err != nil || calls.Add(1)%2 == 0 {
		return err
	}
	u.rollbacks.Add(1)
	return errors.New("bad luck")
}

func (u *unlucky) Trigger(ctx context.Context, session *flow.Session) error {
	return u.spoil(&u.triggers, u.Processor.Trigger(ctx, session))
}

func (u *unlucky) Start(ctx context.Context, session *flow.Session) error {
	if starter, ok := u.Processor.(flow.Starter); ok {
		return u.spoil(&u.starts, starter.Start(ctx, session))
	}
	return nil
}

func (u *unlucky) Empty(ctx context.Context, session *flow.Session, bin flow.Bin) (string, map[string]string, error) {
	relationship, attributes, err := u.Processor.(flow.Gatherer).Empty(ctx, session, bin)
	return relationship, attributes, u.spoil(&u.empties, err)
}

func (u *unlucky) Settle(ctx context.Context, session *flow.Session, held int64) error {
	if settler, ok := u.Processor.(flow.Settler); ok {
		return settler.Settle(ctx, session, held)
	}
	return nil
}

func (u *unlucky) Close() error {
	if closer, ok := u.Processor.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

type results struct {
	mutex sync.Mutex
	lines []string
}

// add takes Avro apart, since its sync markers are random.
func (r *results) add(place string, content []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	reader, err := avro.NewReader(bytes.NewReader(content))
	if err != nil {
		for line := range bytes.SplitSeq(content, []byte("\n")) {
			r.lines = append(r.lines, fmt.Sprintf("%s: %s", place, line))
		}
		return
	}
	for row, err := reader.Read(); err == nil; row, err = reader.Read() {
		line := []byte(place + ":")
		for _, v := range row {
			line = value.AppendText(append(line, ' '), v)
		}
		r.lines = append(r.lines, string(line))
	}
}

// addStored leaves out a manifest, which holds times.
func (r *results) addStored(t *testing.T, site *site) {
	for place, dir := range map[string]string{"in": site.in, "out": site.out} {
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			if strings.Contains(entry.Name(), "manifest") {
				content = []byte("a manifest")
			}
			r.add(place, content)
			return err
		}))
	}
	r.lines = append(r.lines, site.target.Rows(t, "SELECT sql FROM sqlite_schema WHERE tbl_name IN ('made', 'lines')")...)
	if rows, err := site.target.Query("SELECT * FROM orders"); err == nil {
		r.lines = append(r.lines, rows...)
	}
}

type collector struct {
	name string
	seen *results
}

func (c collector) Trigger(_ context.Context, session *flow.Session) error {
	for file := session.Get(); file != nil; file = session.Get() {
		content, err := io.ReadAll(session.Read(file))
		if err != nil {
			return err
		}
		session.OnCommit(func() { c.seen.add(c.name, content) })
		session.Remove(file)
	}
	return nil
}
