package flow_test

import (
	"archive/zip"
	"errors"
	"flag"
	"os"
	"strconv"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/control"
)

// The archive is never written again: every later release must finish its run.
var writeGolden = flag.Bool("golden", false, "write the archive of an interrupted run, if there is none")

const goldenArchive = "testdata/interrupted1.zip"

// goldenFlow splits three inputs into two parts each, a part for each trigger,
// in a batch for each input. With interrupt, it stops inside the second input.
func goldenFlow(r *rig, table string, end flow.Processor, interrupt bool) *rig {
	r = r.edited()
	r.definition.Name = "golden"
	source := r.add("make", counter(3))
	source.Schedule, source.Properties = "once", map[string]string{"table": table}
	r.add("split", each(func(s *flow.Session, file *flow.FlowFile) error {
		n, first := attribute(file, "n"), file.Cursor() == ""
		if interrupt && n == "1" && !first {
			return stopHere(s)
		}
		id, _ := strconv.ParseUint(file.Cursor(), 10, 64)
		batch, part := flow.Batch(id), s.Create(file)
		if first {
			batch = s.OpenBatch(file, map[string]string{"part": n + " complete"})
		}
		write(s, part, "of "+n)
		s.Join(part, batch)
		if first {
			part.Set("part", n+" first")
			s.Transfer(part, "failure")
			file.SetCursor(strconv.FormatUint(uint64(batch), 10))
			s.Keep(file)
			return nil
		}
		part.Set("part", n+" second")
		s.Transfer(part, "success")
		s.Seal(batch)
		s.Remove(file)
		return nil
	})).Hold = []string{"failure"}
	r.add("end", end)
	r.connect("make", "split").Backpressure.Count = 1
	r.connect("split", "end", "success", "complete").Prioritizer = "oldest"
	return r
}

func makeGolden(t *testing.T) {
	r := goldenFlow(newRig(t), "orders", trigger(func(s *flow.Session) error { s.Yield(); return nil }), true)
	r.interrupt()
	out, err := os.OpenFile(goldenArchive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	same(t, "create", err, nil)
	w := zip.NewWriter(out)
	same(t, "archive", errors.Join(w.AddFS(os.DirFS(r.dir)), w.Close(), out.Close()), nil)
}

func TestAGoldenRepositoryFinishesItsRun(t *testing.T) {
	if *writeGolden {
		makeGolden(t)
	}
	r, end := newRig(t), &sink{}
	files, err := zip.OpenReader(goldenArchive)
	same(t, "open", err, nil)
	same(t, "unpack", errors.Join(os.CopyFS(r.dir, files), files.Close()), nil)
	r.control(func(client *control.Client) {
		status, err := client.Status(t.Context())
		same(t, "status", []any{status.Flow, status.Unfinished, status.Queued, status.Held, err}, []any{"golden", true, int64(2), int64(2), nil})
	})
	goldenFlow(r, "refunds", end, false).refused(`table "orders"`)

	r = goldenFlow(r, "orders", end, false)
	same(t, "held", r.run().Held, 3)
	same(t, "parts", sorted(end.all("part")), []string{"0 complete", "0 second", "1 complete", "1 second", "2 complete", "2 second"})
	same(t, "held in each batch", sorted(end.all("batch.held")), []string{"", "", "", "1", "1", "1"})
	r.control(func(client *control.Client) {
		_, err := client.Retry(t.Context(), "split.failure", control.Selection{To: "split:end"})
		same(t, "retry", err, nil)
	})
	r.run()
	same(t, "contents", sorted(end.all("content")), []string{"", "", "", "of 0", "of 0", "of 1", "of 1", "of 2", "of 2"})
	same(t, "delivery keys", distinct(end.all("key")), 9)
}
