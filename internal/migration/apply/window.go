package apply

import (
	"bytes"

	"github.com/levada-flow/levada/internal/table/change"
)

// transaction is one of the source's, with its place in the batches.
type transaction struct {
	change.Transaction
	place place
}

// step is what one change asks of one table.
type step struct {
	table *table
	txn   *transaction
	// before has the old key and, if it is cascading, the whole old row. Those of a keyless table have all its columns.
	before, after image
	// oldSize and newSize are the sizes of the keys with which the images begin.
	oldSize, newSize uint32
	kind             stepKind
	traits           traits
	// cause is that of a halting.
	cause *error
}

// stepBytes is what a step costs beside its images, with its place in a net.
const stepBytes = 160

type stepKind uint8

const (
	inserting stepKind = iota
	updating
	deleting
	// truncating has the name of the feed in before.
	truncating
	// altering writes nothing. It is noted, since DDL may rewrite rows and leave the definition as it was.
	altering
	doubting
	// halting counts unless its table is doubted by then.
	halting
)

type traits uint16

const (
	// loose is a step whose effect, or a later one, the copy may have.
	loose traits = 1 << iota
	// partial has Unchanged values in after, and derived some that no earlier image can give.
	partial
	derived
	// cascading has actions of foreign keys that are ours to carry out, and a ghost has nothing else.
	cascading
	ghost
	// unchecked may have left children behind, since the source's session may not have checked its keys.
	unchecked
	// aside is a step whose old row was set aside.
	aside
	// crossing deletes a row that the next step inserts into another partition.
	crossing
	// closing is the last of its transaction.
	closing
)

func (s *step) is(some traits) bool { return s.traits&some != 0 }

func (s *step) oldKey() image { return s.before[:s.oldSize] }

func (s *step) newKey() image { return s.after[:s.newSize] }

func (s *step) rekeys() bool { return s.kind == updating && !bytes.Equal(s.oldKey(), s.newKey()) }

func (s *step) size() int { return stepBytes + len(s.before) + len(s.after) }

// window is consecutive steps, which need not be whole transactions.
type window struct {
	steps []step
	bytes int
}

func (w *window) last() *step {
	if len(w.steps) == 0 {
		return nil
	}
	return &w.steps[len(w.steps)-1]
}
