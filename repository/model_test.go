package repository

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// model is what a repository should hold, kept in maps.
type model struct {
	t        *testing.T
	random   *rand.Rand
	r        *Repository
	files    []modelFile
	values   map[Name]string
	counters map[Name]int64
	events   []Event
}

type modelFile struct {
	Entry
	data []byte
}

// Some names are prefixes of others.
var modelNames = []string{"", "a", "ab", "a\x00", "\xff"}

func pick[T any](m *model, from ...T) T { return from[m.random.IntN(len(from))] }

// write makes a content of new bytes and of ranges of others.
func (m *model) write(spool *Spool, others []modelFile) (Content, []byte) {
	w := spool.NewWriter()
	var data []byte
	for range m.random.IntN(4) {
		if len(others) > 0 && m.random.IntN(2) == 0 {
			from := pick(m, others...)
			offset := pick(m, 0, m.random.IntN(len(from.data)+1))
			length := pick(m, len(from.data)-offset, m.random.IntN(len(from.data)-offset+1))
			check(m.t, w.Share(from.Content, int64(offset), int64(length)))
			data = append(data, from.data[offset:offset+length]...)
			continue
		}
		size := pick(m, 1, 60, 5000, 5000, smallExtent, blockSize) + m.random.IntN(3) - 1
		piece := pick(m, noise(m.random.Uint64N(1000), size), bytes.Repeat([]byte{byte(size)}, size))
		_, err := w.Write(piece)
		check(m.t, err)
		data = append(data, piece...)
	}
	content, err := w.Finish()
	check(m.t, err)
	return content, data
}

func (m *model) flowFile(content Content) FlowFile {
	n := m.random.Uint64N(3)
	return FlowFile{
		ID: [16]byte{15: byte(n)}, Key: [16]byte{byte(n)}, Content: content,
		Attributes: map[string]string{pick(m, modelNames...): pick(m, modelNames...)},
		Entered:    pick(m, time.Time{}, time.Unix(-5, 7), time.Unix(1<<33, 0)),
		Batches:    []uint64{0, 1 << 63}[:n], Children: n << 40, Retries: int(n), Origin: pick(m, modelNames...),
		Cursors: pick(m, nil, map[string]string{"split": ""}),
	}
}

func (m *model) session() {
	spool := m.r.NewSpool(false)
	defer spool.Release()
	change := Change{Set: map[Name]string{}, Add: map[Name]int64{}}
	var staying, made []modelFile
	for _, file := range m.files {
		if m.random.IntN(12) > 0 {
			staying = append(staying, file)
			continue
		}
		change.Delete = append(change.Delete, file.Entry)
		if m.random.IntN(4) == 0 {
			file.FlowFile = m.flowFile(file.Content)
			made = append(made, file)
		}
	}
	for range m.random.IntN(5) {
		content, data := m.write(spool, slices.Concat(m.files, made))
		at := pick(m, modelNames...) + position(m.r.NextNumber())
		made = append(made, modelFile{Entry{pick(m, modelNames...), at, m.flowFile(content)}, data})
	}
	for _, file := range made {
		change.Put = append(change.Put, file.Entry)
		change.Events = append(change.Events, Event{file.Entered, file.Queue, file.Origin, file.ID, file.Key, file.Content.Size(), file.Position, file.Origin, map[string]string{file.Queue: file.Origin}})
	}
	name := Name{pick(m, modelNames...), pick(m, modelNames...)}
	change.Set[name], change.Add[name] = pick(m, modelNames...), pick[int64](m, -1, 0, 1)
	if m.random.IntN(8) == 0 {
		return // A rollback.
	}
	check(m.t, spool.Sync())
	check(m.t, m.r.Commit(change))
	m.files, m.events = append(staying, made...), append(m.events, change.Events...)
	m.values[name], m.counters[name] = change.Set[name], m.counters[name]+change.Add[name]
}

func (m *model) compareQueue(queue, after string, contents bool) {
	var want []Entry
	var total Total
	slices.SortFunc(m.files, func(a, b modelFile) int { return cmp.Compare(a.Position, b.Position) })
	for _, file := range m.files {
		if file.Queue != queue {
			continue
		}
		total = Total{total.Count + 1, total.Bytes + int64(len(file.data))}
		if file.Position > after {
			want = append(want, file.Entry)
		}
		if contents {
			wantContent(m.t, m.r, file.Content, file.data)
		}
	}
	same(m.t, fmt.Sprintf("queue %q after %q", queue, after), all(m.t, m.r.Scan(queue, after)), want)
	totals, err := m.r.Totals()
	check(m.t, err)
	same(m.t, "depth", totals[queue], total)
}

func inSpace[T comparable](all map[Name]T, space string) map[string]T {
	found := map[string]T{}
	for name, value := range maps.All(all) {
		if name.Space == space && value != *new(T) {
			found[name.Key] = value
		}
	}
	return found
}

func (m *model) compare() {
	for _, name := range modelNames {
		m.compareQueue(name, "", true)
		values, err := m.r.Values(name)
		check(m.t, err)
		same(m.t, "values", values, inSpace(m.values, name))
		counters, err := m.r.Counters(name)
		check(m.t, err)
		same(m.t, "counters", counters, inSpace(m.counters, name))
	}
	same(m.t, "events", history(m.t, m.r), m.events)
}

func TestRandomSessionsMatchAModel(t *testing.T) {
	t.Parallel()
	m := &model{t: t, random: seeded(t), r: open(t, t.TempDir(), Options{}), values: map[Name]string{}, counters: map[Name]int64{}}
	for range 300 {
		switch m.random.IntN(30) {
		case 0:
			m.r = reopen(t, m.r, Options{Compression: pick(m, "none", "snappy", "zstd"), ZstdLevel: pick(m, 0, 3)})
			m.compare()
		case 1:
			reclaimNow(t, m.r)
			m.compare()
		default:
			m.session()
			m.compareQueue(pick(m, modelNames...), pick(m, modelNames...), false)
		}
	}
	m.compare()
	drain(t, m.r)
}
