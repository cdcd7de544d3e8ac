package queue

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/levada-flow/levada/repository"
)

const (
	stagePrefix = ":stage:"
	stageSpace  = "stage"
)

func isStage(name string) bool { return strings.HasPrefix(name, stagePrefix) }

// Stage holds the output of a session that is too large for one commit.
//
//  1. Output waits on a hidden queue, each entry's position naming its penalty
//     and its real queue.
//  2. The session's own commit stores a marker. That is the point of no return.
//  3. With a marker the entries are published, and without one they are dropped,
//     in ordinary commits, at once or at the next start.
type Stage struct {
	queue *Queue
}

// NewStage starts an empty stage.
func (s *Set) NewStage() *Stage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Stage{s.add(stagePrefix+strconv.FormatUint(s.repo.NextNumber(), 10), repository.Total{})}
}

// Divert turns arrivals towards the stage, in place.
func (st *Stage) Divert(arrivals []Arrival) {
	for i, arrival := range arrivals {
		position := readyLane + number(st.queue.set.repo.NextNumber()) + number(uint64(arrival.Penalty)) + arrival.Queue.Name
		arrivals[i] = Arrival{Queue: st.queue, File: arrival.File, position: position}
	}
}

// Marker returns the value whose commit decides that the stage is published,
// with the given attributes set on each of its flowfiles.
func (st *Stage) Marker(stamps map[string]string) (repository.Name, string) {
	return repository.Name{Space: stageSpace, Key: st.queue.Name}, encode(stamps)
}

// Publish moves the entries to their queues, once the marker is committed.
func (st *Stage) Publish(stamps map[string]string) error {
	const penaltyAt = len(readyLane) + 8
	set := st.queue.set
	_, err := st.queue.drain(nil, func(item *Item, commit *Commit) error {
		target, err := set.Queue(item.Position[penaltyAt+8:])
		if err != nil {
			return err
		}
		penalty := time.Duration(numberAt(item.Position, penaltyAt))
		commit.Patient = true
		commit.Add = append(commit.Add, Arrival{Queue: target, File: Stamped(item.FlowFile, stamps), Penalty: penalty})
		return nil
	})
	if err != nil {
		return err
	}
	st.forget()
	marker, _ := st.Marker(nil)
	return set.Commit(Commit{Set: map[repository.Name]string{marker: ""}, Patient: true})
}

// Stamped returns the flowfile with the attributes added to a copy of its own.
func Stamped(file repository.FlowFile, stamps map[string]string) repository.FlowFile {
	if len(stamps) > 0 {
		attributes := make(map[string]string, len(file.Attributes)+len(stamps))
		maps.Copy(attributes, file.Attributes)
		maps.Copy(attributes, stamps)
		file.Attributes = attributes
	}
	return file
}

// Drop discards a stage that has no marker.
func (st *Stage) Drop() error {
	_, err := st.queue.drain(nil, func(_ *Item, commit *Commit) error {
		commit.Patient = true
		return nil
	})
	if err != nil {
		return err
	}
	st.forget()
	return nil
}

func (st *Stage) forget() {
	st.queue.set.mu.Lock()
	defer st.queue.set.mu.Unlock()
	delete(st.queue.set.queues, st.queue.Name)
}

func (s *Set) recoverStages() error {
	markers, err := s.repo.Values(stageSpace)
	if err != nil {
		return err
	}
	for name, marker := range markers {
		var stamps map[string]string
		if err := json.Unmarshal([]byte(marker), &stamps); err != nil {
			return fmt.Errorf("%w: its record of a large session: %w", repository.ErrCorrupt, err)
		}
		if s.queues[name] == nil {
			s.add(name, repository.Total{})
		}
		if err := (&Stage{s.queues[name]}).Publish(stamps); err != nil {
			return err
		}
	}
	for name, q := range s.queues {
		if isStage(name) {
			if err := (&Stage{q}).Drop(); err != nil {
				return err
			}
		}
	}
	return nil
}
