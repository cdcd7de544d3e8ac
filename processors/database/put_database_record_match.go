package database

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/format/cell"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// matcher pairs the fields of a flowfile with the columns of a table.
type matcher struct {
	config    flow.Config
	statement dialect.Statement
	table     *schema.Table
	fields    []record.Field
	rules     []string
	// spelling is nil unless the fields come from a file of text.
	spelling *cell.Spelling

	// columnOf and fieldOf hold indexes, or unmatched.
	columnOf, fieldOf []int
	warnings          []string
	// drops says that a field is ignored, for want of a column.
	drops bool
}

const unmatched = -1

func (m *matcher) plan() (*delivery.Plan, error) {
	if err := m.pair(); err != nil {
		return nil, err
	}
	keys, err := m.keys()
	if err != nil {
		return nil, err
	}
	keysOnly := m.statement == dialect.Delete && len(keys) > 0
	plan := &delivery.Plan{Load: dialect.Load{Table: m.table.Name, Statement: m.statement}, Transactional: m.table.Transactional}
	for field, column := range m.columnOf {
		isKey := slices.Contains(keys, column)
		switch {
		case keysOnly && !isKey:
		case column == unmatched:
			if name := m.fields[field].Name; m.config.Text("unmatched_field_behavior") == "fail" {
				return nil, fmt.Errorf("field %q has no column of its own; add one, leave the field out, "+
					"or set `unmatched_field_behavior: ignore` to drop its values%s", name, suggestColumn(m.unmatchedColumns(), name))
			}
			m.drops = true
		case isKey || !m.table.Columns[column].Generated:
			if isKey || m.statement == dialect.Delete {
				plan.Load.Keys = append(plan.Load.Keys, len(plan.Fields))
			}
			plan.Fields = append(plan.Fields, field)
			plan.Load.Columns = append(plan.Load.Columns, m.table.Columns[column])
			plan.Interpreters = append(plan.Interpreters, m.interpreter(m.fields[field], m.table.Columns[column].Type))
		case m.statement != dialect.Delete:
			m.warnings = append(m.warnings, fmt.Sprintf("column %q of %s is generated, so it gets the target's own values and not those of its field",
				m.table.Columns[column].Name, m.table.Name))
		}
	}
	if len(plan.Fields) == 0 {
		return nil, errors.New("no field matches a column that takes values; check table_name")
	}
	if m.statement == dialect.Update && len(plan.Fields) == len(plan.Load.Keys) {
		return nil, errors.New("every field is a key, so update has nothing to set; name fewer update_keys")
	}
	if plan.Rules, err = rulesFor(m.rules, m.table); err != nil {
		return nil, err
	}
	return plan, m.checkRequiredColumns()
}

// columnNames reads that property. It returns nil if it is unset.
func columnNames(config flow.Config) (names map[string]string, err error) {
	text := strings.TrimSpace(config.Text("column_names"))
	if text != "" && json.Unmarshal([]byte(text), &names) != nil {
		return nil, fmt.Errorf(`%s is not a JSON object of names, such as {"field": "column"}`, spelling.Quote(text))
	}
	return names, nil
}

