package flow_test

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
	"github.com/levada-flow/levada/repository"
)

func TestControlIsTheSameRunningOrNot(t *testing.T) {
	for _, running := range []bool{true, false} {
		r := newRig(t)
		r.dir = filepath.Join(r.dir, strings.Repeat("too long for a socket ", 6))
		r.add("make", counter(300)).Schedule = "once"
		r.add("work", each(func(s *flow.Session, file *flow.FlowFile) error {
			s.SetState("last", attribute(file, "n"))
			file.Set("work.error", "odd "+attribute(file, "n"))
			s.Transfer(file, "failure")
			return nil
		})).Hold = []string{"failure"}
		r.connect("make", "work")
		engine, stop := r.start()
		await(t, "the flowfiles", func() bool { return engine.Status().Held == 300 })
		if running {
			if _, err := r.open(); !errors.Is(err, repository.ErrLocked) {
				t.Fatal("a second engine got", err)
			}
		} else {
			stop()
		}
		r.control(func(client *control.Client) { useControl(t, client, running) })
	}
}

func useControl(t *testing.T, client *control.Client, running bool) {
	ctx := t.Context()
	var files []control.FlowFile
	for file, err := range client.FlowFiles(ctx, "work.failure") {
		same(t, "listing", err, nil)
		files = append(files, file)
	}
	same(t, "listed", []any{len(files), files[257].Reason}, []any{300, "odd 257"})
	content := client.Content(ctx, "work.failure", files[257])
	text, err := io.ReadAll(content)
	same(t, "content", []any{string(text), err, content.Close()}, []any{"257", nil, nil})

	dropped, err := client.Drop(ctx, "work.failure", control.Selection{IDs: []string{files[257].ID}})
	same(t, "dropped", []any{dropped, err}, []any{int64(1), nil})
	_, err = io.ReadAll(client.Content(ctx, "work.failure", files[257]))
	failsWith(t, err, "has left work.failure")
	status, err := client.Status(ctx)
	same(t, "status", []any{status.Running, status.Held, err}, []any{running, int64(299), nil})

	state, err := client.State(ctx)
	same(t, "state", []any{state, err}, []any{control.State{"work": {"last": "299"}}, nil})
	same(t, "import", client.ReplaceState(ctx, control.State{"work": {"other": "x"}}), nil)
	state, err = client.State(ctx, "work")
	same(t, "imported state", []any{state, err}, []any{control.State{"work": {"other": "x"}}, nil})

	// This ends, although a running flow sends them straight back.
	moved, err := client.Retry(ctx, "work.failure", control.Selection{})
	same(t, "requeued", []any{moved, err}, []any{int64(299), nil})
	_, err = client.Retry(ctx, "nowhere", control.Selection{})
	failsWith(t, err, "the queues are: make:work, work.failure")
	failsWith(t, client.ReplaceState(ctx, control.State{"nobody": nil}), "the processors are: make, work")
}
