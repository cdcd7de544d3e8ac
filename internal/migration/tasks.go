package migration

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/levada-flow/levada/internal/table/schema"
)

// Step is what a flowfile asks for.
type Step string

// The steps. List asks for the flowfiles of the tasks that are due.
const (
	List   Step = "list"
	Load   Step = "load"
	Index  Step = "index"
	Link   Step = "link"
	Verify Step = "verify"
)

// Task is one step for one table. That of a Link is the target's, or is
// empty for what follows every load. An export's one Index has none, and is its manifest.
type Task struct {
	Step  Step
	Table string
}

// Due returns the tasks that no flowfile has been made for.
func (m *Migration) Due() []Task {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.tasks
}

// Dispatched strikes the first tasks off, with the commit.
func (m *Migration) Dispatched(store Store, count int) {
	store.OnCommit(func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.tasks = m.tasks[count:]
	})
}

// ErrBehind ends an incremental run that an earlier start began. What has changed since is for the next.
var ErrBehind = errors.New("the interrupted run is finished, and the source may have changed since it began; run this again to catch up")

// Settle is for when nothing moves. It reports whether tasks are due, and otherwise ends the run.
func (m *Migration) Settle(store StartStore, held int64) (due bool, err error) {
	if m.Settings.Follow {
		return false, nil
	}
	if m.Exports() {
		if m.Number > 0 {
			if held, err = m.countHeld(store); err != nil {
				return false, err
			}
		}
		due = m.scheduleExport(true, held)
	} else if err = m.CheckRejects(); err == nil {
		due = m.schedule(true)
	}
	if due || err != nil {
		return due, err
	}
	s := m.state.Load()
	run := s.currentRun()
	if !run.Finished.IsZero() {
		return false, nil
	}
	run.Finished = time.Now()
	if s.saveRun(store, run); m.behind {
		return false, cmp.Or(store.Flush(), ErrBehind)
	}
	return false, nil
}

// schedule lists the tasks that can begin, the largest tables first. Foreign keys
// wait for every index, and checks for all DDL. In an idle flow, a load has nothing more to come.
func (m *Migration) schedule(idle bool) bool {
	s := m.state.Load()
	tables := slices.SortedFunc(maps.Values(m.tables), func(a, b *table) int {
		return cmp.Or(cmp.Compare(b.Source.Bytes, a.Source.Bytes), cmp.Compare(a.Name, b.Name))
	})
	var indexes, loads, checks []Task
	unindexed := false
	for _, t := range tables {
		status := s.table(t.Name).Status
		unindexed = unindexed || status < Indexed
		switch {
		case status == Verified:
		case status == Indexed:
			checks = append(checks, Task{Verify, t.Name})
		case t.Hollow && (m.Settings.Follow || !m.partsIndexed(t)):
		// A flow that follows is never idle, and this is its start.
		case t.Hollow, status == Loaded, status == Loading && (idle || m.Settings.Follow && !t.queued.copying()):
			indexes = append(indexes, Task{Index, t.Name})
		case status == Created && !t.led:
			loads = append(loads, Task{Load, t.Name})
		}
	}
	tasks := append(indexes, loads...)
	if !unindexed && !m.Settings.Follow {
		if tasks = m.linkTasks(); len(tasks) == 0 {
			tasks = checks
		}
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.tasks = tasks
	return len(tasks) > 0
}

func (m *Migration) partsIndexed(t *table) bool {
	for _, part := range t.Parts {
		if m.state.Load().table(part.Name).Status < Indexed {
			return false
		}
	}
	return true
}

// Attributes are those of the task's flowfile.
func (m *Migration) Attributes(task Task) map[string]string {
	attributes := map[string]string{StepAttribute: string(task.Step), TableAttribute: task.Table}
	if m.Number > 0 {
		attributes[NumberAttribute] = strconv.Itoa(m.Number)
	}
	if task.Step != Link {
		attributes[GenerationAttribute] = strconv.Itoa(m.state.Load().table(task.Table).Generation)
	}
	return attributes
}

// Definition is the source's table of a task, or nil.
func (m *Migration) Definition(task Task) *schema.Definition {
	if t := m.tables[task.Table]; t != nil && task.Step != Link {
		return t.Source
	}
	return nil
}

// Attributed is a flowfile.
type Attributed interface {
	Attribute(name string) (string, bool)
}

// tableOf gives nil for a flowfile that is not of a table's current load.
func (m *Migration) tableOf(file Attributed) (*table, tableRecord) {
	name, _ := file.Attribute(TableAttribute)
	generation, _ := file.Attribute(GenerationAttribute)
	record := m.state.Load().table(name)
	if generation != strconv.Itoa(record.Generation) {
		return nil, record
	}
	return m.tables[name], record
}
