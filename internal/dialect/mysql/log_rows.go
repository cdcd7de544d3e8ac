package mysql

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/change"
)

const tableIDBytes = 6

// The flags of a rows event.
const (
	endsStatement      = 1 << 0
	noForeignKeyChecks = 1 << 1
	// logsCascades is set by a MySQL that carries out foreign keys above its storage engines.
	logsCascades = 1 << 4
)

// rowsLayout is what the type of a rows event says.
type rowsLayout struct {
	operation                        change.Operation
	extraData, compressed, partially bool
}

func rowsLayoutOf(kind replication.EventType) (rowsLayout, bool) {
	// Each family has a type for insert, update and delete, in that order.
	switch {
	case kind >= replication.WRITE_ROWS_EVENTv1 && kind <= replication.DELETE_ROWS_EVENTv1:
		return rowsLayout{operation: change.Operation(kind - replication.WRITE_ROWS_EVENTv1)}, true
	case kind >= replication.WRITE_ROWS_EVENTv2 && kind <= replication.DELETE_ROWS_EVENTv2:
		return rowsLayout{operation: change.Operation(kind - replication.WRITE_ROWS_EVENTv2), extraData: true}, true
	case kind >= replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1 && kind <= replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1:
		return rowsLayout{operation: change.Operation(kind - replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1), compressed: true}, true
	}
	return rowsLayout{operation: change.Update, extraData: true, partially: true}, kind == replication.PARTIAL_UPDATE_ROWS_EVENT
}

// rowImages are the rows of one event.
type rowImages struct {
	table     *streamTable
	layout    *tableLayout
	operation change.Operation
	cascades  bool
	data      []byte
}

func (r *logReader) readRows(kind rowsLayout) (err error) {
	c := cursor{rest: r.body}
	table, known := r.mapped[c.little(tableIDBytes)]
	flags := c.little(2)
	if flags&endsStatement != 0 {
		clear(r.mapped)
	}
	if !known {
		return errMalformed
	}
	if table == nil || table.replaced {
		return nil
	}
	if kind.extraData {
		c.take(int(c.little(2)) - 2)
	}
	count := c.count()
	whole := allSet(c.take((count+7)/8), count)
	if kind.operation == change.Update {
		whole = allSet(c.take((count+7)/8), count) && whole
	}
	switch layout := table.layout; {
	case c.short || layout == nil:
		return errMalformed
	case layout.unreadable != "":
		return r.announce(change.Replace, table, aside(layout.unreadable))
	case count != len(layout.columns):
		return errMalformed
	case !whole:
		return r.announce(change.Replace, table, aside("a session logged rows in part; it needs binlog_row_image = FULL"))
	case kind.partially:
		return r.announce(change.Replace, table, aside("a session logged JSON in part; it needs binlog_row_value_options = ''"))
	}
	images := rowImages{table: table, layout: table.layout, operation: kind.operation, data: c.rest,
		cascades: kind.operation != change.Insert && flags&noForeignKeyChecks == 0 && (r.server.mariaDB || flags&logsCascades == 0)}
	if kind.compressed {
		if r.rows.inflated, err = r.rows.inflate(emptied(r.rows.inflated), c.rest); err != nil {
			return err
		}
		images.data = r.rows.inflated
	}
	if held := r.transaction.held; held != nil {
		held.add(images, maxHeldBytes-r.prepared.size)
		return nil
	}
	return r.emitRows(images)
}

// aside stands where a statement would, for a Replace that has none.
func aside(reason string) string { return "/* " + reason + " */" }

func allSet(bitmap []byte, count int) bool {
	for i, b := range bitmap {
		if wanted := byte(1<<min(8, count-8*i) - 1); b&wanted != wanted {
			return false
		}
	}
	return true
}

func (r *logReader) emitRows(images rowImages) (err error) {
	r.tables.touch(images.table)
	d := &r.rows
	for d.cursor = (cursor{rest: images.data}); len(d.rest) > 0; {
		d.spelled = emptied(d.spelled)
		r.change = change.Change{Operation: images.operation, Table: images.layout.table, Cascades: images.cascades}
		if images.operation != change.Insert {
			d.before, err = d.decodeRow(images.layout, d.before)
			r.change.Before = d.before
		}
		if err == nil && images.operation != change.Delete {
			d.after, err = d.decodeRow(images.layout, d.after)
			r.change.After = d.after
		}
		if err != nil {
			return fmt.Errorf("table %s, transaction %s: %w", images.layout.table.Name, r.transaction.gtid, err)
		}
		if err := r.emit(); err != nil {
			return err
		}
	}
	return nil
}

// rowDecoder reads row images. A value points into the event where it can, and otherwise into spelled.
type rowDecoder struct {
	cursor
	inflater
	before, after     record.Row
	spelled, inflated []byte
}

func (d *rowDecoder) decodeRow(layout *tableLayout, row record.Row) (record.Row, error) {
	row = row[:0]
	nulls := d.take((len(layout.columns) + 7) / 8)
	for i := 0; i < len(layout.columns) && !d.short; i++ {
		column := &layout.columns[i]
		var v record.Value
		if nulls[i/8]&(1<<(i%8)) == 0 {
			v = d.decodeValue(column)
		}
		if len(v.Bytes) > dialect.MaxValueBytes {
			return row, badValue(column.name, tooLargeToMove(column.name))
		}
		if !column.hidden {
			row = append(row, v)
		}
	}
	if d.short {
		return row, errMalformed
	}
	return row, nil
}
