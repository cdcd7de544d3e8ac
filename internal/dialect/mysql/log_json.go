package mysql

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// jsonPrinter spells MySQL's binary JSON exactly as the server does.
type jsonPrinter struct {
	text      []byte
	malformed bool
}

// maxJSONDepth is well beyond the server's own limit.
const maxJSONDepth = 1000

func appendJSON(dst, document []byte) ([]byte, bool) {
	if len(document) == 0 { // what a NOT NULL column gets for want of a value
		return append(dst, "null"...), true
	}
	p := jsonPrinter{text: dst}
	p.value(document[0], document[1:], 0)
	return p.text, !p.malformed
}

var jsonLiterals = [...]string{"null", "true", "false"}

func (p *jsonPrinter) value(kind byte, data []byte, depth int) {
	c := cursor{rest: data}
	switch kind {
	case replication.JSONB_SMALL_OBJECT, replication.JSONB_LARGE_OBJECT:
		p.container(data, "{}", 2+2*int(kind-replication.JSONB_SMALL_OBJECT), depth)
	case replication.JSONB_SMALL_ARRAY, replication.JSONB_LARGE_ARRAY:
		p.container(data, "[]", 2+2*int(kind-replication.JSONB_SMALL_ARRAY), depth)
	case replication.JSONB_LITERAL:
		p.text = append(p.text, jsonLiterals[c.little(1)%uint64(len(jsonLiterals))]...)
	case replication.JSONB_INT16:
		p.text = strconv.AppendInt(p.text, int64(int16(c.little(2))), 10)
	case replication.JSONB_INT32:
		p.text = strconv.AppendInt(p.text, int64(int32(c.little(4))), 10)
	case replication.JSONB_INT64:
		p.text = strconv.AppendInt(p.text, int64(c.little(8)), 10)
	case replication.JSONB_UINT16:
		p.text = strconv.AppendUint(p.text, c.little(2), 10)
	case replication.JSONB_UINT32:
		p.text = strconv.AppendUint(p.text, c.little(4), 10)
	case replication.JSONB_UINT64:
		p.text = strconv.AppendUint(p.text, c.little(8), 10)
	case replication.JSONB_DOUBLE:
		p.double(math.Float64frombits(c.little(8)))
	case replication.JSONB_STRING:
		p.quote(c.varying())
	case replication.JSONB_OPAQUE:
		p.opaque(byte(c.little(1)), c.varying())
	default:
		c.short = true
	}
	p.malformed = p.malformed || c.short
}

// varying reads bytes whose length comes first, seven bits at a time.
func (c *cursor) varying() []byte {
	length, size := binary.Uvarint(c.rest)
	c.short = c.short || size <= 0
	c.take(size)
	return c.take(int(length))
}

// container reads a count, a size, an entry for each key and one for each value. An
// entry has an offset of the given width or, if it fits there, the value itself.
func (p *jsonPrinter) container(data []byte, brackets string, width, depth int) {
	values := cursor{rest: data}
	count := int(values.little(width))
	values.take(width)
	var keys cursor
	if brackets == "{}" {
		keys.rest = values.take(count * (width + 2))
	}
	at := func(offset uint64) []byte { return data[min(offset, uint64(len(data))):] }
	p.text = append(p.text, brackets[0])
	for i := 0; i < count && !p.malformed; i++ {
		if i > 0 {
			p.text = append(p.text, ", "...)
		}
		var key cursor
		if brackets == "{}" {
			key.rest = at(keys.little(width))
			p.quote(key.take(int(keys.little(2))))
			p.text = append(p.text, ": "...)
		}
		kind, entry := byte(values.little(1)), values.take(width)
		if p.malformed = values.short || key.short || depth > maxJSONDepth; p.malformed {
			return
		}
		inline := kind == replication.JSONB_LITERAL || kind == replication.JSONB_INT16 || kind == replication.JSONB_UINT16 ||
			width == 4 && (kind == replication.JSONB_INT32 || kind == replication.JSONB_UINT32)
		if !inline {
			entry = at(protocol.FixedLengthInt(entry))
		}
		p.value(kind, entry, depth+1)
	}
	p.text, p.malformed = append(p.text, brackets[1]), p.malformed || values.short
}

var jsonEscapes = [...]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '"': '"', '\\': '\\', 0xff: 0}

func (p *jsonPrinter) quote(text []byte) {
	const hex = "0123456789abcdef"
	p.text = append(p.text, '"')
	for _, b := range text {
		switch {
		case jsonEscapes[b] != 0:
			p.text = append(p.text, '\\', jsonEscapes[b])
		case b < ' ':
			p.text = append(p.text, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		default:
			p.text = append(p.text, b)
		}
	}
	p.text = append(p.text, '"')
}

// double uses an exponent beyond fifteen places either way, unless there is a fraction to show.
func (p *jsonPrinter) double(x float64) {
	const places = 15
	var buffer [32]byte
	digits, power, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], x, 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	_, fraction, _ := bytes.Cut(digits, []byte("."))
	if exponent < -places || exponent >= places && len(fraction) <= exponent {
		p.text = strconv.AppendInt(append(append(p.text, digits...), 'e'), int64(exponent), 10)
	} else if p.text = strconv.AppendFloat(p.text, x, 'f', -1, 64); len(fraction) <= exponent {
		p.text = append(p.text, ".0"...)
	}
}

// opaque is a value of an SQL type that JSON lacks.
func (p *jsonPrinter) opaque(code byte, data []byte) {
	c, d := cursor{rest: data}, decoder{scale: 6}
	switch code {
	case protocol.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := int(c.little(1)), int(c.little(1))
		p.text = appendDecimal(p.text, &c, precision, scale)
	case protocol.MYSQL_TYPE_DATE, protocol.MYSQL_TYPE_DATETIME, protocol.MYSQL_TYPE_TIMESTAMP:
		b := calendarOf(int64(c.little(8)))
		if p.text = fmt.Appendf(p.text, `"%04d-%02d-%02d`, binary.LittleEndian.Uint16(b[:]), b[2], b[3]); code != protocol.MYSQL_TYPE_DATE {
			p.text = d.appendClock(append(p.text, ' '), int64(b[4]), b[5], b[6], binary.LittleEndian.Uint32(b[7:]))
		}
		p.text = append(p.text, '"')
	case protocol.MYSQL_TYPE_TIME:
		b := clockOf(int64(c.little(8)))
		if p.text = append(p.text, '"'); b[0] != 0 {
			p.text = append(p.text, '-')
		}
		p.text = append(d.appendClock(p.text, 24*int64(b[1])+int64(b[5]), b[6], b[7], binary.LittleEndian.Uint32(b[8:])), '"')
	case protocol.MYSQL_TYPE_VAR_STRING:
		p.quote(data)
	default:
		const lineBytes = 57
		p.text = fmt.Appendf(p.text, `"base64:type%d:`, code)
		for ; len(data) > lineBytes; data = data[lineBytes:] {
			p.text = append(base64.StdEncoding.AppendEncode(p.text, data[:lineBytes]), `\n`...)
		}
		p.text = append(base64.StdEncoding.AppendEncode(p.text, data), '"')
	}
	p.malformed = p.malformed || c.short
}
