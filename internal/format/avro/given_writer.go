package avro

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// NewWriter starts a file that has this very schema. Rows have a value for each of its fields.
func (s *Schema) NewWriter(out io.Writer, options WriterOptions) (*Writer, error) {
	w, err := newWriter(out, []byte(s.Text), make([]column, len(s.plan.fields)), options)
	if err == nil {
		w.given = &encoder{plan: s.plan, fitters: map[*node]*schema.Fitter{}}
	}
	return w, err
}

// encoder encodes values by the nodes of any schema, exactly or not at all.
type encoder struct {
	plan    *plan
	fitters map[*node]*schema.Fitter
	// budget bounds the JSON that is read for one value, for unions have it read again.
	budget int
}

const readsPerByte = 100

var errTooIntricate = errors.New("the value is nested too deeply, or in too many unions")

func (e *encoder) row(block []byte, row record.Row) (_ []byte, err error) {
	for i, v := range row {
		e.budget = readsPerByte * (len(v.Bytes) + 1024)
		if len(v.Bytes) > value.MaxBytes {
			err = errors.New(tooLarge(int64(len(v.Bytes))))
		} else {
			block, err = e.value(block, e.plan.fields[i], v, nil, 0)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", e.plan.schema.Fields[i].Name, err)
		}
	}
	return block, nil
}

// value encodes v. Inside a nested value, raw is the JSON that v was read from.
func (e *encoder) value(dst []byte, n *node, v record.Value, raw jsontext.Value, depth int) ([]byte, error) {
	isNested := raw.Kind() == '{' || raw.Kind() == '['
	switch {
	case n.op == opUnion:
		return e.union(dst, n, v, raw, depth)
	case n.op == opNull && v.Kind == record.Null:
		return dst, nil
	case v.Kind == record.Null:
		return nil, errors.New(`it has no value, and the schema requires one; add "null" to its type`)
	case n.nested() && (isNested || raw == nil && v.Kind == record.String):
		return e.nested(dst, n, v.Bytes, depth+1)
	case n.nested() || n.op == opNull:
		return nil, fmt.Errorf("%s %.40q is not of the schema's type", v.Kind, value.AppendText(nil, v))
	case n.kind == record.Bytes && raw.Kind() == '"':
		decoded, err := base64.StdEncoding.AppendDecode(nil, v.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not base64, which bytes in a nested value are", v.Bytes)
		}
		v = record.Value{Kind: record.Bytes, Bytes: decoded}
	case raw.Kind() == '0': // as text, it may have an exponent or a float's spare digits
		v = record.Value{Kind: record.String, Bytes: raw}
	}
	if e.fitters[n] == nil {
		e.fitters[n] = schema.NewFitter(schema.Column{Type: typeOf(n)})
	}
	if err := e.fitters[n].Fit(&v); err != nil {
		return nil, err
	}
	return appendFlat(dst, n, v)
}

// union tries the branches of the value's own sort first, and text last.
func (e *encoder) union(dst []byte, n *node, v record.Value, raw jsontext.Value, depth int) ([]byte, error) {
	isNested := raw.Kind() == '{' || raw.Kind() == '['
	refusal := errors.New("no branch of its union takes it")
	for round := range 3 {
		for i, branch := range n.children {
			rank := 1
			if branch.kind == v.Kind && branch.nested() == isNested {
				rank = 0
			} else if branch.kind == record.String && !branch.nested() {
				rank = 2
			}
			if rank != round || branch.op == opNull && v.Kind != record.Null {
				continue
			}
			out, err := e.value(appendLong(dst, int64(i)), branch, v, raw, depth)
			if err == nil || errors.Is(err, errTooIntricate) {
				return out, err
			}
			refusal = err
		}
	}
	return nil, refusal
}

