package repository

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
)

const (
	// A segment is named for its last page: the number, and the time of its commit.
	segmentName  = "%016x-%016x"
	segmentDraft = "new"
	segmentBytes = 2 << 20
	segmentPages = 2000
)

// provenance keeps the events within their size and age. It belongs to the
// holder of the commit turn.
//
// Events are committed with their flowfiles, as pages in the record store. Left
// there, they would be rewritten by compaction without end, at several times
// their size in memory and on disk. So they move on to segments, plain files
// that are written once and deleted oldest first.
//
//  1. A segment is durable before its pages are deleted.
//  2. A page that a segment covers is ignored, should a crash have left it.
type provenance struct {
	dir      string
	maxBytes int64
	maxAge   time.Duration

	segments []segment
	archived int64
	// The pages in the record store: none is below first, and the oldest is of since.
	first        uint64
	pages, bytes int64
	since        time.Time
}

type segment struct {
	last, time uint64
	size       int64
}

func (s segment) path(dir string) string {
	return filepath.Join(dir, fmt.Sprintf(segmentName, s.last, s.time))
}

// listSegments returns the segments, oldest first.
func listSegments(dir string) (segments []segment, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		var s segment
		if _, err := fmt.Sscanf(entry.Name(), segmentName, &s.last, &s.time); err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil {
			s.size = info.Size()
			segments = append(segments, s)
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return segments, err
}

func (p *provenance) load(v view) (err error) {
	p.segments, err = listSegments(p.dir)
	for _, s := range p.segments {
		p.archived += s.size
	}
	return errors.Join(err, p.eachPage(v, p.count))
}

func (p *provenance) count(page update) {
	if p.pages == 0 {
		p.since = time.Unix(0, int64(keyNumber(page.key, 1)))
	}
	p.pages++
	p.bytes += int64(page.size())
}

// eachPage does not unseal the pages: a damaged one must not stop the flow.
func (p *provenance) eachPage(v view, visit func(update)) error {
	it := v.NewIterator(badger.IteratorOptions{Prefix: []byte{tagEvents}})
	defer it.Close()
	for it.Seek(numberedKey(tagEvents, p.first)); it.Valid(); it.Next() {
		err := it.Item().Value(func(value []byte) error {
			visit(update{it.Item().Key(), value})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// record appends the updates that store new pages.
func (p *provenance) record(updates []update, pages [][]byte, nextNumber func() uint64) []update {
	now := uint64(time.Now().UnixNano())
	for _, page := range pages {
		u := seal(numberedKey(tagEvents, nextNumber(), now), page)
		p.count(u)
		updates = append(updates, u)
	}
	return updates
}

// trim archives and prunes whatever is due.
func (p *provenance) trim(records *recordStore) error {
	// A segment goes whole, so it takes only a part of either limit.
	const parts = 8
	if p.pages >= segmentPages || p.bytes > min(segmentBytes, p.maxBytes/parts) || (p.pages > 0 && time.Since(p.since) > p.maxAge/parts) {
		if err := p.archive(records); err != nil {
			return err
		}
	}
	for len(p.segments) > 0 {
		oldest := p.segments[0]
		if p.archived+p.bytes <= p.maxBytes && time.Since(time.Unix(0, int64(oldest.time))) <= p.maxAge {
			break
		}
		if err := os.Remove(oldest.path(p.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("prune the provenance: %w", err)
		}
		p.segments, p.archived = p.segments[1:], p.archived-oldest.size
	}
	return nil
}

func (p *provenance) archive(records *recordStore) error {
	v, err := records.view()
	if err != nil {
		return err
	}
	var next segment
	var deletions []update
	data, covered := make([]byte, 0, p.bytes), lastPage(p.segments)
	err = p.eachPage(v, func(page update) {
		deletions = append(deletions, update{key: slices.Clone(page.key)})
		if number := keyNumber(page.key, 0); number > covered {
			data = appendUpdate(data, page)
			next = segment{number, keyNumber(page.key, 1), int64(len(data))}
		}
	})
	v.Discard()
	if err == nil && len(data) > 0 {
		err = records.write(func() error { return writeSegment(p.dir, next, data) })
		p.segments, p.archived = append(p.segments, next), p.archived+next.size
	}
	if err != nil {
		return err
	}
	p.first, p.pages, p.bytes = lastPage(p.segments)+1, 0, 0
	return records.commit(deletions)
}

func lastPage(segments []segment) uint64 {
	if len(segments) == 0 {
		return 0
	}
	return segments[len(segments)-1].last
}

func writeSegment(dir string, s segment, data []byte) error {
	draft := filepath.Join(dir, segmentDraft)
	if err := makeDirectory(dir); err != nil {
		return err
	}
	if err := writeSynced(draft, data); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, s.path(dir)), syncDirectory(dir))
}
