// Package paging cuts a table into ranges of a key, one page at a time, by
// asking the server for each next boundary.
//
// No range matches NULL, and servers sort it differently. So the rows are first
// parted into sections, by which key columns are NULL in them, and each section
// is walked by its other key columns.
//
//  1. The conditions of the sections exclude each other and leave nothing out.
//  2. A page runs from its boundary up to, and not including, the next. The
//     first of a section has no lower bound and the last no upper one.
//  3. A boundary is a key that the server found greater than the one before.
//     Nothing here compares keys for order, so any collation is right, and
//     rows with equal keys share a page.
//  4. A page holds the row of its boundary, so there are never more pages than rows.
//
// A row that keeps its key while the pages are read is thus in exactly one.
package paging

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// The comments by which a DBA can tell our statements from others.
const (
	pageTag     = "/* levada page */ "
	boundaryTag = "/* levada boundary */ "
)

// maxKeyBytes bounds a key, which goes into attributes and state. It is more
// than an index of PostgreSQL or MySQL holds.
const maxKeyBytes = 8 << 10

// Plan says how to page one table.
type Plan struct {
	Syntax dialect.Syntax
	Table  schema.TableName
	// Query and Only are those of dialect.Select.
	Query string
	Only  bool
	// Columns are what a page selects.
	Columns []schema.Column
	// Selection, if not empty, is SQL that a page selects in their place.
	Selection string
	// Key is what the pages are ranges of. With none there is one page.
	Key []schema.Column
	// Unique says that no two rows have the same key.
	Unique bool
	// Size is the most rows in a page, if the key is unique. A Key needs one.
	Size int64
	// Filter is a condition in SQL, or empty.
	Filter string
	// Tracked are the columns of the high-water mark, if there is one.
	Tracked []schema.Column
}

// Cursor is how far a plan has come. It survives JSON, and its zero value is
// the start of a whole table.
type Cursor struct {
	Window Window `json:"window,omitzero"`
	// Nulls are the indexes of the key columns that are NULL in this section.
	Nulls []int `json:"nulls,omitempty"`
	// From is the boundary of the next page, or empty at the start of a section.
	From Key `json:"from,omitempty"`
	// Strides is the number of boundaries that may still be found without counting.
	Strides int  `json:"strides,omitempty"`
	Done    bool `json:"done,omitempty"`
}

// Page is one range of the key.
type Page struct {
	SQL string
	// Where is the condition within SQL, and Range says it in words.
	Where, Range string
}

// Next returns the page at the cursor and moves the cursor past it. The error
// is io.EOF when no page is left; after another, the cursor is still good.
func (p *Plan) Next(ctx context.Context, conn dialect.Conn, cursor *Cursor) (Page, error) {
	for !cursor.Done {
		s := p.section(cursor.Window, cursor.Nulls, len(p.Key))
		from, found := cursor.From, true
		var err error
		if from == nil {
			if from, found, err = s.boundary(ctx, conn, nil, 0); err != nil {
				return Page{}, err
			}
		}
		var to Key
		if found && len(s.walked) > 0 {
			if to, cursor.Strides, err = s.end(ctx, conn, from, cursor.Strides); err != nil {
				return Page{}, err
			}
		}
		page, err := s.page(cursor.From, to)
		if err == nil && to == nil {
			err = p.nextSection(ctx, conn, cursor)
		}
		if err != nil {
			return Page{}, err
		}
		if cursor.From = to; found {
			return page, nil
		}
	}
	return Page{}, io.EOF
}

// Whole returns all rows as one page, without asking the server anything. With no
// Columns it selects every one. The plan must have neither Key nor Tracked.
func (p *Plan) Whole() (Page, error) {
	page, err := p.section(Window{}, nil, 0).page(nil, nil)
	if p.Query != "" && p.Filter == "" && len(p.Columns) == 0 {
		// A server may copy all of a subquery's result before it sends a row.
		page.SQL = pageTag + p.Query
	}
	return page, err
}

