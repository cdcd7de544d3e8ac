package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

func (d *designer) designKeys(t *draft) {
	for _, key := range t.ForeignKeys {
		native, subject := *nativeOf[nativeKey](key.Native), "foreign key "+key.Name
		if parent := t.partitionOf(); parent != nil && native.rootName != "" {
			continue // the partitioned table hands it down
		}
		cleared, _ := t.renamed(native.cleared)
		if native.cleared = cleared; len(cleared) > 0 && d.to.Major < 15 {
			native.cleared, key.OnDelete = nil, ""
			t.note(schema.NotCarried, "ON DELETE of "+subject, "it names some of the columns, which needs PostgreSQL 15")
		}
		if c, err := d.whyNoKey(t, key, &native); c != nil {
			t.noteType(schema.NotCarried, subject, err.Error(), c)
		} else if err != nil {
			t.note(schema.NotCarried, subject, err.Error())
		} else {
			// Another engine may never have looked, which is no reason not to.
			key.Unvalidated = key.Unvalidated && d.native
			t.out.ForeignKeys = append(t.out.ForeignKeys, keyDesign(t.Name, key, &native, t.partitioning == "" || d.to.Major >= 18))
		}
	}
}

// whyNoKey also returns the column whose type is the reason, if that is so.
func (d *designer) whyNoKey(t *draft, key schema.ForeignKey, native *nativeKey) (*columnDraft, error) {
	parent, sorted := d.byName[key.Parent], slices.Sorted(slices.Values(key.ParentColumns))
	switch {
	case (native.period || native.unenforced) && d.to.Major < 18:
		return nil, errors.New("PERIOD and NOT ENFORCED need PostgreSQL 18")
	case parent.Form == schema.Parent && parent.partitioning == "":
		return nil, errors.New("it refers to " + parent.Was.String() + ", which is no longer partitioned")
	case !slices.ContainsFunc(parent.keys, func(columns []string) bool { return slices.Equal(columns, sorted) }):
		return nil, errors.New("it refers to " + parent.Was.Name + " (" + strings.Join(key.ParentColumns, ", ") + "), which is not a unique key")
	}
	for i, name := range key.Columns {
		from, to := t.column(name), parent.column(key.ParentColumns[i])
		if (from.retyped || to.retyped) && !canRefer(from.typ, to.typ) {
			return from, errors.New("its column " + from.Was + " is " + from.typ.holds.SQL + ", which cannot refer to " + to.typ.holds.SQL)
		}
		if from.generation != "" && (strings.HasPrefix(key.OnDelete, "SET") || key.OnUpdate != "" && key.OnUpdate != "RESTRICT") {
			return nil, errors.New("its action would change the generated column " + from.Was)
		}
	}
	return nil, nil
}

// keyDesign adds a key as NOT VALID if it can. A partitioned table cannot have
// that before release 18, so there adding the key looks at the rows.
func keyDesign(table schema.TableName, key schema.ForeignKey, native *nativeKey, canWait bool) dialect.KeyDesign {
	list := func(columns []string) string {
		last := len(columns) - 1
		return "(" + dialect.JoinWith(columns[:last], ", ", quote) + dialect.When(last > 0, ", ") + dialect.When(native.period, "PERIOD ") + quote(columns[last]) + ")"
	}
	what, name, alter := "foreign key "+key.Name, quote(key.Name), "ALTER TABLE "+quoteTable(table)
	add := words(alter, "ADD CONSTRAINT", name, "FOREIGN KEY", list(key.Columns), "REFERENCES", quoteTable(key.Parent), list(key.ParentColumns),
		dialect.When(key.MatchFull, "MATCH FULL"), dialect.When(key.OnUpdate != "", "ON UPDATE "+key.OnUpdate), dialect.When(key.OnDelete != "", "ON DELETE "+key.OnDelete),
		dialect.When(len(native.cleared) > 0, "("+dialect.JoinWith(native.cleared, ", ", quote)+")"), spellDeferral(key.Deferrable, key.Deferred),
		dialect.When(native.unenforced, "NOT ENFORCED"), dialect.When(canWait, "NOT VALID"))
	exists := constraintExists(table, key.Name) + " AND contype = 'f'"
	design := dialect.KeyDesign{Key: key, Add: newStep(what, exists, append([]string{add}, commentOn("CONSTRAINT "+name+" ON "+quoteTable(table), native.comment)...)...)}
	if !key.Unvalidated {
		design.Validate = newStep(what, exists+" AND convalidated", alter+" VALIDATE CONSTRAINT "+name)
	}
	return design
}
