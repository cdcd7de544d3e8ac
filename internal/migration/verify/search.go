package verify

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
)

// mostKeyBits bounds the set of the keys that differ.
const mostKeyBits = 1 << 25

const changedMeanwhile = "its rows changed while they were compared; stop the writers and compare again"

// findings are a Result, and the spool from which it came unless it is clean.
type findings struct {
	Result
	spool *spool
}

func (f *findings) close() {
	if f.spool != nil {
		f.spool.close()
		f.spool = nil
	}
}

func (m *comparison) result(ctx context.Context, progress func(rows int64)) (Result, error) {
	found, err := m.search(ctx, progress, false)
	found.close()
	return found.Result, err
}

// search keeps the values of the examples or, with keepAll, of every difference.
func (m *comparison) search(ctx context.Context, progress func(rows int64), keepAll bool) (findings, error) {
	sums := &tally{size: powerOfTwo(m.expectedRows()/rowsPerBucket, leastBuckets, mostBuckets), progress: progress}
	if err := m.readBoth(ctx, sums); err != nil {
		return findings{}, err
	}
	suspects, count := sums.suspects(sums.size)
	if count == 0 {
		return findings{Result: Result{SourceRows: sums.source.rows, TargetRows: sums.target.rows}}, nil
	}
	affordable := sums.bucketsIn(m.checker.limits.keptBytes)
	if keepAll && count <= affordable {
		return m.sift(ctx, suspects, suspects)
	}
	if !keepAll && min(count, m.mostExamples()) <= affordable {
		shown, _ := sums.suspects(m.mostExamples())
		return m.sift(ctx, suspects, shown)
	}
	return m.siftTwice(ctx, suspects, sums.source.rows+sums.target.rows, keepAll)
}

// siftTwice finds the keys that differ before it keeps any values, since the
// buckets of a large table are too large to keep.
func (m *comparison) siftTwice(ctx context.Context, suspects keySet, rows int64, keepAll bool) (findings, error) {
	counted, err := m.sift(ctx, suspects, nil)
	if err != nil || counted.Fault != "" {
		return counted, err
	}
	keys, room := newKeySet(powerOfTwo(rows*rowsPerBucket, leastBuckets, mostKeyBits)), m.mostExamples()
	err = counted.spool.differences(ctx, func(d difference) error {
		if room--; keepAll || room >= 0 {
			keys.add(d.key)
		}
		return nil
	})
	if counted.close(); err != nil {
		return findings{}, err
	}
	named, err := m.sift(ctx, keys, keys)
	if !keepAll {
		counted.Examples = named.Examples
		named.Result = counted.Result
	}
	return named, err
}

// sift reads both sides again, for the differences among the wanted keys.
func (m *comparison) sift(ctx context.Context, wanted, kept keySet) (findings, error) {
	f := findings{spool: newSpool(m.checker.Scratch, m.checker.limits, wanted, kept)}
	counts := [kinds]*int64{extra: &f.Extra, different: &f.Different, missing: &f.Missing}
	err := m.readBoth(ctx, f.spool)
	if err == nil {
		err = f.spool.differences(ctx, func(d difference) error {
			if *counts[d.kind]++; !kept.has(d.key) || len(f.Examples) == m.mostExamples() {
				return nil
			}
			source, target, err := f.spool.rows(d)
			if err == nil {
				f.Examples = append(f.Examples, m.example(d.kind, source, target))
			}
			return err
		})
	}
	if err != nil {
		f.close()
		return findings{}, err
	}
	sortExamples(f.Examples)
	f.SourceRows, f.TargetRows = f.spool.sourceRows, f.spool.targetRows
	if f.differences() == 0 || f.SourceRows-f.Missing != f.TargetRows-f.Extra {
		f.Fault = changedMeanwhile
	}
	return f, nil
}

func (m *comparison) mostExamples() int { return cmp.Or(m.checker.Examples, DefaultExamples) }

func (m *comparison) readBoth(ctx context.Context, to collector) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return m.source.read(ctx, to) })
	group.Go(func() error { return m.target.read(ctx, to) })
	return group.Wait()
}
