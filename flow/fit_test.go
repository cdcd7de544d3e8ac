package flow_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

// copying is a flow from make to end, which holds its failures.
func copying(r *rig, table string, end flow.Processor) *rig {
	r = r.edited()
	r.add("make", counter(3)).Properties = map[string]string{"table": table}
	r.add("end", end).Hold = []string{"failure"}
	r.connect("make", "end")
	return r
}

func (r *rig) interrupt() {
	r.t.Helper()
	_, err := r.tryRun()
	failsWith(r.t, err, "stop here")
}

func (r *rig) refused(texts ...string) {
	r.t.Helper()
	_, err := r.tryRun()
	if !errors.Is(err, flow.ErrRepositoryMismatch) {
		r.t.Fatal("the flow was not refused:", err)
	}
	failsWith(r.t, err, texts...)
}

func (r *rig) drop(queue string) {
	r.control(func(client *control.Client) {
		_, err := client.Drop(r.t.Context(), queue, control.Selection{})
		same(r.t, "drop", err, nil)
	})
}

func (r *rig) retry(queue string) {
	r.control(func(client *control.Client) {
		_, err := client.Retry(r.t.Context(), queue, control.Selection{})
		same(r.t, "retry", err, nil)
	})
}

func TestHeldFlowFilesKeepAnotherSubjectOut(t *testing.T) {
	r, end := copying(newRig(t), "orders", sendTo("failure")), &sink{}
	r.run()
	other, renamed := copying(r, "refunds", end), copying(r, "refunds", end)
	renamed.definition.Processors[0].Name = "read"
	renamed.definition.Connections[0] = flow.Connection{Name: "make:end", From: "read", To: "end"}
	other.refused(`table "orders"`, "levada queue drop", "--repo")
	renamed.refused(`table "orders"`)
	r.retry("end.failure")
	other.refused(`table "orders"`)
	r.drop("make:end")
	other.run()
	same(t, "delivered", end.all("n"), numbers(3))
}

func TestSomeSubjectAlwaysFits(t *testing.T) {
	r, end := copying(newRig(t), "a", stopHere), &sink{}
	r.interrupt()
	r.drop("make:end")
	copying(r, "b", stopHere).interrupt()
	copying(r, "a", end).refused(`table "b"`)
	copying(r, "b", end).run()
	same(t, "the rest of b", len(end.all("n")), 3)
	copying(r, "a", end).run()
	same(t, "b, then a anew", len(end.all("n")), 6)
}

func TestAnOpenFiringKeepsItsSourceUntilAReset(t *testing.T) {
	r := copying(newRig(t), "a", &sink{})
	r.registry.Processors[0].New = func(flow.Config) (flow.Processor, error) {
		return trigger(func(s *flow.Session) error {
			if len(s.State()) > 0 {
				return stopHere(s)
			}
			s.SetState("next", "1")
			s.Again()
			return nil
		}), nil
	}
	r.interrupt()
	other, renamed := copying(r, "b", &sink{}), r.edited()
	renamed.add("read", counter(1))
	other.refused(`table "a"`, "levada state reset make")
	renamed.refused("make", "levada state reset make")
	r.control(func(client *control.Client) {
		same(t, "reset", client.ReplaceState(t.Context(), control.State{"make": nil}), nil)
	})
	other.run()
}

func TestARunThatFindsFlowFilesQueuedDoesNotFireAgain(t *testing.T) {
	r, end := copying(newRig(t), "a", sendTo("failure")), &sink{}
	r.run()
	r.retry("end.failure")
	r = copying(r, "a", end)
	r.run()
	same(t, "retried", sorted(end.all("n")), numbers(3))
	r.run()
	same(t, "with the next run", len(end.all("n")), 6)
}

func TestWhatRemembersQueuedFlowFilesCannotBeRenamed(t *testing.T) {
	named := func(r *rig, source, end string) *rig {
		r = r.edited()
		r.add(source, counter(3))
		r.add(end, &sink{})
		r.connect(source, end).Name = "make:end"
		return r
	}
	r := fill(t, counter(3))
	named(r, "read", "end").refused("make", "old name")

	r = copying(newRig(t), "", each(func(s *flow.Session, file *flow.FlowFile) error {
		if len(s.State()) > 0 {
			return stopHere(s)
		}
		s.SetState(".ledger", "1")
		s.Remove(file)
		return nil
	}))
	r.definition.Processors[0].Properties = nil
	r.interrupt()
	renamed := named(r, "make", "write")
	renamed.refused("end", "old name")
	named(r, "make", "end").run()

	var log bytes.Buffer
	renamed.options.Log = slog.New(slog.NewTextHandler(&log, nil))
	renamed.run()
	same(t, "a warning of the state left behind", strings.Contains(log.String(), "levada state reset end"), true)
}

func TestPrivateStateOutlivesAnImportButNotAReset(t *testing.T) {
	r := newRig(t)
	r.add("make", trigger(func(s *flow.Session) error {
		s.SetState(".own", "1")
		s.SetState("mark", "1")
		return nil
	}))
	r.run()
	r.control(func(client *control.Client) {
		after := func(values map[string]string) map[string]string {
			same(t, "replace", client.ReplaceState(t.Context(), control.State{"make": values}), nil)
			state, err := client.State(t.Context())
			same(t, "state", err, nil)
			return state["make"]
		}
		same(t, "imported", after(map[string]string{".own": "2", ".other": "2", "new": "2"}), map[string]string{".own": "1", "new": "2"})
		same(t, "reset", after(nil), nil)
	})
}

func TestAProcessorInTheMiddleOfAnInputCannotBeRenamed(t *testing.T) {
	r := copying(newRig(t), "a", each(func(s *flow.Session, file *flow.FlowFile) error {
		if file.Cursor() != "" {
			return stopHere(s)
		}
		file.SetCursor("half")
		s.Keep(file)
		return nil
	}))
	r.interrupt()
	r = copying(r, "a", &sink{})
	r.definition.Processors[1].Name = "renamed"
	r.definition.Connections[0] = flow.Connection{Name: "make:end", From: "make", To: "renamed"}
	r.refused("end", "old name")
}
