package database

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/avro"
	"github.com/levada-flow/levada/internal/delivery"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
	"github.com/levada-flow/levada/internal/value"
)

// inputChunk is the flowfile that one trigger of PutDatabaseRecord works on.
type inputChunk struct {
	session *flow.Session
	file    *flow.FlowFile
	table   schema.TableName
	// keyFields are those that name a row in an error.
	keyFields []int

	cursor loadCursor
	// count is the attribute record.count, or -1.
	count  int64
	reader *avro.Reader
	// next is the index of the reader's next row, and moved says that it has
	// been read from since it stood at the cursor.
	next  int64
	moved bool
}

// loadCursor is how far earlier transactions have come. It is stored as JSON.
type loadCursor struct {
	Position avro.Position `json:"position"`
	Batched  bool          `json:"batched"`
	Loaded   int64         `json:"loaded"`
}

func (c *inputChunk) open() (err error) {
	c.count = -1
	if text, found := c.file.Attribute("record.count"); found {
		if c.count, err = strconv.ParseInt(text, 10, 64); err != nil || c.count < 0 {
			return flowFileFault{fmt.Errorf("the attribute record.count is %q, which is not a number of rows", text)}
		}
	}
	if c.reader, err = avro.NewReader(c.session.Read(c.file)); err != nil {
		return err
	}
	if c.file.Cursor() == "" {
		c.cursor.Position = c.reader.Position()
		return nil
	}
	if err := json.Unmarshal([]byte(c.file.Cursor()), &c.cursor); err != nil {
		return flowFileFault{fmt.Errorf("read its cursor: %w", err)}
	}
	c.moved = true
	return nil
}

// rows goes back to the cursor.
func (c *inputChunk) rows() (dialect.RowSource, error) {
	if !c.moved {
		return c, nil
	}
	c.next, c.moved = c.cursor.Position.Row, false
	return c, c.reader.Resume(c.cursor.Position)
}

// Read checks the count, for an Avro file cut between two blocks looks whole.
func (c *inputChunk) Read() (record.Row, error) {
	c.moved = true
	row, err := c.reader.Read()
	if err == nil {
		c.next++
	} else if c.count >= 0 && c.next != c.count && errors.Is(err, io.EOF) {
		err = flowFileFault{fmt.Errorf("the content has %d rows but record.count says %d, so it is truncated or not the one that was counted",
			c.next, c.count)}
	}
	return row, err
}

// readThrough reads on to the row of this index and returns it.
func (c *inputChunk) readThrough(index int64) (row record.Row, err error) {
	for err == nil && c.next <= index {
		row, err = c.Read()
	}
	return row, err
}

// dispose makes the outputs of a transaction that has committed. They depend
// only on the outcome and the content, so a replay makes the same ones.
func (c *inputChunk) dispose(outcome delivery.Outcome) error {
	c.session.Count(outcome.Loaded)
	if len(outcome.Rejects) > 0 || !outcome.Done {
		if _, err := c.rows(); err != nil {
			return err
		}
	}
	for _, reject := range outcome.Rejects {
		if err := c.setAside(reject); err != nil {
			return err
		}
	}
	loaded := c.cursor.Loaded + outcome.Loaded
	if !outcome.Done {
		if _, err := c.readThrough(outcome.End - 1); err != nil {
			return err
		}
		cursor, err := json.Marshal(loadCursor{Position: c.reader.Position(), Batched: outcome.Batched, Loaded: loaded})
		c.file.SetCursor(string(cursor))
		c.session.Keep(c.file)
		return err
	}
	if loaded > 0 || outcome.End == 0 {
		// A clone has a delivery key of its own, so it loads if it is sent here again.
		done := c.session.Clone(c.file)
		forgetOutcome(done)
		done.Set(putLoadedAttribute, strconv.FormatInt(loaded, 10))
		done.Set(putRejectedAttribute, strconv.FormatInt(outcome.End-loaded, 10))
		c.session.Transfer(done, "success")
	}
	c.session.Remove(c.file)
	return nil
}

// setAside sends a rejected row to failure, as it came.
func (c *inputChunk) setAside(reject delivery.Reject) error {
	row, err := c.readThrough(reject.Row)
	if err != nil {
		return err
	}
	file := c.session.Create(c.file)
	c.blame(file, reject, row)
	file.Set("record.count", "1")
	content := c.session.Write(file)
	writer, err := avro.NewWriter(content, c.reader.Schema(), avro.WriterOptions{})
	if err != nil {
		return err
	}
	if err := errors.Join(writer.Write(row), writer.Close(), content.Close()); err != nil {
		return err
	}
	c.session.Transfer(file, "failure")
	return nil
}

// refuse sends the whole flowfile to failure for the sake of one row.
func (c *inputChunk) refuse(reject delivery.Reject) error {
	if _, err := c.rows(); err != nil {
		return err
	}
	row, err := c.readThrough(reject.Row)
	if err != nil {
		return err
	}
	c.blame(c.file, reject, row)
	c.session.Transfer(c.file, "failure")
	return nil
}

// fail sends the whole flowfile to failure.
func (c *inputChunk) fail(cause error) {
	forgetOutcome(c.file)
	c.file.Set(putErrorAttribute, c.wrap(cause).Error())
	c.session.Transfer(c.file, "failure")
}

func (c *inputChunk) blame(file *flow.FlowFile, reject delivery.Reject, row record.Row) {
	// A row that is rejected again keeps its number in the chunk it came in.
	number, again := c.file.Attribute(putRowAttribute)
	if !again || c.count != 1 {
		number = strconv.FormatInt(reject.Row+1, 10)
	}
	forgetOutcome(file)
	file.Set(putRowAttribute, number)
	place := "row " + number
	if key := c.keyOf(row); key != "" {
		file.Set(putKeyAttribute, key)
		place += " (" + key + ")"
	}
	if reject.Column != "" {
		file.Set(putColumnAttribute, reject.Column)
		place += ": column " + reject.Column
	}
	file.Set(putErrorAttribute, c.wrap(fmt.Errorf("%s: %s", place, reject.Reason)).Error())
}

func (c *inputChunk) keyOf(row record.Row) string {
	var parts []string
	for _, field := range c.keyFields {
		format := "%s=%.100s"
		if row[field].Kind == record.String {
			format = "%s=%.100q"
		}
		parts = append(parts, fmt.Sprintf(format, c.reader.Schema().Fields[field].Name, value.AppendText(nil, row[field])))
	}
	return strings.Join(parts, ", ")
}

// wrap names the table and the chunk's range in an error.
func (c *inputChunk) wrap(err error) error {
	what := strings.TrimSpace("load " + c.table.String())
	if keys, _ := c.file.Attribute("generatetablefetch.range"); keys != "" {
		what += " (" + keys + ")"
	}
	return fmt.Errorf("%s: %w", what, err)
}

// forgetOutcome removes what an earlier load has said about the flowfile.
func forgetOutcome(file *flow.FlowFile) {
	for _, name := range [...]string{
		putErrorAttribute, putColumnAttribute, putRowAttribute, putKeyAttribute, putLoadedAttribute, putRejectedAttribute,
	} {
		file.Unset(name)
	}
}
