package verify

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
)

// One query stays well within what every server takes, and plans by an index: Oracle's
// lists and SQLite's chains of OR end at 1,000, where MariaDB makes a table of a list.
const (
	listedKeys    = 500
	compositeKeys = 100
	listedBytes   = 128 << 10
)

// lookup reads the rows of one side that have certain keys.
//
//  1. A server may take more rows for equal than the comparison does, as a collation
//     that folds does, and the other server may not. So a row counts only if the
//     canonical form of its key is that of a key which was asked for.
//  2. Keys of one canonical form are one entry, which is in one query. Only that
//     query counts their rows, so none counts twice.
type lookup struct {
	columns []string
	forms   []form
	entries [][]spelledKey
	entryOf map[digest]int
}

// spelledKey has for each column a list of literals, which is empty for NULL.
type spelledKey struct {
	literals    []string
	beyondASCII bool
}

func newLookup(s *side) *lookup {
	l := &lookup{columns: s.columns[:s.keys], forms: slices.Clone(s.forms[:s.keys]), entryOf: map[digest]int{}}
	// The key 1.5 finds the row 1.50, and the comparison then tells them apart.
	for i := range l.forms {
		l.forms[i].scaled, l.forms[i].signedZero, l.forms[i].storage = false, false, storage{}
	}
	return l
}

func (l *lookup) digest(e *encoder, row record.Row) digest {
	key, _ := e.row(l.forms, 0, row)
	return key
}

// add asks for a key, whose rows have one of these digests.
func (l *lookup) add(key spelledKey, digests ...digest) {
	at := len(l.entries)
	for _, d := range digests {
		if known, ok := l.entryOf[d]; ok {
			at = known
		}
	}
	if at == len(l.entries) {
		l.entries = append(l.entries, nil)
	}
	if !slices.ContainsFunc(l.entries[at], func(known spelledKey) bool { return slices.Equal(known.literals, key.literals) }) {
		l.entries[at] = append(l.entries[at], key)
	}
	for _, d := range digests {
		if _, ok := l.entryOf[d]; !ok {
			l.entryOf[d] = at
		}
	}
}

// groupEnd gives the end of the entries that one query asks for.
func (l *lookup) groupEnd(from int) (to int) {
	keys, bytes := listedKeys, listedBytes
	if len(l.columns) > 1 {
		keys = compositeKeys
	}
	for to = from; to < len(l.entries) && keys > 0 && bytes > 0; to++ {
		for _, key := range l.entries[to] {
			keys--
			for _, literal := range key.literals {
				bytes -= len(literal)
			}
		}
	}
	return to
}

func (l *lookup) condition(from, to int) string {
	var listed, alternatives []string
	for _, key := range slices.Concat(l.entries[from:to]...) {
		if len(l.columns) == 1 && key.literals[0] != "" {
			listed = append(listed, key.literals[0])
			continue
		}
		parts := make([]string, len(l.columns))
		for i, column := range l.columns {
			parts[i] = isAmong(column, key.literals[i])
		}
		alternatives = append(alternatives, strings.Join(parts, " AND "))
	}
	for list := range slices.Chunk(listed, listedKeys) {
		alternatives = append(alternatives, isAmong(l.columns[0], strings.Join(list, ", ")))
	}
	return "(" + strings.Join(alternatives, ") OR (") + ")"
}

func isAmong(column, literals string) string {
	if literals == "" {
		return column + " IS NULL"
	}
	return column + " IN (" + literals + ")"
}

func (s *side) readKeys(ctx context.Context, into collector) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(s.slots))
	for next := 0; next < len(s.lookup.entries); {
		from, to := next, s.lookup.groupEnd(next)
		group.Go(func() error { return s.readEntries(ctx, into, from, to) })
		next = to
	}
	return group.Wait()
}

// readEntries halves a query that the target refuses. Only the server knows all
// that a column cannot hold, such as text that is no address or is outside its character set.
func (s *side) readEntries(ctx context.Context, into collector, from, to int) error {
	condition := s.lookup.condition(from, to)
	_, refusal := s.readWhere(ctx, sieve{into, s.lookup, from, to}, condition)
	if !hasCause(refusal, dialect.BadData, dialect.BadStatement) {
		return refusal
	}
	if !s.isTarget {
		return errWholeTable // which meets the fault again, unless it lay with the keys
	}
	if middle := (from + to) / 2; middle > from {
		if err := s.readEntries(ctx, into, from, middle); err != nil {
			return err
		}
		return s.readEntries(ctx, into, middle, to)
	}
	keys := s.lookup.entries[from]
	if len(keys) > 1 || !hasCause(refusal, dialect.BadData) && !keys[0].beyondASCII {
		return errWholeTable
	}
	// The key is at fault if the query runs without it, and fails without any row.
	keyless := []string{"1 = 0"}
	for _, column := range s.lookup.columns {
		keyless = append(keyless, column+" = "+column)
	}
	err := s.probe(ctx, s.columns, keyless...)
	if err == nil {
		if err = s.probe(ctx, []string{"1"}, condition); hasCause(err, dialect.BadData, dialect.BadStatement) {
			return nil
		}
	}
	if err == nil || hasCause(err, dialect.BadData, dialect.BadStatement) {
		return errWholeTable
	}
	return err
}

func (s *side) probe(ctx context.Context, columns []string, where ...string) error {
	return s.try(ctx, func(conn dialect.Conn) error {
		return dialect.EachRow(ctx, lend(conn), tag+s.query(columns, where...), func(record.Row) {})
	})
}

// sieve passes on the rows of a range of entries.
type sieve struct {
	collector
	lookup   *lookup
	from, to int
}

func (s sieve) open(of *side) sink { return &sievePage{sink: s.collector.open(of), sieve: s} }

type sievePage struct {
	sink
	sieve   sieve
	encoder encoder
}

func (p *sievePage) add(key, whole digest, row record.Row) error {
	l := p.sieve.lookup
	if at, ok := l.entryOf[l.digest(&p.encoder, row)]; !ok || at < p.sieve.from || at >= p.sieve.to {
		return nil
	}
	return p.sink.add(key, whole, row)
}
