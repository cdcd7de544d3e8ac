package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	hamba "github.com/hamba/avro/v2"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/schema"
)

// Table is one version of a table in a batch. It never changes.
type Table struct {
	Name   schema.TableName
	Fields []record.Field
	// Key has indexes of Fields.
	Key []int
}

// layout is a Table compiled for writing and reading.
type layout struct {
	Table
	description string
	// label is what a change has as its table, and recordName the name of its rows' type.
	label, recordName string
	columns           []column
	row               *node
	// declaration is the schema of its rows.
	declaration func() []byte
}

// layouts knows a table, by its description, for as long as anything refers to it.
// So whoever keeps a *Table gets the same one from every batch, and the rest cost nothing.
var layouts = struct {
	sync.Mutex
	known map[string]weak.Pointer[layout]
}{known: map[string]weak.Pointer[layout]{}}

var (
	nullNode          = &node{op: opNull, empty: true}
	errTooManyColumns = fmt.Errorf("the tables of one batch pass the limit of %d columns; change fewer tables in a transaction", maxBatchColumns)
)

// weight is what a table takes of maxBatchColumns.
func (t *Table) weight() int { return len(t.Fields) + 4 }

// headerBytes is no less than what the table adds to a header.
func (l *layout) headerBytes() int {
	return len(l.description) + len(l.declaration()) + len(l.recordName) + 64
}

// layoutFor refuses a table whose weight passes room.
func layoutFor(description []byte, room int) (*layout, error) {
	layouts.Lock()
	defer layouts.Unlock()
	l := layouts.known[string(description)].Value()
	if l == nil {
		table, err := parseTable(description, room)
		if err != nil {
			return nil, err
		}
		if l, err = compileTable(table); err != nil {
			return nil, err
		}
		l.description = string(description)
		layouts.known[l.description] = weak.Make(l)
		runtime.AddCleanup(l, forgetLayout, l.description)
	}
	if l.weight() > room {
		return nil, errTooManyColumns
	}
	return l, nil
}

func forgetLayout(description string) {
	layouts.Lock()
	defer layouts.Unlock()
	if layouts.known[description].Value() == nil {
		delete(layouts.known, description)
	}
}

// appendTable describes a table. This is a stored format, as is the order of a column's branches.
func appendTable(dst []byte, t *Table) []byte {
	dst = appendString(appendString(dst, t.Name.Schema), t.Name.Name)
	dst = appendLong(dst, int64(len(t.Fields)))
	for _, f := range t.Fields {
		dst = appendString(appendString(dst, f.Name), f.SQLType)
		for _, n := range [...]int{int(f.Kind), f.Bits, f.Precision, f.Scale, len(f.Also)} {
			dst = appendLong(dst, int64(n))
		}
		for _, kind := range f.Also {
			dst = appendLong(dst, int64(kind))
		}
	}
	dst = appendLong(dst, int64(len(t.Key)))
	for _, index := range t.Key {
		dst = appendLong(dst, int64(index))
	}
	return dst
}

func appendString(dst []byte, text string) []byte {
	return append(appendLong(dst, int64(len(text))), text...)
}

func parseTable(description []byte, room int) (t Table, err error) {
	d := decoder{data: description}
	text := func() string { return string(d.take(d.long())) }
	below := func(limit int, what string) int {
		n := d.long()
		if n < 0 || n >= int64(limit) {
			d.fail(fmt.Errorf("%s of %d is out of range", what, n))
			return 0
		}
		return int(n)
	}
	kind := func() record.Kind { return record.Kind(below(int(record.UUID)+1, "a kind")) }
	t.Name = schema.TableName{Schema: text(), Name: text()}
	count := below(len(description), "a count")
	if count > room {
		return t, errTooManyColumns
	}
	for ; count > 0 && d.err == nil; count-- {
		f := record.Field{Name: text(), SQLType: text(), Kind: kind(), Bits: int(d.long()), Precision: int(d.long()), Scale: int(d.long())}
		for also := below(256, "a count"); also > 0 && d.err == nil; also-- {
			f.Also = append(f.Also, kind())
		}
		t.Fields = append(t.Fields, f)
	}
	for count = below(len(t.Fields)+1, "a key's length"); count > 0 && d.err == nil; count-- {
		t.Key = append(t.Key, below(len(t.Fields), "a key's index"))
	}
	if d.at < len(description) {
		d.fail(errors.New("bytes are left over after a table"))
	}
	return t, d.err
}

func compileTable(t Table) (*layout, error) {
	l := &layout{Table: t, label: strings.ToValidUTF8(t.Name.String(), "\uFFFD"), recordName: recordName(t.Name.Name)}
	l.columns, l.row = make([]column, len(t.Fields)), &node{op: opRecord, kind: record.String, empty: len(t.Fields) == 0}
	for i, field := range t.Fields {
		c := &l.columns[i]
		c.field = orUnchanged(field)
		branches, err := c.declare("")
		if err != nil {
			return nil, err
		}
		union := &node{op: opUnion, max: int64(len(branches) - 1), children: make([]*node, len(branches))}
		union.children[0] = nullNode
		for kind, tag := range c.branch {
			if tag != 0 {
				union.children[tag/2] = c.nodeOf(record.Kind(kind))
			}
		}
		l.row.children = append(l.row.children, union)
		l.row.labels = append(l.row.labels, append(appendJSONString(nil, []byte(field.Name)), ':'))
	}
	l.declaration = sync.OnceValue(l.declare)
	return l, nil
}

func orUnchanged(field record.Field) record.Field {
	field.Also = append(slices.Clip(field.Also), record.Unchanged)
	return field
}

// nodeOf reads what typeOf declares.
func (c *column) nodeOf(kind record.Kind) *node {
	switch {
	case kind == record.Unchanged:
		return unchangedNode
	case kind == record.Decimal && c.binaryDecimal:
		return &node{op: opDecimal, kind: kind, precision: c.field.Precision, scale: c.field.Scale}
	case kind == record.Decimal || kind == record.UUID:
		return &node{op: opParsed, kind: kind}
	}
	declared := c.typeOf(kind, "")
	underlying, _ := declared["type"].(string)
	logical, _ := declared["logicalType"].(string)
	n, ok := logicalTypes[[2]string{underlying, logical}]
	if !ok {
		n = primitiveTypes[hamba.Type(underlying)]
	}
	return &n
}

var unchangedNode = &node{op: opLong, kind: record.Unchanged}

func (l *layout) declare() []byte {
	of := make([]record.Field, len(l.columns))
	for i, c := range l.columns {
		of[i] = c.field
	}
	// Neither call can fail for fields that compileTable took.
	fields, columns, _ := declareFields(l.recordName, of)
	for i, field := range fields {
		// One enum serves all columns.
		var unchanged any = l.recordName + "_unchanged"
		if i == 0 {
			unchanged = columns[i].typeOf(record.Unchanged, l.recordName+"_unchanged")
		}
		field["type"].([]any)[columns[i].branch[record.Unchanged]/2] = unchanged
	}
	text, _ := json.Marshal(object{"type": "record", "name": l.recordName, nameProperty: l.label, "fields": fields})
	return text
}
