package database

import (
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/migration"
	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// rulesFor reads rules, and spells their columns as the table does.
func rulesFor(texts []string, table *schema.Table) (named []rules.Rule, err error) {
	for _, text := range texts {
		if text == "" {
			continue
		}
		rule, err := rules.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("rules: %w", err)
		}
		if rule.Column != "" {
			column, err := findColumn(table, rule.Column)
			if err != nil {
				return nil, fmt.Errorf("rule %s: %w", rule, err)
			}
			rule.Column = table.Columns[column].Name
		}
		named = append(named, rule)
	}
	return named, nil
}

// advise ends a bad row's reason with the rules that would let it in, if there are
// any. Where the server named no column, every one is looked at.
func (c *inputChunk) advise(reject delivery.Reject, row record.Row) string {
	if c.advisers == nil {
		c.advisers = map[string]*rules.Mender{}
		for _, column := range c.plan.Load.Columns {
			c.advisers[column.Name] = rules.NewAdviser(column)
		}
	}
	var needed []string
	helps := reject.Column == ""
	for i, column := range c.plan.Load.Columns {
		v := row[c.plan.Fields[i]]
		if c.plan.Interpreters[i].Apply(&v) != nil {
			continue
		}
		advised := v
		wanted := c.advisers[column.Name].Mend(&advised)
		if len(wanted) == 0 || len(rules.NewMender(c.plan.Rules, column).Mend(&v)) > 0 {
			continue
		}
		helps = helps || column.Name == reject.Column
		for _, rule := range wanted {
			if !slices.Contains(needed, rule) {
				needed = append(needed, rule)
			}
		}
	}
	if !helps || len(needed) == 0 {
		return ""
	}
	if _, migrating := c.file.Attribute(migration.TableAttribute); migrating {
		return "; use --rule " + strings.Join(needed, " --rule ")
	}
	return "; add " + strings.Join(needed, ", ") + " to the property rules"
}
