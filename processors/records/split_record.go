package records

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, splitRecordSpec) }

const splitRecordError = "splitrecord.error"

var errEmptySplit = errors.New("a split cannot be empty; give records_per_split at least 1")

var splitRecordSpec = flow.ProcessorSpec{
	Type:    "SplitRecord",
	Summary: "Cuts a file of rows into smaller ones, in any format.",
	Description: "It first tries every row, so a bad file gives no splits. Then it emits them as the queue has room, " +
		"and resumes in mid-file after a restart. From Avro to Avro, SplitAvro is much faster.",
	Example: "record_reader: csv\nrecord_writer: avro_out\nrecords_per_split: 10000",
	NiFi: flow.NiFi{
		Types:       []string{"SplitRecord"},
		Differences: []string{"Splits go out as the queue has room, not all at once."},
	},
	Properties: []flow.Property{
		recordio.ReaderProperty(), recordio.WriterProperty(),
		{
			Name: "records_per_split", Aliases: []string{"Records Per Split"}, Type: flow.Integer, Required: true, Expression: true,
			Description: "The rows in each split but the last. A file is finished with the number that it began with.",
		},
	},
	Relationships: splitRelationships("splits", "An input that cannot be read or written, unchanged."),
	Attributes:    splitAttributes(splitRecordError, flow.Attribute{Name: "mime.type", Description: "The media type of the split."}),
	Check: func(config flow.Config) []flow.Finding {
		if config.Text("records_per_split") == "0" {
			return []flow.Finding{{Property: "records_per_split", Message: errEmptySplit.Error()}}
		}
		return nil
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		return &splitRecord{config: config, reader: recordio.ReaderOf(config), writer: recordio.WriterOf(config), slice: trigger.Time}, nil
	},
}

type splitRecord struct {
	config flow.Config
	reader recordio.ReaderService
	writer recordio.WriterService
	// slice is how long a trigger works before it commits.
	slice time.Duration
}

// recordSplitOptions is stored in cursors as JSON.
type recordSplitOptions struct {
	Rows int64 `json:"rows"`
	// Schema is a digest. With another, the stored position may be no place between two rows.
	Schema string `json:"schema"`
}

// recordSplitting is SplitRecord's work on one input.
type recordSplitting struct {
	*splitInput[recordSplitOptions]
	*splitRecord
	rows *recordio.Input
}

func (p *splitRecord) Trigger(_ context.Context, session *flow.Session) error {
	return splitEach(session, p.slice, splitRecordError, func(s *splitInput[recordSplitOptions]) (bool, error) {
		done, err := (&recordSplitting{splitInput: s, splitRecord: p}).advance()
		if err != nil {
			return false, badInput{err}
		}
		return done, nil
	})
}

func (s *recordSplitting) advance() (done bool, err error) {
	err = s.resume(s.open)
	if s.rows != nil {
		defer s.rows.Close()
	}
	if err != nil {
		return false, err
	}
	if !s.Surveyed {
		if done, err := s.survey(); !done || err != nil {
			return false, err
		}
		s.Surveyed, s.Count, s.Position = true, s.Position.Row/s.Options.Rows+min(s.Position.Row%s.Options.Rows, 1), rowfile.Position{}
		if err := s.rows.Resume(s.Position); err != nil {
			return false, err
		}
	}
	for first := true; s.Emitted < s.Count; first = false {
		if !first && s.shouldPause() {
			return false, nil
		}
		if err := s.emit(); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (s *recordSplitting) open() (err error) {
	if s.rows, err = recordio.Read(s.reader, s.session, s.input); err != nil {
		return err
	}
	schema := schemaDigest(s.rows.Schema())
	if s.begun() && schema == s.Options.Schema {
		return s.rows.Resume(s.Position)
	}
	if s.Emitted > 0 {
		return errReaderChanged
	}
	config, err := s.config.For(s.input)
	if err != nil {
		return err
	}
	s.Options = recordSplitOptions{Rows: config.Int("records_per_split"), Schema: schema}
	if s.Surveyed = false; s.Options.Rows == 0 {
		return errEmptySplit
	}
	return nil
}

var errReaderChanged = errors.New("the reader's settings have changed since a part of this file was split; put them back and retry it")

// survey reads rows and writes them to nowhere, and reports whether it came to the end.
func (s *recordSplitting) survey() (done bool, err error) {
	// A child would make the splits' delivery keys depend on the number of triggers.
	scratch := s.session.Create(nil)
	defer s.session.Remove(scratch)
	for name, value := range s.input.Attributes() {
		scratch.Set(name, value)
	}
	writer, err := s.writer.Create(scratch, io.Discard, s.rows.Schema())
	if err != nil {
		return false, err
	}
	numbering := numberedWriter{writer, s.rows}
	const rowsPerLookAtClock = 256
	for more := true; more; more = !done && !s.shouldPause() {
		copied, err := copyRows(numbering, s.rows, rowsPerLookAtClock)
		if err != nil {
			return false, err
		}
		done = copied < rowsPerLookAtClock
	}
	s.Position = s.rows.Position()
	return done, writer.Close()
}

// numberedWriter names the row that is refused.
type numberedWriter struct {
	record.Writer
	from rowfile.Reader
}

func (w numberedWriter) Write(row record.Row) error {
	if err := w.Writer.Write(row); err != nil {
		return fmt.Errorf("row %d: %w", w.from.Position().Row, err)
	}
	return nil
}

func (s *recordSplitting) emit() error {
	split := s.session.Create(s.input)
	rows, err := s.fill(split)
	if err != nil {
		s.session.Remove(split)
		return err
	}
	s.Position = s.rows.Position()
	s.send(split, rows, "splits")
	return nil
}

func (s *recordSplitting) fill(split *flow.FlowFile) (rows int64, err error) {
	out, err := recordio.Write(s.writer, s.session, split, s.rows.Schema())
	if err != nil {
		return 0, err
	}
	if rows, err = copyRows(out, s.rows, s.Options.Rows); err != nil {
		return 0, err
	}
	asSurveyed := rows == s.Options.Rows
	if s.Emitted == s.Count-1 {
		_, err := s.rows.Read()
		if asSurveyed = rows > 0 && atEnd(err); err != nil && !atEnd(err) {
			return 0, err
		}
	}
	if !asSurveyed {
		return 0, errReaderChanged
	}
	return rows, out.Close()
}
