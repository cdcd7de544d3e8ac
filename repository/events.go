package repository

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// A page holds events of one commit. It spells each type, processor and attribute once.
const (
	pageName      = 1 // numbered from 0, in order
	pageEvent     = 2
	pageAttribute = 3 // likewise: the length of the name as a varint, the name and the value

	eventTime      = 1 // nanoseconds since the page's previous event, or since 1970
	eventType      = 2 // the number of a name
	eventProcessor = 3 // the number of a name
	eventFlowFile  = 4
	eventParent    = 5
	eventSize      = 6
	eventDetail    = 7
	eventNote      = 8
	eventPairs     = 9 // the numbers of attributes, as varints
)

const (
	// eventPageBytes lets several pages share a block of a table.
	eventPageBytes = recordBlock / 4
	// A longer detail, note or attribute is cut short.
	maxDetailBytes = 64 << 10
	maxNoteBytes   = 16 << 10
	maxPairBytes   = 1 << 10
	// maxPairsBytes bounds the attributes that one event adds to its page.
	maxPairsBytes = 64 << 10
)

type pair struct{ name, value string }

func clip(text string, most int) string { return text[:min(len(text), most)] }

// appendPairs adds to the page the attributes that it lacks, and to numbers those of all.
func appendPairs(page, numbers []byte, known map[pair]uint64, attributes map[string]string) (_, _ []byte) {
	limit := len(page) + maxPairsBytes
	for name, value := range attributes {
		p := pair{clip(name, maxPairBytes), clip(value, maxPairBytes)}
		number, spelt := known[p]
		if !spelt {
			if len(page) > limit {
				continue
			}
			number = uint64(len(known))
			known[p] = number
			page = protowire.AppendTag(page, pageAttribute, protowire.BytesType)
			page = protowire.AppendVarint(page, uint64(protowire.SizeBytes(len(p.name))+len(p.value)))
			page = append(protowire.AppendString(page, p.name), p.value...)
		}
		numbers = protowire.AppendVarint(numbers, number)
	}
	return page, numbers
}

func encodeEvents(events []Event) (pages [][]byte) {
	var body, numbers []byte
	pairs := map[pair]uint64{}
	for len(events) > 0 {
		page := make([]byte, 0, min(256*len(events), eventPageBytes)+256)
		clear(pairs)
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
			body = appendBytes(body, eventDetail, clip(event.Detail, maxDetailBytes))
			body = appendBytes(body, eventNote, clip(event.Note, maxNoteBytes))
			page, numbers = appendPairs(page, numbers[:0], pairs, event.Attributes)
			body = appendBytes(body, eventPairs, numbers)
			page = protowire.AppendBytes(protowire.AppendTag(page, pageEvent, protowire.BytesType), body)
		}
		pages = append(pages, page)
	}
	return pages
}

func decodeEvents(page []byte) (events []Event, err error) {
	var d decoder
	var names []string
	var pairs []pair
	var nanos int64
	for number, f := range d.fields(page) {
		switch number {
		case pageName:
			names = append(names, string(f.bytes))
		case pageAttribute:
			name, size := protowire.ConsumeString(f.bytes)
			d.malformed = d.malformed || size < 0
			pairs = append(pairs, pair{name, string(f.bytes[max(size, 0):])})
		case pageEvent:
			events = append(events, d.event(f.bytes, names, pairs, &nanos))
		}
	}
	return events, d.err("provenance")
}

func (d *decoder) attributes(numbers []byte, pairs []pair) map[string]string {
	attributes := make(map[string]string, len(numbers))
	for len(numbers) > 0 && !d.malformed {
		if number := d.varint(&numbers); number < uint64(len(pairs)) {
			attributes[pairs[number].name] = pairs[number].value
		} else {
			d.malformed = true
		}
	}
	return attributes
}

func (d *decoder) event(data []byte, names []string, pairs []pair, nanos *int64) (event Event) {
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
		case eventNote:
			event.Note = string(f.bytes)
		case eventPairs:
			event.Attributes = d.attributes(f.bytes, pairs)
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
