package dialect

import "sync"

// Orphans are sessions whose connections were lost in mid-work. The server may
// not have noticed, and then a retry would wait for their locks for ever.
type Orphans[S any] struct {
	mu       sync.Mutex
	sessions []S
}

// Add leaves sessions for the next call of End.
func (o *Orphans[S]) Add(sessions ...S) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sessions = append(o.sessions, sessions...)
}

// End hands the orphans, if there are any, to end. If that fails they are kept.
func (o *Orphans[S]) End(end func(sessions []S) error) error {
	o.mu.Lock()
	sessions := o.sessions
	o.sessions = nil
	o.mu.Unlock()
	if len(sessions) == 0 {
		return nil
	}
	err := end(sessions)
	if err != nil {
		o.Add(sessions...)
	}
	return err
}
