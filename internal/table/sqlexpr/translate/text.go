package translate

import (
	"slices"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/internal/table/sqlexpr"
	"github.com/levada-flow/levada/internal/table/value"
)

// likeEscape is not the backslash, whose meaning in MySQL depends on the session.
const likeEscape = "!"

// toText is for the classes that every engine spells alike.
func (t *translator) toText(x term) term {
	switch {
	case x.class == text:
		return x
	case x.class == label && !t.to.Has(sqlexpr.Typed):
		x.class = text
		return x
	case x.class == boolean && !t.from.Has(sqlexpr.Typed):
		return t.apply(ToText, text, t.convert(x, integer))
	case x.class == integer || x.class == null || x.class == uuid && !t.from.Has(sqlexpr.Loose):
		return t.apply(ToText, text, x)
	}
	return t.refuse("engines differ in how they spell %s", x.class)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// isCaseless reports that no collation matches the text in another spelling.
func isCaseless(text string) bool {
	return isASCII(text) && !strings.ContainsFunc(text, unicode.IsLetter)
}

// constantsAre reports that all terms but one are constants of which a thing holds.
func constantsAre(args []term, holds func(string) bool) bool {
	return len(variables(args)) <= 1 &&
		!slices.ContainsFunc(args, func(x term) bool { return x.constant != nil && !holds(string(x.constant.Bytes)) })
}

// equatable makes texts equal on the target, which compares bytes, where they are in the source.
func (t *translator) equatable(args []term) []term {
	folds := slices.ContainsFunc(args, func(x term) bool { return x.folds })
	args = slices.Clone(args)
	// A text that no change of case alters is not altered by a change of fewer letters.
	unaltered := len(args) == 2 && (args[0].changed == args[1].sql || args[1].changed == args[0].sql)
	if t.Use == sqlexpr.AsCheck && (unaltered || constantsAre(args, isASCII)) {
		for i := range args {
			args[i].asciiOnly = args[i].asciiOnly && args[i].changed == ""
		}
	}
	padded := slices.ContainsFunc(args, func(x term) bool { return x.column != nil && x.column.Type.Padded })
	if t.from.Has(sqlexpr.PadsText) {
		args = each(args, t.unpad)
	} else if padded {
		args = each(args, func(x term) term {
			if x.constant != nil && strings.HasSuffix(string(x.constant.Bytes), " ") {
				return t.refuse("engines differ in what trailing spaces mean to a CHAR column")
			}
			return x
		})
	}
	if folds && !constantsAre(args, isCaseless) {
		args = each(args, t.fold)
	}
	return args
}

func (t *translator) unpad(x term) term {
	switch {
	case x.constant != nil:
		return t.constant(value.Text(strings.TrimRight(string(x.constant.Bytes), " ")), text)
	case x.class == null || x.column != nil && x.column.Type.Padded:
		return x
	}
	return t.apply(sqlexpr.TrimRight, text, x)
}

// fold stands in for a collation that overlooks case. That may overlook accents
// too, so it serves only a check, which refuses aloud what it gets wrong.
func (t *translator) fold(x term) term {
	switch {
	case t.Use != sqlexpr.AsCheck:
		return t.refuse("it compares text without regard to case, which %s would do otherwise", t.style.Product)
	case x.constant != nil && isASCII(string(x.constant.Bytes)):
		return t.constant(value.Text(sqlexpr.Fold(string(x.constant.Bytes))), text)
	}
	return t.apply(anyLower, text, x)
}

var asciiCases = map[sqlexpr.Op]sqlexpr.Op{sqlexpr.Lower: sqlexpr.LowerASCII, sqlexpr.Upper: sqlexpr.UpperASCII}

func (t *translator) changeCase(op sqlexpr.Op, x term) term {
	if t.form(op) != "" {
		return t.apply(op, text, x)
	}
	result := t.apply(asciiCases[op], text, x)
	if x.constant == nil || !isASCII(string(x.constant.Bytes)) {
		if result.asciiOnly = true; !x.asciiOnly {
			result.changed = x.sql
		}
	}
	return result
}

// like takes a pattern in which a backslash escapes.
func (t *translator) like(op sqlexpr.Op, subject term, pattern string) term {
	subject = t.toText(subject)
	if c := subject.column; c != nil && c.Type.Padded && (!strings.HasSuffix(pattern, "%") || strings.ContainsAny(pattern, `_ \`)) {
		return t.refuse("engines differ in what trailing spaces mean to a CHAR column")
	}
	if t.Use == sqlexpr.AsCheck && subject.changed != "" && isASCII(pattern) {
		subject.asciiOnly = false
	}
	globs := t.form(Glob) != ""
	switch {
	case isCaseless(pattern):
		globs = false
	case op == sqlexpr.LikeASCII && (t.Use != sqlexpr.AsCheck || !isASCII(pattern)):
		subject, pattern = t.apply(sqlexpr.LowerASCII, text, subject), sqlexpr.Fold(pattern)
	case op != sqlexpr.Like || subject.folds && !t.from.Has(sqlexpr.Loose):
		if !isASCII(pattern) {
			return t.refuse("engines differ in which letters beyond ASCII they take for the same")
		}
		subject, pattern = t.fold(subject), sqlexpr.Fold(pattern)
	}
	op, pattern = respell(pattern, globs)
	return t.apply(op, boolean, subject, t.constant(value.Text(pattern), text))
}

func respell(pattern string, globs bool) (op sqlexpr.Op, spelled string) {
	if op = sqlexpr.Like; globs {
		op = Glob
	} else if strings.Contains(pattern, `\`) {
		op = escapedLike
	}
	var out strings.Builder
	escaped := false
	for c := range strings.SplitSeq(pattern, "") {
		wild := !escaped && (c == "%" || c == "_")
		if escaped = !escaped && c == `\`; escaped {
			continue
		}
		switch {
		case globs && wild && c == "%":
			c = "*"
		case globs && wild:
			c = "?"
		case globs && strings.Contains("*?[", c):
			c = "[" + c + "]"
		case op == escapedLike && !wild && strings.Contains("%_"+likeEscape, c):
			c = likeEscape + c
		}
		out.WriteString(c)
	}
	return op, out.String()
}

func (t *translator) length(op sqlexpr.Op, x term) term {
	if x.class == binary {
		return t.apply(sqlexpr.ByteLength, integer, x)
	}
	if op == sqlexpr.ByteLength && (t.either(sqlexpr.NotUTF8) || x.column != nil && x.column.Type.Padded && t.either(sqlexpr.Typed)) {
		return t.refuse("the text takes another number of bytes in %s", t.style.Product)
	}
	return t.apply(op, integer, t.toText(x))
}

func (t *translator) substring(op sqlexpr.Op, args []term) term {
	if op == sqlexpr.Left {
		args = []term{args[0], t.constant(value.Int(1), integer), args[1]}
	}
	for i, bound := range args[1:] {
		if n, ok := bound.whole(); !ok || bound.wide || n < int64(1-i) {
			return t.refuse("%s is carried only with constant bounds that count from the left", op)
		}
	}
	args[0] = t.toText(args[0])
	return t.apply(sqlexpr.Substring, text, args...)
}
