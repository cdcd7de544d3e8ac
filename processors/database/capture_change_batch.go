package database

import (
	"bytes"
	"cmp"

	"github.com/levada-flow/levada/flow"
	"github.com/levada-flow/levada/internal/table/change"
)

// mostUnstaged is the size up to which a batch is kept in memory.
const mostUnstaged = 256 << 10

// stagedBatch is a batch that is being captured. Its header comes last and belongs first, so a
// large body goes to a flowfile of its own, whose content the batch then shares.
type stagedBatch struct {
	session *flow.Session
	writer  *change.Writer
	small   bytes.Buffer
	stage   *flow.FlowFile
	staged  *flow.ContentWriter

	size, changes, transactions int64
	last                        change.Transaction
}

func newStagedBatch(session *flow.Session) *stagedBatch { return &stagedBatch{session: session} }

func (b *stagedBatch) add(c *change.Change) error {
	if b.writer == nil {
		b.writer = change.NewWriter(b)
	}
	if b.changes++; c.Transaction != b.last {
		b.last, b.transactions = c.Transaction, b.transactions+1
	}
	return b.writer.Write(c)
}

// Write takes the body.
func (b *stagedBatch) Write(p []byte) (int, error) {
	if b.size += int64(len(p)); b.size <= mostUnstaged {
		return b.small.Write(p)
	}
	if b.stage == nil {
		b.stage = b.session.Create(nil)
		b.staged = b.session.Write(b.stage)
		if _, err := b.small.WriteTo(b.staged); err != nil {
			return 0, err
		}
	}
	return b.staged.Write(p)
}

// finish is for a batch that has changes.
func (b *stagedBatch) finish() (*flow.FlowFile, error) {
	header, err := b.writer.Close()
	if err != nil {
		return nil, err
	}
	file := b.session.Create(nil)
	content := b.session.Write(file)
	if _, err := content.Write(header); err != nil {
		return nil, err
	}
	if b.stage == nil {
		_, err = b.small.WriteTo(content)
	} else {
		err = cmp.Or(b.staged.Close(), content.Share(b.stage, 0, b.size))
		b.session.Remove(b.stage)
	}
	return file, cmp.Or(err, content.Close())
}
