package repository

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"
)

const mib = 1 << 20

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, options Options) *Repository {
	t.Helper()
	r, err := Open(dir, options)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

func reopen(t testing.TB, r *Repository, options Options) *Repository {
	t.Helper()
	check(t, r.Close())
	return open(t, r.directory.path, options)
}

// noiseSource is long enough that blocks at different places differ.
var noiseSource = func() []byte {
	data := make([]byte, 4*mib+4099)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// noise returns incompressible bytes that depend on the seed. They must not be changed.
func noise(seed uint64, size int) []byte {
	start := int(seed * 7919 % uint64(len(noiseSource)))
	if start+size <= len(noiseSource) {
		return noiseSource[start : start+size : start+size]
	}
	data := append(make([]byte, 0, size), noiseSource[start:]...)
	for len(data) < size {
		data = append(data, noiseSource[:min(size-len(data), len(noiseSource))]...)
	}
	return data
}

func position(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func spoolBytes(spool *Spool, data []byte) (Content, error) {
	w := spool.NewWriter()
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	return w.Finish()
}

// tryEnqueue commits one flowfile for each content, from one spool.
func tryEnqueue(r *Repository, queue string, contents ...[]byte) ([]Entry, error) {
	spool := r.NewSpool(false)
	defer spool.Release()
	var entries []Entry
	for _, data := range contents {
		content, err := spoolBytes(spool, data)
		if err != nil {
			return nil, err
		}
		entries = append(entries, Entry{queue, position(r.NextNumber()), FlowFile{Content: content}})
	}
	if err := spool.Sync(); err != nil {
		return nil, err
	}
	return entries, r.Commit(Change{Put: entries})
}

func enqueue(t testing.TB, r *Repository, queue string, contents ...[]byte) []Entry {
	t.Helper()
	entries, err := tryEnqueue(r, queue, contents...)
	check(t, err)
	return entries
}

func all[T any](t testing.TB, items iter.Seq2[T, error]) (found []T) {
	t.Helper()
	for item, err := range items {
		check(t, err)
		found = append(found, item)
	}
	return found
}

func readAll(r *Repository, content Content) ([]byte, error) {
	reader := r.Read(content)
	defer reader.Close()
	data := make([]byte, content.Size())
	_, err := io.ReadFull(reader, data)
	return data, err
}

func wantContent(t testing.TB, r *Repository, content Content, want []byte) {
	t.Helper()
	got, err := readAll(r, content)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("content %v differs from the %d bytes written", content, len(want))
	}
}

// apparentSize adds up the files under dir that match the pattern.
func apparentSize(t testing.TB, dir, pattern string) (size int64) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error {
		if match, _ := filepath.Match(pattern, entry.Name()); match {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	}))
	return size
}
