package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/levada-flow/levada/flow/record"
	"github.com/levada-flow/levada/internal/table/value"
)

// An example is stored and printed, so it is short and has no control character.
const (
	shownBytes = 48
	// leadBytes are shown ahead of the first byte that differs.
	leadBytes    = 16
	shownColumns = 12
)

func (m *comparison) example(k kind, source, target record.Row) Difference {
	row, named := source, m.pairs
	if k == extra {
		row = target
	}
	if m.keys > 0 {
		named = named[:m.keys]
	}
	var parts []string
	for i, pair := range named[:min(len(named), shownColumns)] {
		parts = append(parts, showName(pair.From.Name)+"="+show(row[i], 0))
	}
	if len(named) > shownColumns {
		parts = append(parts, "...")
	}
	d := Difference{Kind: kindNames[k], Row: strings.Join(parts, ", ")}
	if k != different {
		return d
	}
	var e encoder
	for i, pair := range m.pairs {
		if !e.same(&m.source.forms[i], &m.target.forms[i], &source[i], &target[i]) {
			d.Columns = append(d.Columns, contrast(pair.From.Name, source[i], target[i]))
		}
	}
	return d
}

// sortExamples puts shorter rows first, so that numbers are in order.
func sortExamples(examples []Difference) {
	slices.SortFunc(examples, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(len(a.Row), len(b.Row)), cmp.Compare(a.Row, b.Row))
	})
}

// contrast shows two values where they part.
func contrast(name string, source, target record.Value) Values {
	common := 0
	for common < min(len(source.Bytes), len(target.Bytes)) && source.Bytes[common] == target.Bytes[common] {
		common++
	}
	from := 0
	if common > shownBytes-leadBytes && max(len(source.Bytes), len(target.Bytes)) > shownBytes {
		from = common - leadBytes
	}
	v := Values{Column: name, Source: show(source, from), Target: show(target, from)}
	if v.Source == v.Target {
		v.Source, v.Target = source.Kind.String()+" "+v.Source, target.Kind.String()+" "+v.Target
	}
	return v
}

// show spells a value, from one of its bytes on.
func show(v record.Value, from int) string {
	if v.Kind == record.Null {
		return "NULL"
	}
	if !value.HasBytes(v.Kind) {
		return string(value.AppendText(nil, v))
	}
	to := min(from+shownBytes, len(v.Bytes))
	if v.Kind == record.String {
		from, to = characterStart(v.Bytes, from), characterStart(v.Bytes, to)
	}
	text := string(v.Bytes[from:to])
	switch v.Kind {
	case record.String:
		text = strconv.Quote(text)
	case record.Bytes:
		text = fmt.Sprintf("x'%x'", text)
	}
	if from > 0 {
		text = "..." + text
	}
	if to < len(v.Bytes) {
		text += "..."
	}
	return text
}

func characterStart(text []byte, at int) int {
	for least := max(at-utf8.UTFMax+1, 0); at > least && at < len(text) && !utf8.RuneStart(text[at]); {
		at--
	}
	return at
}

func showName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
