package repository

import "time"

// FlowFile is what the repository keeps of one flowfile.
type FlowFile struct {
	ID [16]byte
	// Key is the delivery key, which replays and requeues keep.
	Key        [16]byte
	Attributes map[string]string
	Content    Content
	// Entered is when its oldest ancestor entered the flow.
	Entered time.Time
	// Batches are the batches that it belongs to, outermost first.
	Batches []uint64
	// Children counts the delivery keys that were derived from Key.
	Children uint64
	// Retries counts the failures that sent it round a loop.
	Retries int
	// Origin is the queue that a held flowfile returns to.
	Origin string
	// Cursors say how far each processor has come through it.
	Cursors map[string]string
}

// Content is a sequence of ranges of claims. Flowfiles share claims.
type Content []Extent

// Extent is a range of one claim, an immutable stream of bytes.
type Extent struct {
	Claim          uint64
	Offset, Length int64
}

// Size is the content's length in bytes.
func (c Content) Size() int64 {
	var size int64
	for _, extent := range c {
		size += extent.Length
	}
	return size
}

// Entry is a flowfile on a queue.
type Entry struct {
	Queue string
	// Position is unique in the queue and orders it, byte by byte.
	Position string
	FlowFile
}

// Total is the depth of a queue: its flowfiles and their content's size.
type Total struct {
	Count, Bytes int64
}

// Name addresses a value or a counter. Both parts may hold any bytes.
type Name struct {
	Space, Key string
}

// Change is what one commit makes durable, wholly or not at all.
type Change struct {
	// Delete holds entries as they were stored. It is applied before Put, so an
	// entry is rewritten by naming it in both.
	Delete []Entry
	Put    []Entry
	// Set stores values; an empty one is removed.
	Set map[Name]string
	// Add moves counters; one that reaches zero is removed.
	Add    map[Name]int64
	Events []Event
}

// Event is one step in the provenance of a flowfile.
type Event struct {
	Time time.Time
	// Type is NiFi's name for the step, such as CREATE, FORK, ROUTE or DROP.
	Type      string
	Processor string
	FlowFile  [16]byte
	// Parent is zero unless the flowfile was made from another.
	Parent [16]byte
	Size   int64
	Detail string
	// Note is what the processor had to say, such as the query that it ran.
	Note string
	// Attributes are the flowfile's after the step. Long ones are cut short.
	Attributes map[string]string
}
