// Package jsonfile reads and writes rows as JSON: an array of objects, or a run of
// them. Numbers keep their digits, and a nested value is its JSON text.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// MimeType is the media type of a file.
const MimeType = "application/json"

// ReadOptions are the settings of a reader, which its messages name as JsonTreeReader does.
type ReadOptions struct {
	// Field is the name whose value holds the rows. If it is empty, the file does.
	Field string
	// Target is the schema, or nil to infer one.
	Target   *cell.Target
	Spelling cell.Spelling
	// MaxRow bounds the bytes of a row.
	MaxRow int64
}

const (
	// maxRowDepth is how deep rows may lie: a Position has a bit for each level.
	maxRowDepth = 50
	readBytes   = 32 << 10
)

// walker goes from row to row, and through the members of each.
type walker struct {
	options ReadOptions
	file    io.ReadSeeker
	in      meter
	decoder *jsontext.Decoder
	// base is the offset in the file of the decoder's first byte.
	base int64
	// inArray says that the decoder is in an array of rows.
	inArray bool
	// fieldDepth is where Field was found, or 0.
	fieldDepth int
	row        int64
	name       []byte
}

var errTooLong = errors.New("too long")

// meter fails once the decoder, which would buffer any amount, wants more than a row may have.
type meter struct {
	io.Reader
	read, limit int64
}

func (m *meter) Read(p []byte) (int, error) {
	if m.read > m.limit {
		return 0, errTooLong
	}
	n, err := m.Reader.Read(p[:min(len(p), readBytes)])
	m.read += int64(n)
	return n, err
}

// Position is the place of the next row. Offset is a byte of the file. Block has, below a
// leading 1, a bit for each open object (1) or array (0). Skip is 1 in an array of rows.
func (w *walker) Position() rowfile.Position {
	p := rowfile.Position{Block: 1, Offset: w.offset(), Row: w.row}
	for level := 1; level <= w.decoder.StackDepth(); level++ {
		p.Block <<= 1
		if kind, _ := w.decoder.StackIndex(level); kind == '{' {
			p.Block |= 1
		}
	}
	if w.inArray {
		p.Skip = 1
	}
	return p
}

func (w *walker) offset() int64 { return w.base + w.decoder.InputOffset() }

// seek brings a new decoder to the same depth by feeding it a made-up start.
func (w *walker) seek(p rowfile.Position) (err error) {
	if p == (rowfile.Position{}) {
		if p.Offset, err = w.skipMark(); err != nil {
			return err
		}
	}
	opening := ""
	for stack := p.Block; stack > 1; stack >>= 1 {
		opening = [...]string{`[`, `{"":`}[stack&1] + opening
	}
	if opening != "" {
		opening += `""`
	}
	if _, err := w.file.Seek(p.Offset, io.SeekStart); err != nil {
		return err
	}
	w.in = meter{Reader: io.MultiReader(strings.NewReader(opening), w.file), limit: int64(len(opening))}
	// The decoder would remember every name outside the rows. Those inside are checked apart.
	w.decoder = jsontext.NewDecoder(&w.in, jsontext.AllowDuplicateNames(true))
	w.base, w.inArray, w.row = p.Offset-int64(len(opening)), p.Skip == 1, p.Row
	for err == nil && w.decoder.InputOffset() < int64(len(opening)) {
		_, err = w.decoder.ReadToken()
	}
	return err
}

// skipMark gives the length of the byte-order mark.
func (w *walker) skipMark() (int64, error) {
	if _, err := w.file.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	start, err := io.ReadAll(io.LimitReader(w.file, 3))
	return int64(len(start) - len(bytes.TrimPrefix(start, []byte("\ufeff")))), err
}

func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // an error that wraps EOF is a fault

// findRow stops before the next row.
func (w *walker) findRow() error {
	d := w.decoder
	for named := false; ; {
		w.in.limit = d.InputOffset() + w.options.MaxRow
		kind := d.PeekKind()
		holdsRows := !w.inArray && (named || w.options.Field == "")
		if kind == '{' && (w.inArray || holdsRows) {
			return nil
		}
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		container, count := d.StackIndex(d.StackDepth())
		switch wasNamed := named; {
		case w.inArray && kind == ']':
			w.inArray = false
		case holdsRows && kind == '[':
			w.inArray, named = true, false
		case wasNamed && kind == 'n':
			named = false
		case w.inArray || holdsRows:
			return fmt.Errorf("a row must be an object, but here is %s", describe(kind))
		case kind == '"' && container == '{' && count%2 == 1 && token.String() == w.options.Field:
			if w.fieldDepth != 0 && w.fieldDepth != d.StackDepth() || d.StackDepth() >= maxRowDepth {
				return fmt.Errorf("starting_field_name %q must be at one depth, of less than %d levels", w.options.Field, maxRowDepth)
			}
			w.fieldDepth, named = d.StackDepth(), true
		}
	}
}

func describe(kind jsontext.Kind) string {
	return map[jsontext.Kind]string{'n': "null", 't': "true", 'f': "false", '"': "a string", '0': "a number", '[': "an array"}[kind]
}

// next calls visit with each member of the next row. Both arguments last only for the call.
func (w *walker) next(visit func(name []byte, raw jsontext.Value) error) error {
	err := w.findRow()
	if isEnd(err) {
		return err
	}
	if err == nil {
		err = w.members(visit)
	}
	if err != nil {
		return w.explain(err)
	}
	w.row++
	return nil
}

func (w *walker) members(visit func(name []byte, raw jsontext.Value) error) error {
	d := w.decoder
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var raw jsontext.Value
		if raw, err = d.ReadValue(); err != nil {
			return err
		}
		w.name = appendUnquoted(w.name[:0], raw)
		if raw, err = d.ReadValue(); err != nil {
			return err
		}
		err = visit(w.name, raw)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	if err == nil && d.InputOffset() > w.in.limit {
		return errTooLong
	}
	return err
}

// appendUnquoted takes a string that the decoder has checked.
func appendUnquoted(dst []byte, raw jsontext.Value) []byte {
	if bytes.IndexByte(raw, '\\') < 0 {
		return append(dst, raw[1:len(raw)-1]...)
	}
	dst, _ = jsontext.AppendUnquote(dst, raw)
	return dst
}

// explain adds the row and the line, which is counted only now.
func (w *walker) explain(err error) error {
	offset := w.offset()
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, errTooLong):
		err = fmt.Errorf("it passes max_row_size, %s; raise that, or set starting_field_name if the rows are inside one object", humanize.IBytes(uint64(w.options.MaxRow)))
	case isSyntax && errors.Is(err, io.ErrUnexpectedEOF):
		offset, err = w.base+syntax.ByteOffset, errors.New("the JSON is cut short")
	case isSyntax && w.base+syntax.ByteOffset < 2:
		err = fmt.Errorf("not valid JSON: %w; the content must be UTF-8, not UTF-16 or compressed", syntax.Err)
	case isSyntax:
		offset, err = w.base+syntax.ByteOffset, fmt.Errorf("not valid JSON: %w", syntax.Err)
	}
	var lines lineCounter
	if _, failure := w.file.Seek(0, io.SeekStart); failure == nil {
		_, _ = io.CopyN(&lines, w.file, offset)
	}
	return fmt.Errorf("line %d, row %d: %w", lines+1, w.row+1, err)
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
