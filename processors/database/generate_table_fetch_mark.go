package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/paging"
	"github.com/levada-flow/levada/internal/table/schema"
)

const (
	initialMarkPrefix = "initial.maxvalue."
	// markSeparator is NiFi's, between the table and the column of a state key.
	markSeparator = "@!@"
	// filterSuffix follows the table in the key of the filter that its mark was reached under.
	filterSuffix = "@where"
	// databaseSuffix follows it in the key of the database that its mark was reached in.
	databaseSuffix = "@database"
)

var errMarkInUse = errors.New("another input is moving the table's mark")

// markGuard maps a table to the uuid of the input that has read its mark and not
// committed yet. An input whose commit failed still holds it when it comes again.
type markGuard struct{ holders sync.Map }

func (f *firing) holdMark() bool {
	if f.input == nil || len(f.plan.Tracked) == 0 {
		return true
	}
	id, _ := f.input.Attribute("uuid")
	holder, _ := f.marks.holders.LoadOrStore(f.table, id)
	return holder == id
}

func (f *firing) releaseMark() {
	if f.input != nil {
		id, _ := f.input.Attribute("uuid")
		f.marks.holders.CompareAndDelete(f.table, id)
	}
}

// stateName spells a table for the keys of the state: in the catalogue's letter
// case, with a schema only if the flow names one, and unlike any other table.
func stateName(named, found schema.TableName) string {
	spell := func(part string) string {
		if strings.ContainsAny(part, `."@`) {
			return dialect.QuoteWith(`"`, part)
		}
		return part
	}
	if named.Schema == "" {
		return spell(found.Name)
	}
	return spell(found.Schema) + "." + spell(found.Name)
}

func (f *firing) markKey(column string) string { return f.table + markSeparator + column }

// markFilter is the filter that the mark is good for. What a source's expression
// yields can change only with the time.
func (f *firing) markFilter() string {
	query, filter := f.Query, f.Filter
	if f.input == nil {
		query, filter = strings.TrimSpace(f.written.Text("custom_query")), strings.TrimSpace(f.written.Text("additional_where_clause"))
	}
	return strings.Join(slices.DeleteFunc([]string{query, f.choiceOfRows(), filter}, func(part string) bool { return part == "" }), "; ")
}

// mark reads the table's mark from the state or, if that has none, from the
// initial values.
func (f *firing) mark(table *schema.Table) (paging.Mark, error) {
	names := paging.Names(f.plan.Tracked)
	if len(names) == 0 {
		return paging.Mark{}, nil
	}
	state := f.session.State()
	if was := state[f.table+filterSuffix]; was != "" && was != f.markFilter() {
		return paging.Mark{}, fmt.Errorf("the mark was reached under the filter %q, so %q would miss the rows below it that this left out; "+
			"give each filter a processor of its own, start over with `levada state reset %s`, "+
			"or keep the mark by importing the state without its key %s", was, f.markFilter(), f.config.Name(), f.table+filterSuffix)
	}
	initial := make([]string, len(names))
	for property, text := range f.config.Dynamic() {
		if text == "" {
			continue
		}
		columns, err := findColumns(table, []string{strings.TrimPrefix(property, initialMarkPrefix)})
		if err != nil {
			return paging.Mark{}, fmt.Errorf("%s: %w", property, err)
		}
		i := slices.Index(names, columns[0].Name)
		if i < 0 {
			return paging.Mark{}, fmt.Errorf("%s: the column is not among maximum_value_columns", property)
		}
		initial[i] = text
	}
	key := make(paging.Key, len(names))
	for i, name := range names {
		key[i] = state[f.markKey(name)]
	}
	if strings.Join(key, "") == "" {
		key = initial
	} else if was := dialect.Identity(state[f.table+databaseSuffix]); was.Differs(f.database) {
		return paging.Mark{}, fmt.Errorf("the mark was reached in the database %q, so in %q it would miss the rows below it; "+
			"correct the url, or use a new repository for another database; if this is the same one, moved or upgraded, "+
			"keep the mark by importing the state without its key %s", was, f.database, f.table+databaseSuffix)
	}

	mark := paging.Mark{Set: key[0] != ""}
	for i, text := range key {
		if text == "" || text == paging.NoValue {
			continue
		}
		if len(mark.Key) < i {
			return mark, fmt.Errorf("column %s has a mark but %s, which comes before it, has none; "+
				"give it one, or reset the state", names[i], names[len(mark.Key)])
		}
		mark.Key = append(mark.Key, text)
	}
	return mark, nil
}

func (f *firing) saveMark() {
	if len(f.plan.Tracked) > 0 {
		f.session.SetState(f.table+filterSuffix, f.markFilter())
		f.session.SetState(f.table+databaseSuffix, string(f.database))
	}
	for i, column := range f.plan.Tracked {
		text := paging.NoValue
		if i < len(f.nextMark.Key) {
			text = f.nextMark.Key[i]
		}
		f.session.SetState(f.markKey(column.Name), text)
	}
}

func (f *firing) lookBack() (*paging.LookBack, error) {
	lookBack, err := paging.ParseLookBack(f.config.Text("look_back"))
	if lookBack == nil || len(f.plan.Tracked) == 0 {
		return nil, err
	}
	return lookBack, lookBack.Check(f.plan.Tracked[0].Name, f.plan.Tracked[0].Type.Kind)
}
