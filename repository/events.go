package repository

import (
	"time"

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
	// eventPageBytes lets several pages share a block of a table.
	eventPageBytes = recordBlock / 8
	// A longer detail is cut short.
	maxDetailBytes = 64 << 10
)

func encodeEvents(events []Event) (pages [][]byte) {
	var body []byte
	for len(events) > 0 {
		page := make([]byte, 0, min(64*len(events), eventPageBytes)+128)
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
			body = appendBytes(body, eventDetail, event.Detail[:min(len(event.Detail), maxDetailBytes)])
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
