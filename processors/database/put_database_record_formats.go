package database

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/avro"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
	"github.com/levada-flow/levada/processors/internal/recordio"
)

// plainAvro is the reader where a flow names none.
type plainAvro struct{}

func (plainAvro) Close() error { return nil }

func (plainAvro) Open(_ *flow.FlowFile, content io.ReadSeeker) (rowfile.Reader, error) {
	return avro.NewReader(content)
}

// readRecords opens a flowfile with a reader, which may be nil.
func readRecords(format recordio.ReaderService, session *flow.Session, file *flow.FlowFile) (*recordio.Input, error) {
	if format == nil || isRejectedRow(session, file) {
		format = plainAvro{}
	}
	return recordio.Read(format, session, file)
}

// isRejectedRow looks at the content too, for the attribute outlives a conversion.
func isRejectedRow(session *flow.Session, file *flow.FlowFile) bool {
	if _, marked := file.Attribute(putFormatAttribute); !marked {
		return false
	}
	content := session.Read(file)
	defer content.Close()
	_, err := avro.NewReader(content)
	return err == nil
}

var binaryDecoders = map[string]func(dst, text []byte) ([]byte, error){
	"hexadecimal": hex.AppendDecode, "base64": base64.StdEncoding.AppendDecode,
}

// spellingOf returns how a reader of text spells dates and numbers, and nil for another.
func spellingOf(config flow.Config) *cell.Spelling {
	if reader, ok := recordio.ReaderOf(config).(interface{ Spelling() cell.Spelling }); ok {
		return new(reader.Spelling())
	}
	return nil
}

// interpreter returns nil if the field's values need none for the column.
func (m *matcher) interpreter(field record.Field, to schema.Type) schema.Interpreter {
	if m.spelling != nil {
		if interpreter := m.spelling.Interpreter(field, to); interpreter != nil {
			return interpreter
		}
	}
	format := m.config.Text("binary_string_format")
	decode := binaryDecoders[format]
	if decode == nil || to.Kind != record.Bytes {
		return schema.NewInterpreter(schema.Type{Kind: field.Kind, SQL: field.SQLType}, to)
	}
	buffer := []byte{}
	return func(v *record.Value) error {
		if v.Kind != record.String {
			return nil
		}
		decoded, err := decode(buffer[:0], v.Bytes)
		if err != nil {
			return fmt.Errorf("text %.40q is not %s, as binary_string_format says", v.Bytes, format)
		}
		buffer, *v = decoded, record.Value{Kind: record.Bytes, Bytes: decoded}
		return nil
	}
}

// adviseOnSpelling names the reader's setting for a date or a number that a file
// spells in a way of its own.
func (c *inputChunk) adviseOnSpelling(reject delivery.Reject, row record.Row) string {
	i := slices.IndexFunc(c.plan.Load.Columns, func(column schema.Column) bool { return column.Name == reject.Column })
	if i < 0 || strings.Contains(reject.Reason, "decimal_separator") || c.reader.Schema().Fields[c.plan.Fields[i]].SQLType != "" {
		return ""
	}
	v := row[c.plan.Fields[i]]
	kind := c.plan.Load.Columns[i].Type.Kind
	if v.Kind == record.Int && record.Date <= kind && kind <= record.Instant {
		v = value.Text(string(value.AppendText(nil, v)))
	}
	if v.Kind != record.String || !bytes.ContainsAny(v.Bytes, "0123456789") {
		return ""
	}
	_, isDate := value.Parse(record.Date, v.Bytes)
	_, isMoment := value.MomentOf(record.Instant, v)
	_, isTime := value.MomentOf(record.Time, v)
	switch {
	case isDate || isMoment || isTime:
	case kind == record.Date:
		return "; if the file spells dates this way, set date_format on its reader"
	case kind == record.Time:
		return "; if the file spells times this way, set time_format on its reader"
	case kind == record.Timestamp || kind == record.Instant:
		return "; if the file spells timestamps this way, set timestamp_format on its reader"
	case record.Int <= kind && kind <= record.Decimal && bytes.ContainsRune(v.Bytes, ','):
		return "; set thousands_separator on the reader if the comma groups digits, or decimal_separator if it parts off a fraction"
	}
	return ""
}
