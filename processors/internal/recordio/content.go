package recordio

import (
	"fmt"
	"io"
	"strconv"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// CountAttribute holds the number of rows in a flowfile. A processor that replaces
// content must set it or unset it.
const CountAttribute = "record.count"

// Input is the rows of a flowfile.
type Input struct {
	rowfile.Reader
	content io.Closer
	// expected is the attribute record.count, or -1.
	expected int64
}

// Read opens a flowfile's rows.
func Read(service ReaderService, session *flow.Session, file *flow.FlowFile) (*Input, error) {
	in := &Input{expected: -1}
	if text, found := file.Attribute(CountAttribute); found {
		var err error
		if in.expected, err = strconv.ParseInt(text, 10, 64); err != nil || in.expected < 0 {
			return nil, fmt.Errorf("the attribute record.count is %q, which is not a number of rows", text)
		}
	}
	content := session.Read(file)
	reader, err := service.Open(file, content)
	if err != nil {
		_ = content.Close()
		return nil, err
	}
	in.Reader, in.content = reader, content
	return in, nil
}

// Read checks the count, for a file cut between two blocks or lines looks whole.
func (in *Input) Read() (record.Row, error) {
	row, err := in.Reader.Read()
	if err == io.EOF && in.expected >= 0 && in.Position().Row != in.expected { //nolint:errorlint // an error that wraps EOF is a fault
		err = fmt.Errorf("the content has %d rows but record.count says %d, so it is truncated or not the one that was counted",
			in.Position().Row, in.expected)
	}
	return row, err
}

// Close frees the content's buffer, which would otherwise last as long as the session.
func (in *Input) Close() { _ = in.content.Close() }

// Output writes rows as a flowfile's new content. After an error, remove the flowfile.
type Output struct {
	// Rows counts those written.
	Rows    int64
	writer  record.Writer
	content *flow.ContentWriter
	file    *flow.FlowFile
}

// Write starts a flowfile's rows.
func Write(service WriterService, session *flow.Session, file *flow.FlowFile, schema *record.Schema) (*Output, error) {
	content := session.Write(file)
	writer, err := service.Create(file, content, schema)
	if err != nil {
		return nil, err
	}
	return &Output{writer: writer, content: content, file: file}, nil
}

// Write keeps no reference to the row.
func (out *Output) Write(row record.Row) error {
	out.Rows++
	if err := out.writer.Write(row); err != nil {
		return fmt.Errorf("row %d: %w", out.Rows, err)
	}
	return nil
}

// Close gives the flowfile its content and its record.count.
func (out *Output) Close() error {
	if err := out.writer.Close(); err != nil {
		return err
	}
	out.file.Set(CountAttribute, strconv.FormatInt(out.Rows, 10))
	return out.content.Close()
}
