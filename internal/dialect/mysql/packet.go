package mysql

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// The driver's Next allocates for every value, and spells each date as text, which
// took a third of our time. So the rows of a prepared statement are decoded here,
// from its packets. Framing, TLS, errors and the end of the result stay the driver's.

//go:linkname readRowPacket github.com/go-sql-driver/mysql.(*mysqlRows).readRowPacket
func readRowPacket(rows unsafe.Pointer, binary bool) ([]byte, error)

// packetsOf returns what readRowPacket takes.
func packetsOf(result driverRows) unsafe.Pointer {
	return reflect.ValueOf(result).Elem().FieldByName("mysqlRows").Addr().UnsafePointer()
}

// fixedSizes are in bytes. A value of any other type has its length before it.
var fixedSizes = map[string]int{"tinyint": 1, "smallint": 2, "year": 2, "mediumint": 4, "int": 4, "float": 4, "bigint": 8, "double": 8}

// decodePacket fills a row, or reports that the packet is malformed. Text and
// bytes stay where the driver put them.
func decodePacket(packet []byte, decoders []decoder, row record.Row) bool {
	// A bit for each column that is NULL follows the first byte and two unused bits.
	const firstBit = 8 + 2
	start := (firstBit + len(decoders) + 7) / 8
	if len(packet) < start {
		return false
	}
	rest := packet[start:]
	for i := range decoders {
		d, v := &decoders[i], &row[i]
		if bit := uint(firstBit + i); packet[bit/8]&(1<<(bit%8)) != 0 {
			*v = record.Value{}
			continue
		}
		size := uint64(d.size)
		if size == 0 {
			if size, rest = cutLength(rest); rest == nil {
				return false
			}
		}
		if size > uint64(len(rest)) {
			return false
		}
		data := rest[:size:size]
		rest = rest[size:]
		switch {
		case d.size > 0:
			d.fromFixed(data, v)
		case d.kind == record.String || d.kind == record.Bytes:
			v.Kind, v.Int, v.Bytes = d.kind, 0, data
		case d.kind == record.Time:
			*v = d.fromClock(data)
		case d.kind == record.Date || d.kind == record.Timestamp || d.kind == record.Instant:
			*v = d.fromCalendar(data)
		default:
			*v = d.fromBytes(data)
		}
	}
	return len(rest) == 0
}

// cutLength reads a length-encoded integer. The rest is nil if there is none.
func cutLength(data []byte) (length uint64, rest []byte) {
	switch {
	case len(data) > 0 && data[0] < 0xfb:
		return uint64(data[0]), data[1:]
	case len(data) > 2 && data[0] == 0xfc:
		return uint64(binary.LittleEndian.Uint16(data[1:])), data[3:]
	case len(data) > 3 && data[0] == 0xfd:
		return uint64(binary.LittleEndian.Uint32(data) >> 8), data[4:]
	case len(data) > 8 && data[0] == 0xfe:
		return binary.LittleEndian.Uint64(data[1:]), data[9:]
	}
	return 0, nil
}

func (d *decoder) fromFixed(data []byte, v *record.Value) {
	var bits uint64
	switch len(data) {
	case 8:
		bits = binary.LittleEndian.Uint64(data)
	case 4:
		bits = uint64(binary.LittleEndian.Uint32(data))
	case 2:
		bits = uint64(binary.LittleEndian.Uint16(data))
	default:
		bits = uint64(data[0])
	}
	v.Kind, v.Int, v.Bytes = d.kind, int64(bits), nil
	if d.kind == record.Decimal {
		v.Int, v.Bytes = 0, strconv.AppendUint(d.digits[:0], bits, 10)
	} else if unused := 64 - 8*len(data); d.kind == record.Int && !d.unsigned {
		v.Int = v.Int << unused >> unused
	}
}

// fromCalendar reads the year (2 bytes), month, day, hour, minute, second and
// microseconds (4), of which the server leaves out the zeros at the end.
func (d *decoder) fromCalendar(data []byte) record.Value {
	var b [11]byte
	copy(b[:], data)
	year, month, day := int(binary.LittleEndian.Uint16(b[:])), int(b[2]), int(b[3])
	micros := binary.LittleEndian.Uint32(b[7:])
	if value.IsDate(year, month, day) {
		days := value.Days(year, month, day)
		if d.kind == record.Date {
			return record.Value{Kind: record.Date, Int: days}
		}
		// The session's zone is UTC.
		return record.Value{Kind: d.kind, Int: days*value.Day + microsOf(int64(b[4]), b[5], b[6], micros)}
	}
	text := fmt.Appendf(d.digits[:0], "%04d-%02d-%02d", year, month, day)
	if d.kind != record.Date {
		text = d.appendClock(append(text, ' '), int64(b[4]), b[5], b[6], micros)
	}
	return record.Value{Kind: record.String, Bytes: text}
}

// fromClock reads the sign, days (4 bytes), hour, minute, second and microseconds (4).
func (d *decoder) fromClock(data []byte) record.Value {
	var b [12]byte
	copy(b[:], data)
	hours, micros := 24*int64(binary.LittleEndian.Uint32(b[1:]))+int64(b[5]), binary.LittleEndian.Uint32(b[8:])
	text := d.digits[:0]
	if b[0] != 0 {
		text = append(text, '-')
	} else if hours < 24 {
		return record.Value{Kind: record.Time, Int: microsOf(hours, b[6], b[7], micros)}
	}
	return record.Value{Kind: record.String, Bytes: d.appendClock(text, hours, b[6], b[7], micros)}
}

func microsOf(hours int64, minute, second byte, micros uint32) int64 {
	return (hours*3600+int64(minute)*60+int64(second))*value.Second + int64(micros)
}

// appendClock spells a time as the server does: with as many digits as its column has.
func (d *decoder) appendClock(dst []byte, hours int64, minute, second byte, micros uint32) []byte {
	const allDigits = 6
	dst = fmt.Appendf(dst, "%02d:%02d:%02d.%06d", hours, minute, second, micros)
	switch {
	case 0 < d.scale && d.scale <= allDigits:
		return dst[:len(dst)-allDigits+d.scale]
	case micros == 0:
		return dst[:len(dst)-allDigits-1]
	}
	return dst
}
