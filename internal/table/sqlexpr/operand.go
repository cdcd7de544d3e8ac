package sqlexpr

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func (p *parser) operand() *Node {
	switch t := p.next(); t.Kind {
	case TextToken:
		return Leaf(String, t.Text)
	case BitsToken:
		if strings.Trim(t.Text, "01") == "" {
			return Leaf(Bits, t.Text)
		}
	case HexToken:
		return p.bytes(t.Text)
	case NumberToken:
		return p.number(t.Text)
	case WordToken, NameToken:
		return p.named(t)
	case SymbolToken:
		if t.Is("(") {
			inner := p.expression(orLevel)
			p.expect(")")
			return inner
		}
	}
	return p.fail()
}

func (p *parser) bytes(digits string) *Node {
	raw, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
	if err != nil {
		return p.fail()
	}
	return Leaf(Bytes, string(raw))
}

func (p *parser) number(text string) *Node {
	digits, isHex := strings.CutPrefix(Fold(text), "0x")
	if !isHex {
		return Leaf(Number, digits)
	}
	if !p.HexIntegers {
		return p.bytes(digits)
	}
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return p.fail()
	}
	return Leaf(Number, strconv.FormatInt(int64(n), 10))
}

// named reads what starts with a word or a quoted name.
func (p *parser) named(t Token) *Node {
	word, following := Fold(t.Text), p.peek(0).Kind
	switch {
	case t.Is("null"):
		return New(Null)
	case t.Is("case"):
		return p.cases()
	case t.Is("array") && p.take("[", "]"):
		return Leaf(String, "{}")
	case t.Is("array") && p.take("["):
		return New(List, p.list("]")...)
	case t.Is("cast") && p.take("("):
		operand := p.expression(orLevel)
		p.expect("as")
		cast, known := p.cast(operand)
		if p.expect(")"); !known {
			return p.fail()
		}
		return cast
	case p.Converts && t.Is("convert") && p.take("("):
		return p.convert()
	case isIntroducer(t) && TextToken <= following && following <= HexToken:
		return p.introduced(word, p.operand())
	case t.Kind == WordToken && following == TextToken && p.Types[word] != "":
		return &Node{Op: Cast, Text: p.Types[word], Args: []*Node{p.operand()}}
	case p.take("."):
		// What comes first is the table of a column, or the schema of a function.
		if t = p.next(); word == "pg_catalog" {
			word = Fold(t.Text)
		} else {
			word += "." + t.Text
		}
		if !p.QualifiesColumns && !p.peek(0).Is("(") {
			return p.fail()
		}
	}
	if p.take("(") {
		return p.call(word)
	}
	if column, ok := p.columns(t.Text); ok && (t.Kind == NameToken || !p.QuotesColumns && !isClockKeyword(t)) {
		return Leaf(Column, column)
	}
	switch {
	case t.Is("true", "false") && p.Manners.Has(Typed):
		return Leaf(Bool, word)
	case t.Is("true"):
		return Leaf(Number, "1")
	case t.Is("false"):
		return Leaf(Number, "0")
	case t.Kind == WordToken && p.Clocks[word] != "":
		return p.clock(p.Clocks[word])
	case t.Kind == NameToken && p.Manners.Has(Loose):
		return Leaf(String, t.Text)
	}
	return p.fail()
}

// convert reads from after the opening bracket. A style other than 0 has no neutral form.
func (p *parser) convert() *Node {
	operand := New(Null)
	cast, known := p.cast(operand)
	p.expect(",")
	*operand = *p.expression(orLevel)
	if p.take(",") {
		style := p.expression(orLevel)
		known = known && style.Op == Number && style.Text == "0"
	}
	if p.expect(")"); !known {
		return p.fail()
	}
	return cast
}

func (p *parser) clock(op Op) *Node {
	if p.PlainClocks {
		return Leaf(op, PlainClock)
	}
	return New(op)
}

func isClockKeyword(t Token) bool { return t.Is("current_timestamp", "current_date", "current_time") }

// introduced reads a constant in a named character set.
func (p *parser) introduced(charset string, constant *Node) *Node {
	isASCII := !strings.ContainsFunc(constant.Text, func(r rune) bool { return r >= utf8.RuneSelf })
	switch {
	case constant.Op == Number:
	case charset == "_binary":
		return Leaf(Bytes, constant.Text)
	case strings.HasPrefix(charset, "_utf8"), isASCII && (charset == "_ascii" || strings.HasPrefix(charset, "_latin") || strings.HasPrefix(charset, "_cp")):
		return Leaf(String, constant.Text)
	}
	return p.fail()
}

