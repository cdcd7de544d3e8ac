package flow

import (
	"io"
	"iter"
	"time"
)

// CONTRACT: every body below is to be written.

// Fatal marks an error that retrying cannot mend. It stops the flow; what is
// queued stays. The error's text should name the fix.
func Fatal(err error) error { panic("contract") }

// FlowFile is attributes and immutable content. It belongs to one session.
type FlowFile struct{}

// Attribute returns an attribute. Every flowfile has uuid, filename and path.
func (f *FlowFile) Attribute(name string) (string, bool) { panic("contract") }

// Attributes yields every attribute, by name.
func (f *FlowFile) Attributes() iter.Seq2[string, string] { panic("contract") }

// Set sets an attribute other than uuid.
func (f *FlowFile) Set(name, value string) { panic("contract") }

// Unset removes an attribute other than uuid.
func (f *FlowFile) Unset(name string) { panic("contract") }

// Size is the length of the content.
func (f *FlowFile) Size() int64 { panic("contract") }

// Entered is when its oldest ancestor entered the flow.
func (f *FlowFile) Entered() time.Time { panic("contract") }

// DeliveryKey is the same through replays, loops and requeues. A child's is
// derived from its parent's.
func (f *FlowFile) DeliveryKey() string { panic("contract") }

// Cursor is what this processor last gave to SetCursor, or empty.
func (f *FlowFile) Cursor() string { panic("contract") }

// SetCursor records how far this processor has come through the flowfile. It
// survives Keep, a failure and a requeue. Children do not inherit it.
func (f *FlowFile) SetCursor(cursor string) { panic("contract") }

// Session is one transaction of one processor, for one goroutine. Each
// flowfile that it gets or makes must be transferred, removed or kept. If the
// repository fails under it, it rolls back whatever the trigger returns.
type Session struct{}

// Get takes the next input. It returns nil if there is none, if the session
// holds enough, or if it holds one and is Full.
func (s *Session) Get() *FlowFile { panic("contract") }

// Create makes an empty flowfile. It inherits the attributes and batches of
// its parent, which may be nil and must not have been disposed of yet.
func (s *Session) Create(parent *FlowFile) *FlowFile { panic("contract") }

// Clone makes a child that shares its parent's content.
func (s *Session) Clone(parent *FlowFile) *FlowFile { panic("contract") }

// Read opens the content. The session closes it at the latest.
func (s *Session) Read(file *FlowFile) io.ReadSeekCloser { panic("contract") }

// Write replaces the content, once the writer is closed. A flowfile can be
// removed with its writer still open.
func (s *Session) Write(file *FlowFile) *ContentWriter { panic("contract") }

// Transfer sends the flowfile on. It must not be used afterwards. A session
// may transfer any number in bounded memory.
func (s *Session) Transfer(file *FlowFile, relationship string) { panic("contract") }

// Remove drops the flowfile.
func (s *Session) Remove(file *FlowFile) { panic("contract") }

// Keep leaves an input at the head of its queue, with its cursor.
func (s *Session) Keep(file *FlowFile) { panic("contract") }

// Penalize makes the flowfile wait in the queue that it is transferred to.
func (s *Session) Penalize(file *FlowFile) { panic("contract") }

// Stamp sets an attribute on every flowfile that the session transfers, before
// or after the call: for a count that is known only at the end.
func (s *Session) Stamp(name, value string) { panic("contract") }

// Full reports that the session should end: a queue is at its limit, counting
// this session's output, or the session is large. It is false until something
// was transferred.
func (s *Session) Full() bool { panic("contract") }

// Flush commits what was transferred so far and waits for room, while inputs
// stay taken. After a crash those inputs come again, and so does that output.
func (s *Session) Flush() error { panic("contract") }

// Again tells the engine that a source's firing is not finished. It is
// triggered again when there is room, also after a restart.
func (s *Session) Again() { panic("contract") }

// Yield pauses the processor for its yield time.
func (s *Session) Yield() { panic("contract") }

// State returns a copy of the processor's state, with this session's changes.
func (s *Session) State() map[string]string { panic("contract") }

// SetState changes one key of it with the commit. An empty value removes the key.
func (s *Session) SetState(key, value string) { panic("contract") }

// OnCommit runs acknowledge once the session is durable.
func (s *Session) OnCommit(acknowledge func()) { panic("contract") }

// Count adds to the rows that the processor reports, with the commit.
func (s *Session) Count(rows int64) { panic("contract") }

// Batch identifies a set of flowfiles and their descendants. A processor may
// keep it in its state or a cursor.
type Batch uint64

// OpenBatch starts a batch inside those of parent, which may be nil. Once it is
// sealed and only held members are left, one flowfile goes to the processor's
// Completion relationship, with parent's attributes, these and batch.held.
func (s *Session) OpenBatch(parent *FlowFile, attributes map[string]string) Batch { panic("contract") }

// Join adds a flowfile to an unsealed batch.
func (s *Session) Join(file *FlowFile, batch Batch) { panic("contract") }

// Seal says that no more flowfiles will join.
func (s *Session) Seal(batch Batch) { panic("contract") }

// ContentWriter streams new content.
type ContentWriter struct{}

func (w *ContentWriter) Write(p []byte) (int, error) { panic("contract") }

// Share appends a range of another flowfile's content without copying it.
func (w *ContentWriter) Share(from *FlowFile, offset, length int64) error { panic("contract") }

// Close gives the content to the flowfile.
func (w *ContentWriter) Close() error { panic("contract") }
