package avro

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/levada-flow/levada/flow/record"
)

// BatchReader yields the changes of a batch.
type BatchReader struct {
	file    container
	changes int64
	change  Change
	// before and after have room for a row of the widest table.
	before, after record.Row
	err           error
}

// NewBatchReader reads the header of the batch that fills the stream.
func NewBatchReader(file io.ReadSeeker) (*BatchReader, error) {
	c, err := openContainer(file)
	if err != nil {
		return nil, err
	}
	changes, err := strconv.ParseInt(string(c.metadata[changesKey]), 10, 64)
	if err != nil || !c.plan.batch {
		return nil, malformed("this is not a batch of changes as a capture writes it")
	}
	widest := 0
	for _, table := range c.plan.tables {
		widest = max(widest, len(table.Fields))
	}
	c.metadata, c.decoder.data = nil, takeBuffer()
	return &BatchReader{file: c, changes: changes, before: make(record.Row, widest), after: make(record.Row, widest)}, nil
}

// Read returns the next change, which is valid until the next call. Its strings and Table last.
func (r *BatchReader) Read() (*Change, error) {
	if r.err != nil {
		return nil, r.err
	}
	if r.file.left == 0 {
		clear(r.before) // they would keep a large block alive
		clear(r.after)
	}
	if r.err = r.file.next(r.decode); r.err == nil && r.file.row <= r.changes {
		return &r.change, nil
	}
	if r.err == nil || errors.Is(r.err, io.EOF) && r.file.row != r.changes {
		r.err = malformed("the batch states %d changes, but %d were found", r.changes, r.file.row)
	}
	returnBuffer(r.file.decoder.data)
	r.file.decoder = decoder{}
	return nil, r.err
}

func (r *BatchReader) decode() {
	d, c, p := &r.file.decoder, &r.change, r.file.plan
	c.Operation = uint8(d.bounded(p.fields[0]))
	label, place := d.take(d.long()), d.long()
	if place < 0 || place >= int64(len(p.tables)) || string(label) != p.tables[place].label {
		d.fail(fmt.Errorf("the header has no layout %d of table %.80q", place, label))
		return
	}
	c.Table = &p.tables[place].Table
	if position := d.take(d.long()); string(position) != c.Position {
		c.Position = string(position)
	}
	c.Transaction, c.Time = d.long(), d.long()
	c.Cascades = d.value(p.fields[6]).Int == 1
	c.Statement = string(d.value(p.fields[7]).Bytes)
	c.Before = r.decodeRow(place, r.before)
	c.After = r.decodeRow(place, r.after)
}

func (r *BatchReader) decodeRow(place int64, values record.Row) record.Row {
	d, table := &r.file.decoder, r.file.plan.tables[place]
	switch branch := d.long(); branch {
	case 0:
	case place + 1:
		d.row(table.row.children, table.Fields, values)
		return values[:len(table.Fields):len(table.Fields)]
	default:
		d.fail(fmt.Errorf("a change to layout %d has a row of layout %d", place, branch-1))
	}
	return nil
}
