package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/avro"
)

// maxMetadataAttributes leaves room within the engine's limit for a flowfile's attributes.
const maxMetadataAttributes = 64 << 10

// splitting is SplitAvro's work on one input, as one trigger sees it.
//
//  1. The file is walked twice. The survey makes every split and keeps none: it
//     finds their number and whatever would stop them, before any is out. A
//     result that ExecuteSQL has counted needs none, and is checked at its end.
//  2. Progress commits in the input's cursor, with the splits that it counts. So
//     no row goes out twice, whether after a kill or from a retried failure.
//  3. An input keeps the options that it began with, so that fragment.count stays
//     true and a split's delivery key always stands for the same rows.
//  4. Its batch is sealed whichever way the input leaves.
type splitting struct {
	splitProgress
	processor *splitAvro
	session   *flow.Session
	input     *flow.FlowFile
	splitter  *avro.Splitter
	// metadata becomes attributes of each split.
	metadata map[string][]byte
	deadline time.Time
}

// splitProgress is what an input remembers between triggers. It is stored as JSON.
type splitProgress struct {
	ID      string            `json:"id"`
	Options avro.SplitOptions `json:"options"`
	// Count is the number of splits: so far, until Surveyed.
	Count    int64         `json:"count"`
	Surveyed bool          `json:"surveyed"`
	Emitted  int64         `json:"emitted"`
	Position avro.Position `json:"position"`
	Batch    flow.Batch    `json:"batch"`
}

// badInput is a fault of the flowfile that is not one of Avro.
type badInput struct{ error }

// run gives the input its fate, and reports whether that is to stay in its queue.
func (s *splitting) run() (kept bool, err error) {
	s.input.Unset(splitError)
	done, err := s.advance()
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

func (s *splitting) advance() (done bool, err error) {
	s.splitProgress = splitProgress{ID: uuid.NewString(), Options: s.processor.options}
	if saved := s.input.Cursor(); saved != "" {
		if err := json.Unmarshal([]byte(saved), &s.splitProgress); err != nil {
			return false, flow.Fatal(fmt.Errorf("read the cursor of a flowfile: %w", err))
		}
		s.processor.noteOldOptions(s.Options)
	}
	content := s.session.Read(s.input)
	defer content.Close()
	if s.splitter, err = avro.NewSplitter(content, s.Options); err != nil {
		return false, err
	}
	if err := errors.Join(s.readMetadata(), s.resume()); err != nil {
		return false, err
	}
	if rows, ok := s.countedRows(); ok && !s.Surveyed && s.Options.Bytes == 0 {
		s.Surveyed, s.Count = true, (rows-1)/s.Options.Rows+1
	}
	if !s.Surveyed {
		if done, err := s.walk(s.count); !done {
			return false, err
		}
		if err := s.checkRecordCount(); err != nil {
			return false, err
		}
		s.Surveyed, s.Position = true, avro.Position{}
		if err := s.splitter.Resume(s.Position); err != nil {
			return false, err
		}
	}
	if done, err := s.walk(s.emit); !done {
		return false, err
	}
	return true, s.checkRecordCount()
}

// countedRows gives the rows of a result that ExecuteSQL wrote, if it has any.
func (s *splitting) countedRows() (int64, bool) {
	written, _ := s.input.Attribute("executesql.row.count")
	stated, _ := s.input.Attribute("record.count")
	rows, err := strconv.ParseInt(written, 10, 64)
	return rows, err == nil && rows > 0 && written == stated && s.Count == 0
}

// resume is slow deep inside one huge compressed block. The trigger then works
// longer, so that most of its time still goes to new splits.
func (s *splitting) resume() error {
	started := time.Now()
	err := s.splitter.Resume(s.Position)
	if took := time.Since(started); took > timePerTrigger {
		s.deadline = s.deadline.Add(10 * took)
	}
	return err
}

// walk takes at least one step, and reports whether it came to the end of the file.
func (s *splitting) walk(step func() error) (done bool, err error) {
	for first := true; ; first = false {
		if more, err := s.splitter.More(); !more {
			return err == nil, err
		}
		if !first && s.shouldPause() {
			return false, nil
		}
		if err := step(); err != nil {
			return false, err
		}
		s.Position = s.splitter.Position()
	}
}

func (s *splitting) shouldPause() bool { return s.session.Full() || !time.Now().Before(s.deadline) }

func (s *splitting) count() error {
	_, err := s.splitter.Next(nowhere{})
	s.Count++
	return err
}

// checkRecordCount is needed because a file cut between two blocks looks whole.
func (s *splitting) checkRecordCount() error {
	text, found := s.input.Attribute("record.count")
	if !found {
		return nil
	}
	stated, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil || stated < 0:
		return badInput{fmt.Errorf("the attribute record.count is %.40q, which is not a number of rows", text)}
	case stated != s.Position.Row:
		return badInput{fmt.Errorf("the content has %d rows but record.count says %d, so it is truncated or not the one that was counted",
			s.Position.Row, stated)}
	}
	return nil
}

