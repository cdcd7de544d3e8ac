package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
)

// Events yields the stored provenance, newest first. However slow the loop, it
// holds one segment in memory and nothing open in the stores.
func (r *Repository) Events() iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		pages, segments, err := r.newestPages()
		for err == nil {
			for _, page := range slices.Backward(pages) {
				events, err := decodeEvents(page)
				if err != nil {
					yield(Event{}, err)
					return
				}
				for _, event := range slices.Backward(events) {
					if !yield(event, nil) {
						return
					}
				}
			}
			last := len(segments) - 1
			if last < 0 {
				return
			}
			pages, err = readSegment(segments[last].path(r.provenance.dir))
			segments = segments[:last]
		}
		yield(Event{}, err)
	}
}

// newestPages returns the pages that no segment has yet, and the segments.
func (r *Repository) newestPages() (pages [][]byte, segments []segment, err error) {
	// The snapshot comes first, so a page that moves meanwhile is in one or both.
	err = r.read(func(v view) (err error) {
		if segments, err = listSegments(r.provenance.dir); err != nil {
			return err
		}
		return v.walk([]byte{tagEvents}, numberedKey(tagEvents, lastPage(segments)+1), func(_, page []byte) error {
			pages = append(pages, slices.Clone(page))
			return nil
		})
	})
	return pages, segments, err
}

func readSegment(path string) (pages [][]byte, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // It was pruned meanwhile.
	}
	for d := (decoder{}); len(data) > 0; {
		u := d.update(&data)
		page, ok := unseal(u.key, u.value)
		if !ok {
			return nil, fmt.Errorf("%w: %s fails its checksum; it holds only provenance, and can be deleted", ErrCorrupt, path)
		}
		pages = append(pages, page)
	}
	return pages, err
}
