package sqlite

import (
	"strings"

	"github.com/levada-flow/levada/internal/table/sqlexpr"
)

// Checks, collations, expressions and the names of constraints are in no pragma,
// only in the statement that made the table or the index. SQLite has accepted that,
// so this file finds its parts and judges nothing.

// piece is a token, or a pair of brackets with what is inside them.
type piece struct {
	sqlexpr.Token
	inner pieces
}

type pieces []piece

func cutPieces(sql string) pieces {
	tokens, _ := grammar.Tokens(sql)
	open := []pieces{nil}
	for _, token := range tokens {
		last := len(open) - 1
		if token.Is(")") && last > 0 {
			group := &open[last-1][len(open[last-1])-1]
			group.inner, group.End, open = open[last], token.End, open[:last]
			continue
		}
		if open[last] = append(open[last], piece{Token: token}); token.Is("(") {
			open = append(open, nil)
		}
	}
	return open[0]
}

func (p pieces) at(i int) piece {
	if i < 0 || i >= len(p) {
		return piece{}
	}
	return p[i]
}

// text returns the SQL that the pieces were cut from.
func (p pieces) text(sql string) string {
	if len(p) == 0 {
		return ""
	}
	return sql[p[0].Start:p[len(p)-1].End]
}

// list returns the items in the first brackets, and what follows those.
func (p pieces) list() (items []pieces, rest pieces) {
	for i := range p {
		if !p[i].Is("(") {
			continue
		}
		start, inner := 0, p[i].inner
		for end := range inner {
			if inner[end].Is(",") {
				items, start = append(items, inner[start:end]), end+1
			}
		}
		return append(items, inner[start:]), p[i+1:]
	}
	return nil, nil
}

// tableText is what only a table's statement tells.
type tableText struct {
	columns       []columnText
	primary       keyText
	uniques       []keyText
	checks        []checkText
	foreignKeys   []foreignKeyText
	autoincrement bool
}

type columnText struct {
	name, declared, collation, computed string
	// remark is what stands between the type and the next word.
	remark string
	// onNull is the conflict clause of its NOT NULL.
	onNull string
}

type keyText struct {
	name, onConflict string
	// columns are in lower case, each ended by a NUL.
	columns string
}

type checkText struct{ name, condition string }

type foreignKeyText struct {
	name                 string
	deferrable, deferred bool
}

var (
	tableConstraints  = []string{"constraint", "primary", "unique", "check", "foreign"}
	columnConstraints = []string{"constraint", "primary", "unique", "check", "not", "null", "default", "collate", "references", "generated", "as", "deferrable"}
)

func readTableText(sql string) *tableText {
	t := &tableText{}
	items, _ := cutPieces(sql).list()
	for _, item := range items {
		if len(item) == 0 || item[0].Is(tableConstraints...) {
			t.readConstraints(sql, item, &columnText{})
			continue
		}
		end := 1
		for end < len(item) && !item[end].Is(columnConstraints...) {
			end++
		}
		column := columnText{name: item[0].Text, declared: item[1:end].text(sql)}
		if end < len(item) {
			column.remark = strings.TrimSpace(sql[item[end-1].End:item[end].Start])
		}
		t.readConstraints(sql, item[end:], &column)
		t.columns = append(t.columns, column)
	}
	return t
}

// readConstraints reads those of a column or, as they need no commas between them, of the table.
func (t *tableText) readConstraints(sql string, item pieces, column *columnText) {
	var name string
	onConflict := new(string)
	for i := 0; i < len(item); i++ {
		word, next := item[i], item.at(i+1)
		switch {
		case word.Is("constraint"):
			name = next.Text
			i++
			continue
		case word.Is("foreign", "key", "("):
			t.autoincrement = t.autoincrement || word.inner.at(len(word.inner)-1).Is("autoincrement")
			continue
		case word.Is("primary"):
			t.primary.name, onConflict = name, &t.primary.onConflict
		case word.Is("autoincrement"):
			t.autoincrement = true
		case word.Is("unique"):
			t.uniques = append(t.uniques, keyText{name: name, columns: uniqueColumns(next, column)})
			onConflict = &t.uniques[len(t.uniques)-1].onConflict
		case word.Is("check"):
			t.checks, onConflict = append(t.checks, checkText{name, next.inner.text(sql)}), new(string)
		case word.Is("not") && next.Is("null"):
			onConflict = &column.onNull
		case word.Is("on") && next.Is("conflict"):
			*onConflict = " ON CONFLICT " + strings.ToUpper(item.at(i+2).Text)
		case word.Is("collate"):
			column.collation = next.Text
		case word.Is("as"):
			column.computed = next.inner.text(sql)
		case word.Is("references"):
			t.foreignKeys = append(t.foreignKeys, foreignKeyText{name: name})
		case word.Is("deferrable") && !item.at(i-1).Is("not") && len(t.foreignKeys) > 0:
			key := &t.foreignKeys[len(t.foreignKeys)-1]
			key.deferrable, key.deferred = true, next.Is("initially") && item.at(i+2).Is("deferred")
		}
		name = ""
	}
}

func uniqueColumns(list piece, own *columnText) (columns string) {
	items, _ := pieces{list}.list()
	if items == nil {
		return sqlexpr.Fold(own.name) + "\x00"
	}
	for _, item := range items {
		columns += sqlexpr.Fold(item.at(0).Text) + "\x00"
	}
	return columns
}

// readIndexText returns each part, without its order and its collation, and the filter.
func readIndexText(sql string) (parts []string, where string) {
	items, rest := cutPieces(sql).list()
	for _, item := range items {
		if len(item) > 1 && item[len(item)-1].Is("asc", "desc") {
			item = item[:len(item)-1]
		}
		// After an operator, a collation belongs to the last operand alone.
		if len(item) <= 4 && item.at(len(item)-2).Is("collate") {
			item = item[:len(item)-2]
		}
		parts = append(parts, item.text(sql))
	}
	if rest.at(0).Is("where") {
		where = rest[1:].text(sql)
	}
	return parts, where
}
