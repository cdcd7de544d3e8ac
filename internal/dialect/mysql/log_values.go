package mysql

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"strconv"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

func (d *rowDecoder) decodeValue(c *loggedColumn) record.Value {
	kind := c.decoder.kind
	switch c.code {
	case protocol.MYSQL_TYPE_FLOAT, protocol.MYSQL_TYPE_DOUBLE:
		return record.Value{Kind: kind, Int: int64(d.little(c.size))}
	case protocol.MYSQL_TYPE_NEWDECIMAL:
		return d.spell(kind, appendDecimal(d.spelled, &d.cursor, c.size, c.scale))
	case protocol.MYSQL_TYPE_BIT:
		return d.keep(c.decoder.fromBits(d.take((c.size + 7) / 8)))
	case protocol.MYSQL_TYPE_YEAR:
		year := int64(d.little(1))
		if c.twoDigitYear {
			year %= 100
		} else if year != 0 {
			year += 1900
		}
		return value.Int(year)
	case protocol.MYSQL_TYPE_DATE:
		date := d.little(3)
		return d.keep(c.decoder.fromCalendar([]byte{byte(date >> 9), byte(date >> 17), byte(date >> 5 & 15), byte(date & 31)}))
	case protocol.MYSQL_TYPE_TIMESTAMP2:
		seconds, fraction := int64(d.big(4)), (c.scale+1)/2
		if micros := seconds*value.Second + int64(d.big(fraction))*microsPerUnit[fraction]; micros != 0 {
			return record.Value{Kind: record.Instant, Int: micros}
		}
		return d.keep(c.decoder.fromCalendar(nil))
	case protocol.MYSQL_TYPE_DATETIME2:
		calendar := calendarOf(d.packedTime(5, c.scale))
		return d.keep(c.decoder.fromCalendar(calendar[:]))
	case protocol.MYSQL_TYPE_TIME2:
		clock := clockOf(d.packedTime(3, c.scale))
		return d.keep(c.decoder.fromClock(clock[:]))
	case protocol.MYSQL_TYPE_ENUM:
		// Number 0 is the server's mark for an invalid value.
		if n := d.little(c.size); n > 0 && n <= uint64(len(c.members)) {
			return record.Value{Kind: kind, Bytes: c.members[n-1]}
		}
		return record.Value{Kind: kind, Bytes: []byte{}}
	case protocol.MYSQL_TYPE_SET:
		return d.spell(kind, appendSet(d.spelled, d.little(c.size), c.members))
	case protocol.MYSQL_TYPE_JSON:
		text, ok := appendJSON(d.spelled, d.take(int(d.little(c.size))))
		d.short = d.short || !ok
		return d.spell(kind, text)
	case protocol.MYSQL_TYPE_GEOMETRY, protocol.MYSQL_TYPE_VECTOR:
		return record.Value{Kind: kind, Bytes: d.take(int(d.little(c.size)))}
	case protocol.MYSQL_TYPE_BLOB:
		return d.decodeText(c, c.size)
	case protocol.MYSQL_TYPE_VARCHAR, protocol.MYSQL_TYPE_STRING:
		return d.decodeText(c, min(2, 1+c.size>>8))
	}
	n := d.little(c.size)
	if kind == record.Decimal {
		return d.spell(kind, strconv.AppendUint(d.spelled, n, 10))
	}
	if unused := 64 - 8*c.size; !c.unsigned {
		return value.Int(int64(n) << unused >> unused)
	}
	return value.Int(int64(n))
}

// spell makes a value of what has been appended to d.spelled.
func (d *rowDecoder) spell(kind record.Kind, appended []byte) record.Value {
	text := appended[len(d.spelled):len(appended):len(appended)]
	d.spelled = appended
	return record.Value{Kind: kind, Bytes: text}
}

// keep copies a value out of its column's decoder, which the row's other image will use.
func (d *rowDecoder) keep(v record.Value) record.Value {
	if v.Bytes == nil {
		return v
	}
	return d.spell(v.Kind, append(d.spelled, v.Bytes...))
}

func (d *rowDecoder) decodeText(c *loggedColumn, lengthBytes int) record.Value {
	v := record.Value{Kind: c.decoder.kind, Bytes: d.take(int(d.little(lengthBytes)))}
	if c.compressed && len(v.Bytes) > 0 {
		if v.Bytes[0] == 0 { // it was not worth compressing
			v.Bytes = v.Bytes[1:]
		} else {
			plain, err := d.inflate(d.spelled, v.Bytes)
			v, d.short = d.spell(v.Kind, plain), d.short || err != nil
		}
	}
	if !c.charset.verbatim {
		v = d.spell(v.Kind, c.charset.appendUTF8(d.spelled, v.Bytes))
	}
	if c.code != protocol.MYSQL_TYPE_STRING {
		return v
	}
	if c.charset.name != binaryCharset {
		v.Bytes = bytes.TrimRight(v.Bytes, " ")
		return v
	}
	// The log leaves out the zeros at the end.
	if missing := c.size - len(v.Bytes); missing > 0 {
		v = d.spell(v.Kind, append(append(d.spelled, v.Bytes...), make([]byte, missing)...))
	}
	switch c.typeName {
	case "uuid":
		return d.spell(v.Kind, value.AppendUUID(d.spelled, v.Bytes))
	case "inet4":
		return d.spell(v.Kind, netip.AddrFrom4([4]byte(v.Bytes)).AppendTo(d.spelled))
	case "inet6":
		return d.spell(v.Kind, appendInet6(d.spelled, v.Bytes))
	}
	return v
}

