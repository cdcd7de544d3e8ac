package postgres

import (
	"fmt"
	"slices"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

const (
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
	binaryNull    = "\xff\xff\xff\xff"
	jsonbVersion  = 1

	copyBufferSize = 4 * copyBatch
)

// encoder turns rows into CopyData messages. A message may end anywhere, so a
// large value passes through the buffer in pieces and costs no memory.
type encoder struct {
	target *target
	plan   []step
	binary bool
	// ordinal, if not empty, names a last column that numbers the rows from 1.
	ordinal string

	// out starts with room for a message's header.
	out     []byte
	send    func(message []byte) error
	sendErr error
	rows    int64
}

// step encodes one column.
type step struct {
	column int
	codec  codec
	kind   record.Kind
	// fraction is the most digits after a point that the server keeps of an
	// opaque value, or -1 if it rounds none.
	fraction int
	sawNull  bool
}

// newEncoder plans a COPY of the given columns of each row.
func newEncoder(t *target, columns []int, ordinal string) *encoder {
	e := &encoder{target: t, ordinal: ordinal}
	for _, column := range columns {
		info := t.types[column]
		e.plan = append(e.plan, step{column: column, codec: info.codec, kind: codecs[info.codec].kind, fraction: info.keptDigits()})
	}
	e.binary = !slices.ContainsFunc(e.plan, func(s step) bool { return s.codec == opaque })
	return e
}

// statement returns what follows the table in the COPY statement.
func (e *encoder) statement() string {
	columns := make([]int, len(e.plan))
	for i, s := range e.plan {
		columns[i] = s.column
	}
	list := e.target.list("", columns)
	if e.ordinal != "" {
		list += ", " + e.ordinal
	}
	if e.binary {
		return " (" + list + ") FROM STDIN (FORMAT binary)"
	}
	return " (" + list + ") FROM STDIN"
}

func (e *encoder) start(buffer []byte, send func([]byte) error) {
	e.out, e.send = slices.Grow(buffer[:0], copyBufferSize)[:headerSize], send
	if e.binary {
		e.out = append(e.out, binaryHeader...)
	}
}

func (e *encoder) finish() {
	if e.binary {
		e.out = append(e.out, binaryTrailer...)
	}
	e.out = e.flush(e.out)
}

// spareBuffer returns the buffer for reuse, unless it has grown.
func (e *encoder) spareBuffer() []byte {
	if cap(e.out) > copyBufferSize {
		return nil
	}
	return e.out
}

func (e *encoder) flush(out []byte) []byte {
	if e.sendErr == nil && len(out) > headerSize {
		out[0] = msgCopyData
		bigEndian.PutUint32(out[1:], uint32(len(out)-1))
		e.sendErr = e.send(out)
	}
	return out[:headerSize]
}

func (e *encoder) encode(row record.Row) (err error) {
	e.rows++
	if len(row) != len(e.target.Columns) {
		return dialect.Errorf(dialect.BadStatement, "a row has %d values for %d columns", len(row), len(e.target.Columns))
	}
	if e.binary {
		err = e.encodeBinary(row)
	} else {
		err = e.encodeText(row)
	}
	if err == nil && len(e.out) >= copyBatch {
		e.out = e.flush(e.out)
	}
	return err
}

func (e *encoder) encodeBinary(row record.Row) error {
	fields := len(e.plan)
	if e.ordinal != "" {
		fields++
	}
	out := bigEndian.AppendUint16(e.out, uint16(fields))
	for i := range e.plan {
		s := &e.plan[i]
		v := &row[s.column]
		fits := true
		if v.Kind != s.kind {
			if v.Kind == record.Null {
				out, s.sawNull = append(out, binaryNull...), true
			} else if out, fits = e.appendSpecial(out, s, v); !fits {
				return e.refuse(s, v)
			}
			continue
		}
		switch s.codec {
		case verbatim, padded, bytea, jsonb:
			if s.codec == jsonb {
				out = append(bigEndian.AppendUint32(out, uint32(len(v.Bytes)+1)), jsonbVersion)
			} else {
				out = bigEndian.AppendUint32(out, uint32(len(v.Bytes)))
			}
			if len(out)+len(v.Bytes) <= 2*copyBatch {
				out = append(out, v.Bytes...)
			} else if fits = len(v.Bytes) <= dialect.MaxValueBytes; fits {
				out = e.appendPieces(out, v.Bytes, func(out, piece []byte) []byte { return append(out, piece...) })
			}
		case boolean:
			out = append(out, 0, 0, 0, 1, byte(v.Int))
		case int2:
			out, fits = append(out, 0, 0, 0, 2, byte(v.Int>>8), byte(v.Int)), v.Int == int64(int16(v.Int))
		case int4:
			out, fits = append32(out, int32(v.Int)), v.Int == int64(int32(v.Int))
		case float4:
			out = append32(out, int32(v.Int))
		case int8, float8, clock:
			out = append64(out, v.Int)
		case numeric:
			out, fits = appendNumeric(out, v.Bytes)
		case money:
			out, fits = appendSpecial(out, money, e.target.types[s.column].modifier, v.Bytes)
		case date:
			out, fits = append32(out, int32(v.Int-epochDays)), firstDay <= v.Int && v.Int <= lastDay
		case timestamp, instant:
			out, fits = append64(out, v.Int-epochMicros), firstMicro <= v.Int
		case uuid:
			out = value.AppendUUIDBytes(append(out, 0, 0, 0, 16), v.Bytes)
		}
		if !fits {
			return e.refuse(s, v)
		}
	}
	if e.ordinal != "" {
		out = append64(out, e.rows)
	}
	e.out = out
	return nil
}

func (e *encoder) appendSpecial(out []byte, s *step, v *record.Value) ([]byte, bool) {
	if v.Kind != record.String {
		return out, false
	}
	return appendSpecial(out, s.codec, e.target.types[s.column].modifier, v.Bytes)
}

// appendPieces encodes data a batch at a time, sending as it goes.
func (e *encoder) appendPieces(out, data []byte, encode func(out, piece []byte) []byte) []byte {
	for len(data) > 0 && e.sendErr == nil {
		if len(out) >= copyBatch {
			out = e.flush(out)
		}
		size := min(len(data), copyBatch)
		out, data = encode(out, data[:size]), data[size:]
	}
	return out
}

func (e *encoder) refuse(s *step, v *record.Value) error {
	column := e.target.Columns[s.column]
	switch {
	case len(v.Bytes) > dialect.MaxValueBytes:
		return badValue(column.Name, &oversized{size: len(v.Bytes)})
	case len(v.Bytes) > maxErrorPart || v.Kind == record.Bytes || v.Kind == record.Unchanged:
		return badValue(column.Name, fmt.Errorf("%s cannot hold this %s value exactly", column.Type.SQL, v.Kind))
	}
	return badValue(column.Name, fmt.Errorf("%s cannot hold %q exactly", column.Type.SQL, value.AppendText(nil, *v)))
}

// append32 appends a value of four bytes after its size.
func append32(dst []byte, n int32) []byte {
	return bigEndian.AppendUint64(dst, 4<<32|uint64(uint32(n)))
}

// append64 appends a value of eight bytes after its size.
func append64(dst []byte, n int64) []byte {
	return bigEndian.AppendUint64(bigEndian.AppendUint32(dst, 8), uint64(n))
}
