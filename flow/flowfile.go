package flow

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/levada-flow/levada/internal/engine/queue"
	"github.com/levada-flow/levada/repository"
)

const uuidAttribute = "uuid"

// FlowFile is attributes and immutable content. It belongs to one session.
type FlowFile struct {
	stored repository.FlowFile
	// ownsAttributes is false while the map is shared with a queue or a relative.
	ownsAttributes bool
	processor      string
	// item is what an input was taken as.
	item *queue.Item
	// birth is the provenance event type of a flowfile that the session made.
	birth     string
	parent    [16]byte
	note      string
	penalized bool
	// writing is true while a writer is open, and rewritten once one has closed.
	writing, rewritten bool
	fate               fate
	// until is the time to which it is postponed.
	until time.Time
}

type fate uint8

const (
	undecided fate = iota
	gone
	kept
	postponed
)

func newFlowFile(processor string) *FlowFile {
	id := uuid.New()
	return &FlowFile{
		stored: repository.FlowFile{
			ID: id, Key: id, Entered: time.Now(),
			Attributes: map[string]string{"filename": id.String(), "path": "./"},
		},
		ownsAttributes: true, processor: processor, birth: "CREATE",
	}
}

// child derives its delivery key from the parent's and from a count that is
// stored with the parent, so a replay makes the same keys and a second visit
// makes new ones.
func (f *FlowFile) child(birth string) *FlowFile {
	seed := binary.BigEndian.AppendUint64(slices.Clone(f.stored.Key[:]), f.stored.Children)
	key := sha256.Sum256(append(seed, f.processor...))
	f.stored.Children++
	f.ownsAttributes = false
	return &FlowFile{
		stored: repository.FlowFile{
			ID: uuid.New(), Key: [16]byte(key[:16]), Attributes: f.stored.Attributes, Entered: f.stored.Entered,
			Batches: f.stored.Batches, Retries: f.stored.Retries, Origin: f.stored.Origin, Cursors: f.inheritedCursors(),
		},
		processor: f.processor, birth: birth, parent: f.stored.ID,
	}
}

func (f *FlowFile) clone() *FlowFile {
	clone := f.child("CLONE")
	clone.stored.Content, clone.rewritten = f.stored.Content, f.rewritten
	return clone
}

func (f *FlowFile) uuid() string { return uuid.UUID(f.stored.ID).String() }

// Attribute returns an attribute. Every flowfile has uuid, filename and path.
func (f *FlowFile) Attribute(name string) (string, bool) {
	if name == uuidAttribute {
		return f.uuid(), true
	}
	value, ok := f.stored.Attributes[name]
	return value, ok
}

// Attributes yields every attribute, by name.
func (f *FlowFile) Attributes() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		names := slices.AppendSeq([]string{uuidAttribute}, maps.Keys(f.stored.Attributes))
		slices.Sort(names)
		for _, name := range names {
			if value, ok := f.Attribute(name); ok && !yield(name, value) {
				return
			}
		}
	}
}

// Set sets an attribute other than uuid.
func (f *FlowFile) Set(name, value string) {
	if name != uuidAttribute {
		f.ownAttributes()[name] = value
	}
}

// Unset removes an attribute other than uuid.
func (f *FlowFile) Unset(name string) { delete(f.ownAttributes(), name) }

func (f *FlowFile) ownAttributes() map[string]string {
	if !f.ownsAttributes {
		f.stored.Attributes, f.ownsAttributes = copyOf(f.stored.Attributes), true
	}
	return f.stored.Attributes
}

// copyOf is maps.Clone, except that the copy of nil can be written to.
func copyOf(texts map[string]string) map[string]string {
	if texts == nil {
		return map[string]string{}
	}
	return maps.Clone(texts)
}

// Size is the length of the content.
func (f *FlowFile) Size() int64 { return f.stored.Content.Size() }

// Entered is when its oldest ancestor entered the flow.
func (f *FlowFile) Entered() time.Time { return f.stored.Entered }

// DeliveryKey is the same through replays, loops and requeues. A child's is
// derived from its parent's.
func (f *FlowFile) DeliveryKey() string { return hex.EncodeToString(f.stored.Key[:]) }

// Cursor is what this processor last gave to SetCursor, or empty.
func (f *FlowFile) Cursor() string { return f.stored.Cursors[f.processor] }

// SetCursor records how far this processor has come through the flowfile. It
// survives Keep, a failure and a requeue. Children do not inherit it.
func (f *FlowFile) SetCursor(cursor string) {
	f.stored.Cursors = copyOf(f.stored.Cursors)
	setOrDelete(f.stored.Cursors, f.processor, cursor)
}

// Note adds a text to the provenance of this step, such as the query that made
// the flowfile. The first 16 KiB are kept.
func (f *FlowFile) Note(text string) { f.note = text }

func setOrDelete(texts map[string]string, key, value string) {
	if value == "" {
		delete(texts, key)
	} else {
		texts[key] = value
	}
}
