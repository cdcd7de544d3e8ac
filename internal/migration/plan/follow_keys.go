package plan

import (
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// The chunks of a followed table may come from several snapshots, and its changes are applied by key. So:
//
//  1. Its Identity is unique at every moment, is in the log, and is loaded.
//  2. It is chunked by its Identity or not at all, so that no two chunks hold one row.
//  3. Until cut-over the target has no other key, since rows of two moments may break one.

// rowKey is a key of the source that names a row at every moment.
type rowKey struct {
	columns []string
	// pages says that the table is to be chunked by it.
	pages bool
}

func (p *planner) chooseToFollow(m *member) {
	t := m.table
	t.rowKeys = p.rowKeysOf(m)
	t.identifyBy(t.firstKey(func(columns []string) bool { return t.designedIndex(columns) >= 0 }))
	if t.history {
		t.identifyBy(t.historyKey())
	}
	if t.designedKey = t.Identity; t.Hollow {
		return
	}
	p.sizeChunks(t)
	if t.Split && p.Settings.Strategy == "chunk" {
		t.lastingNote(schema.Caution, "the table", "is read with one query and split afterwards, since --follow can chunk it only by the key that names its rows", "")
	}
	if p.refuseStaleColumns(m); len(t.Identity) > 0 {
		return
	}
	const keyless = "table %s has no key to follow it by (one that is NOT NULL, not deferrable and not generated, and that the target gets)"
	if !m.Transactional {
		p.refuse(keyless+" and is not transactional, so no snapshot says which changes its copy has; give it a primary key, convert it to InnoDB, or use %s",
			t.Name, spelling.Flag("exclude", t.Name))
	}
	for _, name := range p.unlogged(t) {
		p.refuse(keyless+", and the log lacks its generated column %s, which the target does not compute; give it a primary key, or use %s",
			t.Name, name, t.excludeFlag(name))
	}
}

func (t *Table) excludeFlag(column string) string {
	return spelling.Flag("exclude-columns", t.Name+"."+spelling.Name(column))
}

// logLacks reports that the source's log has no values of a column.
func (p *Plan) logLacks(column *schema.ColumnDefinition) bool {
	return column.Generated && p.sourceTraits.LogLacksGenerated
}

// unlogged names the columns that are loaded, and that the log lacks.
func (p *Plan) unlogged(t *Table) (names []string) {
	for _, pair := range t.Pairs {
		if !pair.To.Generated && p.logLacks(pair.From) {
			names = append(names, pair.From.Name)
		}
	}
	return names
}

// rowKeysOf puts first those whose old values the log has as it is set up.
// The keys of a partitioned table hold across its partitions, and heirs feed only themselves.
func (p *planner) rowKeysOf(m *member) []rowKey {
	var logged, others []rowKey
	for _, index := range byPreference(m.Definition) {
		columns := partColumns(index)
		if !index.Unique || index.Deferrable || !notNull(m.Definition, columns) ||
			slices.ContainsFunc(columns, func(name string) bool { return p.logLacks(m.Column(name)) }) {
			continue
		}
		key := rowKey{columns, m.table.Query == "" && p.Settings.Strategy != "split" && len(p.rangedBy(m.Definition, index)) == len(columns)}
		if slices.ContainsFunc(m.feeds(), func(feed *member) bool { return !logsKey(feed.Definition, columns) }) {
			others = append(others, key)
		} else {
			logged = append(logged, key)
		}
	}
	return append(logged, others...)
}

func logsKey(table *schema.Definition, columns []string) bool {
	key := table.PrimaryKey()
	if at := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Logged }); at >= 0 {
		key = &table.Indexes[at]
	}
	return key == nil || !slices.ContainsFunc(columns, func(name string) bool { return !slices.Contains(partColumns(*key), name) })
}

// firstKey returns the best key that is loaded, and that the target has on the columns of those names. It may be empty.
func (t *Table) firstKey(has func(onTarget []string) bool) rowKey {
	for _, key := range t.rowKeys {
		if columns := t.loadedAs(key.columns); columns != nil && has(columns) {
			return key
		}
	}
	return rowKey{}
}

