package records

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/flowtest"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

func TestSplitRecord(t *testing.T) {
	r := pickyRunner(t, splitRecordSpec, texts{"Records Per Split": "${size}"})
	r.Enqueue(fileOfInts(t, 1, 2, 3, 4, 5), texts{"size": "2", "filename": "odd", splitRecordError: "old"})
	r.Enqueue(fileOfInts(t, 6, 7), texts{"size": "1"})
	r.Enqueue(fileOfInts(t), texts{"size": "1"})
	r.Enqueue(fileOfInts(t, 1, 2, unwritable), texts{"size": "1", "why": "row 3: unwritable"})
	r.Enqueue(fileOfInts(t, 1, 2), texts{"size": "1", "record.count": "3", "why": "truncated"})
	r.Enqueue(fileOfInts(t, 1), texts{"size": "0", "why": "cannot be empty"})
	r.Enqueue(fileOfInts(t, 1), texts{"why": "records_per_split"})
	r.Run()
	same(t, "splits", firstColumns(t, r.Output("splits")), []string{"1 2", "3 4", "5", "6", "7"})
	a := r.Output("splits")[1].Attributes
	same(t, "attributes", []string{a["fragment.index"], a["fragment.count"], a["segment.original.filename"], a["mime.type"], a[splitRecordError]},
		[]string{"1", "3", "odd", "picky", ""})
	same(t, "the original's identifier", r.Output("original")[0].Attributes["fragment.identifier"], a["fragment.identifier"])
	same(t, "originals and completions", []int{len(r.Output("original")), len(r.Output("complete"))}, []int{3, 7})
	failuresMention(t, r, splitRecordError, 4)
}

// stepwiseSplitter commits after each step, and calls after at the end of each trigger.
func stepwiseSplitter(t *testing.T, size string, after func(*splitRecord) error) *flowtest.Runner {
	spec := splitRecordSpec
	spec.New = func(config flow.Config) (flow.Processor, error) {
		p := &splitRecord{config: config, reader: recordio.ReaderOf(config), writer: recordio.WriterOf(config)}
		return triggerFunc(func(ctx context.Context, session *flow.Session) error {
			return errors.Join(p.Trigger(ctx, session), after(p))
		}), nil
	}
	return pickyRunner(t, spec, texts{"records_per_split": size})
}

func TestSplitRecordResumesAfterRollbacksAndRestarts(t *testing.T) {
	triggers := 0
	r := stepwiseSplitter(t, "300", func(*splitRecord) error {
		switch triggers++; {
		case triggers%5 == 0:
			return flow.Fatal(errors.New("crash"))
		case triggers%2 == 0:
			return errors.New("transient")
		}
		return nil
	})
	r.Enqueue(numbered(t, 1000, "snappy"), nil)
	var splits []flowtest.File
	runs := 0
	for err := errors.New("not yet"); err != nil; runs++ {
		err = r.TryRun()
		splits = append(splits, r.Output("splits")...)
	}
	same(t, "sizes", sizesOf(t, splits, 1000), []int{300, 300, 300, 100})
	if runs < 2 {
		t.Error("it was never interrupted")
	}
}

// renamingReader is a reader with other settings.
type renamingReader struct{ recordio.ReaderService }

func (r renamingReader) Open(file *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	reader, err := r.ReaderService.Open(file, content)
	if err == nil {
		*reader.Schema() = record.Schema{Name: "other", Fields: slices.Clone(reader.Schema().Fields)}
	}
	return reader, err
}

func TestSplitRecordStopsIfItsReaderChangesInMidFile(t *testing.T) {
	r := stepwiseSplitter(t, "1", func(p *splitRecord) error {
		p.reader = renamingReader{p.reader}
		return nil
	})
	r.Enqueue(fileOfInts(t, 1, 2, 3), texts{"why": "put them back"})
	r.Run()
	same(t, "splits", firstColumns(t, r.Output("splits")), []string{"1"})
	failuresMention(t, r, splitRecordError, 1)
}
