package sqlserver

import (
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (d *designer) designKeys(t *draft) {
	for _, key := range t.ForeignKeys {
		subject := words("foreign key", key.Name)
		if err := d.arrange(t, &key); err != nil {
			t.note(schema.NotCarried, subject, err.Error())
			continue
		}
		if key.Name == "" {
			key.Name = d.take(t.Name.Schema, "FK_"+t.Name.Name+"_"+key.Parent.Name)
		}
		if !d.native {
			d.tame(t, &key, subject)
			// Another engine may never have looked, which is no reason not to.
			key.Unvalidated = false
		}
		t.out.ForeignKeys = append(t.out.ForeignKeys, keyDesign(t.Name, key))
	}
}

// arrange puts the columns of a key in the order of the index that it refers to, or says why it cannot be made.
func (d *designer) arrange(t *draft, key *schema.ForeignKey) error {
	parent, sorted := d.byName[key.Parent], slices.Sorted(slices.Values(key.ParentColumns))
	at := slices.IndexFunc(parent.keys, func(columns []string) bool { return slices.Equal(slices.Sorted(slices.Values(columns)), sorted) })
	if at < 0 {
		return errors.New("it refers to " + parent.Was.Name + " (" + strings.Join(key.ParentColumns, ", ") + "), which is not a unique key of every row; " +
			"on " + productName + ", one that takes NULL more than once is not")
	}
	var columns []string
	for _, name := range parent.keys[at] {
		from, to := t.column(key.Columns[slices.Index(key.ParentColumns, name)]), parent.column(name)
		if from.typ != to.typ && (!d.native || from.Override+to.Override != "") {
			return errors.New("its column " + from.Was + " is " + words(from.typ.String(), collate(from.typ.collation)) +
				", which cannot refer to " + words(to.typ.String(), collate(to.typ.collation)))
		}
		columns = append(columns, from.Name)
	}
	key.Columns, key.ParentColumns = columns, parent.keys[at]
	return nil
}

// tame takes from another engine's key what this server would refuse.
func (d *designer) tame(t *draft, key *schema.ForeignKey, subject string) {
	if key.Deferrable || key.MatchFull {
		t.note(schema.Changed, subject, "is checked at each statement, and only for rows with no NULL in it, as every key is on "+productName)
		key.Deferrable, key.Deferred, key.MatchFull = false, false, false
	}
	parent := d.byName[key.Parent]
	has := func(is func(*columnDraft) bool) bool {
		return slices.ContainsFunc(key.Columns, func(name string) bool { return is(t.column(name)) })
	}
	tangles := d.wouldTangle(parent, t)
	settle := func(event string, action *string) {
		why := ""
		switch {
		case *action == "" || *action == "RESTRICT" || *action == "NO ACTION":
			*action = ""
		case tangles:
			why = "actions would then form a cycle or reach one table by two paths, which " + productName + " refuses"
		case *action == "SET NULL" && has(func(c *columnDraft) bool { return c.NotNull }),
			*action == "SET DEFAULT" && has(func(c *columnDraft) bool { return c.NotNull && c.fill == "" }):
			why = "it would put NULL in a NOT NULL column"
		case (event == "UPDATE" || *action != "CASCADE") && has(func(c *columnDraft) bool { return c.identity != "" }):
			why = "it would change an identity"
		}
		if why != "" {
			t.note(schema.NotCarried, "ON "+event+" "+*action+" of "+subject, why)
			*action = ""
		}
	}
	settle("DELETE", &key.OnDelete)
	if settle("UPDATE", &key.OnUpdate); key.OnDelete+key.OnUpdate != "" {
		d.cascades[parent] = append(d.cascades[parent], t)
	}
}

// reach is a table and all that its actions lead to.
func (d *designer) reach(from *draft) []*draft {
	reached := []*draft{from}
	for i := 0; i < len(reached); i++ { // actions form a tree, so none comes twice
		reached = append(reached, d.cascades[reached[i]]...)
	}
	return reached
}

// wouldTangle reports whether an action from parent to child would let some table reach another twice, or itself.
func (d *designer) wouldTangle(parent, child *draft) bool {
	below := d.reach(child)
	tangles := func(start *draft) bool {
		reached := d.reach(start)
		return slices.Contains(reached, parent) && slices.ContainsFunc(reached, func(t *draft) bool { return slices.Contains(below, t) })
	}
	for start := range d.cascades {
		if tangles(start) {
			return true
		}
	}
	return tangles(parent)
}

func keyExists(table schema.TableName, key schema.ForeignKey) string {
	return existsIn("foreign_keys", "parent_object_id", table, key.Name)
}

func keyDesign(table schema.TableName, key schema.ForeignKey) dialect.KeyDesign {
	what, constraint, exists := "foreign key "+key.Name, "CONSTRAINT "+quote(key.Name), keyExists(table, key)
	design := dialect.KeyDesign{Key: key, Add: newStep(what, exists, words(alter(table), "WITH NOCHECK ADD", constraint,
		"FOREIGN KEY ("+list(key.Columns, quote)+") REFERENCES", quoteTable(key.Parent), "("+list(key.ParentColumns, quote)+")",
		dialect.When(key.OnDelete != "", "ON DELETE "+key.OnDelete), dialect.When(key.OnUpdate != "", "ON UPDATE "+key.OnUpdate)))}
	if nativeOf[nativeConstraint](key.Native).disabled {
		design.Add.SQL = append(design.Add.SQL, alter(table)+" NOCHECK "+constraint)
	}
	if !key.Unvalidated {
		design.Validate = newStep(what, exists+" AND is_not_trusted = 0", alter(table)+" WITH CHECK CHECK "+constraint)
	}
	return design
}