// pairAsNamed pairs the fields that column_names lists.
func (m *matcher) pairAsNamed(names map[string]string) error {
	for i, field := range m.fields {
		name, listed := names[field.Name]
		if !listed {
			continue
		}
		column := slices.IndexFunc(m.table.Columns, func(column schema.Column) bool { return column.Name == name })
		if column < 0 {
			return fmt.Errorf("column_names sends field %q to column %q, which the table does not have%s",
				field.Name, name, suggestColumn(m.table, name))
		}
		if err := m.join(i, column); err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) join(field, column int) error {
	if other := m.fieldOf[column]; other != unmatched {
		return fmt.Errorf("fields %q and %q both match column %q; rename one of them",
			m.fields[other].Name, m.fields[field].Name, m.table.Columns[column].Name)
	}
	m.columnOf[field], m.fieldOf[column] = column, field
	return nil
}

func (m *matcher) pair() error {
	named, err := columnNames(m.config)
	if err != nil {
		return fmt.Errorf("column_names: %w", err)
	}
	return m.pairWith(named)
}

// pairWith matches names only exactly, unless named is nil.
func (m *matcher) pairWith(named map[string]string) error {
	m.columnOf = slices.Repeat([]int{unmatched}, len(m.fields))
	m.fieldOf = slices.Repeat([]int{unmatched}, len(m.table.Columns))
	if err := m.pairAsNamed(named); err != nil {
		return err
	}
	for _, spell := range m.spellings() {
		free := map[string][]int{}
		for i, column := range m.table.Columns {
			if m.fieldOf[i] == unmatched {
				name := spell(column.Name)
				free[name] = append(free[name], i)
			}
		}
		for i, field := range m.fields {
			if m.columnOf[i] != unmatched {
				continue
			}
			switch columns := free[spell(field.Name)]; {
			case len(columns) == 0:
			case len(columns) > 1:
				return fmt.Errorf("field %q could be column %q or %q; give it the exact name of one",
					field.Name, m.table.Columns[columns[0]].Name, m.table.Columns[columns[1]].Name)
			default:
				if err := m.join(i, columns[0]); err != nil {
					return err
				}
			}
		}
		if named != nil {
			break
		}
	}
	return nil
}

// keys returns the indexes of the columns that the statement finds rows by.
func (m *matcher) keys() ([]int, error) {
	if m.statement == dialect.Insert {
		return nil, nil
	}
	property := "update_keys"
	if m.statement == dialect.Delete {
		property = "delete_keys"
	}
	names, _ := namesIn(m.config, property)
	if len(names) == 0 {
		names = m.table.PrimaryKey
	}
	needsNoKey := m.statement == dialect.Delete || m.statement == dialect.InsertIgnore && m.table.Unique
	if len(names) == 0 && !needsNoKey {
		return nil, fmt.Errorf("%s needs a key, and the table has no primary key; set update_keys", m.statement)
	}
	var keys []int
	for _, name := range names {
		column, err := findColumn(m.table, name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", property, err)
		case m.fieldOf[column] == unmatched:
			return nil, fmt.Errorf("key column %q has no field; add one, or set %s", name, property)
		case m.table.Columns[column].Generated && m.inserts():
			return nil, fmt.Errorf("key column %q is generated, so %s cannot write it; set %s", name, m.statement, property)
		}
		keys = append(keys, column)
	}
	return keys, nil
}

func (m *matcher) inserts() bool {
	return m.statement != dialect.Update && m.statement != dialect.Delete
}

func (m *matcher) unmatchedColumns() *schema.Table {
	rest := &schema.Table{}
	for i, column := range m.table.Columns {
		if m.fieldOf[i] == unmatched {
			rest.Columns = append(rest.Columns, column)
		}
	}
	return rest
}

func (m *matcher) checkRequiredColumns() error {
	for _, column := range m.unmatchedColumns().Columns {
		if !m.inserts() || !column.NotNull || column.HasDefault || column.Generated {
			continue
		}
		problem := fmt.Sprintf("column %q of %s is NOT NULL and has neither a default nor a field", column.Name, m.table.Name)
		switch m.config.Text("unmatched_column_behavior") {
		case "fail":
			return errors.New(problem + "; add one, or set `unmatched_column_behavior: ignore` if a trigger fills it")
		case "warn":
			m.warnings = append(m.warnings, problem)
		}
	}
	return nil
}

// keyFields returns the fields that name a row to a person: the statement's
// keys, or else update_keys, or else those of the primary key.
func (m *matcher) keyFields(plan *delivery.Plan) []int {
	var fields []int
	for _, key := range plan.Load.Keys {
		fields = append(fields, plan.Fields[key])
	}
	if len(fields) > 0 {
		return fields
	}
	names, _ := namesIn(m.config, "update_keys")
	if len(names) == 0 {
		names = m.table.PrimaryKey
	}
	for _, name := range names {
		if column, err := findColumn(m.table, name); err == nil && m.fieldOf[column] != unmatched {
			fields = append(fields, m.fieldOf[column])
		}
	}
	return fields
}
