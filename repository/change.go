package repository

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
)

// Limits of one Change. A larger one is refused, with nothing written.
const (
	// maxChangeEntries counts those of Delete, Put, Set and Add.
	maxChangeEntries = 5000
	// maxChangeBytes counts attributes, cursors, extents, values and the events'
	// details. One entry or value holds at most maxItemBytes of them.
	maxChangeBytes = 2 << 20
	maxItemBytes   = 384 << 10
	maxKeyBytes    = 60 << 10
)

const (
	extentBytes = 24
	slabBytes   = 32 << 10
)

// pending is a Change, encoded by its caller and waiting for its commit.
type pending struct {
	updates []update
	pages   [][]byte
	// counts moves counters and reference counts, by key.
	counts map[string]int64
	queues map[string]*queueChange
	// size and length estimate its share of a transaction.
	size, length int
	done         chan error

	slab []byte
}

type queueChange struct {
	Total
	// lowest is the least position that is put, or empty.
	lowest string
}

func encodeChange(change Change) (*pending, error) {
	if err := checkLimits(change); err != nil {
		return nil, err
	}
	p := &pending{
		updates: make([]update, 0, len(change.Delete)+len(change.Put)+len(change.Set)),
		pages:   encodeEvents(change.Events),
		counts:  map[string]int64{},
		queues:  map[string]*queueChange{},
		done:    make(chan error, 1),
	}
	references := map[uint64]int64{}
	var key, body []byte
	for i := range change.Delete {
		entry := &change.Delete[i]
		p.count(entry, -1, references)
		key = appendNamedKey(key[:0], tagEntry, entry.Queue, entry.Position)
		p.updates = append(p.updates, update{key: p.keep(key)})
	}
	var encoder fileEncoder
	for i := range change.Put {
		entry := &change.Put[i]
		if queue := p.count(entry, +1, references); queue.lowest == "" || entry.Position < queue.lowest {
			queue.lowest = entry.Position
		}
		key = appendNamedKey(key[:0], tagEntry, entry.Queue, entry.Position)
		body = seal(key, encoder.append(body[:0], &entry.FlowFile)).value
		if len(body) > maxRecordBytes {
			return nil, tooLarge("the record of a flowfile on queue "+entry.Queue, len(body), maxRecordBytes)
		}
		p.updates = append(p.updates, update{p.keep(key), p.keep(body)})
	}
	for name, value := range change.Set {
		u := update{key: namedKey(tagValue, name.Space, name.Key)}
		if value != "" {
			u = seal(u.key, []byte(value))
		}
		p.updates = append(p.updates, u)
	}
	for name, delta := range change.Add {
		p.counts[string(namedKey(tagCounter, name.Space, name.Key))] = delta
	}
	for claim, delta := range references {
		p.counts[string(numberedKey(tagReferences, claim))] = delta
	}
	maps.DeleteFunc(p.counts, func(_ string, delta int64) bool { return delta == 0 })
	p.estimate()
	return p, nil
}

func (p *pending) count(entry *Entry, sign int64, references map[uint64]int64) *queueChange {
	queue := p.queues[entry.Queue]
	if queue == nil {
		queue = &queueChange{}
		p.queues[entry.Queue] = queue
	}
	queue.Count += sign
	for _, extent := range entry.Content {
		queue.Bytes += sign * extent.Length
		references[extent.Claim] += sign
	}
	return queue
}

// keep copies data into a slab, which saves two allocations an entry.
func (p *pending) keep(data []byte) []byte {
	if len(data) > cap(p.slab)-len(p.slab) {
		p.slab = make([]byte, 0, max(len(data), min(128*cap(p.updates), slabBytes)))
	}
	start := len(p.slab)
	p.slab = append(p.slab, data...)
	return slices.Clip(p.slab[start:])
}

func (p *pending) estimate() {
	const numberRecord = 48
	p.length = len(p.updates) + len(p.pages) + len(p.counts) + len(p.queues)
	p.size = numberRecord * (p.length - len(p.updates))
	for _, u := range p.updates {
		p.size += u.size()
	}
	for _, page := range p.pages {
		p.size += len(page)
	}
	for key := range p.counts {
		p.size += len(key)
	}
}

func checkLimits(change Change) error {
	if n := len(change.Delete) + len(change.Put) + len(change.Set) + len(change.Add); n > maxChangeEntries {
		return fmt.Errorf("a commit of %d entries is over the limit of %d; commit fewer at a time", n, maxChangeEntries)
	}
	total, longestKey := 0, 0
	for i := range change.Delete {
		longestKey = max(longestKey, len(change.Delete[i].Queue)+len(change.Delete[i].Position))
	}
	for i := range change.Put {
		entry := &change.Put[i]
		if entry.Position == "" {
			return errors.New("a flowfile on queue " + entry.Queue + " has no position")
		}
		size := pairBytes(entry.Attributes) + pairBytes(entry.Cursors) + extentBytes*len(entry.Content)
		if size > maxItemBytes {
			return tooLarge("the record of a flowfile on queue "+entry.Queue, size, maxItemBytes)
		}
		total, longestKey = total+size, max(longestKey, len(entry.Queue)+len(entry.Position))
	}
	for name, value := range change.Set {
		if len(value) > maxItemBytes {
			return tooLarge(fmt.Sprintf("the stored value %.80q", name.Key), len(value), maxItemBytes)
		}
		total, longestKey = total+len(value), max(longestKey, len(name.Space)+len(name.Key))
	}
	for name := range change.Add {
		longestKey = max(longestKey, len(name.Space)+len(name.Key))
	}
	for i := range change.Events {
		event := &change.Events[i]
		total, longestKey = total+len(event.Detail), max(longestKey, len(event.Type)+len(event.Processor))
	}
	if longestKey > maxKeyBytes {
		return tooLarge("a name or a queue position", longestKey, maxKeyBytes)
	}
	if total > maxChangeBytes {
		return tooLarge("a commit", total, maxChangeBytes)
	}
	return nil
}

func pairBytes(pairs map[string]string) (size int) {
	for name, value := range pairs {
		size += len(name) + len(value)
	}
	return size
}

func tooLarge(what string, size, limit int) error {
	return fmt.Errorf("%s takes %d bytes, over the limit of %s; keep large data in content", what, size, humanize.IBytes(uint64(limit)))
}

// onlyFrees reports that the change stores no flowfile and no value.
func onlyFrees(change Change) bool {
	for _, value := range change.Set {
		if value != "" {
			return false
		}
	}
	return len(change.Put) == 0
}