// loadedAs gives the target's names for a key's columns, or nil unless each is loaded and never NULL.
func (t *Table) loadedAs(key []string) (columns []string) {
	for _, name := range key {
		pair := t.pairOf(name)
		if pair == nil || pair.To.Generated || !pair.To.NotNull {
			return nil
		}
		columns = append(columns, pair.To.Name)
	}
	return columns
}

func (t *Table) identifyBy(key rowKey) {
	t.Identity, t.Key = key.columns, nil
	if key.pages && !t.Hollow {
		t.Key = key.columns
	}
	t.Split = t.Key == nil && !t.Hollow
}

// findsBy reports that an index refuses just the rows that are equal in these columns.
// A primary key on their beginnings is let pass, since the target may have no other.
func findsBy(index schema.Index, columns []string) bool {
	return index.Unique && !index.Deferrable && index.Where == nil && sameSet(partColumns(index), columns) &&
		(index.Primary || !slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Prefix > 0 }))
}

func hasKey(table *schema.Definition, columns []string) bool {
	return slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return findsBy(index, columns) })
}

// designedIndex is the place of the best wanted index that Design makes a key on these columns, or -1.
func (t *Table) designedIndex(columns []string) int {
	best := -1
	for _, place := range t.Design.Unique {
		if index := t.Wanted.Indexes[place]; findsBy(index, columns) && (best < 0 || index.Primary) {
			best = place
		}
	}
	return best
}

// putOffKeys designs the tables again, now that their identities are known. Nothing changes but when keys are made.
func (p *planner) putOffKeys() {
	for _, t := range p.Tables {
		kept := -1
		if len(t.Identity) > 0 && (!t.Hollow || t.partsShare(t.Identity)) {
			kept = t.designedIndex(t.loadedAs(t.Identity))
		}
		for place := range t.Wanted.Indexes {
			index := &t.Wanted.Indexes[place]
			index.Later = place != kept && (index.Unique || index.Method == "exclusion")
		}
	}
	for i, design := range p.designer.Design(p.wanted, p.Target.Server).Tables {
		p.Tables[i].Design, p.Tables[i].Later = design, design.Later
	}
}

// partsShare reports that all its partitions have this Identity. They would get any key that it gets.
func (t *Table) partsShare(key []string) bool {
	return !slices.ContainsFunc(t.Parts, func(part *Table) bool { return !slices.Equal(part.Identity, key) || !part.partsShare(key) })
}

// adoptToFollow chooses the Identity by the Existing table, to which the Pairs lead. It returns phrases as differences does.
func (p *Plan) adoptToFollow(t *Table) (found []string) {
	if t.Later = nil; t.Hollow {
		return nil
	} else if t.history {
		return t.unfitForHistory()
	}
	key := t.firstKey(func(columns []string) bool { return hasKey(t.Existing, columns) })
	if key.columns == nil && len(t.designedKey) > 0 {
		return []string{t.lacksKey(t.designedKey) + "; add one, or use --on-existing replace"}
	}
	if t.identifyBy(key); key.columns == nil {
		for _, name := range p.unlogged(t) {
			found = append(found, "has no key, and does not compute column "+t.pairOf(name).To.Name+", which the source's log lacks; use "+
				t.excludeFlag(name)+", or --on-existing replace")
		}
	}
	return found
}

func (t *Table) lacksKey(key []string) string {
	names := make([]string, len(key))
	for i, name := range key {
		names[i] = t.wantedFor(name).Name
	}
	return "has no unique key on " + strings.Join(names, ", ") + ", NOT NULL and not deferrable, for --follow to apply changes by"
}

// wantedFor returns the wanted column for one of the source's, or nil.
func (t *Table) wantedFor(column string) *schema.ColumnDefinition {
	if at := slices.IndexFunc(t.Wanted.Columns, func(c schema.ColumnDefinition) bool { return c.Was == column }); at >= 0 {
		return &t.Wanted.Columns[at]
	}
	return nil
}
