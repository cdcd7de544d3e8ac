package jsonfile

import (
	"bufio"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// WriteOptions are the settings of a writer.
type WriteOptions struct {
	// Lines writes an object on each line, not an array. It excludes Pretty.
	Lines, Pretty bool
	SuppressNulls bool
	// PlainNumbers writes no exponents.
	PlainNumbers bool
	Spelling     cell.Spelling
	// Compression is "gzip", "zstd" or anything else for none. Level is gzip's.
	Compression string
	Level       int
}

// Writer writes rows. A row that is refused leaves nothing behind.
type Writer struct {
	WriteOptions
	out        *bufio.Writer
	compressor io.WriteCloser
	fields     []record.Field
	keys       [][]byte
	// plain spells a number with no exponent.
	plain                *schema.Fitter
	line, text, indented []byte
	started              bool
}

// NewWriter starts a file of such rows.
func NewWriter(out io.Writer, rows *record.Schema, options WriteOptions) (_ *Writer, err error) {
	if err := cell.CheckNames(rows.Fields); err != nil {
		return nil, err
	}
	w := &Writer{WriteOptions: options, fields: rows.Fields, plain: schema.NewFitter(schema.Column{Type: schema.Type{Kind: record.Decimal}})}
	for _, field := range rows.Fields {
		key, err := jsontext.AppendQuote(nil, field.Name)
		if err != nil {
			return nil, fmt.Errorf("the name %.60q is not valid UTF-8", field.Name)
		}
		w.keys = append(w.keys, append(key, ':'))
	}
	switch options.Compression {
	case "gzip":
		w.compressor, err = gzip.NewWriterLevel(out, options.Level)
	case "zstd":
		// With no goroutines, a writer that is dropped after an error leaks nothing.
		w.compressor, err = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
	if w.compressor != nil {
		out = w.compressor
	}
	w.out = bufio.NewWriterSize(out, readBytes)
	return w, err
}

var indented = []jsontext.Options{jsontext.PreserveRawStrings(true), jsontext.WithIndentPrefix("  "), jsontext.WithIndent("  ")}

// Write adds a row, or refuses it with an error that names the column.
func (w *Writer) Write(row record.Row) (err error) {
	if len(row) != len(w.fields) {
		return fmt.Errorf("a row has %d values for %d columns", len(row), len(w.fields))
	}
	line := append(w.line[:0], '{')
	for i, v := range row {
		if v.Kind == record.Null && w.SuppressNulls {
			continue
		}
		if len(line) > 1 {
			line = append(line, ',')
		}
		if line, err = w.appendValue(append(line, w.keys[i]...), &w.fields[i], v); err != nil {
			return fmt.Errorf("column %s: %w", w.fields[i].Name, err)
		}
	}
	line = append(line, '}')
	if w.Lines {
		w.line = append(line, '\n')
		_, err = w.out.Write(w.line)
		return err
	}
	w.line = line
	before := "[\n  "
	if w.started {
		before = ",\n  "
	}
	if !w.Pretty {
		before = before[:1]
	} else if w.indented, err = jsontext.AppendFormat(w.indented[:0], line, indented...); err != nil {
		return err
	} else {
		line = w.indented
	}
	w.started = true
	_, _ = w.out.WriteString(before) // the error sticks
	_, err = w.out.Write(line)
	return err
}

// Close ends the file. It does not close the underlying stream.
func (w *Writer) Close() error {
	switch {
	case w.Lines:
	case !w.started:
		_, _ = w.out.WriteString("[]")
	case w.Pretty:
		_, _ = w.out.WriteString("\n]\n")
	default:
		_ = w.out.WriteByte(']')
	}
	if err := w.out.Flush(); err != nil || w.compressor == nil {
		return err
	}
	return w.compressor.Close()
}

func (w *Writer) appendValue(line []byte, field *record.Field, v record.Value) (_ []byte, err error) {
	switch {
	case v.Kind == record.Null:
		return append(line, "null"...), nil
	case v.Kind == record.Bool || v.Kind == record.Int:
		return value.AppendText(line, v), nil
	case v.Kind == record.String && rowfile.HoldsJSON(*field):
		return appendCompact(line, v.Bytes)
	}
	if w.text, err = w.Spelling.Append(w.text[:0], v, field.Kind); err != nil {
		return nil, err
	}
	text := w.text
	isNumber := w.Spelling.IsNumber(v.Kind)
	if isNumber && cell.IsPlainNumber(text) {
		return append(line, text...), nil
	}
	if isNumber || v.Kind == record.String && field.Kind == record.Decimal && !cell.IsPlainNumber(text) {
		raw := jsontext.Value(text)
		if _, ok := value.ParseNumber(text); ok && raw.IsValid() && !w.PlainNumbers {
			return append(line, text...), nil
		}
		// JSON has no room for a leading zero either. NaN and the infinities go on, to be strings.
		if plain := (record.Value{Kind: record.String, Bytes: text}); (isNumber || raw.IsValid()) && w.plain.Fit(&plain) == nil {
			return append(line, plain.Bytes...), nil
		}
	}
	if v.Kind == record.String && cell.LooksLikeBytes(text) {
		// The same string to any other reader, and to ours not bytes.
		return append(append(append(line, `"\u005c`...), text[1:]...), '"'), nil
	}
	if line, err = jsontext.AppendQuote(line, text); err != nil {
		return nil, fmt.Errorf("%.40q is not valid UTF-8", text)
	}
	return line, nil
}
