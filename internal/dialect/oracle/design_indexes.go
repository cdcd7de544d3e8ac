package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

const maxIndexParts = 32

// orderedMethods are those of other engines that an ordinary index can stand in for.
var orderedMethods = []string{"", "btree", "hash", "brin"}

// designIndexes gives each constraint a wave, since it locks the table, and the indexes one together.
// The strictest come first, for Oracle allows one index of a list of columns (ORA-01408).
func (t *tableDraft) designIndexes() {
	indexes, places := t.wanted.Indexes, make([]int, len(t.wanted.Indexes))
	for i := range places {
		places[i] = i
	}
	rank := func(place int) int {
		return slices.Index([]bool{indexes[place].Primary, indexes[place].Unique, true}, true)
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	var made [][]string
	together := map[bool][]dialect.Step{} // by Later
	for _, place := range places {
		index := indexes[place]
		index.Unique = index.Unique || index.Primary
		subject := words("index", cmp.Or(index.Name, "("+dialect.JoinWith(t.indexed(index), ", ", func(c *columnDraft) string { return c.Was })+")"))
		constraint := t.isConstraint(index)
		parts, err := t.spellParts(index, subject, constraint)
		if err == nil && holds(made, parts) {
			err = errors.New("another has the same columns, and Oracle allows only one")
		}
		if err != nil {
			t.note(schema.NotCarried, subject, err.Error())
			continue
		}
		made = append(made, parts)
		if list := "(" + strings.Join(parts, ", ") + ")"; constraint {
			t.out.AddWave(index.Later, t.addUniqueKey(index, list))
			t.out.Unique = append(t.out.Unique, place)
		} else {
			together[index.Later] = append(together[index.Later], t.createIndex(index, list))
		}
	}
	t.out.AddWave(false, together[false]...)
	t.out.AddWave(true, together[true]...)
}

func partNames(index schema.Index) (names []string) {
	for _, part := range index.Parts {
		names = append(names, part.Column)
	}
	return sorted(names)
}

// isConstraint reports that a unique index is made as one, which only a list of columns can be.
func (t *tableDraft) isConstraint(index schema.Index) bool {
	_, onlyAnIndex := index.Native.(nativeIndex)
	plain := index.Where == nil && !slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Expression != nil || part.Prefix > 0 })
	return index.Primary || index.Unique && plain && !onlyAnIndex && (len(t.partlyNull(index)) == 0 || holds(t.referred, partNames(index)))
}

// partlyNull returns the parts that may be NULL while others are not. Oracle takes
// two such keys for duplicates, and other engines do not.
func (t *tableDraft) partlyNull(index schema.Index) (parts []int) {
	if t.native || !index.Unique || index.Primary || len(index.Parts) == 1 {
		return nil
	}
	for i, part := range index.Parts {
		if c := t.column(part.Column); c == nil || !c.NotNull && !c.primary {
			parts = append(parts, i)
		}
	}
	return parts
}

func (t *tableDraft) spellParts(index schema.Index, subject string, constraint bool) (parts []string, err error) {
	var weighed []*columnDraft
	for _, part := range index.Parts {
		c := t.column(part.Column)
		sql := quoteName(part.Column)
		switch {
		case part.Expression != nil:
			if sql, err = t.spell(part.Expression, sqlexpr.AsIndexPart, nil); err != nil {
				return nil, err
			}
			for _, was := range part.Expression.Columns {
				weighed = append(weighed, t.columnThatWas(was))
			}
		case c == nil:
			return nil, errors.New("one of its columns is left out")
		case c.shape.isLarge():
			return nil, fmt.Errorf("column %s is %s, which no index can hold", c.Was, c.typeSQL())
		case part.Prefix > 0 && index.Unique && !constraint && c.shape.family() == schema.Text:
			sql, weighed = fmt.Sprintf("SUBSTR(%s, 1, %d)", sql, part.Prefix), append(weighed, c)
		default:
			if weighed = append(weighed, c); part.Prefix > 0 && index.Unique {
				t.note(schema.Changed, subject, "the whole of column "+c.Was+" counts, and not only its beginning")
			}
		}
		if slices.Contains(parts, sql) {
			return nil, errors.New("it has a column twice")
		}
		parts = append(parts, sql)
	}
	switch {
	case !slices.Contains(orderedMethods, strings.ToLower(index.Method)):
		return nil, errors.New("it is of the kind " + index.Method + ", which is not carried")
	case len(parts) > maxIndexParts || !t.native && !t.fitsKey(weighed):
		return nil, fmt.Errorf("an index has at most %d parts and about %d bytes", maxIndexParts, maxKeyBytes)
	}
	if constraint {
		if len(t.partlyNull(index)) > 0 {
			t.note(schema.AtRisk, subject, "two rows clash if they are equal where they are not NULL; a foreign key needs it to be a constraint")
		}
		return parts, nil
	}
	return t.restrict(index, subject, parts)
}

// restrict keeps rows out of a unique index by making all their parts NULL.
func (t *tableDraft) restrict(index schema.Index, subject string, parts []string) ([]string, error) {
	var tests []string
	switch {
	case index.Where != nil && index.Unique:
		filter, err := t.spell(index.Where, sqlexpr.AsIndexFilter, nil)
		if err != nil {
			return nil, err
		}
		tests = append(tests, "("+filter+")")
	case index.Where != nil:
		t.note(schema.Changed, subject, "it covers every row, since Oracle has no partial index")
	}
	for _, i := range t.partlyNull(index) {
		tests = append(tests, "("+parts[i]+") IS NOT NULL")
	}
	if len(tests) > 0 {
		t.note(schema.Changed, subject, "it is made of CASE expressions, so that just the same rows clash; it does not serve ordinary queries")
	}
	if index.Deferrable {
		t.note(schema.Changed, subject, "it is checked at once, and cannot wait for the commit")
	}
	for i, part := range parts {
		if len(tests) > 0 {
			parts[i] = "CASE WHEN " + strings.Join(tests, " AND ") + " THEN " + part + " END"
		} else if index.Parts[i].Descending && (t.native || len(parts) > 1) { // one column is read backwards as it is
			parts[i] += " DESC"
		}
	}
	return parts, nil
}

func (t *tableDraft) addUniqueKey(index schema.Index, list string) dialect.Step {
	what, kind, ending := "index ", "UNIQUE ", "_UK"
	if index.Primary {
		what, kind, ending = "primary key ", "PRIMARY KEY ", "_PK"
	}
	name := t.nameFor(index.Name, ending)
	t.constraints = append(t.constraints, partNames(index))
	sql := addConstraint(t.wanted.Name, name) + kind + list + dialect.When(index.Deferrable, " DEFERRABLE")
	if index.Later { // or the server may borrow one that is there by then
		own := schema.Index{Name: name, Unique: !index.Deferrable}
		sql += " USING INDEX (" + t.createIndex(own, list).SQL[0] + ")"
	}
	return oneStep(what+name, sql, constraintExists(t.wanted.Name, name))
}

func (t *tableDraft) createIndex(index schema.Index, list string) dialect.Step {
	table, name := t.wanted.Name, t.nameFor(index.Name, "_IX")
	return oneStep("index "+name,
		words("CREATE", dialect.When(index.Unique, "UNIQUE"), "INDEX", quoteTable(schema.TableName{Schema: table.Schema, Name: name}), "ON", quoteTable(table), list),
		"SELECT 1 FROM all_indexes"+whereTable(table)+" AND index_name = "+quoteText(name))
}
