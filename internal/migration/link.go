package migration

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/value"
)

// linkID names a key in the records. One that is never added or taken away may have no name on the target.
func linkID(table schema.TableName, design dialect.KeyDesign) string {
	key := design.Key
	if len(design.Add.SQL) > 0 && key.Name != "" {
		return encode([]any{table.Schema, table.Name, key.Name})
	}
	return encode([]any{table.Schema, table.Name, key.Columns, key.Parent.Schema, key.Parent.Name})
}

// linkTasks gathers the keys that are due, by table. When none is, what follows every load may be.
func (m *Migration) linkTasks() (tasks []Task) {
	s := m.state.Load()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	m.links = map[string]map[string]dueLink{}
	add := func(table schema.TableName, id string, design dialect.KeyDesign) {
		if link, known := s.links[id]; m.tried[id] || known && link.holds() {
			return
		}
		name := quoted(table)
		if m.links[name] == nil {
			m.links[name] = map[string]dueLink{}
		}
		m.links[name][id] = dueLink{table, design}
	}
	for id, link := range s.links {
		if link.Suspended != nil {
			add(link.Table, id, *link.Suspended)
		}
	}
	for _, t := range m.tables {
		for _, design := range t.Design.ForeignKeys {
			add(t.Wanted.Name, linkID(t.Wanted.Name, design), design)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.links)) {
		tasks = append(tasks, Task{Link, name})
	}
	if len(tasks) == 0 && !s.run.Closed && len(m.plan.After) > 0 {
		tasks = append(tasks, Task{Step: Link})
	}
	return tasks
}

type dueLink struct {
	table schema.TableName
	dialect.KeyDesign
}

// Link adds and validates the foreign keys of a table, and returns those that do not hold.
func (m *Migration) Link(ctx context.Context, store Store, file Attributed) (problems []string, err error) {
	name, _ := file.Attribute(TableAttribute)
	if name == "" {
		return m.close(ctx, store)
	}
	m.mutex.Lock()
	links := m.links[name]
	m.mutex.Unlock()
	for _, id := range slices.Sorted(maps.Keys(links)) {
		link := links[id]
		problem, err := m.link(ctx, link)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", link.table, err)
		}
		result := linkRecord{Table: link.table, Parent: link.Key.Parent, Problem: problem}
		if problem != "" {
			result.Suspended, problems = &link.KeyDesign, append(problems, problem)
		}
		m.state.Load().saveLink(store, id, result)
		store.OnCommit(func() {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			m.tried[id] = true
		})
	}
	return problems, nil
}

func (m *Migration) link(ctx context.Context, link dueLink) (problem string, err error) {
	outcome := "it was not added"
	if problem, err = m.attempt(ctx, link.Add, true); err == nil && problem == "" {
		outcome = "it is in place for new rows, but not validated"
		problem, err = m.attempt(ctx, link.Validate, true)
	}
	if err != nil || problem == "" && (len(link.Validate.SQL) > 0 || link.Key.Unvalidated) {
		return "", err
	}
	orphans, example, err := m.orphans(ctx, link)
	key := link.Key
	what := "foreign key " + cmp.Or(key.Name, "("+strings.Join(key.Columns, ", ")+")")
	switch {
	case err != nil && dialect.CauseOf(err) == dialect.Transient:
		return "", err
	case err != nil && problem == "":
		return fmt.Sprintf("%s could not be checked: %.*s", what, maxProblemBytes, err), nil
	case orphans > 0:
		return fmt.Sprintf("%s does not hold: rows with no parent in %s: %s, such as %s; %s. Mend them on the target, and run this again",
			what, key.Parent, humanize.Comma(orphans), example, outcome), nil
	case problem != "":
		return problem + "; " + outcome, nil
	}
	return "", nil
}

// orphans counts the rows that break a key, and spells the key of one.
func (m *Migration) orphans(ctx context.Context, link dueLink) (count int64, example string, err error) {
	target, key := m.Target, link.Key
	query := dialect.Select{Table: link.table, Columns: []string{target.Count()}}
	var columns, matches []string
	for i, name := range key.Columns {
		column := target.Quote(link.table.Name) + "." + target.Quote(name)
		columns, query.Where = append(columns, column), append(query.Where, column+" IS NOT NULL")
		matches = append(matches, "levada_parent."+target.Quote(key.ParentColumns[i])+" = "+column)
	}
	query.Where = append(query.Where, fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s levada_parent WHERE %s)",
		target.QuoteTable(key.Parent), strings.Join(matches, " AND ")))
	if count, err = number(ctx, target.Reader, target.Select(query)); err != nil || count == 0 {
		return 0, "", err
	}
	query.Columns, query.Limit = columns, 1
	var parts []string
	err = dialect.EachRow(ctx, target.Reader, countTag+target.Select(query), func(row record.Row) {
		for i, name := range key.Columns {
			parts = append(parts, fmt.Sprintf("%s=%.100s", name, value.AppendText(nil, row[i])))
		}
	})
	return count, strings.Join(parts, ", "), err
}

// close runs what follows every load.
func (m *Migration) close(ctx context.Context, store Store) (problems []string, err error) {
	for _, step := range m.plan.After {
		problem, err := m.attempt(ctx, step, true)
		if err != nil {
			return nil, err
		}
		problems = appendProblems(problems, problem)
	}
	s := m.state.Load()
	run := s.currentRun()
	run.Closed, run.Problems = true, problems
	s.saveRun(store, run)
	return problems, nil
}
