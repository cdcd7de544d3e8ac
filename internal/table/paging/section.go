package paging

import (
	"context"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// section is the rows of a window in which the same key columns are NULL.
type section struct {
	*Plan
	window Window
	// null and walked part the key's columns.
	null, walked []schema.Column
}

// section takes into account only the first width columns of the key.
func (p *Plan) section(window Window, nulls []int, width int) section {
	s := section{Plan: p, window: window}
	for i, column := range p.Key[:width] {
		if slices.Contains(nulls, i) {
			s.null = append(s.null, column)
		} else {
			s.walked = append(s.walked, column)
		}
	}
	return s
}

// boundary returns the first key of the section beyond another, which may be
// nil, once so many rows are skipped.
func (s section) boundary(ctx context.Context, conn dialect.Conn, after Key, skip int64) (Key, bool, error) {
	where, err := s.where(after, ">", nil)
	if err != nil {
		return nil, false, err
	}
	query := dialect.Select{Where: where, Offset: skip}
	if len(s.walked) > 0 {
		// The NULL columns change no order here, but let the key's index serve.
		query.OrderBy = s.quote(s.Key)
	}
	key, found, err := s.firstRow(ctx, conn, s.walked, query)
	if after != nil && slices.Equal(key, after) {
		return nil, false, refuse("the server finds %s = %s greater than itself; page by other columns",
			tuple(Names(s.walked)), tuple(key))
	}
	return key, found, err
}

func (s section) page(from, to Key) (Page, error) {
	where, err := s.where(from, ">=", to)
	if err != nil {
		return Page{}, err
	}
	page := Page{Where: "1=1", Range: s.inWords(from, to)}
	if len(where) > 0 {
		page.Where = "(" + strings.Join(where, ") AND (") + ")"
	}
	columns := s.quote(s.Columns)
	if s.Selection != "" {
		// The line break ends a comment that it may end with.
		columns = []string{s.Selection + "\n"}
	}
	page.SQL = pageTag + s.spell(dialect.Select{Columns: columns, Where: where})
	return page, nil
}

// where spells the rows that stand in the given relation to from, and are below
// to. Either may be nil.
func (s section) where(from Key, relation string, to Key) ([]string, error) {
	c := conditions{Plan: s.Plan}
	for _, column := range s.null {
		c.add(s.isNull(column))
	}
	c.notNull(s.walked)

	// PostgreSQL ends an index scan by the first column of a tuple only, so the
	// columns on which both ends agree are taken out of it.
	same := 0
	for same+1 < min(len(from), len(to)) && from[same] == to[same] {
		c.compare(s.walked[same:], "=", from[same:same+1])
		same++
	}
	c.compare(s.walked[same:], relation, from[same:])
	c.compare(s.walked[same:], "<", to[same:])

	// Where the key begins with the tracked columns, a boundary implies the
	// window's bound on its side. Given both, a server may scan from the looser.
	n := len(s.Tracked)
	implied := len(s.walked) >= n && slices.Equal(Names(s.walked[:n]), Names(s.Tracked))
	if !implied || from == nil {
		c.above(s.window)
	}
	if !implied || to == nil {
		c.upTo(s.window, s.window.First && !implied)
	}
	c.filter()
	return c.list, c.err
}

func (s section) inWords(from, to Key) string {
	var words []string
	for _, column := range s.null {
		words = append(words, column.Name+" is NULL")
	}
	key := tuple(Names(s.walked))
	switch {
	case from != nil && to != nil:
		words = append(words, tuple(from)+" <= "+key+" < "+tuple(to))
	case from != nil:
		words = append(words, key+" >= "+tuple(from))
	case to != nil:
		words = append(words, key+" < "+tuple(to))
	case len(s.walked) > 0:
		words = append(words, "any "+key)
	case len(words) == 0:
		return AllRows
	}
	return strings.Join(words, ", ")
}

// AllRows is the Range of the one page of a table with no key.
const AllRows = "all rows"

func (p *Plan) isNull(column schema.Column) string {
	return p.Syntax.Quote(column.Name) + " IS NULL"
}

// conditions collects a WHERE clause, and the first error in spelling it.
type conditions struct {
	*Plan
	list []string
	err  error
}

func (c *conditions) add(condition string) {
	if condition != "" && !slices.Contains(c.list, condition) {
		c.list = append(c.list, condition)
	}
}

func (c *conditions) notNull(columns []schema.Column) {
	for _, column := range columns {
		if !column.NotNull {
			// IS NOT NULL is not the opposite of IS NULL for a composite type.
			c.add("NOT (" + c.isNull(column) + ")")
		}
	}
}

// compare adds a comparison of the leading columns with a key, unless it is empty.
func (c *conditions) compare(columns []schema.Column, operator string, key Key) {
	c.add(c.comparison(columns, operator, key))
}

func (c *conditions) comparison(columns []schema.Column, operator string, key Key) string {
	if len(key) == 0 || c.err != nil {
		return ""
	}
	var literals []string
	if literals, c.err = c.literals(columns, key); c.err != nil {
		return ""
	}
	left := c.quote(columns[:len(key)])
	if operator == "=" {
		return left[0] + " = " + literals[0]
	}
	return c.Syntax.Compare(left, operator, literals)
}

func (c *conditions) filter() {
	if c.Filter != "" {
		// The line break ends a comment that the filter may end with.
		c.add("(" + c.Filter + "\n)")
	}
}
