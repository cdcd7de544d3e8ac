package oracle

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// growsInto has the pairs of types between which MODIFY can change a column that has values (ORA-01439).
var growsInto = [][2]string{{typeChar, typeVarchar}, {typeNChar, typeNVarchar}, {typeDate, typeTimestamp}}

func (s syntax) Alter(wanted *schema.Catalogue, target schema.Server, alteration dialect.Alteration) (steps []dialect.Step, err error) {
	_, drafts := s.draftAll(wanted, target)
	t, table := drafts[alteration.Table], alteration.Existing.Name
	alter := "ALTER TABLE " + quoteTable(table)
	columnExists := func(name string) string {
		return "SELECT 1 FROM all_tab_cols" + whereTable(table) + " AND column_name = " + quoteText(name)
	}
	for _, change := range alteration.Columns {
		c, has := t.columns[change.Column], change.Has
		if has == nil {
			steps = append(steps, oneStep("column "+c.Name, alter+" ADD ("+words(t.spellColumn(c), c.allowing(c.Name))+")", columnExists(c.Name)))
			t.out.Finish = nil
			t.comment(c.subject()+": its comment", "COLUMN "+quoteTable(table)+"."+quoteName(c.Name), c.Comment)
			steps = append(steps, t.out.Finish...)
			continue
		}
		what, modify := "column "+has.Name, alter+" MODIFY ("+quoteName(has.Name)+" "
		if change.Widen {
			if was := parseShape(has.Type.SQL).name; was != c.shape.name && !slices.Contains(growsInto, [2]string{was, c.shape.name}) {
				return nil, fmt.Errorf("the server cannot make %s of column %s, which is %s and has values", c.typeSQL(), has.Name, has.Type.SQL)
			}
			if generated := alteration.ComputedFrom(has.Name); generated != "" {
				return nil, fmt.Errorf("the server cannot change the type of column %s, from which %s is generated", has.Name, generated)
			}
			steps = append(steps, oneStep(what, modify+c.typeSQL()+")", ""))
		}
		if change.Nullable {
			steps = append(steps, oneStep(what, modify+"NULL)", columnExists(has.Name)+" AND nullable = 'Y'"))
		}
		// The new check comes first, so that a crash leaves the old one to be found.
		stale := alteration.StaleChecks(t.wanted, change)
		if check := c.allowing(has.Name); len(stale) > 0 && check != "" {
			name := fmt.Sprintf("MEMBERS_%08X_CK", crc32.ChecksumIEEE([]byte(alter+check)))
			steps = append(steps, oneStep("check "+name, addConstraint(table, name)+check, constraintExists(table, name)))
		}
		for _, check := range stale {
			own, _ := check.Native.(checkName)
			steps = append(steps, oneStep("check "+string(own), alter+" DROP CONSTRAINT "+quoteName(string(own)), none(constraintExists(table, string(own)))))
		}
	}
	return steps, nil
}

// allowing is the check of all that a column may hold, where its type takes more. It may be empty.
func (c *columnDraft) allowing(name string) string {
	return dialect.When(len(c.allowed) > 0 && c.Override == "" && c.computedSQL == "", "CHECK ("+quoteName(name)+" IN ("+strings.Join(c.allowed, ", ")+"))")
}
