package mysql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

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
	if index.Unique && skipsOnlyNulls(index.Where.Tree, parts) {
		return parts
	}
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

// skipsOnlyNulls says that a filter leaves out only rows with NULL in a part, which clash with none anyway.
func skipsOnlyNulls(filter *sqlexpr.Node, parts []keyPart) bool {
	switch {
	case filter == nil:
		return false
	case filter.Op == sqlexpr.And:
		return !slices.ContainsFunc(filter.Args, func(side *sqlexpr.Node) bool { return !skipsOnlyNulls(side, parts) })
	case filter.Op != sqlexpr.Not || filter.Args[0].Op != sqlexpr.IsNull:
		return false
	}
	tested := filter.Args[0].Args[0]
	return tested.Op == sqlexpr.Column && slices.ContainsFunc(parts, func(p keyPart) bool { return p.column != nil && p.column.Was == tested.Text })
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
	if text := "it is too long for an index, so a hash keeps it unique"; index.Primary {
		t.note(schema.Changed, indexSubject(*index), text+"; it is the unique key "+index.Name)
	} else if !t.sameProduct() {
		t.note(schema.Changed, indexSubject(*index), text)
	}
	index.Primary, index.Method = false, methodHash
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
