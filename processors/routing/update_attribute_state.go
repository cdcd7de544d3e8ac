package routing

import (
	"context"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
)

// emptyMark ends the key that stands for an empty value, which state cannot hold.
const emptyMark = " is empty"

// turnPatience is far longer than a commit takes.
const turnPatience = 30 * time.Second

func (u *updater) triggerWithState(ctx context.Context, session *flow.Session) error {
	file := session.Get()
	if file == nil {
		return nil
	}
	id, _ := file.Attribute("uuid")
	release := u.turn.take(ctx, id)
	if release == nil {
		file.Set(stateError, "another task is still changing the state; send the flowfile back to try again")
		session.Transfer(file, stateFailure)
		return ctx.Err()
	}
	session.OnCommit(release)
	stored, state := session.State(), map[string]string{}
	for _, name := range u.names {
		if state[name] = stored[name]; stored[name] == "" && stored[name+emptyMark] == "" {
			state[name] = u.config.Text(initialProperty)
		}
	}
	for ; file != nil; file = session.Get() {
		values, err := u.update(file, withState{file, state})
		if err != nil {
			release()
			return fatalFor(file, err)
		}
		for i, name := range u.names {
			state[name] = values[i]
		}
		file.Unset(stateError)
		session.Transfer(file, success)
	}
	for name, value := range state {
		if session.SetState(name, value); value == "" {
			session.SetState(name+emptyMark, "true")
		} else if stored[name+emptyMark] != "" {
			session.SetState(name+emptyMark, "")
		}
	}
	return nil
}

type withState struct {
	*flow.FlowFile
	state map[string]string
}

func (w withState) State(name string) (string, bool) {
	value, found := w.state[name]
	return value, found
}

// stateTurn lets one session at a time go from reading the state to committing it.
// A processor does not hear of a commit that fails. It knows of one when the
// holder's first input comes again, and the session that has it takes over.
type stateTurn struct {
	mu     sync.Mutex
	holder string
	// ended is closed when the holder has committed, and nil if there is no holder.
	ended chan struct{}
}

// take returns nil if the turn does not come.
func (t *stateTurn) take(ctx context.Context, input string) (release func()) {
	for {
		t.mu.Lock()
		ended := t.ended
		if ended == nil {
			t.holder, t.ended = input, make(chan struct{})
		}
		mine := t.holder == input
		t.mu.Unlock()
		if mine {
			return t.release
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil
		case <-time.After(turnPatience):
			return nil
		}
	}
}

func (t *stateTurn) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.ended)
	t.ended = nil
}
