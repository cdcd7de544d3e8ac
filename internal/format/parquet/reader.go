package parquet

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/format/rowfile"
)

// Reader yields the rows of a file. It holds a page and a dictionary of each column.
type Reader struct {
	schema  record.Schema
	groups  []rowGroup
	fields  []*node
	columns []*column
	// layouts are set for a file that we wrote.
	layouts []layout

	// at has a row group in Block and a row of it in Skip. started says that the columns are there.
	at      rowfile.Position
	started bool
	err     error
	row     record.Row
	nested  []byte
}

// NewReader reads a file's footer.
func NewReader(content io.ReadSeeker) (*Reader, error) {
	pages := &pager{source: source{content: content}}
	f, err := pages.readFooter()
	if err != nil {
		return nil, err
	}
	t := tree{elements: f.Schema, pager: pages, byDuckDB: strings.HasPrefix(f.CreatedBy, "DuckDB")}
	root, err := t.build(nil, 0)
	if err != nil {
		return nil, err
	}
	if len(t.columns) == 0 || len(t.elements) > 0 {
		return nil, malformed("its schema is damaged or has no column")
	}
	r := &Reader{groups: f.Groups, fields: root.children, columns: t.columns, row: make(record.Row, len(root.children))}
	for _, n := range r.fields {
		field := record.Field{Name: n.Name, Kind: record.String, SQLType: rowfile.JSONType}
		if n.flat() {
			field = n.columns[0].field
		}
		r.schema.Fields = append(r.schema.Fields, field)
	}
	if i := slices.IndexFunc(f.Metadata, func(e entry) bool { return e.Key == schemaKey }); i >= 0 {
		r.adopt(f.Metadata[i].Value)
	}
	return r, r.checkGroups(f.Rows)
}

func (r *Reader) checkGroups(stated int64) error {
	var rows int64
	for _, group := range r.groups {
		if group.Rows < 0 || group.Rows > math.MaxInt64-rows || len(group.Chunks) != len(r.columns) {
			return malformed("a row group does not match the schema")
		}
		if slices.ContainsFunc(group.Chunks, func(c chunkPlace) bool { return c.OtherFile != "" }) {
			return malformed("its columns are in other files; read those")
		}
		rows += group.Rows
	}
	// Some old writers leave the total at zero.
	if stated != rows && stated != 0 {
		return malformed("its row groups have %d rows, and its footer says %d", rows, stated)
	}
	return nil
}

// adopt takes the schema that our writer stored, unless another tool has since changed the columns.
func (r *Reader) adopt(text string) {
	var about description
	if strings.Count(text, "{") > 2*maxColumns || json.Unmarshal([]byte(text), &about) != nil || len(about.Columns) != len(r.fields) {
		return
	}
	fields := make([]record.Field, len(about.Columns))
	for i, c := range about.Columns {
		fields[i] = c.field()
	}
	layouts := layOut(fields, func(i int) bool { return about.Columns[i].Text })
	for i, c := range layouts {
		if !c.matches(r.fields[i]) {
			return
		}
		// Values of other kinds come back from a text column as text.
		if f := &fields[i]; c.text && len(f.Also) > 0 && f.Kind != record.String && !slices.Contains(f.Also, record.String) {
			f.Also = append(f.Also, record.String)
		}
	}
	r.schema, r.layouts = record.Schema{Name: about.Name, Fields: fields}, layouts
}

// Schema describes the rows.
func (r *Reader) Schema() *record.Schema { return &r.schema }

// Position is the place of the next row.
func (r *Reader) Position() rowfile.Position { return r.at }

// Resume goes to a Position of the same file. The next Read passes over earlier
// pages of that row group by their headers; those of a list or a map it decodes.
func (r *Reader) Resume(to rowfile.Position) error {
	if to != (rowfile.Position{}) && (to.Block < 0 || to.Block > int64(len(r.groups)) || to.Skip < 0 ||
		to.Skip > 0 && (to.Block == int64(len(r.groups)) || to.Skip > r.groups[to.Block].Rows)) {
		return malformed("it has no row %d in row group %d to resume at", to.Skip, to.Block)
	}
	r.at, r.started, r.err = to, false, nil
	return nil
}

// Read returns the next row, which is valid until the next call.
func (r *Reader) Read() (record.Row, error) {
	if r.err == nil {
		r.err = r.advance()
	}
	r.nested = reuse(r.nested)
	for i := 0; i < len(r.row) && r.err == nil; i++ {
		var err error
		if r.row[i], err = r.readField(i); err != nil {
			r.err = fmt.Errorf("row %d, column %s: %w", r.at.Row+1, r.schema.Fields[i].Name, err)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	r.at.Skip++
	r.at.Row++
	return r.row, nil
}

// advance puts the columns at the next row.
func (r *Reader) advance() error {
	for r.at.Block < int64(len(r.groups)) && r.at.Skip == r.groups[r.at.Block].Rows {
		if r.started && slices.ContainsFunc(r.columns, func(c *column) bool { return !c.done() }) {
			return malformed("a column has more values than its row group has rows")
		}
		r.at.Block, r.at.Skip, r.started = r.at.Block+1, 0, false
	}
	if r.at.Block == int64(len(r.groups)) {
		return io.EOF
	}
	if r.started {
		return nil
	}
	r.started = true
	for i, c := range r.columns {
		c.start(&r.groups[r.at.Block].Chunks[i])
	}
	for _, c := range r.columns {
		if err := c.skip(r.at.Skip); err != nil {
			return fmt.Errorf("column %s: %w", c.field.Name, err)
		}
	}
	return nil
}

func (r *Reader) readField(i int) (v record.Value, err error) {
	n := r.fields[i]
	if !n.flat() {
		return r.readNested(n)
	}
	c := n.columns[0]
	raw, present, err := c.next()
	if !present {
		return v, err
	}
	if v, err = c.decode(raw); err == nil && r.layouts != nil {
		v = c.restore(&r.layouts[i], v)
	}
	return v, err
}

func (r *Reader) readNested(n *node) (v record.Value, err error) {
	for _, c := range n.columns {
		if err := c.peek(); err != nil {
			return v, err
		}
		if c.repetition != 0 {
			return v, errLevels
		}
	}
	start := len(r.nested)
	if r.nested, err = n.appendJSON(r.nested); err != nil || string(r.nested[start:]) == "null" {
		return v, err
	}
	return record.Value{Kind: record.String, Bytes: slices.Clip(r.nested[start:])}, nil
}