// appendInet6 differs from the standard as MariaDB does: it shortens even a single
// zero, and gives an address whose first six groups are zero an IPv4 ending.
func appendInet6(dst, address []byte) []byte {
	const groups = 8
	group := func(i int) uint64 { return uint64(binary.BigEndian.Uint16(address[2*i:])) }
	gap, gapSize := -1, 0
	for i, run := 0, 0; i < groups; i++ {
		if run++; group(i) != 0 {
			run = 0
		} else if run > gapSize {
			gap, gapSize = i+1-run, run
		}
	}
	for i := 0; i < groups; i++ {
		switch {
		case i == gap:
			if dst = append(dst, ':'); i == 0 {
				dst = append(dst, ':')
			}
			i += gapSize - 1
		case i == 6 && gap == 0 && (gapSize == 6 || gapSize == 5 && group(5) == 0xffff):
			return netip.AddrFrom4([4]byte(address[12:])).AppendTo(dst)
		default:
			if dst = strconv.AppendUint(dst, group(i), 16); i < groups-1 {
				dst = append(dst, ':')
			}
		}
	}
	return dst
}

func appendSet(dst []byte, chosen uint64, members [][]byte) []byte {
	for start := len(dst); chosen != 0; chosen &= chosen - 1 {
		if i := bits.TrailingZeros64(chosen); i < len(members) {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = append(dst, members[i]...)
		}
	}
	return dst
}

// microsPerUnit is by the bytes of a fraction.
var microsPerUnit = [...]int64{0, 10000, 100, 1}

// packedTime reads a signed number of whole and fractional bytes, which is stored with its
// top bit inverted. It returns the server's packed form: microseconds in the low 24 bits.
func (c *cursor) packedTime(whole, scale int) int64 {
	fraction := (scale + 1) / 2
	n, sign := int64(c.big(whole+fraction)-1<<(8*(whole+fraction)-1)), int64(1)
	if n < 0 {
		n, sign = -n, -1
	}
	return sign * (n>>(8*fraction)<<24 | n&(1<<(8*fraction)-1)*microsPerUnit[fraction])
}

// calendarOf gives a packed date and time as decoder.fromCalendar takes it.
func calendarOf(packed int64) (b [11]byte) {
	months := packed >> 46
	binary.LittleEndian.PutUint16(b[:], uint16(months/13))
	b[2], b[3], b[4], b[5], b[6] = byte(months%13), byte(packed>>41&31), byte(packed>>36&31), byte(packed>>30&63), byte(packed>>24&63)
	binary.LittleEndian.PutUint32(b[7:], uint32(packed&(1<<24-1)))
	return b
}

// clockOf gives a packed time as decoder.fromClock takes it.
func clockOf(packed int64) (b [12]byte) {
	if packed < 0 {
		b[0], packed = 1, -packed
	}
	hours := packed >> 36 & 1023
	b[1], b[5], b[6], b[7] = byte(hours/24), byte(hours%24), byte(packed>>30&63), byte(packed>>24&63)
	binary.LittleEndian.PutUint32(b[8:], uint32(packed&(1<<24-1)))
	return b
}

// groupBytes is by the digits of a group, of which a full one has nine.
var groupBytes = [...]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

// appendDecimal reads groups of digits, counted outwards from the point. The first bit
// is set in a positive number, and a negative one has all its bits inverted.
func appendDecimal(dst []byte, c *cursor, precision, scale int) []byte {
	const full = 9
	if len(c.rest) == 0 {
		c.short = true
		return dst
	}
	negative, first := c.rest[0]&0x80 == 0, true
	group := func(digits int) {
		size := groupBytes[digits]
		n := c.big(size)
		if first {
			n, first = n^0x80<<(8*(size-1)), false
		}
		if negative {
			n ^= 1<<(8*size) - 1
		}
		dst = append(dst, "000000000"[:digits]...)
		for i := 1; i <= digits; i, n = i+1, n/10 {
			dst[len(dst)-i] += byte(n % 10)
		}
	}
	if negative {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = append(dst, '0')
	for left := precision - scale; left > 0; left -= (left-1)%full + 1 {
		group((left-1)%full + 1)
	}
	zeros := 0
	for start+zeros < len(dst)-1 && dst[start+zeros] == '0' {
		zeros++
	}
	if dst = append(dst[:start], dst[start+zeros:]...); scale > 0 {
		dst = append(dst, '.')
	}
	for left := scale; left > 0; left -= full {
		group(min(left, full))
	}
	return dst
}
