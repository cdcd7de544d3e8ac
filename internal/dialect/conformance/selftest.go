package conformance

import (
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Prefix starts the name of every table that Run makes.
const Prefix = "levada_selftest_"

// A part and its clean-up are given up after these times.
const partTimeout, sweepTimeout = 20 * time.Minute, 2 * time.Minute

// Outcome is how a check ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Result is that of one check.
type Result struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Seconds float64 `json:"seconds"`
	// Remarks say what failed or was skipped, also within a check that passed.
	Remarks []string `json:"remarks,omitempty"`
	// Left are the tables that could not be dropped.
	Left []string `json:"left,omitempty"`
}

// Names lists the checks in their order.
func Names() (names []string) {
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

// Run runs the named checks, and reports each once its tables are dropped. An
// error says that the database cannot be tested, or that the context ended.
func Run(ctx context.Context, open Opener, names []string, surveyed func(schema.Server), report func(Result)) error {
	db, err := open(dialect.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	if engines[db.Engine()] == nil {
		return fmt.Errorf("the checks know nothing of %[1]s; describe it in internal/dialect/conformance/engine_%[1]s.go", db.Engine())
	}
	server, err := survey(ctx, db)
	if err != nil {
		return err
	}
	surveyed(server)
	prefix := Prefix + strings.ToLower(rand.Text()[:6]) + "_"
	run := func(p part) Result {
		started, tables := time.Now(), &scratch{prefix: prefix}
		limited, cancel := context.WithTimeout(ctx, partTimeout)
		defer cancel()
		root := &trial{log: &trialLog{}}
		root.run(limited, func(t T) { p.check(newSuite(t, open, nil, tables)) })
		result := root.result(p.name)
		// The tables go also after an interrupt.
		sweeping, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout)
		defer cancel()
		if result.Left, err = tables.sweep(sweeping, db, engines[db.Engine()]); err != nil {
			result.Outcome, result.Remarks = Failed, append(result.Remarks, err.Error())
		}
		result.Seconds = time.Since(started).Seconds()
		return result
	}
	if first := run(part{check: func(s *suite) { s.setUp("CREATE TABLE {{t}} (k {{INT}})") }}); first.Outcome == Failed && ctx.Err() == nil {
		return fmt.Errorf("the checks need a user who may make and drop tables: %s", strings.Join(first.Remarks, "; "))
	}
	for _, p := range parts {
		if !slices.Contains(names, p.name) || ctx.Err() != nil || p.name == "particulars" && engines[db.Engine()].own == nil {
			continue
		}
		if result := run(p); ctx.Err() == nil || len(result.Left) > 0 {
			report(result)
		}
	}
	return ctx.Err()
}

func survey(ctx context.Context, db dialect.Database) (schema.Server, error) {
	conn, err := db.Writer(ctx)
	if err != nil {
		return schema.Server{}, err
	}
	defer conn.Release()
	return conn.Survey(ctx)
}

// trial is a T outside a test.
type trial struct {
	name     string
	ctx      context.Context
	log      *trialLog
	skipped  bool
	cleanups []func()
}

// trialLog is shared by a trial and those within it.
type trialLog struct {
	mu      sync.Mutex
	remarks []string
	failed  bool
}

func (t *trial) Context() context.Context { return t.ctx }
func (t *trial) Helper()                  {}
func (t *trial) Name() string             { return t.name }
func (t *trial) Cleanup(undo func())      { t.cleanups = append(t.cleanups, undo) }

func (t *trial) Errorf(format string, args ...any) { t.remark(true, fmt.Sprintf(format, args...)) }

func (t *trial) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

func (t *trial) Skipf(format string, args ...any) {
	t.skipped = true
	t.remark(false, "skipped, since "+fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (t *trial) remark(fault bool, text string) {
	if t.name != "" {
		text = t.name + ": " + text
	}
	t.log.mu.Lock()
	defer t.log.mu.Unlock()
	t.log.remarks, t.log.failed = append(t.log.remarks, text), t.log.failed || fault
}

func (t *trial) Sub(name string, check func(T)) {
	if t.ctx.Err() != nil {
		t.Fatalf("%v", t.ctx.Err())
	}
	(&trial{name: strings.TrimPrefix(t.name+", "+name, ", "), log: t.log}).run(t.ctx, check)
}

func (t *trial) run(ctx context.Context, check func(T)) {
	var cancel func()
	t.ctx, cancel = context.WithCancel(ctx)
	t.guard(func() { check(t) }, partTimeout+patience)
	cancel()
	for _, undo := range slices.Backward(t.cleanups) {
		t.guard(undo, patience)
	}
}

// guard gives work a goroutine that it may end, and outlasts its panic or its hanging.
func (t *trial) guard(work func(), limit time.Duration) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if fault := recover(); fault != nil {
				t.Errorf("%v", fault)
			}
		}()
		work()
	}()
	select {
	case <-done:
	case <-time.After(limit):
		t.Errorf("it hangs")
	}
}

func (t *trial) result(name string) Result {
	t.log.mu.Lock()
	defer t.log.mu.Unlock()
	result := Result{Name: name, Outcome: Passed, Remarks: slices.Clone(t.log.remarks)}
	if t.log.failed {
		result.Outcome = Failed
	} else if t.skipped {
		result.Outcome = Skipped
	}
	return result
}
