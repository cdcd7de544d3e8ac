package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	// maxKeyBytes is the longest key of an index in blocks of 8 KiB (ORA-01450), less a margin.
	maxKeyBytes = 6380
	// fixedKeyBytes covers a number or a time, and partBytes the length before each part.
	fixedKeyBytes = 22
	partBytes     = 3
)

// keyBytes is what a column takes of a key. One that no index can hold takes more than any has.
func (t *tableDraft) keyBytes(c *columnDraft) int {
	switch family := c.shape.family(); {
	case c.shape.isLarge():
		return maxKeyBytes + 1
	case family == schema.Text || family == schema.Binary:
		return c.shape.bytes(t.charset, t.maxString) + partBytes
	}
	return fixedKeyBytes + partBytes
}

func (t *tableDraft) fitsKey(columns []*columnDraft) bool {
	size := 0
	for _, c := range columns {
		size += t.keyBytes(c)
	}
	return size <= maxKeyBytes
}

// indexed returns the columns that are parts of an index by themselves.
func (t *tableDraft) indexed(index schema.Index) (columns []*columnDraft) {
	for _, part := range index.Parts {
		if c := t.column(part.Column); c != nil {
			columns = append(columns, c)
		}
	}
	return columns
}

// boundKeys narrows the columns of unique keys, sharing what an index holds among the widest.
func (t *tableDraft) boundKeys() {
	for _, index := range t.wanted.Indexes {
		if !index.Unique && !index.Primary {
			continue
		}
		columns := t.indexed(index)
		slices.SortStableFunc(columns, func(a, b *columnDraft) int { return cmp.Compare(t.keyBytes(a), t.keyBytes(b)) })
		left := maxKeyBytes
		for i, c := range columns {
			if share := left / (len(columns) - i); t.keyBytes(c) > share && c.Override == "" && !c.shape.isDocument() {
				t.narrow(c, share-partBytes)
			}
			if left -= t.keyBytes(c); c.shape.name == typeZoned && c.Override == "" && !t.native {
				t.dropZone(c)
			}
		}
	}
}

func (t *tableDraft) narrow(c *columnDraft, bytes int) {
	switch bytes = max(min(bytes, standardString), 2); {
	case c.shape.family() == schema.Binary:
		c.shape = shape{name: typeRaw, size: min(bytes, t.maxRaw())}
	case c.shape.isNational():
		c.shape = shape{name: typeNVarchar, size: bytes / 2}
	default:
		c.shape = shape{name: typeVarchar, size: bytes}
	}
	c.kept = false
	c.risk("it is "+c.shape.String()+", since a key can hold no more; longer values do not fit", "")
}

