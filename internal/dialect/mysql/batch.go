package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

const (
	maxPlaceholders = 65535
	maxBatchBytes   = 1 << 20
	// cellBytes is more than a parameter takes in a packet besides its own bytes.
	cellBytes = 40
)

// batcher loads by prepared statements of many rows each.
type batcher struct {
	*loader
	shape shape
	// maxRows and maxBytes bound a batch. A row beyond maxBytes goes alone.
	maxRows, maxBytes int

	// cells holds the rows of the batch one after another, and their bytes are in arena.
	cells []driver.Value
	arena []byte
	size  int
	args  []driver.Value

	stmt     driverStmt
	stmtRows int
}

func (l *loader) loadBatches(ctx context.Context) error {
	shape, err := l.shape(ctx)
	if err != nil || shape.spell == nil {
		return l.skipRows(err)
	}
	b := &batcher{loader: l, shape: shape, maxBytes: min(maxBatchBytes, l.link.server.maxPacket/2) / shape.copies}
	// The statement's text must fit a packet too.
	parameters := max(len(shape.order(1)), len(shape.order(2))-len(shape.order(1)))
	text := min(l.link.server.maxPacket, driverPacket) / len(shape.spell(2))
	if shape.census != nil {
		parameters, text = 2*parameters, text/2
	}
	b.maxRows = max(1, min(shape.maxRows, l.statementRows, maxPlaceholders/parameters, text))
	defer b.closeStatement()
	for {
		row, err := l.next()
		if err != nil || l.sourceErr != nil {
			return err
		}
		if row == nil {
			return b.flush(ctx)
		}
		if err := b.add(ctx, row); err != nil {
			return err
		}
	}
}

// skipRows reads the rows of a load that has nothing to do, unless it has failed.
func (l *loader) skipRows(err error) error {
	for row := (record.Row{}); err == nil && row != nil; {
		row, err = l.next()
	}
	return err
}

func (b *batcher) add(ctx context.Context, row record.Row) error {
	size, largest := 0, 0
	for i, v := range row {
		if size += cellBytes + len(v.Bytes); len(v.Bytes) > len(row[largest].Bytes) {
			largest = i
		}
	}
	if size > b.link.server.maxPacket-packetSlack {
		return b.refuse(largest, rowTooLarge(size, b.link.server.maxPacket))
	}
	if b.size+size > b.maxBytes {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	alone := size > b.maxBytes // and so sent while its bytes are still valid
	for i, v := range row {
		if len(v.Bytes) > 0 && !alone {
			b.arena = append(b.arena, v.Bytes...)
			v.Bytes = b.arena[len(b.arena)-len(v.Bytes):]
		}
		if v.Kind == record.Decimal && b.types[i].name != "decimal" {
			n, _ := unsigned(&v)
			b.cells = append(b.cells, n)
		} else {
			b.cells = append(b.cells, bindValue(v))
		}
	}
	if b.size += size; alone || len(b.cells) == b.maxRows*len(row) {
		return b.flush(ctx)
	}
	return nil
}

func (b *batcher) flush(ctx context.Context) error {
	if len(b.cells) == 0 {
		return nil
	}
	send := b.send
	if b.Statement == dialect.DeleteOne {
		send = b.deleteEach
	}
	err := send(ctx, b.cells)
	if b.Statement == dialect.Update && dialect.CauseOf(err) == dialect.Duplicate && len(b.cells) > len(b.Columns) {
		// The server picks its own order, and a row may need a unique value that an earlier one gives up.
		for row := range slices.Chunk(b.cells, len(b.Columns)) {
			if err = b.send(ctx, row); err != nil {
				break
			}
		}
	}
	clear(b.cells)
	clear(b.args)
	b.cells, b.arena, b.size = b.cells[:0], b.arena[:0], 0
	return err
}

func (b *batcher) send(ctx context.Context, cells []driver.Value) error {
	rows := len(cells) / len(b.Columns)
	b.args = b.args[:0]
	for _, cell := range b.shape.order(rows) {
		b.args = append(b.args, cells[cell])
	}
	var matched int64
	err := b.link.call(ctx, func() (err error) {
		if b.stmtRows != rows {
			b.closeStatement()
			if b.stmt, err = b.link.prepare(b.shape.spell(rows), len(b.args)); err != nil {
				return err
			}
			b.stmtRows = rows
		}
		b.link.wire.corked = true
		matched, err = rowsMatched(b.stmt.Exec(b.args))
		return err
	})
	if err != nil {
		return b.blame(err)
	}
	b.matched += matched
	return b.verify(ctx, int64(rows), matched)
}

// collationClashes arise when a value has a character that its column lacks.
var collationClashes = []uint16{1267, 1270, 1271, 3988}

// blame finds the bad data in errors that would otherwise be the statement's.
func (b *batcher) blame(err error) error {
	switch {
	case hasNumber(err, errSubqueryRows) && (b.Statement == dialect.Upsert || b.Statement == dialect.InsertIgnore):
		return dialect.Errorf(dialect.Duplicate, "duplicate entry: a row with another key has the same value in a unique index of %s", b.Table)
	case hasNumber(err, collationClashes...):
		return dialect.Errorf(dialect.BadData, "a value has a character that its column's character set lacks: %w", err)
	}
	return err
}

func (b *batcher) closeStatement() {
	if b.stmt != nil {
		_ = b.stmt.Close()
	}
	b.stmt, b.stmtRows = nil, 0
}

func rowTooLarge(size, maxPacket int) error {
	return fmt.Errorf("its row of %d bytes does not fit the server's max_allowed_packet of %d; raise that setting", size, maxPacket)
}
