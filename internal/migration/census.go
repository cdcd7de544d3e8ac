package migration

import (
	"cmp"
	"slices"
	"strconv"
)

// The attributes by which a flowfile belongs to a migration.
const (
	TableAttribute      = "migration.table"
	GenerationAttribute = "migration.generation"
	StepAttribute       = "migration.step"
	NumberAttribute     = "migration.number"
	// RowAttribute is the apply.RowDigest of a row that was set aside in a copy that is followed.
	RowAttribute = "migration.row"
)

// setAsideRowsAttribute is PutDatabaseRecord's count of the rows that it has refused.
const setAsideRowsAttribute = "putdatabaserecord.setAside"

// census counts the flowfiles of a table's current load.
type census struct {
	// unread are queries that have yet to run, and spooled are rows on their way.
	unread, spooled int64
	// setAside counts the rows that were refused, and retried those of them that are on their way again.
	setAside, retried int64
	// failed counts the reads that are held, and digests are the RowAttribute of the rows that were set aside.
	failed  int64
	digests []string
	// again counts the flowfiles of the retried.
	again int64
}

// copying is live, without the rows that are tried again.
func (c census) copying() bool { return c.unread+c.spooled > c.again }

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

func (m *Migration) takeCensus(sweep Sweeper, s *state) (map[string]census, error) {
	counts := map[string]census{}
	err := sweep(func(attributes map[string]string, held bool) bool {
		attributes = m.seenAs(attributes)
		name, generation, found := carries(attributes)
		if !found || s.tables[name].Generation != generation {
			return false
		}
		c := counts[name]
		refused, _ := strconv.ParseInt(cmp.Or(attributes[setAsideRowsAttribute], attributes[SetAsideAttribute]), 10, 64)
		if digest := attributes[RowAttribute]; digest != "" {
			c.digests = append(c.digests, digest)
		}
		switch c.setAside += refused; {
		case held:
			c.failed += 1 - min(refused, 1)
		case attributes["record.count"] != "":
			c.spooled, c.retried, c.again = c.spooled+1, c.retried+refused, c.again+min(refused, 1)
		default:
			c.unread++
		}
		counts[name] = c
		return false
	})
	return counts, err
}

// discardStale drops the flowfiles of steps and of earlier loads. The end of a shared read is
// no step: each member's load ends only after it.
func (g *Group) discardStale(sweep Sweeper) error {
	return sweep(func(attributes map[string]string, _ bool) bool {
		return attributes[StepAttribute] != "" && !slices.ContainsFunc(g.members, func(m *Migration) bool {
			own := m.seenAs(attributes)
			name, generation, found := carries(own)
			return own != nil && (found || attributes[CopiesAttribute] != "") && m.state.Load().table(name).Generation == generation
		})
	})
}

// countHeld leaves out the flowfiles of the other members.
func (m *Migration) countHeld(store StartStore) (count int64, err error) {
	err = store.Sweep(func(attributes map[string]string, held bool) bool {
		if held && m.seenAs(attributes) != nil {
			count++
		}
		return false
	})
	return count, err
}
