package paging

import (
	"context"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
)

// Window is the part of a table that one firing fetches, as bounds on the
// tracked columns. It is fixed when the firing starts.
type Window struct {
	// First marks the firing that also takes the rows with NULL in those columns.
	First bool `json:"first,omitempty"`
	// After is the old mark, and Since is where looking back from it ends.
	// At most one is set, and it may have fewer values than there are columns.
	After Key `json:"after,omitempty"`
	Since Key `json:"since,omitempty"`
	// Until is the new mark, and is within the window.
	Until Key `json:"until,omitempty"`
}

// Mark is how far earlier firings have fetched.
type Mark struct {
	// Set is false before the first firing.
	Set bool
	// Key holds values of the leading tracked columns. It is empty if every row
	// so far had NULL in one of them.
	Key Key
}

// Start fixes the window beyond a mark. It returns the cursor of its first page
// and the next mark, which the server found greater than the old one or is the
// old one. The look-back may be nil.
func (p *Plan) Start(ctx context.Context, conn dialect.Conn, mark Mark, lookBack *LookBack) (Cursor, Mark, error) {
	if len(p.Tracked) == 0 {
		return Cursor{}, mark, nil
	}
	window := Window{First: !mark.Set, After: mark.Key}
	c := conditions{Plan: p}
	c.notNull(p.Tracked)
	c.above(window)
	c.add(p.settled(p.Tracked[0]))
	c.filter()
	if c.err != nil {
		return Cursor{}, mark, c.err
	}
	greatest, found, err := p.firstRow(ctx, conn, p.Tracked,
		dialect.Select{Where: c.list, OrderBy: p.quote(p.Tracked), Descending: true})
	if err != nil {
		return Cursor{}, mark, err
	}
	if window.Until = mark.Key; found {
		window.Until = greatest
	}
	if lookBack != nil {
		window.After = nil
		if window.Since, err = lookBack.from(p.Tracked[0], mark.Key); err != nil {
			return Cursor{}, mark, err
		}
	}
	done := !found && !window.First && (lookBack == nil || len(mark.Key) == 0)
	return Cursor{Window: window, Done: done}, Mark{Set: true, Key: window.Until}, nil
}

func (c *conditions) above(window Window) {
	c.compare(c.Tracked, ">", window.After)
	c.compare(c.Tracked, ">=", window.Since)
}

// upTo adds the upper bound. A tuple with NULL in a later column can still
// compare as true, so such rows are always named outright.
func (c *conditions) upTo(window Window, withNulls bool) {
	if len(c.Tracked) == 0 {
		return
	}
	var either []string
	if withNulls {
		for _, column := range c.Tracked {
			if !column.NotNull {
				either = append(either, c.isNull(column))
			}
		}
	} else {
		c.notNull(c.Tracked)
	}
	if len(window.Until) > 0 {
		either = append(either, c.comparison(c.Tracked, "<=", window.Until))
	}
	switch len(either) {
	case 0:
		c.add("1 = 0")
	case 1:
		c.add(either[0])
	default:
		c.add("(" + strings.Join(either, " OR ") + ")")
	}
}
