package migration

import (
	"cmp"
	"strconv"
)

// The attributes by which a flowfile belongs to a migration.
const (
	TableAttribute      = "migration.table"
	GenerationAttribute = "migration.generation"
	StepAttribute       = "migration.step"
)

// census counts the flowfiles of a table's current load.
type census struct {
	// unread are queries that have yet to run, and spooled are rows on their way.
	unread, spooled int64
	// setAside counts the rows that were refused, and retried those of them that are on their way again.
	setAside, retried int64
}

func (c census) live() bool { return c.unread+c.spooled > 0 }

// carries tells which load a flowfile has rows or a query of. The flowfiles of
// other steps, and the one that ends a load, have none.
func carries(attributes map[string]string) (table string, generation int, found bool) {
	_, ends := attributes["batch.held"]
	generation, _ = strconv.Atoi(attributes[GenerationAttribute])
	return attributes[TableAttribute], generation, attributes[StepAttribute] == string(Load) && !ends
}

// Sweeper shows every flowfile to discard, and drops those for which it returns true.
type Sweeper func(discard func(attributes map[string]string, held bool) bool) error

func takeCensus(sweep Sweeper, s *state) (map[string]census, error) {
	counts := map[string]census{}
	err := sweep(func(attributes map[string]string, held bool) bool {
		name, generation, found := carries(attributes)
		if !found || s.tables[name].Generation != generation {
			return false
		}
		c := counts[name]
		refused, _ := strconv.ParseInt(cmp.Or(attributes["putdatabaserecord.setAside"], attributes[SetAsideAttribute]), 10, 64)
		switch c.setAside += refused; {
		case held:
		case attributes["record.count"] != "":
			c.spooled, c.retried = c.spooled+1, c.retried+refused
		default:
			c.unread++
		}
		counts[name] = c
		return false
	})
	return counts, err
}

// discardStale drops the flowfiles of steps and of earlier loads.
func discardStale(sweep Sweeper, s *state) error {
	return sweep(func(attributes map[string]string, _ bool) bool {
		name, generation, found := carries(attributes)
		return attributes[StepAttribute] != "" && (!found || s.table(name).Generation != generation)
	})
}
