package sqlite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// This file says whether SQLite matches the values of a foreign key as the source does.
// It gives the child's value the affinity of the parent's column, and compares the two
// as they are stored, under the parent's collation.

// floatDigits is how many digits a number keeps on its way through floating point.
const floatDigits = 15

var (
	numberFamilies = []schema.Family{schema.Integer, schema.Decimal, schema.Float32, schema.Float64}
	momentFamilies = []schema.Family{schema.Date, schema.Timestamp, schema.Instant}
)

// ignoresPadding is true of a CHAR that a foreign key could refer to: the source matches
// it whatever spaces end the child's value. It does not depend on which tables are selected.
func (t *tableDraft) ignoresPadding(c *schema.ColumnDefinition) bool {
	return !t.sameEngine() && c.Family == schema.Text && c.Type.Padded && slices.ContainsFunc(t.Indexes, func(index schema.Index) bool {
		return (index.Unique || index.Primary) && slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == c.Name })
	})
}

// keyColumn is one end of a foreign key, as it is stored.
type keyColumn struct {
	*schema.ColumnDefinition
	affinity affinity
}

func (t *tableDraft) keyColumn(name string) keyColumn {
	at := slices.IndexFunc(t.Columns, func(c schema.ColumnDefinition) bool { return c.Name == name })
	affinity, _ := declare(t.design.Columns[at].Type.SQL)
	return keyColumn{&t.Columns[at], affinity}
}

// fraction is how many digits follow the point in every value, if that is fixed.
func (c keyColumn) fraction() (digits int, fixed bool) {
	if c.Family == schema.Decimal {
		return max(c.Type.Scale, 0), c.Type.Precision > 0
	}
	return 0, c.Family == schema.Integer
}

func (c keyColumn) fitsFloat() bool {
	return c.Family == schema.Decimal && 0 < c.Type.Precision && c.Type.Precision <= floatDigits
}

func numbersMatch(child, parent keyColumn) bool {
	digits, fixed := child.fraction()
	whole := fixed && digits == 0
	switch {
	case parent.affinity == textAffinity:
		parentDigits, parentFixed := parent.fraction()
		return fixed && parentFixed && digits == parentDigits && (whole || child.affinity == textAffinity)
	case child.affinity == textAffinity:
		return parent.affinity != anyAffinity && (whole || child.fitsFloat() || parent.fitsFloat())
	}
	return true
}

// mismatch returns the note, without its subject, on a key whose sound rows SQLite could take for orphans.
func (t *tableDraft) mismatch(key schema.ForeignKey, parent *tableDraft) (note schema.Note, found bool) {
	if t.sameEngine() {
		return note, false
	}
	for i, name := range key.Columns {
		from, to := t.keyColumn(name), parent.keyColumn(key.ParentColumns[i])
		both := func(families []schema.Family) bool {
			return slices.Contains(families, from.Family) && slices.Contains(families, to.Family)
		}
		switch {
		case both(momentFamilies) && from.Family != to.Family:
			return schema.Note{Kind: schema.NotCarried, Text: "SQLite keeps dates and times as text, in which those of two types never match"}, true
		case both(numberFamilies) && !numbersMatch(from, to):
			return schema.Note{
				Kind: schema.NotCarried, Text: "SQLite would compare decimals that are kept as text, in which 1.5 and 1.50 differ",
				Fix: strings.TrimSpace(t.asNumber(from) + " " + parent.asNumber(to)),
			}, true
		}
	}
	return note, false
}

// asNumber is the flag that stores a column as numbers, or is empty if it needs none.
func (t *tableDraft) asNumber(c keyColumn) string {
	if c.affinity != textAffinity {
		return ""
	}
	return dialect.TypeFlag(t.from, cmp.Or(t.Was, t.Name), c.Was, "NUMERIC")
}
