package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	cascade = "CASCADE"
	setNull = "SET NULL"
)

// keyDraft is a foreign key on its way to DDL.
type keyDraft struct {
	schema.ForeignKey
	parent                 *tableDraft
	columns, parentColumns []*columnDraft
	// standard says that it refers to the whole of a unique key.
	standard bool
}

func (k *keyDraft) subject() string { return "foreign key " + k.Name }

func (t *tableDraft) columnsNamed(names []string) (columns []*columnDraft) {
	for _, name := range names {
		columns = append(columns, t.byName[name])
	}
	return columns
}

func (t *tableDraft) findKeys() {
	for _, key := range t.wanted.ForeignKeys {
		if key.Name == "" {
			key.Name = t.keyNames.invent(dialect.ForeignKeyName, t.wanted.Name.Name+"_"+strings.Join(key.Columns, "_")+"_fk")
		}
		k := &keyDraft{ForeignKey: key, parent: t.tables[key.Parent]}
		if k.parent != nil {
			k.followParentKey()
			k.columns, k.parentColumns = t.columnsNamed(k.Columns), k.parent.columnsNamed(k.ParentColumns)
		}
		if k.parent == nil || len(k.columns) != len(k.parentColumns) || slices.Contains(slices.Concat(k.columns, k.parentColumns), nil) {
			t.note(schema.NotCarried, k.subject(), "the target does not get what it refers to")
			continue
		}
		for i, c := range k.columns {
			c.refersTo = cmp.Or(c.refersTo, k.parentColumns[i])
		}
		t.keys = append(t.keys, k)
	}
}

// followParentKey puts the columns in the order of the parent's unique key, as InnoDB needs.
func (k *keyDraft) followParentKey() {
	var order []string
	for _, index := range k.parent.wanted.Indexes {
		var indexed []string
		for _, part := range index.Parts {
			if part.Prefix == 0 && slices.Contains(k.ParentColumns, part.Column) && !slices.Contains(indexed, part.Column) {
				indexed = append(indexed, part.Column)
			}
		}
		if index.Unique && index.Where == nil && len(indexed) == len(index.Parts) && len(indexed) == len(k.Columns) &&
			(order == nil || slices.Equal(indexed, k.ParentColumns)) {
			order = indexed
		}
	}
	if k.standard = order != nil; k.standard {
		columns := make([]string, len(order))
		for i, name := range order {
			columns[i] = k.Columns[slices.Index(k.ParentColumns, name)]
		}
		k.Columns, k.ParentColumns = columns, order
	}
}

func (t *tableDraft) alignKeys() {
	for _, c := range t.columns {
		c.align()
	}
}

// align gives a column its parent's type, where InnoDB insists. No row that obeys
// the key is lost by that, and a table does not depend on those that refer to it.
func (c *columnDraft) align() {
	parent := c.refersTo
	if parent == nil {
		return
	}
	c.refersTo = nil // keys may form a ring
	parent.align()
	needsBound := c.shape.width() == unbounded && parent.shape.width() < unbounded
	if c.Override != "" || c.matches(parent) && !needsBound {
		return
	}
	c.reshape(parent.sql, parent.shape, parent.collation)
	c.change("it is " + c.sql + ", like the column that it refers to")
}

// matches reports whether InnoDB can compare the two in a foreign key.
func (c *columnDraft) matches(parent *columnDraft) bool {
	a, b := c.shape, parent.shape
	switch {
	case c.kept && parent.kept, strings.EqualFold(c.sql, parent.sql) && c.collation == parent.collation:
		return true
	case a.family() != b.family():
		return false
	case a.family() == schema.Text: // it would compare a CHAR with its padding
		return c.collation == parent.collation && c.collation != "" && (a.name == "char") == (b.name == "char") &&
			(a.name != "char" || a.number(0) == b.number(0))
	case a.family() == schema.Binary:
		return true
	}
	return a.name == b.name && a.unsigned == b.unsigned && (a.family() == schema.Integer || slices.Equal(a.arguments, b.arguments))
}

