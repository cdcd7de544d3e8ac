package records

import (
	"context"
	"time"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/engine/loan"
	"github.com/levada-flow/levada/processors/internal/recordio"
	"github.com/levada-flow/levada/processors/internal/trigger"
)

func init() { specs = append(specs, convertRecordSpec) }

const (
	convertError    = "record.error.message"
	childDifference = "The result is a child of the input, so it has another uuid."
)

var convertRecordSpec = flow.ProcessorSpec{
	Type:        "ConvertRecord",
	Summary:     "Writes the rows of a flowfile in another format.",
	Description: "A value that the new format cannot hold exactly fails the whole flowfile.",
	Example:     "record_reader: csv\nrecord_writer: avro_out",
	NiFi: flow.NiFi{
		Types:       []string{"ConvertRecord"},
		Differences: []string{childDifference},
	},
	Properties: []flow.Property{
		recordio.ReaderProperty(), recordio.WriterProperty(),
		{
			Name: "include_zero_record_flowfiles", Aliases: []string{"Include Zero Record FlowFiles"}, Type: flow.Boolean, Default: "true",
			Description: "Whether an input with no rows goes on. If not, it is dropped.",
		},
	},
	Relationships: []flow.Relationship{
		{Name: "success", Description: "The same rows in the new format."},
		{Name: "failure", Role: flow.Failure, Description: "An input that cannot be read or written, unchanged."},
	},
	Attributes: []flow.Attribute{
		{Name: "record.count", Description: "The number of rows. On input, a count that the content does not match fails the flowfile."},
		{Name: "mime.type", Description: "The media type of the new format."},
		{Name: convertError, Description: "Why an input went to failure."},
	},
	Portable: loan.Always[flow.Config],
	New: func(config flow.Config) (flow.Processor, error) {
		writer := recordio.WriterOf(config)
		return converter{
			reader: recordio.ReaderOf(config), dropEmpty: !config.Bool("include_zero_record_flowfiles"),
			writerFor: func(*recordio.Input) (recordio.WriterService, error) { return writer, nil },
		}, nil
	},
}

type converter struct {
	reader recordio.ReaderService
	// writerFor leaves the input at its start.
	writerFor func(*recordio.Input) (recordio.WriterService, error)
	dropEmpty bool
}

func (p converter) Trigger(_ context.Context, session *flow.Session) error {
	deadline := time.Now().Add(trigger.Time)
	for input := session.Get(); input != nil; input = session.Get() {
		input.Unset(convertError)
		output := session.Create(input)
		rows, err := p.convert(session, input, output)
		switch {
		case err != nil:
			session.Remove(output)
			input.Set(convertError, briefReason(err))
			session.Transfer(input, "failure")
		case rows == 0 && p.dropEmpty:
			session.Remove(output)
			session.Remove(input)
		default:
			session.Count(rows)
			session.Transfer(output, "success")
			session.Remove(input)
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return nil
}

func (p converter) convert(session *flow.Session, input, output *flow.FlowFile) (rows int64, err error) {
	in, err := recordio.Read(p.reader, session, input)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	writer, err := p.writerFor(in)
	if err != nil {
		return 0, err
	}
	out, err := recordio.Write(writer, session, output, in.Schema())
	if err != nil {
		return 0, err
	}
	if _, err := copyRows(out, in, allRows); err != nil {
		return 0, err
	}
	return out.Rows, out.Close()
}
