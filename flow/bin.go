package flow

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/levada-flow/levada/internal/engine/queue"
)

// Gatherer is a processor whose inputs can wait for others, in bins. Its spec has Due.
//
// Members of bins are on disk, in the queue "NAME::bins", which has no limit.
// They stay live members of their batches.
type Gatherer interface {
	// Empty deals with one bin, while nothing else of the processor runs. It is
	// called when the bin is due or, in a flow with an end, when nothing more can
	// come. Its session has no input, and commits or rolls back as a trigger's does.
	//
	// With that commit, every member is bound for the relationship, with the
	// attributes set on it; an empty one is unset. They go as there is room.
	// With no relationship the bin stays as it is, for a session that has only
	// state to commit first.
	Empty(ctx context.Context, session *Session, bin Bin) (relationship string, attributes map[string]string, err error)
}

// Place says where an input waits.
type Place struct {
	// Bin is any text. Inputs with the same wait together.
	Bin string
	// Rank orders the members, and the order of arrival those of one rank.
	Rank int64
	// Rows and Expected are only remembered, for the fields of Bin.
	Rows, Expected int64
}

// Bin describes inputs that wait together.
type Bin struct {
	// Count, Size and Rows add up the members, their content and their Place.Rows.
	Count, Size, Rows int64
	// Expected is the greatest Place.Expected, such as the size of a whole set.
	Expected int64
	// Opened is when the first member came.
	Opened time.Time
	// Newer counts the processor's bins that were opened later.
	Newer int
	// Quiet says that no input is queued for the processor.
	Quiet bool
}

// gathering is what a session adds to the bins.
type gathering struct {
	members []queue.Arrival
	// bins are the processor's, with those members.
	bins []queue.Bin
	// due says that one of them should be emptied before more is gathered.
	due bool
}

// Gather puts an input in a bin, with the commit. If that makes a bin due, the
// session is Full.
func (s *Session) Gather(file *FlowFile, place Place) {
	if s.node.bins == nil || file.item == nil || file.writing {
		s.misuse("it gathered a flowfile that is not an input or is being written, or its spec has no Due")
	}
	if !s.decide(file, gone) {
		return
	}
	g, id := &s.gathering, queue.BinID(place.Bin)
	if g.bins == nil {
		g.bins, _ = s.node.bins.Bins()
	}
	at := slices.IndexFunc(g.bins, func(bin queue.Bin) bool { return bin.ID == id })
	if at < 0 {
		at, g.bins = len(g.bins), append(g.bins, queue.Bin{})
	}
	member := s.node.bins.Member(file.stored, id, place.Rank, place.Rows, place.Expected)
	g.members, g.bins[at] = append(g.members, member), g.bins[at].With(member)
	s.pendingWeight += queue.Weight(&member.File)
	for _, i := range []int{0, at} {
		due := s.node.spec.Due(s.node.config, describeBin(g.bins, i, false))
		g.due = g.due || !due.IsZero() && !due.After(time.Now())
	}
}

func describeBin(bins []queue.Bin, at int, quiet bool) Bin {
	bin := bins[at]
	return Bin{
		Count: bin.Count, Size: bin.Size, Rows: bin.Rows, Expected: bin.Expected,
		Opened: bin.Opened, Newer: len(bins) - 1 - at, Quiet: quiet,
	}
}

// Members yields those of the bin that is being emptied, in order, as often as
// it is asked. A member can only be read, and only until the next is yielded.
// An error is the session's fault, and comes last.
func (s *Session) Members() iter.Seq2[*FlowFile, error] {
	return func(yield func(*FlowFile, error) bool) {
		if s.emptying == nil {
			s.misuse("it asked for the members of a bin outside Empty")
			yield(nil, s.fault)
			return
		}
		for item, err := range s.node.bins.Members(s.emptying.stored, "") {
			if s.stored(err) != nil {
				yield(nil, s.fault)
				return
			}
			earlier := len(s.readers)
			more := yield(&FlowFile{stored: item.FlowFile, processor: s.node.Name, item: item, fate: kept}, nil)
			for _, reader := range s.readers[earlier:] {
				reader.Close()
			}
			if s.readers = slices.Delete(s.readers, earlier, len(s.readers)); !more {
				return
			}
		}
	}
}

