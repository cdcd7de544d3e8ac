package mysql

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/levada-flow/levada/internal/table/change"
	"github.com/levada-flow/levada/internal/table/schema"
)

// streamTable is one of a stream's tables.
type streamTable struct {
	named *change.Table
	// layout is that of its last table map.
	layout *tableLayout
	// These hold for the current transaction.
	touched, replaced bool
}

type streamTables struct {
	all []*streamTable
	// byName has "database\x00table", in lower case if the server ignores case.
	byName      map[string]*streamTable
	ignoresCase bool
	touched     []*streamTable
	scratch     []byte
	// indirect are the names through which a statement can write to a table that it does not name.
	indirect map[string]bool
}

func newStreamTables(names []schema.TableName, database string, ignoresCase bool) *streamTables {
	s := &streamTables{byName: map[string]*streamTable{}, ignoresCase: ignoresCase}
	for _, name := range names {
		table := &streamTable{named: &change.Table{Name: name}}
		if name.Schema == "" {
			name.Schema = database
		}
		s.all, s.byName[s.key(name)] = append(s.all, table), table
	}
	return s
}

func (s *streamTables) key(name schema.TableName) string {
	if s.ignoresCase {
		return strings.ToLower(name.Schema + "\x00" + name.Name)
	}
	return name.Schema + "\x00" + name.Name
}

func (s *streamTables) touch(table *streamTable) {
	if !table.touched {
		s.touched, table.touched = append(s.touched, table), true
	}
}

func (s *streamTables) untouch() {
	for _, table := range s.touched {
		table.touched, table.replaced = false, false
	}
	s.touched = s.touched[:0]
}

// find allocates nothing.
func (s *streamTables) find(database, table []byte) *streamTable {
	s.scratch = append(append(append(s.scratch[:0], database...), 0), table...)
	key := s.scratch
	if s.ignoresCase {
		for _, letter := range string(key) {
			s.scratch = utf8.AppendRune(s.scratch, unicode.ToLower(letter))
		}
		key = s.scratch[len(key):]
	}
	return s.byName[string(key)]
}

// mapTable reads a table map, which precedes the rows of every statement.
func (r *logReader) mapTable(ctx context.Context) error {
	c := cursor{rest: r.body}
	id := c.little(tableIDBytes)
	c.take(2) // flags
	name := func() []byte {
		defer c.take(1)
		return c.take(int(c.little(1)))
	}
	table := r.tables.find(name(), name())
	if c.short {
		return errMalformed
	}
	if r.mapped[id] = table; table == nil || table.layout != nil && bytes.Equal(table.layout.tableMap, c.rest) {
		return nil
	}
	return r.db.withLink(ctx, func(l *link) (err error) {
		table.layout, err = l.layOut(ctx, table.named.Name, bytes.Clone(c.rest), r.texts)
		return err
	})
}

// within gives the tables of a database. One whose name has none is in the URL's.
func (s *streamTables) within(database, usual string) (tables []*streamTable) {
	for _, table := range s.all {
		if own := cmp.Or(table.named.Name.Schema, usual); own == database || s.ignoresCase && strings.EqualFold(own, database) {
			tables = append(tables, table)
		}
	}
	return tables
}
