package database

import (
	"strconv"

	"github.com/levada-flow/levada/internal/table/delivery"
	"github.com/levada-flow/levada/internal/table/rules"
)

// chunkOutcome is what one session did with a flowfile. Over the sessions that
// commit, each number adds up exactly, whatever is replayed or retried.
type chunkOutcome struct {
	// Written counts the rows that were loaded, and SetAside those that go to failure.
	Written, SetAside int64
	// Retried counts the rows that an earlier outcome set aside and that have come
	// back. SetAside less Retried is thus the change in the rows that wait.
	Retried int64
	// Bytes is the size of the content, in the outcome that ends it. A row that was
	// set aside alone has none, for its chunk's are counted.
	Bytes int64
	// Mended counts the values that each rule changed. Every key has its column.
	Mended map[rules.Rule]int64
}

func (c *inputChunk) outcomeOf(delivered delivery.Outcome) chunkOutcome {
	outcome := chunkOutcome{
		Written: delivered.Loaded, SetAside: int64(len(delivered.Rejects)), Retried: c.retried(), Mended: delivered.Mended,
	}
	if _, numbered := c.file.Attribute(putRowAttribute); delivered.Done && (!numbered || c.count != 1) {
		outcome.Bytes = c.file.Size()
	}
	return outcome
}

// failedOutcome takes a flowfile that does not say how many rows it has for one.
func (c *inputChunk) failedOutcome() chunkOutcome {
	return chunkOutcome{SetAside: max(c.count-c.cursor.Position.Row, 1), Retried: c.retried()}
}

func (c *inputChunk) retried() int64 {
	text, _ := c.file.Attribute(putSetAsideAttribute)
	rows, _ := strconv.ParseInt(text, 10, 64)
	return rows
}
