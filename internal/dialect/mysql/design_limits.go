package mysql

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/table/schema"
)

// The server's limits, for InnoDB's DYNAMIC rows.
const (
	usualPage   = 16 << 10
	maxRowBytes = 1<<16 - 1
	maxColumns  = 1017
	maxIndexes  = 64
	// A value of a type that is wider than maxInline may leave its page, if it
	// has more than maxLeftInPage bytes.
	maxInline     = 255
	maxLeftInPage = 40
)

func (d *designer) maxKey() int64 { return maxKeyBytes * min(d.pageSize, usualPage) / usualPage }

func (d *designer) maxKeyParts() int {
	if d.server.mariaDB {
		return 32
	}
	return 16
}

func (d *designer) holdsWhole(columns []*columnDraft) bool {
	var width int64
	for _, c := range columns {
		width += c.shape.width()
	}
	return width <= d.maxKey() && len(columns) <= d.maxKeyParts()
}

// fairShare is the most that each may have, so that all keep within the budget.
func fairShare(widths []int64, budget int64) int64 {
	for i, width := range slices.Sorted(slices.Values(widths)) {
		share := budget / int64(len(widths)-i)
		if width > share {
			return share
		}
		budget -= width
	}
	return unbounded - 1
}

// bound narrows the strings among the columns of a key, until an index holds them whole.
func (t *tableDraft) bound(columns []*columnDraft, budget int64) {
	var loose []*columnDraft
	var widths []int64
	for _, c := range columns {
		if c.whole = true; c.Override == "" && (c.shape.isString() || c.shape.name == "json") {
			loose, widths = append(loose, c), append(widths, c.shape.width())
		} else {
			budget -= c.shape.width()
		}
	}
	share := fairShare(widths, budget)
	for _, c := range loose {
		length := share / c.shape.unit()
		if c.shape.name == "json" {
			length = share / 4
		}
		if c.shape.width() <= share || length < 1 {
			continue
		}
		varying, large, units := "varchar", "longtext", "characters"
		if c.shape.family() == schema.Binary {
			varying, large, units = "varbinary", "longblob", "bytes"
		}
		c.retype(fmt.Sprintf("%s(%d)", varying, length), cmp.Or(c.collation, t.exactCollation()))
		c.risk(fmt.Sprintf("it is %s, since its key has room for only %d %s", c.sql, length, units), t.typeFlag(c, large))
	}
}

// inRow is what a column counts towards the server's limit for a row.
func (c *columnDraft) inRow() int64 {
	const pointer = 12
	switch width := c.shape.width(); {
	case width == unbounded:
		return pointer
	case c.shape.name != "varchar" && c.shape.name != "varbinary":
		return width
	case width > maxInline:
		return width + 2
	default:
		return width + 1
	}
}

// inPage is the most that a column takes of InnoDB's page.
func (c *columnDraft) inPage() int64 {
	width := c.shape.width()
	switch fixed := c.shape.name == "binary" || c.shape.name == "char" && c.shape.unit() == 1; {
	case width > maxInline && (!c.primary || width == unbounded):
		return maxLeftInPage + 1
	case c.shape.isString() && !fixed:
		return width + 1 + width/(maxInline+1)
	}
	return width
}

// fitRow moves strings out of the row until the server accepts the table.
func (t *tableDraft) fitRow() {
	const pageOverhead, recordOverhead = 66, 5 + 6 + 6 + 7 + 1
	nullBytes := int64(len(t.columns)+7) / 8
	// Such a table is known to be accepted, and its types are not to change.
	proven := t.native != nil && t.native.engine == innoDB && t.sameProduct() && !slices.ContainsFunc(t.columns, isRetyped)
	pageBudget := min(t.pageSize, 2*usualPage)/2 - pageOverhead - recordOverhead - nullBytes
	if !proven {
		const hashBytes = 8 // the server adds a column for a long unique key
		t.shed((*columnDraft).inRow, maxRowBytes-nullBytes-1-hashBytes*int64(len(t.wanted.Indexes)), 12)
	}
	t.oversized = t.total((*columnDraft).inPage) > pageBudget &&
		(proven || !t.shed((*columnDraft).inPage, pageBudget, maxLeftInPage+1))
	switch {
	case len(t.columns) > maxColumns:
		t.note(schema.Caution, "columns", fmt.Sprintf("InnoDB refuses a table of more than %d; leave some out", maxColumns))
	case !t.oversized || proven:
	case t.server.mariaDB:
		t.note(schema.AtRisk, "columns", "there are so many that a row with a value in most of them may not fit InnoDB's page")
	default:
		t.note(schema.Caution, "columns", "there are so many that MySQL refuses the table unless innodb_strict_mode is off; leave some out")
	}
}

func (t *tableDraft) total(size func(*columnDraft) int64) (sum int64) {
	for _, c := range t.columns {
		sum += size(c)
	}
	return sum
}

// shed makes a TEXT or a BLOB, whose size is outside, of the widest strings, and of
// those in an index last. It reports whether that was enough.
func (t *tableDraft) shed(size func(*columnDraft) int64, budget, outside int64) bool {
	excess := t.total(size) - budget
	if excess <= 0 {
		return true
	}
	indexed := map[string]int{}
	for _, index := range t.wanted.Indexes {
		for _, part := range index.Parts {
			indexed[part.Column] = 1
		}
	}
	for _, c := range slices.SortedStableFunc(slices.Values(t.columns), func(a, b *columnDraft) int {
		return cmp.Or(cmp.Compare(indexed[a.Name], indexed[b.Name]), cmp.Compare(size(b), size(a)))
	}) {
		if excess <= 0 || !c.shape.isString() || c.whole || c.Override != "" || size(c) <= outside {
			continue
		}
		excess -= size(c) - outside
		large := "text"
		if c.shape.family() == schema.Binary {
			large = "blob"
		}
		c.retype(smallestLob(large, c.shape.width()), c.collation)
		c.change("it is " + c.sql + ", which does not limit its length, since the row would be too wide")
	}
	return excess <= 0
}
