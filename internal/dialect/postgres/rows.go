package postgres

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// Closing a result early keeps the connection if the rest is this small and
// comes this soon.
const (
	drainBytes   = 1 << 20
	drainTimeout = 250 * time.Millisecond
)

var errClosedEarly = &dialect.Error{Cause: dialect.Transient, Err: errors.New("a result was closed before its end")}

// rows is an exchange in progress. It ends, once, in stop.
type rows struct {
	conn   *conn
	link   *link
	schema record.Schema
	plan   []codec
	row    record.Row
	// scratch holds the text of the row's decimals and UUIDs.
	scratch []byte
	// err is what Read returns once the exchange has ended.
	err error
}

func (r *rows) Schema() *record.Schema { return &r.schema }

// start waits until the server has taken up the statement or, if there is no
// result to wait for, has finished it.
func (r *rows) start() error {
	for r.err == nil {
		kind, body, err := r.link.receive()
		if err == nil && kind == msgBound && len(r.plan) > 0 {
			return nil
		}
		r.handle(kind, body, err)
	}
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

func (r *rows) Read() (record.Row, error) {
	for r.err == nil {
		// A large row must be garbage before the next is allocated.
		if r.link.filled == 0 {
			clear(r.row)
		}
		kind, body, err := r.link.receive()
		if err == nil && kind == msgDataRow {
			if r.decode(body) {
				return r.row, nil
			}
			err = errMalformed
		}
		r.handle(kind, body, err)
	}
	return nil, r.err
}

// handle takes whatever is received, other than a row that is wanted.
func (r *rows) handle(kind byte, body []byte, err error) {
	if err == nil {
		err = r.link.watchStatement(kind, body)
	}
	if large, ok := errors.AsType[*oversized](err); ok && large.column < len(r.plan) {
		name := r.schema.Fields[large.column].Name
		err = badValue(name, fmt.Errorf("column %s: %w; leave the column or the row out of the query", name, large))
	}
	switch {
	case err != nil:
		r.stop(r.link.abandon(err))
	case kind == msgError:
		r.stop(r.link.refused(body))
	case kind == msgReady && len(body) == 1:
		r.link.status = body[0]
		r.stop(io.EOF)
	}
}

func (r *rows) stop(err error) {
	r.link.end()
	r.err, r.conn.rows, r.row, r.scratch = err, nil, nil, nil
}

func (r *rows) Close() error {
	if r.err != nil {
		return nil
	}
	_ = r.link.stream.SetReadDeadline(time.Now().Add(drainTimeout))
	for drained := 0; r.err == nil; {
		kind, body, err := r.link.receive()
		if drained += headerSize + len(body); err != nil || drained > drainBytes {
			err = errClosedEarly
		}
		r.handle(kind, body, err)
	}
	_ = r.link.stream.SetReadDeadline(time.Time{})
	r.err = errClosedEarly
	return nil
}

// decode fills the row from a DataRow, or reports that it is malformed. Text
// and bytes stay where the socket put them.
func (r *rows) decode(body []byte) bool {
	if len(body) < 2 || int(bigEndian.Uint16(body)) != len(r.plan) {
		return false
	}
	body = body[2:]
	row, scratch := r.row[:len(r.plan)], r.scratch[:0]
	for i, codec := range r.plan {
		if len(body) < 4 {
			return false
		}
		size := int(int32(bigEndian.Uint32(body)))
		body = body[4:]
		if size < 0 {
			row[i] = record.Value{}
			continue
		}
		if size > len(body) || size < codecs[codec].size {
			return false
		}
		data := body[:size:size]
		body = body[size:]

		switch codec {
		case opaque, verbatim, jsonb:
			row[i] = record.Value{Kind: record.String, Bytes: data}
		case padded:
			for size > 0 && data[size-1] == ' ' {
				size--
			}
			row[i] = record.Value{Kind: record.String, Bytes: data[:size:size]}
		case bytea:
			row[i] = record.Value{Kind: record.Bytes, Bytes: data}
		case boolean:
			row[i] = record.Value{Kind: record.Bool, Int: int64(data[0])}
		case int2:
			row[i] = record.Value{Kind: record.Int, Int: int64(int16(bigEndian.Uint16(data)))}
		case int4:
			row[i] = record.Value{Kind: record.Int, Int: int64(int32(bigEndian.Uint32(data)))}
		case int8:
			row[i] = record.Value{Kind: record.Int, Int: int64(bigEndian.Uint64(data))}
		case float4:
			row[i] = record.Value{Kind: record.Float32, Int: int64(bigEndian.Uint32(data))}
		case float8:
			row[i] = record.Value{Kind: record.Float64, Int: int64(bigEndian.Uint64(data))}
		case numeric:
			if scratch, row[i] = decodeNumeric(scratch, data); row[i].Kind == record.Null {
				return false
			}
		case money:
			start := len(scratch)
			scratch = appendAmount(scratch, int64(bigEndian.Uint64(data)), r.link.moneyScale)
			row[i] = record.Value{Kind: record.Decimal, Bytes: scratch[start:len(scratch):len(scratch)]}
		case uuid:
			start := len(scratch)
			scratch = value.AppendUUID(scratch, data)
			row[i] = record.Value{Kind: record.UUID, Bytes: scratch[start:len(scratch):len(scratch)]}
		case date:
			switch days := int32(bigEndian.Uint32(data)); days {
			case math.MaxInt32:
				row[i] = infinity
			case math.MinInt32:
				row[i] = minusInfinity
			default:
				row[i] = record.Value{Kind: record.Date, Int: int64(days) + epochDays}
			}
		case clock:
			row[i] = endOfDay
			if micros := int64(bigEndian.Uint64(data)); micros < value.Day {
				row[i] = record.Value{Kind: record.Time, Int: micros}
			}
		case timestamp, instant:
			if micros := int64(bigEndian.Uint64(data)); micros > lastSharedMicro || micros == math.MinInt64 {
				row[i] = unusualTimestamp(codecs[codec].kind, micros)
			} else {
				row[i] = record.Value{Kind: codecs[codec].kind, Int: micros + epochMicros}
			}
		}
	}
	r.scratch = scratch
	return true
}
