package mysql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/table/schema"
)

// indexDraft is an index that the table gets.
type indexDraft struct {
	name string
	// sql may stand in CREATE TABLE, or after ADD.
	sql string
	// leading are its first columns, as far as it holds them whole and in order.
	leading []*columnDraft
	// early says that it is made with the table.
	early             bool
	primary, fulltext bool
	// hashed says that it has become a hash, which keeps values unique and serves no search.
	hashed bool
	// later puts it off. Where something needs it sooner, standIn is a plain index of its name until then.
	later   bool
	standIn string
	// finds says that it is a unique key on its columns as they were wanted.
	finds bool
}

// draftIndexes adds to the wanted indexes those that a counter or a foreign key needs.
// It returns TableDesign.Unique.
func (t *tableDraft) draftIndexes(counter *columnDraft) (unique []int) {
	taken := names{}
	for _, index := range t.wanted.Indexes {
		taken.take(index.Name)
	}
	var hashed []schema.Index
	for place, index := range t.wanted.Indexes {
		if index.Primary {
			index.Name = taken.invent(dialect.IndexName, t.wanted.Name.Name+"_key") // in case it is too long to be primary
		} else if index.Name == "" {
			index.Name = taken.invent(dialect.IndexName, t.wanted.Name.Name+"_"+index.Parts[0].Column)
		}
		if err := t.draftIndex(index); err != nil {
			t.note(schema.NotCarried, indexSubject(index), err.Error())
			continue
		}
		draft := t.indexes[len(t.indexes)-1]
		if draft.hashed {
			hashed = append(hashed, index)
		}
		if draft.finds {
			unique = append(unique, place)
		}
	}
	for _, key := range hashed {
		search := schema.Index{Name: taken.invent(dialect.IndexName, key.Name+"_search"), Parts: key.Parts}
		if err := t.draftIndex(search); err != nil {
			t.note(schema.NotCarried, indexSubject(key)+": its use in searches", err.Error())
		}
	}
	need := func(columns []*columnDraft, stem string) *indexDraft {
		for _, index := range t.indexes {
			if len(index.leading) >= len(columns) && slices.Equal(index.leading[:len(columns)], columns) {
				if index.later {
					index.standIn = plainKey(index.name, index.leading)
				}
				return index
			}
		}
		name := taken.invent(dialect.IndexName, stem)
		index := &indexDraft{name: name, leading: columns, sql: plainKey(name, columns)}
		t.indexes = append(t.indexes, index)
		return index
	}
	// A table that is replaced cannot be made without the indexes that others refer to.
	for _, k := range t.referrers {
		need(k.parentColumns, k.ParentColumns[0]).early = true
	}
	for _, k := range t.keys {
		need(k.columns, k.Name)
	}
	if counter != nil {
		need([]*columnDraft{counter}, counter.Name).early = true
	}
	return unique
}

func plainKey(name string, columns []*columnDraft) string {
	return "KEY " + quoteName(name) + " (" + dialect.JoinWith(columns, ", ", (*columnDraft).quoted) + ")"
}

func indexSubject(index schema.Index) string {
	if index.Primary {
		return "primary key"
	}
	return "index " + index.Name
}

