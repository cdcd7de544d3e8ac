package mysql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/levada-flow/levada/internal/dialect"
	"github.com/levada-flow/levada/internal/schema"
	"github.com/levada-flow/levada/internal/sqlexpr"
)

// indexDraft is an index that the table gets.
type indexDraft struct {
	name string
	// sql may stand in CREATE TABLE, or after ADD.
	sql string
	// leading are its first columns, as far as it holds them whole and in order.
	leading []*columnDraft
	// early says that it is made with the table.
	early, fulltext bool
}

// keyPart is a column, or else an expression.
type keyPart struct {
	column     *columnDraft
	expression string
	prefix     int64
	width      int64
	descending bool
}

func (p keyPart) spell() string {
	sql := "(" + p.expression + ")"
	if p.column != nil {
		if sql = p.column.quoted(); p.prefix > 0 {
			sql += fmt.Sprintf("(%d)", p.prefix)
		}
	}
	if p.descending {
		sql += " DESC"
	}
	return sql
}

// draftIndexes adds to the wanted indexes those that a counter or a foreign key needs.
func (t *tableDraft) draftIndexes(counter *columnDraft) {
	taken := names{}
	for _, index := range t.wanted.Indexes {
		taken.take(index.Name)
	}
	for _, index := range t.wanted.Indexes {
		if index.Primary {
			index.Name = taken.invent(dialect.IndexName, t.wanted.Name.Name+"_key") // in case it is too long to be primary
		} else if index.Name == "" {
			index.Name = taken.invent(dialect.IndexName, t.wanted.Name.Name+"_"+index.Parts[0].Column)
		}
		if err := t.draftIndex(index); err != nil {
			t.note(schema.NotCarried, indexSubject(index), err.Error())
		}
	}
	need := func(columns []*columnDraft, stem string) *indexDraft {
		for _, index := range t.indexes {
			if len(index.leading) >= len(columns) && slices.Equal(index.leading[:len(columns)], columns) {
				return index
			}
		}
		name := taken.invent(dialect.IndexName, stem)
		index := &indexDraft{name: name, leading: columns, sql: "KEY " + quoteName(name) + " (" + joinWith(columns, ", ", (*columnDraft).quoted) + ")"}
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
	case index.Method != "" && index.Method != "hash":
		return fmt.Errorf("%s has no index like %s", t.to.Product, index.Method)
	default:
		if parts, draft.leading, err = t.orderedParts(&index, parts); err != nil {
			return err
		}
		if index.Unique {
			kind = "UNIQUE KEY"
		}
	}
	if draft.sql, draft.early = kind+" "+quoteName(index.Name), index.Primary; index.Primary {
		draft.sql = "PRIMARY KEY"
	}
	draft.sql += " (" + joinWith(parts, ", ", keyPart.spell) + ")" + t.indexOptions(index, native)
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

func (t *tableDraft) keyParts(index schema.Index) (parts []keyPart, err error) {
	for _, wanted := range index.Parts {
		part := keyPart{column: t.byName[wanted.Column]}
		if wanted.Expression != nil {
			if part, err = t.expressionPart(wanted.Expression, sqlexpr.AsIndexPart); err != nil {
				return nil, err
			}
		}
		if c := part.column; c != nil {
			if slices.ContainsFunc(parts, func(p keyPart) bool { return p.column == c }) {
				continue
			}
			part.width = c.shape.width()
			if prefix := int64(wanted.Prefix); prefix > 0 && prefix*c.shape.unit() < part.width && (c.shape.isString() || c.kept && t.sameProduct()) {
				part.prefix, part.width = prefix, prefix*c.shape.unit()
			}
		}
		part.descending = wanted.Descending
		parts = append(parts, part)
	}
	return parts, nil
}

func (t *tableDraft) expressionPart(e *schema.Expression, use sqlexpr.Use) (keyPart, error) {
	sql, used, err := t.spell(e, use, nil)
	switch {
	case err != nil:
		return keyPart{}, err
	case len(used) == 1 && unbracketed(sql) == used[0].quoted() && use == sqlexpr.AsIndexPart:
		return keyPart{column: used[0]}, nil
	case t.server.mariaDB:
		return keyPart{}, errors.New("MariaDB has no index on an expression")
	case t.sameProduct() && !slices.ContainsFunc(used, isRetyped):
		return keyPart{expression: sql}, nil
	}
	// Only the server knows the length of the result, and it takes a long one for a TEXT.
	const longestResult, numberAsText = 512, 67
	length := int64(len(sql))
	for _, c := range used {
		length += max(c.shape.width()/c.shape.unit(), numberAsText)
	}
	if length > longestResult || e.Tree.Uses(sqlexpr.Replace) {
		return keyPart{expression: sql, width: unbounded}, nil
	}
	return keyPart{expression: sql, width: 4 * length}, nil
}

// orderedParts fits the parts to an ordered index. The index may cease to be primary, or unique.
func (t *tableDraft) orderedParts(index *schema.Index, parts []keyPart) (_ []keyPart, leading []*columnDraft, err error) {
	if index.Where != nil {
		parts = t.applyFilter(index, parts)
	}
	if limit := t.maxKeyParts(); len(parts) > limit {
		if index.Unique {
			return nil, nil, fmt.Errorf("an index has at most %d columns", limit)
		}
		parts = parts[:limit]
		t.note(schema.Changed, indexSubject(*index), fmt.Sprintf("it has only its first %d columns", limit))
	}
	budget := t.maxKey()
	var widths []int64
	for _, p := range parts {
		if p.column == nil || p.column.shape.isString() || p.width == unbounded {
			widths = append(widths, p.width)
		} else {
			budget -= p.width
		}
	}
	share := fairShare(widths, budget)
	switch tooLong := len(widths) > 0 && slices.Max(widths) > share; {
	case tooLong && index.Unique:
		return parts, nil, t.hashParts(index, parts, share)
	case tooLong:
		if err := t.shortenParts(index, parts, share); err != nil {
			return nil, nil, err
		}
	}
	for _, p := range parts {
		if p.column == nil || p.prefix > 0 {
			break
		}
		leading = append(leading, p.column)
	}
	return parts, leading, nil
}

// applyFilter gives a unique index one more part, which is NULL for the rows that
// the filter leaves out, so that they clash with none.
func (t *tableDraft) applyFilter(index *schema.Index, parts []keyPart) []keyPart {
	if !index.Unique {
		t.note(schema.Changed, indexSubject(*index), "it covers every row, since the server has no partial index")
		return parts
	}
	filter, err := t.expressionPart(index.Where, sqlexpr.AsIndexFilter)
	if err != nil {
		t.note(schema.NotCarried, indexSubject(*index)+": uniqueness where "+index.Where.SQL, "it is an ordinary index, since "+err.Error())
		index.Unique = false
		return parts
	}
	return append(parts, keyPart{expression: "if(" + filter.expression + ", 1, NULL)", width: 8})
}

// hashParts keeps a unique key exact that is longer than an index can hold.
func (t *tableDraft) hashParts(index *schema.Index, parts []keyPart, share int64) error {
	for i, p := range parts {
		parts[i].descending = false
		switch {
		case t.server.mariaDB && p.column.autoIncrement:
			return errors.New("it is too long for an index that has an AUTO_INCREMENT column")
		case t.server.mariaDB || p.width <= share: // MariaDB makes the hash by itself
			continue
		case p.prefix > 0:
			p.expression = fmt.Sprintf("left(%s, %d)", p.column.quoted(), p.prefix)
		case p.column != nil:
			p.expression = p.column.quoted()
		}
		parts[i] = keyPart{expression: "unhex(sha2(" + p.expression + ", 256))"}
	}
	if text := "it is too long for an index, so a hash keeps it unique and it speeds up no search"; index.Primary {
		t.note(schema.Changed, indexSubject(*index), text+"; it is the unique key "+index.Name)
	} else if !t.sameProduct() {
		t.note(schema.Changed, indexSubject(*index), text)
	}
	index.Primary = false
	return nil
}

func (t *tableDraft) shortenParts(index *schema.Index, parts []keyPart, share int64) error {
	const enough = 255 // characters, to tell nearly all values apart
	for i, p := range parts {
		switch {
		case p.width <= share:
		case p.column == nil:
			return errors.New("its expression can be longer than an index holds")
		case !p.column.shape.isString():
			return fmt.Errorf("the server has no ordered index on %s", p.column.sql)
		default:
			parts[i].prefix = min(share/p.column.shape.unit(), enough)
		}
	}
	t.note(schema.Changed, indexSubject(*index), "it holds only the beginning of each long value")
	return nil
}

// indexWaves has one statement in each wave, since the server alters a table for one
// at a time. InnoDB adds full-text indexes one by one, and rebuilds the table for the first.
func (t *tableDraft) indexWaves() (waves [][]dialect.Step) {
	add := func(indexes ...*indexDraft) {
		what := "index "
		if len(indexes) > 1 {
			what = "indexes "
		}
		what += joinWith(indexes, ", ", func(index *indexDraft) string { return index.name })
		sql := "ALTER TABLE " + quoteTable(t.wanted.Name) + joinWith(indexes, ",", func(index *indexDraft) string { return "\n  ADD " + index.sql })
		done := "SELECT 1 FROM information_schema.STATISTICS" + whereTable(t.wanted.Name) + " AND " + isNamed("INDEX_NAME", indexes[0].name)
		waves = append(waves, []dialect.Step{oneStep(what, t.leniently(sql), done)})
	}
	var together []*indexDraft
	for _, index := range t.indexes {
		if index.fulltext {
			add(index)
		} else if !index.early {
			together = append(together, index)
		}
	}
	if len(together) > 0 {
		add(together...)
	}
	return waves
}