// Merge makes an empty flowfile that descends from every member of the bin that
// is being emptied. It is in all their batches, and its delivery key is derived
// from all of theirs. It inherits no attribute.
func (s *Session) Merge() *FlowFile {
	merged, batches := s.Create(nil), map[uint64]bool{}
	key := sha256.New()
	var seed []byte
	for member, err := range s.Members() {
		if err != nil {
			break
		}
		if merged.birth != "JOIN" {
			merged.birth, merged.parent = "JOIN", member.stored.ID
			key.Write(binary.BigEndian.AppendUint64([]byte(s.node.Name+"\x00"), s.emptying.merges))
			s.emptying.merges++
		}
		seed = binary.BigEndian.AppendUint64(append(seed[:0], member.stored.Key[:]...), member.stored.Children)
		key.Write(seed)
		merged.stored.Entered = queue.Earlier(merged.stored.Entered, member.stored.Entered)
		for _, id := range member.stored.Batches {
			batches[id] = true
		}
	}
	var unions []*queue.Batch
	merged.stored.Key = [16]byte(key.Sum(nil))
	merged.stored.Batches, unions = s.node.engine.queues.Unite(batches)
	s.pending.Open = append(s.pending.Open, unions...)
	return merged
}

// emptying is the task of dealing with one bin, or of sending on more of its members.
type emptying struct {
	stored    queue.Bin
	described Bin
	// release is set if Empty has committed.
	release *queue.Release
	merges  uint64
}

func (s *Session) empty() error {
	if s.emptying.release != nil {
		s.release(*s.emptying.release)
		return nil
	}
	gatherer, ok := s.node.processor.(Gatherer)
	if !ok {
		s.misuse("it gathers inputs and has no method Empty")
		return nil
	}
	relationship, attributes, err := gatherer.Empty(s.ctx, s, s.emptying.described)
	switch _, known := s.node.routes[relationship]; {
	case err != nil, relationship == "" && s.work.out == 0:
	case !known:
		s.misuse("it has no relationship %q for the members of a bin", relationship)
	default:
		s.release(queue.Release{Bin: []byte(s.emptying.stored.ID), Relationship: relationship, Attributes: attributes})
	}
	return err
}

// release transfers as many members as fit, and records what is left to do.
func (s *Session) release(release queue.Release) {
	bins := s.node.bins
	s.pending.Releases = map[*queue.Queue]*queue.Release{bins: nil}
	for item, err := range bins.Members(s.emptying.stored, string(release.After)) {
		if s.stored(err) != nil || s.Full() || s.inputWeight >= queue.CommitWeight || len(s.inputs) >= queue.CommitItems {
			s.pending.Releases[bins] = &release
			return
		}
		member := s.admit(item)
		// As after any child, so that a second visit makes new delivery keys.
		member.stored.Children++
		for name, value := range release.Attributes {
			if member.Set(name, value); value == "" {
				member.Unset(name)
			}
		}
		s.Transfer(member, release.Relationship)
		release.After = []byte(item.Position)
	}
}

// admit makes an item one of the session's inputs.
func (s *Session) admit(item *queue.Item) *FlowFile {
	file := &FlowFile{stored: item.FlowFile, processor: s.node.Name, item: item}
	if _, retried := item.Attributes[abandonedAttribute]; retried && !item.Queue().Held {
		file.Unset(abandonedAttribute)
	}
	s.inputs = append(s.inputs, file)
	s.inputWeight += queue.Weight(&file.stored)
	s.undecided++
	return file
}
