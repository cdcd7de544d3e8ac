package migration

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/levada-flow/levada/internal/table/delivery"
)

// A journal is a file in the repository with a line for each object of a table, since
// a start reads all records into memory. Its lines are synced before the commit that
// raises its length, which is a counter. What lies beyond that length is written over.

func (m *Migration) journalOf(table string) (path string, length int64, err error) {
	dir, _, err := m.Disk()
	return filepath.Join(dir, "export", delivery.Digest(prefixOf(m.Number)+table)+".jsonl"), m.state.Load().counter(journalKey + table), err
}

// Enter counts uploaded chunks and finished loads, with the commit. One session at a time may call it, once.
func (m *Migration) Enter(store Store, files []Attributed) error {
	s, lines, unchecked := m.state.Load(), map[string][]byte{}, map[string]bool{}
	for _, file := range files {
		t, _ := m.tableOf(file)
		if t == nil {
			continue
		}
		if _, ends := file.Attribute("batch.held"); ends {
			unchecked[t.Name] = true
			continue
		}
		text, _ := file.Attribute(ReceiptAttribute)
		r, err := decode[receipt](text)
		if err != nil {
			return Stop{errors.New("a flowfile has not been through ExportChunk; wire the flow as levada migrate --print-flow does")}
		}
		lines[t.Name] = append(append(lines[t.Name], text...), '\n')
		s.count(store, objectsKey+t.Name, 1)
		m.Delivered(store, file, Delivery{Written: r.Rows, Bytes: r.Bytes, Retried: numberIn(file, SetAsideAttribute), Mended: r.Mended})
		// A person may requeue a chunk while the flow runs.
		if s.table(t.Name).Status == Verified {
			unchecked[t.Name] = true
		}
	}
	for name, text := range lines {
		if err := m.appendJournal(name, text); err != nil {
			return fmt.Errorf("note the objects of %s: %w", name, err)
		}
		s.count(store, journalKey+name, int64(len(text)))
	}
	for name := range unchecked {
		record := s.table(name)
		record.fallBack(Indexed)
		record.Status = Indexed
		s.saveTable(store, name, record)
	}
	store.OnCommit(m.group.moved.fire)
	return nil
}

func (m *Migration) appendJournal(table string, lines []byte) error {
	path, length, err := m.journalOf(table)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(lines, length); err == nil {
		err = file.Sync()
	}
	if length == 0 {
		syncIfPossible(filepath.Dir(path))
		syncIfPossible(filepath.Dir(filepath.Dir(path)))
	}
	return errors.Join(err, file.Close())
}

// syncIfPossible is for a directory, which Windows cannot sync. A journal that is lost is noticed.
func syncIfPossible(dir string) {
	if file, err := os.Open(dir); err == nil {
		_, _ = file.Sync(), file.Close()
	}
}

// eachReceipt visits the committed lines of a table's journal.
func (m *Migration) eachReceipt(table string, visit func(receipt) error) error {
	path, length, err := m.journalOf(table)
	if err != nil || length == 0 {
		return err
	}
	damaged := func(why any) error {
		return Stop{fmt.Errorf("the repository's list of the objects of %s is damaged (%v); export it again with --reload %[1]s", table, why)}
	}
	file, err := os.Open(path)
	if err != nil {
		return damaged(err)
	}
	defer file.Close()
	lines := bufio.NewScanner(io.LimitReader(file, length))
	for lines.Scan() {
		var r receipt
		if err := json.Unmarshal(lines.Bytes(), &r); err != nil {
			return damaged(err)
		}
		if err := visit(r); err != nil {
			return err
		}
		length -= int64(len(lines.Bytes())) + 1
	}
	if length != 0 {
		return damaged(cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
	}
	return nil
}