func appendFlat(dst []byte, n *node, v record.Value) ([]byte, error) {
	switch n.op {
	case opBool:
		return append(dst, byte(v.Int)), nil
	case opFloat:
		return binary.LittleEndian.AppendUint32(dst, uint32(v.Int)), nil
	case opDouble:
		return binary.LittleEndian.AppendUint64(dst, uint64(v.Int)), nil
	case opLong:
		return appendLong(dst, v.Int), nil
	case opMillis:
		return appendLong(dst, v.Int/1000), nil
	case opNanos:
		m, _ := value.MomentOf(n.kind, v)
		return appendLong(dst, m.Micros*1000+int64(m.Nanos)), nil
	case opEnum:
		if at := slices.IndexFunc(n.labels, func(label []byte) bool { return bytes.Equal(label, v.Bytes) }); at >= 0 {
			return appendLong(dst, int64(at)), nil
		}
		return nil, fmt.Errorf("%.40q is not one of the enum's symbols", v.Bytes)
	case opBytes, opParsed:
		return appendBytes(dst, v.Bytes), nil
	case opFixed:
		if int64(len(v.Bytes)) == n.size {
			return append(dst, v.Bytes...), nil
		}
	case opRawUUID:
		return value.AppendUUIDBytes(dst, v.Bytes), nil
	case opDecimal:
		out, ok := appendDecimal(dst, v.Bytes, n.precision, n.scale)
		if ok && !n.fixed {
			return out, nil
		} else if ok {
			_, skip := binary.Varint(out[len(dst):])
			digits := out[len(dst)+skip:]
			if lacking := int(n.size) - len(digits); lacking >= 0 {
				return slices.Replace(out, len(dst), len(dst)+skip, bytes.Repeat([]byte{byte(int8(digits[0]) >> 7)}, lacking)...), nil
			}
		}
	case opBigDecimal, opDuration:
		return nil, errors.New("big-decimal and duration are read but not written; use decimal or string in the schema")
	}
	return nil, fmt.Errorf("%.40q does not fit the size of its type", v.Bytes)
}

// nested encodes JSON text as a record, an array or a map.
func (e *encoder) nested(dst []byte, n *node, text []byte, depth int) ([]byte, error) {
	if e.budget -= len(text) + len(n.children); e.budget < 0 || depth > maxDepth/2 {
		return nil, errTooIntricate
	}
	names, items, ok := splitJSON(text, n.op == opArray)
	if !ok {
		return nil, fmt.Errorf("%.40q is not the JSON array or object that the schema has here", text)
	}
	var err error
	if n.op == opRecord {
		for i, field := range n.children {
			name, item := n.labels[i][1:len(n.labels[i])-2], jsontext.Value("null")
			if at := slices.Index(names, string(name)); at >= 0 {
				item = items[at]
			}
			if dst, err = e.value(dst, field, valueOfJSON(item), item, depth); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		return dst, nil
	}
	if len(items) > 0 {
		dst = appendLong(dst, int64(len(items)))
	}
	for i, item := range items {
		if n.op == opMap {
			dst = appendBytes(dst, []byte(names[i]))
		}
		if dst, err = e.value(dst, n.children[0], valueOfJSON(item), item, depth); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

// splitJSON gives the members of an object or an array. They share the memory of text.
func splitJSON(text []byte, array bool) (names []string, items []jsontext.Value, ok bool) {
	if kind := jsontext.Value(text).Kind(); array && kind != '[' || !array && kind != '{' || !jsontext.Value(text).IsValid() {
		return nil, nil, false
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(text))
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' && d.PeekKind() != ']' {
		if !array {
			name, _ := d.ReadToken()
			names = append(names, name.String())
		}
		var item jsontext.Value
		item, err = d.ReadValue()
		items = append(items, item)
	}
	return names, items, err == nil
}

func valueOfJSON(raw jsontext.Value) record.Value {
	switch kind := raw.Kind(); kind {
	case 'n':
		return record.Value{}
	case 't', 'f':
		return value.Bool(kind == 't')
	case '"':
		text, _ := jsontext.AppendUnquote([]byte{}, raw)
		return record.Value{Kind: record.String, Bytes: text}
	case '0':
		if v, ok := value.Parse(record.Int, raw); ok {
			return v
		}
		return record.Value{Kind: record.Decimal, Bytes: raw}
	}
	return record.Value{Kind: record.String, Bytes: raw}
}
