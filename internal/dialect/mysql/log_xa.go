package mysql

import (
	"bytes"
	"slices"
)

// The rows of an XA transaction are logged when it is prepared, and count when a later
// transaction commits it. They wait in memory, up to maxHeldBytes in all.
const maxHeldBytes = 16 << 20

type heldRows struct {
	images []rowImages
	size   int
	// lost are the tables whose rows are not all here.
	lost []*streamTable
}

func (h *heldRows) add(images rowImages, room int) {
	const overhead = 64
	if h.size+overhead+len(images.data) > room {
		h.giveUp(images.table)
		return
	}
	images.data = bytes.Clone(images.data)
	h.images, h.size = append(h.images, images), h.size+overhead+len(images.data)
}

func (h *heldRows) giveUp(table *streamTable) {
	if !slices.Contains(h.lost, table) {
		h.lost = append(h.lost, table)
	}
}

type preparedTransactions struct {
	byXID map[string]*heldRows
	size  int
}

func (r *logReader) prepare(alsoCommits bool) error {
	t := &r.transaction
	held := t.held
	if t.held, t.ended = nil, true; held == nil {
		return errMalformed
	}
	if alsoCommits {
		return r.release(held)
	}
	if r.prepared.byXID == nil {
		r.prepared.byXID = map[string]*heldRows{}
	}
	r.prepared.byXID[t.xid] = held
	r.prepared.size += held.size
	return nil
}

// conclude ends a prepared transaction.
func (r *logReader) conclude(xid string, commits bool) error {
	held, known := r.prepared.byXID[xid]
	if known {
		delete(r.prepared.byXID, xid)
		r.prepared.size -= held.size
	}
	switch {
	case !commits:
		return nil
	case !known:
		return r.replace(r.tables.all, "XA COMMIT "+xid+" "+aside("it was prepared before the log was opened"))
	}
	return r.release(held)
}

func (r *logReader) release(held *heldRows) error {
	err := r.replace(held.lost, "XA COMMIT "+aside("its rows are too many to hold, or not all in the log"))
	for _, images := range held.images {
		if err == nil && !images.table.replaced {
			err = r.emitRows(images)
		}
	}
	return err
}