func (s *splitting) readMetadata() error {
	if !s.Options.Bare || !s.Options.Metadata {
		return nil
	}
	s.metadata = s.splitter.Metadata()
	size := 0
	for name, value := range s.metadata {
		const entryOverhead = 64
		size += len(name) + len(value) + entryOverhead
	}
	if size > maxMetadataAttributes {
		return badInput{fmt.Errorf("the header's metadata passes the limit of %d KiB for attributes; set transfer_metadata to false",
			maxMetadataAttributes>>10)}
	}
	return nil
}

func (s *splitting) emit() error {
	split := s.session.Create(s.input)
	content := s.session.Write(split)
	rows, err := s.splitter.Next(sharing{content, s.input})
	if err == nil {
		err = content.Close()
	}
	if err != nil {
		s.session.Remove(split)
		return err
	}
	for name, value := range s.metadata {
		split.Set(name, string(value))
	}
	filename, _ := s.input.Attribute("filename")
	split.Set("segment.original.filename", filename)
	split.Set("fragment.index", strconv.FormatInt(s.Emitted, 10))
	split.Set("record.count", strconv.FormatInt(rows, 10))
	s.label(split)
	s.session.Join(split, s.batch())
	s.session.Transfer(split, "split")
	s.session.Count(rows)
	s.Emitted++
	return nil
}

func (s *splitting) fragmentAttributes() map[string]string {
	if !s.Surveyed {
		return nil
	}
	return map[string]string{"fragment.identifier": s.ID, "fragment.count": strconv.FormatInt(s.Count, 10)}
}

func (s *splitting) label(file *flow.FlowFile) {
	for name, value := range s.fragmentAttributes() {
		file.Set(name, value)
	}
}

func (s *splitting) batch() flow.Batch {
	if s.Batch == 0 {
		s.Batch = s.session.OpenBatch(s.input, s.fragmentAttributes())
	}
	return s.Batch
}

func (s *splitting) save() error {
	cursor, err := json.Marshal(s.splitProgress)
	s.input.SetCursor(string(cursor))
	return err
}

func (s *splitting) finish() {
	s.session.Seal(s.batch())
	s.label(s.input)
	s.input.SetCursor("")
	s.session.Transfer(s.input, "original")
}

// fail puts the input in its own batch, so that batch.held tells of it.
func (s *splitting) fail(cause error) (err error) {
	s.input.Set(splitError, cause.Error())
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

// sharing is a split's content, which refers to ranges of its parent's.
type sharing struct {
	*flow.ContentWriter
	parent *flow.FlowFile
}

func (s sharing) Share(offset, length int64) error {
	return s.ContentWriter.Share(s.parent, offset, length)
}

type nowhere struct{}

func (nowhere) Write(p []byte) (int, error) { return len(p), nil }
func (nowhere) Share(_, _ int64) error      { return nil }
