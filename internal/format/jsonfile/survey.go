package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/format/rowfile"
	"github.com/levada-flow/levada/internal/table/value"
)

// The limits on the keys of all rows together.
const (
	maxKeys     = 10_000
	maxKeyBytes = 1 << 20
)

// Layout is what Survey learns of a file. It never changes, and readers may share it.
type Layout struct {
	columns []column
	index   map[string]int
}

// column is what the values of one key are.
type column struct {
	name string
	// strings has the kinds that all its strings could be.
	strings cell.Kinds
	// The sorts of value that it has. An odd number is one that no kind would keep as it is spelled.
	text, truth, integer, decimal, odd, nested bool
	// row is the last one, from 1, that had the key.
	row int64
}

// find tries the column that follows the last one first, since rows mostly have one order.
func (l *Layout) find(name []byte, last int) (int, bool) {
	if next := last + 1; next < len(l.columns) && l.columns[next].name == string(name) {
		return next, true
	}
	index, found := l.index[string(name)]
	return index, found
}

// Survey reads a whole file, to check its form and to find its keys and their kinds.
// So a file that is refused gives no row at all.
func Survey(file io.ReadSeeker, options ReadOptions) (*Layout, error) {
	w := walker{options: options, file: file}
	err := w.seek(rowfile.Position{})
	l, parser := &Layout{index: map[string]int{}}, cell.Parser{Spelling: options.Spelling}
	var scratch []byte
	var index, keyBytes int
	visit := func(name []byte, raw jsontext.Value) (err error) {
		var found bool
		if index, found = l.find(name, index); !found {
			if keyBytes += len(name); len(l.columns) == maxKeys || keyBytes > maxKeyBytes {
				return fmt.Errorf("the rows have more than %d different keys, or %d MiB of them; each key is a column", maxKeys, maxKeyBytes>>20)
			}
			index, l.index[string(name)] = len(l.columns), len(l.columns)
			l.columns = append(l.columns, column{name: string(name), strings: cell.StringKinds})
		}
		c := &l.columns[index]
		if c.row > w.row {
			return fmt.Errorf("the key %.60q comes twice; keep one", name)
		}
		c.row = w.row + 1
		scratch, err = c.observe(&parser, raw, scratch[:0])
		return err
	}
	for err == nil {
		index = -1
		err = w.next(visit)
	}
	switch {
	case !isEnd(err):
		return nil, err
	case options.Field != "" && w.fieldDepth == 0:
		return nil, fmt.Errorf("the JSON has no field %q; check starting_field_name", options.Field)
	}
	return l, nil
}

func (c *column) observe(parser *cell.Parser, raw jsontext.Value, scratch []byte) (_ []byte, err error) {
	switch raw.Kind() {
	case 't', 'f':
		c.truth = true
	case '0':
		kind := number(raw).Kind
		c.integer, c.decimal, c.odd = c.integer || kind == record.Int, c.decimal || kind == record.Decimal, c.odd || kind == record.String
	case '"':
		if c.text = true; !bytes.HasPrefix(raw, []byte(`"\\x`)) {
			c.strings &^= 1 << record.Bytes
		}
		if c.strings != 0 {
			scratch = appendUnquoted(scratch, raw)
			c.strings = parser.Narrow(c.strings, scratch)
		}
	case '{', '[':
		c.nested = true
		if scratch, err = appendCompact(scratch, raw); err != nil {
			err = fmt.Errorf("field %.60q: %w", c.name, err)
		}
	}
	return scratch, err
}

// number gives an Int, a Decimal, or the text of one such as 1e5. It shares the memory of raw.
func number(raw []byte) record.Value {
	if !cell.IsPlainNumber(raw) {
		return record.Value{Kind: record.String, Bytes: raw}
	}
	if v, ok := value.Parse(record.Int, raw); ok {
		return v
	}
	return record.Value{Kind: record.Decimal, Bytes: raw}
}

var compact = []jsontext.Options{jsontext.PreserveRawStrings(true)}

// appendCompact checks JSON text, and drops only the blanks between its tokens.
func appendCompact(dst, text []byte) ([]byte, error) {
	out, err := jsontext.AppendFormat(dst, text, compact...)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return dst, fmt.Errorf("%.40q is not sound JSON: %w", text, syntax.Err)
	}
	return out, err
}

// field describes the column. One with real strings has them as its first kind, which
// is how a writer tells them from the text of odd numbers.
func (c *column) field(parser *cell.Parser) record.Field {
	numbers := c.integer || c.decimal || c.odd
	switch {
	case c.nested:
		return record.Field{Name: c.name, Kind: record.String, SQLType: rowfile.JSONType}
	case c.text && !numbers && !c.truth:
		return parser.Field(c.name, c.strings.Best())
	}
	var kinds []record.Kind
	if c.text || !numbers && !c.truth {
		kinds = append(kinds, record.String)
	}
	if c.decimal || c.odd {
		kinds = append(kinds, record.Decimal)
	} else if c.integer {
		kinds = append(kinds, record.Int)
	}
	if c.truth {
		kinds = append(kinds, record.Bool)
	}
	if c.odd && !c.text {
		kinds = append(kinds, record.String)
	}
	return record.Field{Name: c.name, Kind: kinds[0], Also: append([]record.Kind(nil), kinds[1:]...)}
}
