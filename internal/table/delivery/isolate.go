package delivery

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/value"
)

// A server refuses a statement, seldom a row. The isolator finds the rows at
// fault by loading batches under savepoints and halving those that fail.
//
//  1. Rows are first tried in order. A row is rejected only after it has failed
//     alone, and after the last row of the transaction that did load.
//  2. A batch of n rows costs under 2n statements, and a row is tried again only
//     if another has loaded since, so a chunk of bad rows takes linear time.
//  3. A row is never loaded after a later row with the same key.
//  4. Memory holds one batch, and failed rows up to maxRejects and maxFailedBytes.
//  5. It stops before the end of the chunk only with a rejected row.
const (
	batchRows      = 500
	batchBytes     = 1 << 20
	maxFailedBytes = 4 << 20
	// valueBytes is the size of a record.Value.
	valueBytes = 40
)

type isolator struct {
	conn dialect.Conn
	load dialect.Load
	// loads counts the statements that succeeded.
	loads       int
	failed      []*failedRow
	failedBytes int
	// failedByKey is empty for a statement that has no key.
	failedByKey map[string][]*failedRow
}

type indexedRow struct {
	index  int64
	values record.Row
	// uses are the rules that changed its values.
	uses []use
}

type failedRow struct {
	indexedRow
	reject Reject
	// triedAt is what loads was when it last failed.
	triedAt int
	// final says that trying again is useless or, by invariant 3, wrong.
	final  bool
	loaded bool
}

// loadInBatches loads what it can of rows, and adds the rest to their rejects.
func loadInBatches(ctx context.Context, conn dialect.Conn, load dialect.Load, rows *fittedRows) error {
	s := &isolator{conn: conn, load: load, failedByKey: map[string][]*failedRow{}}
	var batch batch
	for {
		if err := batch.fill(rows); err != nil {
			return err
		}
		if err := s.bisect(ctx, batch.rows); err != nil {
			return err
		}
		if !rows.done && s.fullness(rows) < 1 {
			continue
		}
		if err := s.retry(ctx); err != nil {
			return err
		}
		// With little room made, the same rows would be tried again after every batch.
		if rows.done || s.fullness(rows) > 0.5 {
			break
		}
	}
	for _, row := range s.failed {
		rows.rejects = append(rows.rejects, row.reject)
		rows.mending.count(row.uses, -1)
	}
	slices.SortFunc(rows.rejects, func(a, b Reject) int { return cmp.Compare(a.Row, b.Row) })
	return nil
}

// fullness is 1 or more when the failed rows have reached a limit.
func (s *isolator) fullness(rows *fittedRows) float64 {
	return max(float64(len(s.failed)+len(rows.rejects))/maxRejects, float64(s.failedBytes)/maxFailedBytes)
}

func (s *isolator) bisect(ctx context.Context, rows []indexedRow) error {
	if len(rows) == 0 {
		return nil
	}
	err := s.attempt(ctx, rows)
	if !isBadData(err) {
		return err
	}
	if len(rows) == 1 {
		s.setAside(rows[0], err)
		return nil
	}
	if err := s.bisect(ctx, rows[:len(rows)/2]); err != nil {
		return err
	}
	return s.bisect(ctx, rows[len(rows)/2:])
}

// retry gives failed rows another chance, for a row may refer to a later one.
// Rounds change direction, so that a chain of references takes two at most
// whichever way it runs. The rows that load are forgotten.
func (s *isolator) retry(ctx context.Context) error {
	round := slices.Clone(s.failed)
	for before := -1; before != s.loads; slices.Reverse(round) {
		before = s.loads
		for _, row := range round {
			if row.loaded || row.final || row.triedAt == s.loads {
				continue
			}
			switch err := s.attempt(ctx, []indexedRow{row.indexedRow}); {
			case err == nil:
				row.loaded = true
			case isBadData(err):
				s.blame(row, err)
			default:
				return err
			}
		}
	}
	s.failed, s.failedBytes = nil, 0
	clear(s.failedByKey)
	slices.SortFunc(round, func(a, b *failedRow) int { return cmp.Compare(a.index, b.index) })
	for _, row := range round {
		if !row.loaded {
			s.remember(row)
		}
	}
	return nil
}

func (s *isolator) attempt(ctx context.Context, rows []indexedRow) error {
	err := s.conn.Attempt(ctx, func() error {
		source := rowList(rows)
		_, err := s.conn.Load(ctx, s.load, &source)
		return err
	})
	if err != nil {
		return err
	}
	s.loads++
	if len(s.failedByKey) > 0 {
		for _, row := range rows {
			for _, failed := range s.failedByKey[s.key(row)] {
				failed.final = failed.final || failed.index < row.index
			}
		}
	}
	return nil
}

func (s *isolator) setAside(row indexedRow, cause error) {
	failed := &failedRow{indexedRow: indexedRow{row.index, slices.Clone(row.values), row.uses}}
	for i, v := range failed.values {
		failed.values[i].Bytes = bytes.Clone(v.Bytes)
	}
	s.blame(failed, cause)
	s.remember(failed)
}

func (s *isolator) remember(failed *failedRow) {
	s.failed = append(s.failed, failed)
	for _, v := range failed.values {
		s.failedBytes += valueBytes + len(v.Bytes)
	}
	if len(s.load.Keys) > 0 {
		key := s.key(failed.indexedRow)
		s.failedByKey[key] = append(s.failedByKey[key], failed)
	}
}

func (s *isolator) blame(row *failedRow, cause error) {
	refusal, _ := errors.AsType[*dialect.Error](cause)
	row.reject = newReject(row.index, refusal.Column, cause)
	row.triedAt = s.loads
	row.final = refusal.Cause == dialect.Duplicate && s.load.Statement == dialect.Insert
}

// key leaves out letter case, accents and padding, as a collation may. Where the
// server does tell two keys apart, a row merely goes without its second try.
func (s *isolator) key(row indexedRow) string {
	var key []byte
	for _, i := range s.load.Keys {
		text := norm.NFKD.Bytes(bytes.TrimRight(value.AppendText(nil, row.values[i]), " "))
		key = append(key, bytes.Map(func(r rune) rune {
			if unicode.Is(unicode.Mn, r) {
				return -1
			}
			return unicode.ToUpper(r)
		}, text)...)
		key = strconv.AppendInt(append(key, 0), int64(len(key)), 10)
	}
	return string(key)
}

// batch holds copies of rows, in storage that the next batch uses again.
type batch struct {
	rows   []indexedRow
	values []record.Value
	bytes  []byte
}

func (b *batch) fill(source *fittedRows) error {
	b.rows, b.values, b.bytes = b.rows[:0], b.values[:0], b.bytes[:0]
	for len(b.rows) < batchRows && len(b.values)*valueBytes+len(b.bytes) < batchBytes {
		row, err := source.Read()
		if isEnd(err) {
			break
		}
		if err != nil {
			return err
		}
		for _, v := range row {
			if len(v.Bytes) > 0 {
				b.bytes = append(b.bytes, v.Bytes...)
				v.Bytes = b.bytes[len(b.bytes)-len(v.Bytes):]
			}
			b.values = append(b.values, v)
		}
		b.rows = append(b.rows, indexedRow{source.next - 1, b.values[len(b.values)-len(row):], slices.Clone(source.mending.latest)})
	}
	return nil
}

type rowList []indexedRow

func (l *rowList) Read() (record.Row, error) {
	if len(*l) == 0 {
		return nil, io.EOF
	}
	row := (*l)[0]
	*l = (*l)[1:]
	return row.values, nil
}
