package records

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/format/avro"
)

// maxMetadataAttributes leaves room within the engine's limit for a flowfile's attributes.
const maxMetadataAttributes = 64 << 10

// splitting is SplitAvro's work on one input. A result that ExecuteSQL has counted
// needs no survey, and is checked at its end.
type splitting struct {
	*splitInput[avro.SplitOptions]
	splitter *avro.Splitter
	// metadata becomes attributes of each split.
	metadata map[string][]byte
}

func (s *splitting) advance() (done bool, err error) {
	content := s.session.Read(s.input)
	defer content.Close()
	if s.splitter, err = avro.NewSplitter(content, s.Options); err != nil {
		return false, err
	}
	if err := errors.Join(s.readMetadata(), s.resume(func() error { return s.splitter.Resume(s.Position) })); err != nil {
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
	s.send(split, rows, "split")
	return nil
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