// Describe finds the columns of the plan's Query, without reading a row.
func (p *Plan) Describe(ctx context.Context, conn dialect.Conn) (*schema.Table, error) {
	rows, err := conn.Query(ctx, boundaryTag+p.spell(dialect.Select{Where: []string{"1 = 0"}}))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	table := &schema.Table{Name: p.Table}
	for _, field := range rows.Schema().Fields {
		column := schema.Column{Name: field.Name, Type: schema.Type{Kind: field.Kind, SQL: field.SQLType}}
		if len(field.Also) > 1 {
			column.Type.Kind = record.Null
		}
		table.Columns = append(table.Columns, column)
	}
	if _, err := rows.Read(); err != nil && err != io.EOF { //nolint:errorlint // the error of a cut connection may wrap io.EOF
		return nil, err
	}
	return table, nil
}

func (p *Plan) spell(query dialect.Select) string {
	query.Table, query.Query, query.Only = p.Table, p.Query, p.Only && p.Query == ""
	return p.Syntax.Select(query)
}

// nextSection counts on through the sets of NULL columns as through binary
// numbers. One query rules out all the sets that share a beginning.
func (p *Plan) nextSection(ctx context.Context, conn dialect.Conn, cursor *Cursor) error {
	for i, column := range slices.Backward(p.Key) {
		if column.NotNull || slices.Contains(cursor.Nulls, i) {
			continue
		}
		before, _ := slices.BinarySearch(cursor.Nulls, i)
		nulls := append(slices.Clone(cursor.Nulls[:before]), i)
		where, err := p.section(cursor.Window, nulls, i+1).where(nil, ">", nil)
		if err != nil {
			return err
		}
		_, found, err := p.firstRow(ctx, conn, nil, dialect.Select{Where: where})
		if err != nil {
			return err
		}
		if found {
			cursor.Nulls = nulls
			return nil
		}
	}
	cursor.Done = true
	return nil
}

// firstRow returns the columns' values in the first row of a query, if any.
func (p *Plan) firstRow(ctx context.Context, conn dialect.Conn, columns []schema.Column, query dialect.Select) (Key, bool, error) {
	query.Columns, query.Limit = p.quote(columns), 1
	if len(columns) == 0 {
		query.Columns = []string{"1"}
	}
	rows, err := conn.Query(ctx, boundaryTag+p.spell(query))
	if err != nil {
		return nil, false, err
	}
	defer rows.Close()
	var key Key
	// Reading on to the end keeps the connection fit for reuse.
	for found := false; ; found = true {
		row, err := rows.Read()
		if err == io.EOF { //nolint:errorlint // the error of a cut connection may wrap io.EOF
			return key, found, nil
		}
		if err == nil {
			key, err = keyOf(columns, row)
		}
		if err != nil {
			return nil, false, err
		}
	}
}

func keyOf(columns []schema.Column, row record.Row) (Key, error) {
	var key Key
	size := 0
	for i, column := range columns {
		switch size += len(row[i].Bytes); {
		case row[i].Kind == record.Null:
			return nil, refuse("column %s is declared NOT NULL but holds NULL; page by another", column.Name)
		case size > maxKeyBytes:
			return nil, refuse("column %s makes a key of %d bytes, and the limit is %d; page by another", column.Name, size, maxKeyBytes)
		}
		key = append(key, spell(column, row[i]))
	}
	return key, nil
}

func (p *Plan) quote(columns []schema.Column) []string {
	quoted := Names(columns)
	for i, name := range quoted {
		quoted[i] = p.Syntax.Quote(name)
	}
	return quoted
}

// Names returns the names of the columns.
func Names(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

func tuple(parts []string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// refuse makes an error that no retry mends.
func refuse(format string, args ...any) error {
	return &dialect.Error{Cause: dialect.BadStatement, Err: fmt.Errorf(format, args...)}
}