// boundKeys narrows the columns that an index must hold whole.
func (t *tableDraft) boundKeys() {
	if t.primary != nil {
		var columns []*columnDraft
		budget := t.maxKey()
		for _, part := range t.primary.Parts {
			if c := t.byName[part.Column]; part.Prefix == 0 {
				columns = append(columns, c)
			} else {
				budget -= int64(part.Prefix) * c.shape.unit()
			}
		}
		t.bound(columns, budget)
	}
	for _, k := range t.keys {
		t.bound(k.columns, t.maxKey())
		k.parent.bound(k.parentColumns, t.maxKey())
	}
}

// judgeKeys leaves out the foreign keys that InnoDB would refuse.
func (t *tableDraft) judgeKeys() {
	t.keys = slices.DeleteFunc(t.keys, func(k *keyDraft) bool {
		why := t.whyNoKey(k)
		if why != "" {
			t.note(schema.NotCarried, k.subject(), why)
			return true
		}
		t.judgeActions(k)
		k.parent.referrers = append(k.parent.referrers, k)
		return false
	})
}

func (t *tableDraft) whyNoKey(k *keyDraft) string {
	for i, c := range k.columns {
		switch parent := k.parentColumns[i]; {
		case !c.matches(parent):
			return fmt.Sprintf("column %s is %s and refers to one of %s, and the server needs them alike", c.Was, c.sql, parent.sql)
		case slices.Index(k.columns, c) < i || slices.Index(k.parentColumns, parent) < i:
			return "it has a column twice"
		}
	}
	switch {
	case !t.holdsWhole(k.columns) || !t.holdsWhole(k.parentColumns):
		return "no index can hold the whole of its columns"
	case !k.standard && t.to.Settings["restrict_fk_on_non_standard_key"] == "ON":
		return "it does not refer to a unique key, which the target's restrict_fk_on_non_standard_key demands"
	}
	return ""
}

func (t *tableDraft) judgeActions(k *keyDraft) {
	refusesNull := slices.ContainsFunc(k.columns, func(c *columnDraft) bool { return c.NotNull || c.primary })
	judge := func(event string, action *string) {
		if *action == "SET DEFAULT" || *action == setNull && refusesNull {
			t.note(schema.NotCarried, k.subject()+": ON "+event+" "+*action, "InnoDB cannot do that here, and refuses the change to the parent")
			*action = ""
		}
	}
	judge("DELETE", &k.OnDelete)
	judge("UPDATE", &k.OnUpdate)
	if k.Deferrable {
		t.note(schema.Changed, k.subject(), "it is checked at once, and cannot wait for the commit")
	}
	if k.MatchFull && len(k.columns) > 1 {
		t.note(schema.NotCarried, k.subject()+": MATCH FULL", "the server lets a row pass if any of its columns is NULL")
	}
	k.Deferrable, k.Deferred, k.MatchFull = false, false, false
}

// changedByKey reports whether an action can change one of the columns or, with orDeleted, delete their row.
func (t *tableDraft) changedByKey(columns []*columnDraft, orDeleted bool) bool {
	return slices.ContainsFunc(t.keys, func(k *keyDraft) bool {
		acts := k.OnUpdate == cascade || k.OnUpdate == setNull || k.OnDelete == setNull || orDeleted && k.OnDelete == cascade
		return acts && slices.ContainsFunc(k.columns, func(c *columnDraft) bool { return slices.Contains(columns, c) })
	})
}

// addKey relies on Options.SkipForeignKeys, or on the preamble, to spare the rows.
// The server has no way to validate a key but to copy the table.
func (t *tableDraft) addKey(k *keyDraft) dialect.KeyDesign {
	sql := fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)", quoteTable(t.wanted.Name),
		quoteName(k.Name), dialect.JoinWith(k.Columns, ", ", quoteName), quoteTable(k.Parent), dialect.JoinWith(k.ParentColumns, ", ", quoteName))
	unsaid := t.server.pick("RESTRICT", noAction)
	if action := cmp.Or(k.OnDelete, noAction); action != unsaid {
		sql += " ON DELETE " + action
	}
	if action := cmp.Or(k.OnUpdate, noAction); action != unsaid {
		sql += " ON UPDATE " + action
	}
	done := "SELECT 1 FROM information_schema.KEY_COLUMN_USAGE" + whereTable(t.wanted.Name) +
		" AND REFERENCED_TABLE_NAME IS NOT NULL AND " + isNamed("CONSTRAINT_NAME", k.Name)
	return dialect.KeyDesign{Key: k.ForeignKey, Add: oneStep(k.subject(), t.leniently(sql), done)}
}