func (p *parser) cases() *Node {
	var subject *Node
	if !p.peek(0).Is("when") {
		// The subject is repeated for each branch, so nesting would multiply it.
		if subject = p.expression(orLevel); subject.Uses(Case) {
			return p.fail()
		}
	}
	n := New(Case)
	for p.take("when") {
		condition := p.expression(orLevel)
		if subject != nil {
			condition = New(Equal, subject, condition)
		}
		p.expect("then")
		n.Args = append(n.Args, condition, p.expression(orLevel))
	}
	otherwise := New(Null)
	if p.take("else") {
		otherwise = p.expression(orLevel)
	}
	if p.expect("end"); len(n.Args) == 0 {
		return p.fail()
	}
	n.Args = append(n.Args, otherwise)
	return n
}

var trimSides = map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}

// call reads from after a function's opening bracket.
func (p *parser) call(name string) *Node {
	if side, ok := trimSides[Fold(p.peek(0).Text)]; ok && name == "trim" && p.peek(1).Is("from") {
		name, p.tokens = side, p.tokens[2:]
	}
	var args []*Node
	if name == "extract" && p.peek(1).Is("from") {
		args, p.tokens = []*Node{Leaf(String, Fold(p.peek(0).Text))}, p.tokens[2:]
	}
	if name == "datepart" && p.DateParts && p.peek(1).Is(",") {
		name, args, p.tokens = "extract", []*Node{Leaf(String, Fold(p.peek(0).Text))}, p.tokens[2:]
	}
	for more := !p.take(")"); more; {
		args = append(args, p.expression(orLevel))
		if more = p.take(",") || name == "substring" && (p.take("from") || p.take("for")); !more {
			p.expect(")")
		}
	}
	return p.apply(name, args)
}

var dateFields = map[string]Op{"year": Year, "month": Month, "day": Day}

func (p *parser) apply(name string, args []*Node) *Node {
	if clock, ok := p.Clocks[name]; ok && (len(args) == 0 || len(args) == 1 && args[0].Op == Number) {
		return p.clock(clock)
	}
	if (name == "extract" || name == "date_part") && len(args) == 2 {
		field, _ := args[0].Constant()
		if op, ok := dateFields[field]; ok {
			return New(op, args[1])
		}
		if field == "epoch" && args[1].Op == LocalNow {
			return New(Epoch)
		}
	}
	if op, ok := lookUp(p.Functions, functions, name); ok {
		arity, listed := arities[op]
		if !listed {
			arity = [2]int{1, 1}
		}
		if arity[0] <= len(args) && len(args) <= arity[1] {
			return New(op, args...)
		}
	}
	if p.Call != nil {
		if n := p.Call(name, args); n != nil {
			return n
		}
	}
	return p.fail()
}

// suffixed reads the casts and the change of zone after an operand.
func (p *parser) suffixed(n *Node) *Node {
	for ; ; p.deepen() {
		switch {
		case p.take("::"):
			n, _ = p.cast(n)
		case p.take("at", "time", "zone"):
			n = p.apply("timezone", []*Node{p.expression(signLevel), n})
		default:
			return n
		}
	}
}

// typeWords are those that can go on with the name of a type.
var typeWords = []string{"varying", "precision", "with", "without", "time", "zone"}

// cast reads a type, and says whether the grammar knows it.
func (p *parser) cast(operand *Node) (_ *Node, known bool) {
	first := p.next()
	if first.Kind != WordToken && first.Kind != NameToken {
		return p.fail(), false
	}
	name, array := Fold(first.Text), ""
	var sizes []*Node
	for more := true; more; {
		switch {
		case p.take("."):
			name += "." + p.next().Text
		case p.peek(0).Is(typeWords...):
			name += " " + Fold(p.next().Text)
		case p.Converts && p.take("(", "max", ")"):
		case p.take("("):
			sizes = p.list(")")
		case p.take("[", "]"):
			array = "[]"
		default:
			more = false
		}
	}
	to, known := p.Types[name]
	if !known {
		to = "type " + name
	}
	if operand.Op != List {
		return &Node{Op: Cast, Text: to + array, Args: slices.Concat([]*Node{operand}, sizes)}, known
	}
	for i, member := range operand.Args {
		operand.Args[i] = &Node{Op: Cast, Text: to, Args: slices.Concat([]*Node{member}, sizes)}
	}
	return operand, known
}
