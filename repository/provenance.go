package repository

import (
	"hash/crc32"
	"iter"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
	"google.golang.org/protobuf/encoding/protowire"
)

// A page holds events of one commit. It spells each type and processor once.
const (
	pageName  = 1 // numbered from 0, in order
	pageEvent = 2

	eventTime      = 1 // nanoseconds since the page's previous event, or since 1970
	eventType      = 2 // the number of a name
	eventProcessor = 3 // the number of a name
	eventFlowFile  = 4
	eventParent    = 5
	eventSize      = 6
	eventDetail    = 7
)

const (
	eventPageBytes = 32 << 10
	maxPrunedPages = 500
)

// provenance is the extent of the stored events. It belongs to the holder of
// the commit turn.
type provenance struct {
	maxBytes int64
	maxAge   time.Duration
	bytes    int64
	// first is a page number below which all are pruned.
	first int64
	// oldest is when the first page was committed, or zero until that is known.
	oldest time.Time
}

// record appends the updates that store new pages and prune old ones.
func (p *provenance) record(updates []update, pages [][]byte, v view, nextNumber func() uint64) []update {
	now := time.Now()
	for _, page := range pages {
		u := seal(numberedKey(tagEvents, nextNumber(), uint64(now.UnixNano())), page)
		p.bytes += int64(len(u.key) + len(u.value))
		updates = append(updates, u)
	}
	due := func() bool { return p.bytes > p.maxBytes || now.Sub(p.oldest) > p.maxAge }
	if p.bytes == 0 || !due() {
		return updates
	}
	// Pages are not opened: a damaged one must not stop the flow.
	it := v.NewIterator(badger.IteratorOptions{Prefix: []byte{tagEvents}})
	defer it.Close()
	limit := len(updates) + maxPrunedPages
	for it.Seek(numberedKey(tagEvents, uint64(p.first))); it.Valid() && len(updates) < limit; it.Next() {
		key := it.Item().Key()
		if p.oldest = time.Unix(0, int64(keyNumber(key, 1))); !due() {
			break
		}
		p.bytes -= it.Item().EstimatedSize()
		p.first = int64(keyNumber(key, 0)) + 1
		updates = append(updates, update{key: slices.Clone(key)})
	}
	return updates
}

// Events yields the stored provenance, oldest first.
func (r *Repository) Events() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		err := r.read(func(v view) error {
			return v.walk([]byte{tagEvents}, nil, func(_, page []byte) error {
				return decodeEvents(page, func(event Event) bool { return yield(event, nil) })
			})
		})
		if err != nil {
			yield(Event{}, err)
		}
	}
}

func encodeEvents(events []Event) (pages [][]byte) {
	var body []byte
	for len(events) > 0 {
		page := make([]byte, 0, min(64*len(events), eventPageBytes+256)+crc32.Size)
		names := map[string]uint64{}
		name := func(text string) uint64 {
			number, known := names[text]
			if !known {
				number = uint64(len(names))
				names[text] = number
				page = protowire.AppendString(protowire.AppendTag(page, pageName, protowire.BytesType), text)
			}
			return number
		}
		var previous int64
		for ; len(events) > 0 && len(page) < eventPageBytes; events = events[1:] {
			event := &events[0]
			var nanos int64
			if !event.Time.IsZero() {
				nanos = event.Time.UnixNano()
			}
			body = appendNumber(body[:0], eventTime, protowire.EncodeZigZag(nanos-previous))
			previous = nanos
			body = appendNumber(body, eventType, name(event.Type))
			body = appendNumber(body, eventProcessor, name(event.Processor))
			body = appendID(body, eventFlowFile, &event.FlowFile)
			body = appendID(body, eventParent, &event.Parent)
			body = appendNumber(body, eventSize, uint64(event.Size))
			body = appendBytes(body, eventDetail, event.Detail[:min(len(event.Detail), maxItemBytes)])
			page = protowire.AppendBytes(protowire.AppendTag(page, pageEvent, protowire.BytesType), body)
		}
		pages = append(pages, page)
	}
	return pages
}

func decodeEvents(page []byte, yield func(Event) bool) error {
	var d decoder
	var names []string
	var nanos int64
	for number, f := range d.fields(page) {
		switch number {
		case pageName:
			names = append(names, string(f.bytes))
		case pageEvent:
			if event := d.event(f.bytes, names, &nanos); !d.malformed && !yield(event) {
				return errStop
			}
		}
	}
	return d.err("provenance")
}

func (d *decoder) event(data []byte, names []string, nanos *int64) (event Event) {
	var kind, processor uint64
	for number, f := range d.fields(data) {
		switch number {
		case eventTime:
			*nanos += protowire.DecodeZigZag(f.value)
		case eventType:
			kind = f.value
		case eventProcessor:
			processor = f.value
		case eventFlowFile:
			copy(event.FlowFile[:], f.bytes)
		case eventParent:
			copy(event.Parent[:], f.bytes)
		case eventSize:
			event.Size = int64(f.value)
		case eventDetail:
			event.Detail = string(f.bytes)
		}
	}
	if max(kind, processor) >= uint64(len(names)) {
		d.malformed = true
		return event
	}
	event.Type, event.Processor = names[kind], names[processor]
	if *nanos != 0 {
		event.Time = time.Unix(0, *nanos)
	}
	return event
}
