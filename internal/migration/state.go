package migration

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/levada-flow/levada/internal/table/schema"
)

// Store is a session of the engine, as far as a migration needs it.
type Store interface {
	SetShared(key, value string)
	AddShared(key string, by int64)
	OnCommit(func())
	Flush() error
}

// state mirrors the stored records. While the flow moves it changes only after
// a commit, and each record has at most one task that changes it.
type state struct {
	// prefix begins its keys in the repository.
	prefix string
	mutex  sync.Mutex
	run    runRecord
	member memberRecord
	// applied and standing are zero unless it follows.
	applied  Progress
	standing FollowReport
	tables   map[string]tableRecord
	links    map[string]linkRecord
	// notePages are the plan's notes, as they are stored.
	notePages map[string]string
	counters  map[string]int64
	// setAside is the sum of those counters, and retrying how many of those rows are on their way again.
	setAside, retrying int64
}

// readState fails for records that this release cannot read whole.
func readState(number int, values map[string]string, counters map[string]int64) (*state, error) {
	values, counters = ownOf(number, values), ownOf(number, counters)
	s := &state{prefix: prefixOf(number), tables: map[string]tableRecord{}, links: map[string]linkRecord{}, notePages: map[string]string{}, counters: map[string]int64{}}
	if text := values[runKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &s.run); err != nil || s.run.Format != recordFormat {
			return nil, fmt.Errorf("the repository's migration is in format %d, and this levada reads %d; use the levada that wrote it", s.run.Format, recordFormat)
		}
	}
	for key, text := range values {
		var err error
		if name, found := strings.CutPrefix(key, tableKey); found {
			s.tables[name], err = decode[tableRecord](text)
		} else if id, found := strings.CutPrefix(key, linkKey); found {
			s.links[id], err = decode[linkRecord](text)
		} else if strings.HasPrefix(key, notesKey) {
			s.notePages[key] = text
		} else if record, found := map[string]any{memberKey: &s.member, appliedKey: &s.applied, standingKey: &s.standing}[key]; found {
			err = json.Unmarshal([]byte(text), record)
		}
		if err != nil {
			return nil, fmt.Errorf("the repository's record %s is damaged: %w", key, err)
		}
	}
	for key, count := range counters {
		s.add(key, count)
	}
	return s, nil
}

func decode[Record any](text string) (record Record, err error) {
	err = json.Unmarshal([]byte(text), &record)
	return record, err
}

func encode(record any) string {
	text, _ := json.Marshal(record) // every record is plain data
	return string(text)
}

func (s *state) add(key string, by int64) {
	if s.counters[key] += by; strings.HasPrefix(key, setAsideKey) {
		s.setAside += by
	}
}

func (s *state) locked(use func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	use()
}

func (s *state) table(name string) (table tableRecord) {
	s.locked(func() { table = s.tables[name] })
	return table
}

func (s *state) counter(key string) (count int64) {
	s.locked(func() { count = s.counters[key] })
	return count
}

func (s *state) currentRun() (run runRecord) {
	s.locked(func() { run = s.run })
	return run
}

func (s *state) save(store Store, key string, record any, mirror func()) {
	store.SetShared(s.prefix+key, encode(record))
	store.OnCommit(func() { s.locked(mirror) })
}

func (s *state) saveRun(store Store, run runRecord) {
	s.save(store, runKey, run, func() { s.run = run })
}

func (s *state) currentMember() (member memberRecord) {
	s.locked(func() { member = s.member })
	return member
}

func (s *state) saveMember(store Store, member memberRecord) {
	s.save(store, memberKey, member, func() { s.member = member })
}

func (s *state) saveTable(store Store, name string, table tableRecord) {
	s.save(store, tableKey+name, table, func() { s.tables[name] = table })
}

func (s *state) saveLink(store Store, id string, link linkRecord) {
	s.save(store, linkKey+id, link, func() { s.links[id] = link })
}

func (s *state) count(store Store, key string, by int64) {
	if by != 0 {
		store.AddShared(s.prefix+key, by)
		store.OnCommit(func() { s.locked(func() { s.add(key, by) }) })
	}
}

// ruleUses returns the counts by table and rule.
func (s *state) ruleUses() map[string]map[string]int64 {
	uses := map[string]map[string]int64{}
	for key, count := range s.counters {
		if rest, found := strings.CutPrefix(key, ruleKey); found && count != 0 {
			rule, table, _ := strings.Cut(rest, "/")
			if uses[table] == nil {
				uses[table] = map[string]int64{}
			}
			uses[table][rule] = count
		}
	}
	return uses
}

const notePageBytes = 32 << 10

// pagesOf parts notes into values that each fit a record.
func pagesOf(notes []schema.Note) map[string]string {
	pages := map[string]string{}
	var page []schema.Note
	size := 0
	for i, note := range notes {
		page, size = append(page, note), size+len(encode(note))
		if size >= notePageBytes || i == len(notes)-1 {
			pages[fmt.Sprintf("%s%06d", notesKey, len(pages))] = encode(page)
			page, size = nil, 0
		}
	}
	return pages
}

func (s *state) notes() []schema.Note {
	notes := []schema.Note{}
	for _, key := range slices.Sorted(maps.Keys(s.notePages)) {
		page, _ := decode[[]schema.Note](s.notePages[key]) // each start writes them anew
		notes = append(notes, page...)
	}
	return notes
}

// batch is the Store of a start, which has more to write than one commit holds.
type batch struct {
	Store
	committed       []func()
	changes, weight int
}

func (b *batch) SetShared(key, value string) {
	b.Store.SetShared(key, value)
	b.changes, b.weight = b.changes+1, b.weight+len(key)+len(value)
}

func (b *batch) AddShared(key string, by int64) {
	b.Store.AddShared(key, by)
	b.changes, b.weight = b.changes+1, b.weight+len(key)
}

func (b *batch) OnCommit(then func()) { b.committed = append(b.committed, then) }

func (b *batch) Flush() error {
	if b.changes == 0 {
		return nil
	}
	if err := b.Store.Flush(); err != nil {
		return err
	}
	for _, then := range b.committed {
		then()
	}
	*b = batch{Store: b.Store}
	return nil
}

// pause commits if enough has gathered. What was written since the last pause commits together.
func (b *batch) pause() error {
	if b.changes < 500 && b.weight < 256<<10 {
		return nil
	}
	return b.Flush()
}
