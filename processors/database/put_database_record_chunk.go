package database

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

// inputChunk is the flowfile that one trigger of PutDatabaseRecord works on.
type inputChunk struct {
	session *flow.Session
	file    *flow.FlowFile
	table   schema.TableName
	// plan is nil until the table has been described.
	plan *delivery.Plan
	// keyFields are those that name a row in an error.
	keyFields []int

	cursor    loadCursor
	cursorErr error
	// advisers find the rules that a bad row needs, by the name of a column.
	advisers map[string]*rules.Mender
	// count is the attribute record.count, or -1.
	count  int64
	reader *recordio.Input
	// next is the index of the reader's next row, and moved says that it has
	// been read from since it stood at the cursor.
	next  int64
	moved bool
	// entered says that the ledger has an entry for what this trigger did.
	entered bool
	// digest, if it is not nil, gives the migration.RowAttribute of a row that is set aside.
	digest func(migration.Attributed, *record.Schema, record.Row) string
}

// loadCursor is how far earlier transactions have come. It is stored as JSON.
type loadCursor struct {
	Position rowfile.Position `json:"position"`
	Batched  bool             `json:"batched"`
	Loaded   int64            `json:"loaded"`
	// Generation is the load of the table that they belong to.
	Generation string `json:"generation,omitempty"`
}

func newInputChunk(session *flow.Session, file *flow.FlowFile) *inputChunk {
	c := &inputChunk{session: session, file: file, count: -1}
	text, _ := file.Attribute("record.count")
	if count, err := strconv.ParseInt(text, 10, 64); err == nil && count >= 0 {
		c.count = count
	}
	if saved := file.Cursor(); saved != "" {
		c.cursorErr = json.Unmarshal([]byte(saved), &c.cursor)
	}
	if generation, _ := file.Attribute(migration.GenerationAttribute); generation != c.cursor.Generation {
		c.cursor = loadCursor{Generation: generation}
	}
	return c
}

// deliveryKey differs for each load of the table, so that rows which are sent again
// after it was emptied are no replay.
func (c *inputChunk) deliveryKey() string {
	if c.cursor.Generation == "" {
		return c.file.DeliveryKey()
	}
	return delivery.Digest(c.file.DeliveryKey(), c.cursor.Generation)
}

func (c *inputChunk) open(format recordio.ReaderService) (err error) {
	if c.reader, err = readRecords(format, c.session, c.file); err != nil {
		return flowFileFault{err}
	}
	if c.cursorErr != nil {
		return flowFileFault{fmt.Errorf("read its cursor: %w", c.cursorErr)}
	}
	if c.moved = c.cursor.Position.Row > 0; !c.moved {
		c.cursor.Position = c.reader.Position()
	}
	return nil
}

// close frees the content's buffer, which would otherwise last as long as the session.
func (c *inputChunk) close() {
	if c.reader != nil {
		c.reader.Close()
		c.reader, c.next = nil, 0
	}
}

// isEmpty looks for a first row, unless the count or the cursor tells of one.
func (c *inputChunk) isEmpty() (bool, error) {
	if c.count > 0 || c.moved {
		return false, nil
	}
	_, err := c.Read()
	if err == io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		return true, nil
	}
	return false, err
}

// rows goes back to the cursor.
func (c *inputChunk) rows() (dialect.RowSource, error) {
	if !c.moved {
		return c, nil
	}
	c.next, c.moved = c.cursor.Position.Row, false
	if err := c.reader.Resume(c.cursor.Position); err != nil {
		return nil, flowFileFault{err}
	}
	return c, nil
}

// Read blames the flowfile for every error of its reader.
func (c *inputChunk) Read() (record.Row, error) {
	c.moved = true
	row, err := c.reader.Read()
	if err == nil {
		c.next++
	} else if err != io.EOF { //nolint:errorlint // an error that wraps EOF is a fault
		err = flowFileFault{err}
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
		cursor, err := json.Marshal(loadCursor{Position: c.reader.Position(), Batched: outcome.Batched, Loaded: loaded, Generation: c.cursor.Generation})
		c.file.SetCursor(string(cursor))
		c.file.Unset(putSetAsideAttribute)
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

// setAside sends a rejected row to failure, as it came. It is Avro whatever the
// input was, since that holds any value and the queue commands show it.
func (c *inputChunk) setAside(reject delivery.Reject) error {
	row, err := c.readThrough(reject.Row)
	if err != nil {
		return err
	}
	file := c.session.Create(c.file)
	c.blame(file, reject, row)
	file.Set("record.count", "1")
	file.Set(putSetAsideAttribute, "1")
	file.Set(putFormatAttribute, "avro")
	file.Set("mime.type", avro.MimeType)
	if c.digest != nil {
		if digest := c.digest(c.file, c.reader.Schema(), row); digest != "" {
			file.Set(migration.RowAttribute, digest)
		}
	}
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

// refuse blames the whole flowfile for the sake of one row.
func (c *inputChunk) refuse(reject delivery.Reject) error {
	if _, err := c.rows(); err != nil {
		return err
	}
	row, err := c.readThrough(reject.Row)
	if err != nil {
		return err
	}
	c.blame(c.file, reject, row)
	return nil
}

// fail blames the whole flowfile.
func (c *inputChunk) fail(cause error) {
	forgetOutcome(c.file)
	c.file.Set(putErrorAttribute, briefly(c.wrap(cause)))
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
		reject.Reason = strings.TrimPrefix(reject.Reason, "column "+reject.Column+": ")
	}
	file.Set(putErrorAttribute, c.wrap(fmt.Errorf("%s: %s%s", place, reject.Reason, cmp.Or(c.advise(reject, row), c.adviseOnSpelling(reject, row)))).Error())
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
	if keys, _ := c.file.Attribute(rangeAttribute); keys != "" {
		what += " (" + keys + ")"
	}
	return fmt.Errorf("%s: %w", what, err)
}

// forgetOutcome removes what an earlier load has said about the flowfile.
func forgetOutcome(file *flow.FlowFile) {
	for _, name := range [...]string{
		putErrorAttribute, putColumnAttribute, putRowAttribute, putKeyAttribute, putLoadedAttribute, putRejectedAttribute,
		putSetAsideAttribute,
	} {
		file.Unset(name)
	}
}