// dropZone is for a key, which cannot be a TIMESTAMP WITH TIME ZONE (ORA-02329).
func (t *tableDraft) dropZone(c *columnDraft) {
	c.shape.name = typeLocal
	if text := "it is " + c.shape.String() + ", since a key cannot keep a zone"; c.Type.Zones != schema.NoZones {
		c.risk(text, "--rule time-zone=utc")
	} else if c.remark.Kind == "" {
		c.change(text)
	} else {
		c.remark.Text = strings.Replace(c.remark.Text, "WITH TIME", "WITH LOCAL TIME", 1)
	}
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func holds(lists [][]string, list []string) bool {
	return slices.ContainsFunc(lists, func(other []string) bool { return slices.Equal(other, list) })
}

func (t *tableDraft) alignKeys() {
	for _, key := range t.wanted.ForeignKeys {
		if parent := t.tables[key.Parent]; parent != nil {
			parent.referred = append(parent.referred, sorted(key.ParentColumns))
		}
	}
	for _, c := range t.columns {
		t.align(c)
	}
}

// align gives a column the type of what it first refers to, where the server insists
// (ORA-02267). No row that obeys the key is lost by that.
func (t *tableDraft) align(c *columnDraft) {
	if c.aligned {
		return
	}
	c.aligned = true // keys may form a ring
	for _, key := range t.wanted.ForeignKeys {
		parent, at := t.tables[key.Parent], slices.Index(key.Columns, c.Name)
		if parent == nil || at < 0 || parent.column(key.ParentColumns[at]) == nil {
			continue
		}
		referred := parent.column(key.ParentColumns[at])
		if parent.align(referred); c.Override == "" && !canRefer(c, referred) && referred.shape.isKnown() && !referred.shape.isLarge() {
			c.shape, c.kept, c.allowed = referred.shape, false, nil
			c.change("it is " + c.shape.String() + ", like the column that it refers to")
		}
		return
	}
}

func canRefer(from, to *columnDraft) bool {
	a, b := from.shape, to.shape
	return from.kept && to.kept || a.name == b.name && (!a.isPadded() || a.size == b.size)
}

func (t *tableDraft) designForeignKeys() {
	var made [][]string
	for _, key := range t.wanted.ForeignKeys {
		key.Name = t.nameFor(key.Name, "_FK")
		subject, identity := "foreign key "+key.Name, slices.Concat(key.Columns, []string{"", key.Parent.String()}, key.ParentColumns)
		why := t.whyNoKey(key)
		if holds(made, identity) {
			why = "another is just like it, and Oracle allows only one"
		}
		if why != "" {
			t.note(schema.NotCarried, subject, why)
			continue
		}
		made = append(made, identity)
		if key.OnUpdate != "" && key.OnUpdate != "RESTRICT" {
			t.note(schema.NotCarried, subject+": ON UPDATE "+key.OnUpdate, "Oracle has no such action, and refuses the change to the parent")
		}
		if key.OnDelete == "SET DEFAULT" {
			t.note(schema.NotCarried, subject+": ON DELETE SET DEFAULT", "Oracle has no such action, and refuses the change to the parent")
		}
		if key.MatchFull && len(key.Columns) > 1 {
			t.note(schema.NotCarried, subject+": MATCH FULL", "the server lets a row pass if any of its columns is NULL")
		}
		key.OnUpdate, key.MatchFull = "", false
		key.OnDelete = dialect.When(key.OnDelete == "CASCADE" || key.OnDelete == "SET NULL", key.OnDelete)
		// Another engine may never have looked, which is no reason not to.
		key.Unvalidated = key.Unvalidated && t.native
		t.out.ForeignKeys = append(t.out.ForeignKeys, keyDesign(t.wanted.Name, key))
	}
}

func (t *tableDraft) whyNoKey(key schema.ForeignKey) string {
	parent := t.tables[key.Parent]
	if parent == nil {
		return "the target does not get what it refers to"
	}
	if !holds(parent.constraints, sorted(key.ParentColumns)) {
		return "it refers to " + parent.wanted.Was.Name + " (" + strings.Join(key.ParentColumns, ", ") + "), which is not a unique key"
	}
	for i, name := range key.Columns {
		switch from, to := t.column(name), parent.column(key.ParentColumns[i]); {
		case from == nil || slices.Index(key.Columns, name) < i:
			return "it has a column twice, or one that is left out"
		case !canRefer(from, to):
			return fmt.Sprintf("column %s is %s and refers to one of %s, and the server needs them alike", from.Was, from.typeSQL(), to.typeSQL())
		}
	}
	return ""
}

func keyDesign(table schema.TableName, key schema.ForeignKey) dialect.KeyDesign {
	what, exists := "foreign key "+key.Name, constraintExists(table, key.Name)
	add := addConstraint(table, key.Name) + words("FOREIGN KEY ("+dialect.JoinWith(key.Columns, ", ", quoteName)+")",
		"REFERENCES", quoteTable(key.Parent), "("+dialect.JoinWith(key.ParentColumns, ", ", quoteName)+")",
		dialect.When(key.OnDelete != "", "ON DELETE "+key.OnDelete), dialect.When(key.Deferrable, "DEFERRABLE"), dialect.When(key.Deferred, "INITIALLY DEFERRED"), "ENABLE NOVALIDATE")
	design := dialect.KeyDesign{Key: key, Add: oneStep(what, add, exists)}
	if !key.Unvalidated {
		design.Validate = oneStep(what, "ALTER TABLE "+quoteTable(table)+" ENABLE VALIDATE CONSTRAINT "+quoteName(key.Name), exists+" AND validated = 'VALIDATED'")
	}
	return design
}
