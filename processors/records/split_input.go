package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// splitInput is a splitter's work on one input, as one trigger sees it.
//
//  1. The file is walked twice. The survey makes every split and keeps none: it
//     finds their number and whatever would stop them, before any is out.
//  2. Progress commits in the input's cursor, with the splits that it counts. So
//     no row goes out twice, whether after a kill or from a retried failure.
//  3. An input keeps the options that it began with, so that fragment.count stays
//     true and a split's delivery key always stands for the same rows.
//  4. Its batch is sealed whichever way the input leaves.
type splitInput[Options any] struct {
	splitProgress[Options]
	session  *flow.Session
	input    *flow.FlowFile
	deadline time.Time
	// slice is the time of a trigger. With none, it takes a single step.
	slice time.Duration
	// errorAttribute gets the reason for a failure.
	errorAttribute string
}

// splitProgress is what an input remembers between triggers. It is stored as JSON.
type splitProgress[Options any] struct {
	ID      string  `json:"id"`
	Options Options `json:"options"`
	// Count is the number of splits: so far, until Surveyed.
	Count    int64            `json:"count"`
	Surveyed bool             `json:"surveyed"`
	Emitted  int64            `json:"emitted"`
	Position rowfile.Position `json:"position"`
	Batch    flow.Batch       `json:"batch"`
}

// badInput is a fault of the flowfile that is not one of Avro.
type badInput struct{ error }

// splitEach works through inputs until it is time to commit.
func splitEach[Options any](session *flow.Session, slice time.Duration, errorAttribute string,
	advance func(*splitInput[Options]) (done bool, err error),
) error {
	deadline := time.Now().Add(slice)
	for input := session.Get(); input != nil; input = session.Get() {
		s := &splitInput[Options]{session: session, input: input, deadline: deadline, slice: slice, errorAttribute: errorAttribute}
		if kept, err := s.run(advance); kept || err != nil || s.shouldPause() {
			return err
		}
	}
	return nil
}

// run gives the input its fate, and reports whether that is to stay in its queue.
func (s *splitInput[Options]) run(advance func(*splitInput[Options]) (bool, error)) (kept bool, err error) {
	s.input.Unset(s.errorAttribute)
	s.ID = uuid.NewString()
	if s.begun() {
		if err := json.Unmarshal([]byte(s.input.Cursor()), &s.splitProgress); err != nil {
			return false, flow.Fatal(fmt.Errorf("read the cursor of a flowfile: %w", err))
		}
	}
	done, err := advance(s)
	_, bad := errors.AsType[badInput](err)
	switch {
	case bad || errors.Is(err, avro.ErrMalformed):
		return false, s.fail(err)
	case err != nil:
		return false, err
	case done:
		s.finish()
		return false, nil
	}
	err = s.save()
	s.session.Keep(s.input)
	return true, err
}

func (s *splitInput[_]) begun() bool { return s.input.Cursor() != "" }

// resume runs what finds the position again, which is slow deep inside one huge
// compressed block. The trigger then works longer, so that most of its time
// still goes to new splits.
func (s *splitInput[_]) resume(find func() error) error {
	started := time.Now()
	err := find()
	if took := time.Since(started); s.slice > 0 && took > s.slice/10 {
		s.deadline = s.deadline.Add(10 * took)
	}
	return err
}

func (s *splitInput[_]) shouldPause() bool { return s.session.Full() || !time.Now().Before(s.deadline) }

// send transfers the next split.
func (s *splitInput[_]) send(split *flow.FlowFile, rows int64, relationship string) {
	filename, _ := s.input.Attribute("filename")
	split.Set("segment.original.filename", filename)
	split.Set("fragment.index", strconv.FormatInt(s.Emitted, 10))
	split.Set("record.count", strconv.FormatInt(rows, 10))
	s.label(split)
	s.session.Join(split, s.batch())
	s.session.Transfer(split, relationship)
	s.session.Count(rows)
	s.Emitted++
}

func (s *splitInput[_]) fragmentAttributes() map[string]string {
	if !s.Surveyed {
		return nil
	}
	return map[string]string{"fragment.identifier": s.ID, "fragment.count": strconv.FormatInt(s.Count, 10)}
}

func (s *splitInput[_]) label(file *flow.FlowFile) {
	for name, value := range s.fragmentAttributes() {
		file.Set(name, value)
	}
}

func (s *splitInput[_]) batch() flow.Batch {
	if s.Batch == 0 {
		s.Batch = s.session.OpenBatch(s.input, s.fragmentAttributes())
	}
	return s.Batch
}

func (s *splitInput[_]) save() error {
	cursor, err := json.Marshal(s.splitProgress)
	s.input.SetCursor(string(cursor))
	return err
}

func (s *splitInput[_]) finish() {
	s.session.Seal(s.batch())
	s.label(s.input)
	s.input.SetCursor("")
	s.session.Transfer(s.input, "original")
}

// fail puts the input in its own batch, so that batch.held tells of it.
func (s *splitInput[_]) fail(cause error) (err error) {
	s.input.Set(s.errorAttribute, briefReason(cause))
	s.session.Join(s.input, s.batch())
	s.session.Seal(s.Batch)
	s.input.SetCursor("")
	if s.Emitted > 0 {
		s.Batch = 0
		err = s.save()
	}
	s.session.Transfer(s.input, "failure")
	return err
}
