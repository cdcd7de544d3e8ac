package apply

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/rules"
	"github.com/levada-flow/levada/internal/table/schema"
)

// A note is a row of the ledger. After its heading, each line has a table's name, quoted
// as in Go, and either wholeTable or the images of its keys in base 64, parted by spaces.
const (
	noteHeading = "levada/1 changed"
	wholeTable  = "*"
	noteBytes   = 32 << 10
	// mostNoted bounds the keys that wait to be written for one table. Beyond it the table is noted whole.
	mostNoted = 1 << 17
)

// notes are those that a pass has yet to write. Too many do no harm, so a run that fails leaves its own.
type notes struct {
	// keys has nil for a table that is noted whole.
	keys    map[string]map[string]struct{}
	written int64
}

func (n *notes) whole(table string) {
	if n.keys == nil {
		n.keys = map[string]map[string]struct{}{}
	}
	n.keys[table] = nil
}

func (n *notes) add(table string, key image) {
	keys, known := n.keys[table]
	if !known {
		n.whole(table)
		keys = map[string]struct{}{}
		n.keys[table] = keys
	}
	if len(keys) >= mostNoted || len(key) > noteBytes/2 {
		n.whole(table)
	} else if keys != nil {
		keys[key.text()] = struct{}{}
	}
}

func (p *pass) noteSteps(steps []step) error {
	if !p.entry.Tracking {
		return nil
	}
	for i := range steps {
		s := &steps[i]
		switch t := s.table; {
		case s.kind > altering || s.is(ghost) || p.doubted(t):
		case s.kind == truncating || s.kind == altering || t.keyless:
			p.notes.whole(t.Name)
		default:
			if s.kind != inserting {
				p.notes.add(t.Name, s.oldKey())
			}
			if s.kind != deleting {
				p.notes.add(t.Name, s.newKey())
			}
		}
	}
	return p.writeNotes()
}

// noteChildren notes the keys of the rows that match or, with values, those that they will have.
func (p *pass) noteChildren(r *reference, matches []record.Row, values record.Row) error {
	t := r.child
	if keys, known := p.notes.keys[t.Name]; !p.entry.Tracking || len(matches) == 0 || known && keys == nil {
		return nil
	}
	if r.mayMiss(p.setup.Target) {
		p.notes.whole(t.Name)
		return nil
	}
	// The keys come from the target, and must be turned back into the source's.
	var fitters []*schema.Fitter
	for _, c := range t.columns[:t.keys] {
		if t.keyless || rules.NewMender(t.Rules, c.to) != nil || schema.NewInterpreter(c.from.Type, c.to.Type) != nil {
			p.notes.whole(t.Name)
			return nil
		}
		fitters = append(fitters, schema.NewFitter(c.from.Column))
	}
	for chunk := range slices.Chunk(matches, keysInQuery) {
		err := p.find(t, p.quoted(t, t.key), r.from, chunk, mostNoted+1, func(key record.Row) error {
			for i, v := range values {
				if at := r.from[i]; at < t.keys {
					key[at] = v
				}
			}
			if _, err := schema.FitRow(fitters, key); err != nil {
				p.notes.whole(t.Name)
			} else {
				p.notes.add(t.Name, imageOf(key))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) writeNotes() (err error) {
	tables := p.notes.keys
	if p.notes.keys = nil; !p.entry.Tracking || len(tables) == 0 {
		return nil
	}
	note := []byte(noteHeading)
	flush := func() {
		if p.notes.written++; err == nil {
			err = p.cursor.Note(p.ctx, p.conn, p.version+1, p.notes.written, string(note))
		}
		note = note[:len(noteHeading)]
	}
	for _, table := range slices.Sorted(maps.Keys(tables)) {
		if len(note) > noteBytes {
			flush()
		}
		line := "\n" + strconv.QuoteToASCII(table)
		if note = append(note, line...); tables[table] == nil {
			note = append(note, " "+wholeTable...)
		}
		for key := range tables[table] {
			if len(note) > noteBytes {
				flush()
				note = append(note, line...)
			}
			note = base64.RawStdEncoding.AppendEncode(append(note, ' '), []byte(key))
		}
	}
	flush()
	return err
}

// Changed visits what was noted before the mark: the values of a table's Identity as the source
// has them, some thousands at a time and seldom twice, or nil for a table that must be
// compared whole. It may run beside the other methods, and holds no connection while it visits.
func (a *Applier) Changed(ctx context.Context, mark int64, visit func(table string, keys []record.Row) error) error {
	g := gathering{visit: visit, wholes: map[string]bool{}, seen: map[[2]string]struct{}{}, keys: map[string][]record.Row{}}
	err := a.cursor.Notes(ctx, mark, func(note string) error {
		lines := strings.Split(note, "\n")
		err := errUnreadable
		if lines[0] == noteHeading {
			err = g.read(lines[1:])
		}
		if err == errUnreadable { //nolint:errorlint // only our own
			return fmt.Errorf("table %s: a note of run %s %w", a.setup.Ledger, a.setup.Run, err)
		}
		return err
	})
	if err != nil {
		return err
	}
	return g.flush()
}

// Forget deletes those notes. It may run beside the other methods.
func (a *Applier) Forget(ctx context.Context, mark int64) error { return a.cursor.Forget(ctx, mark) }

// gathering joins the keys of many notes.
type gathering struct {
	visit  func(table string, keys []record.Row) error
	wholes map[string]bool
	keys   map[string][]record.Row
	// seen has tables and keys, and is emptied when they come to gatheredBytes.
	seen  map[[2]string]struct{}
	bytes int
}

const (
	keysInVisit   = 4096
	gatheredBytes = 16 << 20
)

func (g *gathering) read(lines []string) error {
	for _, line := range lines {
		quoted, err := strconv.QuotedPrefix(line)
		if err != nil {
			return errUnreadable
		}
		table, _ := strconv.Unquote(strings.Clone(quoted))
		for word := range strings.FieldsSeq(line[len(quoted):]) {
			if err := g.add(table, word); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *gathering) add(table, word string) error {
	if g.wholes[table] {
		return nil
	}
	if word == wholeTable {
		g.wholes[table] = true
		delete(g.keys, table)
		return g.visit(table, nil)
	}
	decoded, err := base64.RawStdEncoding.DecodeString(word)
	name, key := [2]string{table, image(decoded).text()}, image(decoded).values(nil)
	if err != nil || len(key) == 0 {
		return errUnreadable
	}
	if _, seen := g.seen[name]; seen {
		return nil
	}
	g.seen[name], g.keys[table] = struct{}{}, append(g.keys[table], key)
	if g.bytes += len(decoded) + stepBytes; g.bytes > gatheredBytes {
		clear(g.seen)
		g.bytes = 0
		return g.flush()
	}
	if keys := g.keys[table]; len(keys) == keysInVisit {
		delete(g.keys, table)
		return g.visit(table, keys)
	}
	return nil
}

func (g *gathering) flush() error {
	for _, table := range slices.Sorted(maps.Keys(g.keys)) {
		if err := g.visit(table, g.keys[table]); err != nil {
			return err
		}
	}
	clear(g.keys)
	return nil
}