func (t *tableDraft) draftIndex(index schema.Index) error {
	native, ours := index.Native.(*nativeIndex)
	if !ours {
		native = &nativeIndex{}
	}
	parts, err := t.keyParts(index)
	if err != nil {
		return err
	}
	kind, draft := "KEY", &indexDraft{name: index.Name, fulltext: index.Method == methodFulltext}
	switch {
	case len(t.indexes) >= maxIndexes-len(t.keys) && !t.sameProduct() && !index.Primary:
		return fmt.Errorf("a table has at most %d indexes", maxIndexes)
	case ours && (index.Method == methodFulltext || index.Method == methodSpatial):
		if slices.ContainsFunc(parts, func(p keyPart) bool { return p.column.recast() || p.column.shape.name == "json" }) {
			return errors.New("its column has another kind of type")
		}
		kind = strings.ToUpper(index.Method) + " KEY"
	case index.Method != "" && index.Method != methodHash:
		return fmt.Errorf("%s has no index like %s", t.to.Product, index.Method)
	default:
		if parts, draft.leading, err = t.orderedParts(&index, parts); err != nil {
			return err
		}
		if index.Unique {
			kind, draft.hashed, draft.later = "UNIQUE KEY", index.Method == methodHash && !ours, index.Later
			draft.finds = index.Primary || !slices.ContainsFunc(parts, func(p keyPart) bool { return p.column == nil || p.prefix > 0 })
		}
	}
	if draft.sql, draft.early = kind+" "+quoteName(index.Name), index.Primary && !index.Later; index.Primary {
		draft.sql, draft.primary = "PRIMARY KEY", true
	}
	draft.sql += " (" + dialect.JoinWith(parts, ", ", keyPart.spell) + ")" + t.indexOptions(index, native)
	t.indexes = append(t.indexes, draft)
	return nil
}

func (t *tableDraft) indexOptions(index schema.Index, native *nativeIndex) (sql string) {
	subject := indexSubject(index)
	if index.Deferrable {
		t.note(schema.Changed, subject, "it is checked at each row, and cannot wait for the commit")
	}
	if native.parser != "" && t.sameProduct() {
		sql += " WITH PARSER " + native.parser
	} else if native.parser != "" {
		t.note(schema.NotCarried, subject+": parser "+native.parser, "it finds words by the spaces between them")
	}
	sql += t.comment(subject+": its comment", index.Comment, maxComment)
	if native.hidden {
		sql += t.server.pick(" IGNORED", " INVISIBLE")
	}
	return sql
}

// indexWaves has one statement in each wave, since the server alters a table for one
// at a time. InnoDB adds full-text indexes one by one, and rebuilds the table for the first.
func (t *tableDraft) indexWaves() (waves [][]dialect.Step) {
	add := func(indexes ...*indexDraft) {
		what := "index "
		if len(indexes) > 1 {
			what = "indexes "
		}
		what += dialect.JoinWith(indexes, ", ", func(index *indexDraft) string { return index.name })
		sql := "ALTER TABLE " + quoteTable(t.wanted.Name) + dialect.JoinWith(indexes, ",", func(index *indexDraft) string { return "\n  ADD " + index.first() })
		done := "SELECT 1 FROM information_schema.STATISTICS" + whereTable(t.wanted.Name) + " AND " + isNamed("INDEX_NAME", indexes[0].name)
		waves = append(waves, []dialect.Step{oneStep(what, t.leniently(sql), done)})
	}
	var together []*indexDraft
	for _, index := range t.indexes {
		if index.fulltext {
			add(index)
		} else if !index.early && index.first() != "" {
			together = append(together, index)
		}
	}
	if len(together) > 0 {
		add(together...)
	}
	return waves
}

// first is what the table gets of it before anything that is put off. It may be empty.
func (index *indexDraft) first() string {
	if index.later {
		return index.standIn
	}
	return index.sql
}

// laterWaves has one statement for each key, so that a duplicate under one holds up no other.
func (t *tableDraft) laterWaves() (waves [][]dialect.Step) {
	for _, index := range t.indexes {
		if !index.later {
			continue
		}
		sql, what, name := "ALTER TABLE "+quoteTable(t.wanted.Name), "index "+index.name, index.name
		if index.standIn != "" {
			sql += " DROP KEY " + quoteName(index.name) + ","
		}
		if index.primary {
			what, name = "primary key", "PRIMARY"
		}
		done := "SELECT 1 FROM information_schema.STATISTICS" + whereTable(t.wanted.Name) + " AND NON_UNIQUE = 0 AND " + isNamed("INDEX_NAME", name)
		waves = append(waves, []dialect.Step{oneStep(what, t.leniently(sql+" ADD "+index.sql), done)})
	}
	return waves
}
