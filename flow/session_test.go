package flow_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/levada-flow/levada/flow"
)

func failsWith(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

func TestFanOutClonesAndFanInMerges(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", counter(50))
	r.add("left", sendTo("success")).Concurrency = 3
	r.add("right", each(func(s *flow.Session, file *flow.FlowFile) error {
		file.Set("side", "right")
		s.Transfer(file, "success")
		return nil
	}))
	r.add("end", end)
	r.connect("make", "left")
	r.connect("make", "right")
	r.connect("left", "end")
	r.connect("right", "end")
	r.run()
	same(t, "content", sorted(end.all("content")), sorted(append(numbers(50), numbers(50)...)))
	same(t, "delivery keys", distinct(end.all("key")), 100)
	same(t, "uuids", distinct(end.all("uuid")), 100)
	same(t, "flowfiles with the attribute of one side", strings.Count(strings.Join(end.all("side"), ""), "right"), 50)
}

func TestMisuseStopsTheFlowAndLosesNothing(t *testing.T) {
	for want, misuse := range map[string]func(*flow.Session, *flow.FlowFile){
		"neither transferred nor removed": func(*flow.Session, *flow.FlowFile) {},
		"1 flowfiles neither":             func(s *flow.Session, f *flow.FlowFile) { s.Create(f); s.Remove(f) },
		`no relationship "nowhere"`:       func(s *flow.Session, f *flow.FlowFile) { s.Transfer(f, "nowhere") },
		"after transferring":              func(s *flow.Session, f *flow.FlowFile) { s.Remove(f); s.Transfer(f, "success") },
		"without closing its writer":      func(s *flow.Session, f *flow.FlowFile) { s.Write(f); s.Transfer(f, "success") },
		"the limit is 256 KiB": func(s *flow.Session, f *flow.FlowFile) {
			f.Set("big", strings.Repeat("x", 300<<10))
			s.Transfer(f, "success")
		},
	} {
		r := newRig(t)
		r.add("make", counter(1))
		r.add("bad", each(func(s *flow.Session, file *flow.FlowFile) error { misuse(s, file); return nil }))
		r.connect("make", "bad")
		status, err := r.tryRun()
		failsWith(t, err, "bad: ", want)
		same(t, "queued", status.Queued, 1)
	}
}

func TestRollbackUndoesEverythingAndAReplayMakesTheSameKeys(t *testing.T) {
	r, end := newRig(t), &sink{}
	var keys, seen []string
	r.add("make", counter(1))
	r.add("flaky", each(func(s *flow.Session, file *flow.FlowFile) error {
		seen = append(seen, attribute(file, "touched")+s.State()["touched"]+file.Cursor())
		file.Set("touched", "attribute")
		file.SetCursor("cursor")
		s.SetState("touched", "state")
		child := numbered(s, file, len(keys))
		keys = append(keys, child.DeliveryKey())
		s.Transfer(child, "success")
		s.Remove(file)
		switch len(keys) {
		case 1:
			return errors.New("a passing fault")
		case 2:
			panic("a bug")
		}
		return nil
	}))
	r.add("end", end)
	r.connect("make", "flaky")
	r.connect("flaky", "end")
	r.run()
	same(t, "what each attempt found", seen, []string{"", "", ""})
	same(t, "output", end.all("content"), []string{"2"})
	same(t, "keys", keys, []string{keys[0], keys[0], keys[0]})
}

func TestAKeptInputResumesAtItsCursorAfterARestart(t *testing.T) {
	r, end := newRig(t), &sink{}
	crash := true
	r.add("make", counter(1))
	r.add("split", each(func(s *flow.Session, file *flow.FlowFile) error {
		next, _ := strconv.Atoi(file.Cursor())
		if next == 5 && crash {
			return flow.Fatal(errors.New("crash"))
		}
		s.Transfer(numbered(s, file, next), "success")
		if file.SetCursor(strconv.Itoa(next + 1)); next < 9 {
			s.Keep(file)
		} else {
			s.Remove(file)
		}
		return nil
	}))
	r.add("end", end)
	r.connect("make", "split")
	r.connect("split", "end")
	_, err := r.tryRun()
	failsWith(t, err, "crash")
	crash = false
	r.run()
	same(t, "splits", end.all("content"), numbers(10))
	same(t, "delivery keys", distinct(end.all("key")), 10)
}

func TestContentIsSharedAndReadableInItsOwnSession(t *testing.T) {
	r, end := newRig(t), &sink{}
	r.add("make", trigger(func(s *flow.Session) error {
		whole := s.Create(nil)
		write(s, whole, "0123456789")
		part := s.Create(whole)
		writer := s.Write(part)
		_, _ = io.WriteString(writer, "<")
		_ = writer.Share(whole, 3, 4)
		_ = writer.Close()
		s.Remove(whole)
		content, err := io.ReadAll(s.Read(part))
		part.Set("n", string(content))
		s.Transfer(part, "success")
		return err
	}))
	r.add("end", end)
	r.connect("make", "end")
	r.run()
	same(t, "content", append(end.all("n"), end.all("content")...), []string{"<3456", "<3456"})
}

func TestASessionLargerThanACommitIsStillAllOrNothing(t *testing.T) {
	const outputs = 7000
	r, end := newRig(t), &sink{}
	attempts := 0
	r.add("make", counter(1))
	r.add("burst", each(func(s *flow.Session, file *flow.FlowFile) error {
		for i := range outputs {
			s.Transfer(numbered(s, file, i), "success")
		}
		s.Stamp("count", "7000")
		s.Remove(file)
		if attempts++; attempts == 1 {
			return errors.New("a passing fault")
		}
		return nil
	}))
	r.add("end", end)
	r.connect("make", "burst")
	r.connect("burst", "end")
	r.run()
	same(t, "content", end.all("content"), numbers(outputs))
	same(t, "stamps", strings.Count(strings.Join(end.all("count"), ","), "7000"), outputs)
}

func TestFlushedOutputStaysAndItsReplayHasNewKeys(t *testing.T) {
	r, end := newRig(t), &sink{}
	var attempts atomic.Int32
	r.add("make", counter(1))
	r.add("stream", each(func(s *flow.Session, file *flow.FlowFile) error {
		for i := range 3 {
			s.Transfer(numbered(s, file, i), "success")
			if err := s.Flush(); err != nil {
				return err
			}
		}
		if s.Remove(file); attempts.Add(1) == 1 {
			return errors.New("a passing fault")
		}
		return nil
	}))
	r.add("end", end)
	r.connect("make", "stream")
	r.connect("stream", "end").Backpressure.Count = 1
	r.run()
	same(t, "content", end.all("content"), append(numbers(3), numbers(3)...))
	same(t, "delivery keys", distinct(end.all("key")), 6)
}

func TestSecretsStayOutOfLogsAndErrors(t *testing.T) {
	r := newRig(t)
	var log bytes.Buffer
	r.options.Log = slog.New(slog.NewTextHandler(&log, nil))
	r.add("leaky", trigger(func(*flow.Session) error {
		return errors.New("no login as ann with hunter2")
	})).Properties = map[string]string{"password": "postgres://ann:hunter2@host/db"}
	_, err := r.tryRun()
	failsWith(t, err, "as ann with ***")
	if text := log.String(); !strings.Contains(text, "as ann with ***") || strings.Contains(text, "hunter2") {
		t.Fatal(text)
	}
}

func TestStatusShowsContentUntilItIsCommitted(t *testing.T) {
	r, end, release := newRig(t), &sink{}, make(chan struct{})
	r.add("make", trigger(func(s *flow.Session) error {
		file := s.Create(nil)
		write(s, file, "0123456789")
		<-release
		s.Transfer(file, "success")
		return nil
	}))
	r.add("end", end)
	r.connect("make", "end")
	engine, _ := r.start()
	writing := func() (bytes int64) {
		for _, processor := range engine.Status().Processors {
			bytes += processor.Writing
		}
		return bytes
	}
	await(t, "the write", func() bool { return writing() == 10 })
	close(release)
	end.await(t, 1)
	await(t, "the commit", func() bool { return writing() == 0 })
}
