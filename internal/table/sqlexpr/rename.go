package sqlexpr

import (
	"slices"
	"strings"
)

// mention is where tokens first to last name a column.
type mention struct {
	column      string
	first, last int
}

// Mentions returns the columns that an expression names, whether or not it has a tree.
func (g *Grammar) Mentions(sql string, columns Columns) (names []string) {
	tokens, _ := g.Tokens(sql)
	for _, m := range g.mentions(tokens, columns) {
		if !slices.Contains(names, m.column) {
			names = append(names, m.column)
		}
	}
	return names
}

// Rename returns the SQL without its comments, and with what respell gives, unless
// that is empty, in place of each column.
func (g *Grammar) Rename(sql string, columns Columns, respell func(column string) string) string {
	tokens, ok := g.Tokens(sql)
	if !ok {
		return sql
	}
	mentions := g.mentions(tokens, columns)
	var out strings.Builder
	for i := 0; i < len(tokens); i++ {
		if i > 0 {
			gap := sql[tokens[i-1].End:tokens[i].Start]
			if strings.TrimSpace(gap) != "" {
				gap = " "
			}
			out.WriteString(gap)
		}
		spelled := ""
		if len(mentions) > 0 && mentions[0].first == i {
			// The table's name before a column is dropped, since it may have changed.
			i, spelled = mentions[0].last, respell(mentions[0].column)
			mentions = mentions[1:]
		}
		if spelled == "" {
			spelled = sql[tokens[i].Start:tokens[i].End]
		}
		out.WriteString(spelled)
	}
	return out.String()
}

// mentions tells a column from a keyword, a type or a function of the same name by its place.
func (g *Grammar) mentions(tokens []Token, columns Columns) (found []mention) {
	afterOperand := false
	for i := 0; i < len(tokens); i++ {
		t, first := tokens[i], i
		switch {
		case t.Is("::", "as", "collate", "charset", "using", ".") && (afterOperand || t.Kind == SymbolToken):
			for i++; at(tokens, i+1).Is(typeWords...); {
				i++
			}
			afterOperand = true
		case t.Kind != WordToken && t.Kind != NameToken:
			afterOperand = t.Kind != SymbolToken || t.Is(")", "]")
		case t.Kind == WordToken && (afterOperand || t.Is("not", "case", "when", "distinct", "from")):
			afterOperand = t.Is("end", "isnull", "notnull") || afterOperand && t.Is("not")
		default:
			for g.QualifiesColumns && at(tokens, i+1).Is(".") && i+2 < len(tokens) {
				i += 2
			}
			t = tokens[i]
			column, ok := columns(t.Text)
			keyword := t.Kind == WordToken && (g.QuotesColumns || t.Is("null") || isClockKeyword(t) ||
				t.Is("time") && at(tokens, i+1).Is("zone") || at(tokens, i-2).Is("extract") && at(tokens, i+1).Is("from"))
			if ok && !keyword && !at(tokens, i+1).Is("(", ".", "=>") {
				found = append(found, mention{column, first, i})
			}
			afterOperand = ok && !keyword || t.Kind == NameToken || t.Is("null", "true", "false")
		}
	}
	return found
}
