package mysql

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"strconv"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// infileRefusals are the ways in which servers say that local_infile is off.
var infileRefusals = []uint16{1148, 3948, 4166}

// longValue is the size from which a value is escaped piece by piece.
const longValue = 32 << 10

func (l *loader) loadData(ctx context.Context) error {
	for {
		file := newInfile(l)
		if err := l.sendFile(ctx, file); err != nil || file.rows < l.statementRows {
			return err
		}
	}
}

func newInfile(l *loader) *infile {
	file := &infile{loader: l, formats: make([]format, len(l.types))}
	for i, t := range l.types {
		file.formats[i] = formats[t.name]
	}
	return file
}

func (l *loader) sendFile(ctx context.Context, file *infile) error {
	name := "levada-" + rand.Text()
	gomysql.RegisterReaderHandler(name, func() io.Reader {
		l.link.wire.corked = true
		return file
	})
	defer gomysql.DeregisterReaderHandler(name)
	stored, err := l.link.exec(ctx, l.spellLoadData(name))
	switch {
	case err != nil:
		return err
	case file.refusal != nil:
		return file.refusal
	case !file.ended:
		return dialect.Errorf(dialect.Transient, "the server ended LOAD DATA without reading the rows")
	}
	return l.verify(ctx, int64(file.rows), stored)
}

// spellLoadData declares the stream binary, so that the server takes no bytes
// for a character while it looks for the separators. A column that would not
// read such bytes as UTF-8 gets them through a variable.
func (l *loader) spellLoadData(name string) string {
	var targets, conversions []string
	for i, column := range l.Columns {
		target := quoteName(column.Name)
		if isText := column.Type.Kind == record.String || column.Type.Kind == record.UUID; isText && !takesUTF8Bytes(l.types[i]) {
			variable := "@levada_" + strconv.Itoa(i)
			conversions = append(conversions, target+" = CONVERT("+variable+" USING utf8mb4)")
			target = variable
		}
		targets = append(targets, target)
	}
	sql := "LOAD DATA LOCAL INFILE 'Reader::" + name + "' INTO TABLE " + quoteTable(l.Table) +
		` CHARACTER SET binary FIELDS TERMINATED BY '\t' ESCAPED BY '\\' LINES TERMINATED BY '\n' (` + strings.Join(targets, ", ") + ")"
	if len(conversions) > 0 {
		sql += " SET " + strings.Join(conversions, ", ")
	}
	return sql
}

func takesUTF8Bytes(t columnType) bool {
	return t.isUTF8() && (strings.HasSuffix(t.name, "char") || strings.HasSuffix(t.name, "text"))
}

// format marks the types whose numbers are not spelled as usual.
type format uint8

const (
	plainFormat format = iota
	bitFormat          // big-endian bytes
	yearFormat         // '0' would be 2000
)

var formats = map[string]format{"bit": bitFormat, "year": yearFormat}

// infile spells rows for LOAD DATA. It ends cleanly, between two rows, even when
// it meets a bad one: an error would cost the connection and its transaction.
type infile struct {
	loader  *loader
	formats []format
	buffer  []byte
	// unread is the part of buffer that the driver has not taken.
	unread []byte
	// row is being spelled from column on, after long, the rest of a long value.
	row    record.Row
	column int
	long   []byte

	rows    int
	ended   bool
	refusal error
}

func (f *infile) Read(p []byte) (int, error) {
	if len(f.unread) < len(p) && !f.ended {
		f.buffer = append(f.buffer[:0], f.unread...)
		for len(f.buffer) < len(p) && !f.ended {
			f.advance()
		}
		f.unread = f.buffer
	}
	if len(f.unread) == 0 {
		return 0, io.EOF
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

// advance spells a piece of a long value, or a row up to its next long value.
func (f *infile) advance() {
	out := f.buffer
	if len(f.long) > 0 {
		n := min(len(f.long), longValue)
		f.buffer, f.long = appendEscaped(out, f.long[:n]), f.long[n:]
		return
	}
	if f.row == nil {
		if f.rows < f.loader.statementRows {
			f.row, f.refusal = f.loader.next()
		}
		if f.column, f.ended = 0, f.row == nil; f.ended {
			return
		}
		f.rows++
	}
	for i := f.column; i < len(f.row); i++ {
		if i > 0 {
			out = append(out, '\t')
		}
		switch v := &f.row[i]; {
		case v.Kind == record.Null:
			out = append(out, '\\', 'N')
		case f.formats[i] != plainFormat:
			out = appendFormatted(out, f.formats[i], v)
		case v.Kind == record.Int:
			out = strconv.AppendInt(out, v.Int, 10)
		case v.Kind != record.String && v.Kind != record.Bytes:
			out = appendValue(out, *v)
		case len(v.Bytes) < longValue:
			out = appendEscaped(out, v.Bytes)
		default:
			f.buffer, f.long, f.column = out, v.Bytes, i+1
			return
		}
	}
	f.buffer, f.row = append(out, '\n'), nil
}

func appendFormatted(dst []byte, format format, v *record.Value) []byte {
	if format == bitFormat {
		var raw [8]byte
		n, _ := unsigned(v)
		binary.BigEndian.PutUint64(raw[:], n)
		return appendEscaped(dst, raw[:])
	}
	if v.Int == 0 {
		return append(dst, "0000"...)
	}
	return strconv.AppendInt(dst, v.Int, 10)
}

var escapes = [256]byte{0: '0', '\t': 't', '\n': 'n', '\\': '\\'}

func appendEscaped(dst, text []byte) []byte {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	start := 0
	for i := 0; i < len(text); {
		end := len(text)
		if i+8 <= end {
			// Skip eight bytes at once if none is below 11 and none is a backslash.
			word := binary.LittleEndian.Uint64(text[i:])
			slashes := word ^ '\\'*ones
			if end = i + 8; ((word-11*ones)&^word|(slashes-ones)&^slashes)&highs == 0 {
				i = end
				continue
			}
		}
		for ; i < end; i++ {
			if escape := escapes[text[i]]; escape != 0 {
				dst, start = append(append(dst, text[start:i]...), '\\', escape), i+1
			}
		}
	}
	return append(dst, text[start:]...)
}
