package routing

import (
	"context"
	"sync"
	"time"

	"github.com/levada-flow/levada/flow"
)

// emptyMark ends the key that stands for an empty value, which state cannot hold.
const emptyMark = " is empty"

// commitPatience is far longer than the engine takes to begin a commit.
const commitPatience = 10 * time.Second

// stateTurn lets one session at a time go from reading the state to committing it.
//
//  1. The lock is held throughout a trigger.
//  2. The next trigger waits for the last one's commit.
//  3. A processor does not hear of a commit that fails, so that wait has an end. A commit
//     that is only slow is still waited for, since Session.State blocks during one.
type stateTurn struct {
	sync.Mutex
	patience time.Duration
	// committed is closed when the last trigger has committed, or nil.
	committed chan struct{}
}

func (u *updater) triggerWithState(ctx context.Context, session *flow.Session) error {
	u.turn.Lock()
	defer u.turn.Unlock()
	if u.turn.committed != nil {
		select {
		case <-u.turn.committed:
		case <-time.After(u.turn.patience):
		case <-ctx.Done():
			return ctx.Err()
		}
		u.turn.committed = nil
	}
	file := session.Get()
	if file == nil {
		return nil
	}
	stored, state := session.State(), map[string]string{}
	for _, name := range u.names {
		if state[name] = stored[name]; stored[name] == "" && stored[name+emptyMark] == "" {
			state[name] = u.config.Text(initialProperty)
		}
	}
	for ; file != nil; file = session.Get() {
		values, err := u.update(file, withState{file, state})
		if err != nil {
			return fatalFor(file, err)
		}
		for i, name := range u.names {
			state[name] = values[i]
		}
		session.Transfer(file, success)
	}
	for name, value := range state {
		if session.SetState(name, value); value == "" {
			session.SetState(name+emptyMark, "true")
		} else if stored[name+emptyMark] != "" {
			session.SetState(name+emptyMark, "")
		}
	}
	committed := make(chan struct{})
	u.turn.committed = committed
	session.OnCommit(func() { close(committed) })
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
