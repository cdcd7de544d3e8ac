package sqlexpr

import (
	"slices"
	"strings"
)

// What is larger has no tree. Every target takes what is within these.
const (
	maxBytes     = 64 << 10
	maxDepth     = 200
	maxArguments = 100
)

// Columns finds the column that a name refers to, and returns its own spelling.
type Columns func(name string) (column string, ok bool)

type parser struct {
	*Grammar
	columns Columns
	tokens  []Token
	depth   int
	failed  bool
}

// Parse returns nil for an expression that has no neutral form.
func (g *Grammar) Parse(sql string, columns Columns) *Node {
	if len(sql) > maxBytes {
		return nil
	}
	tokens, ok := g.Tokens(sql)
	p := &parser{Grammar: g, columns: columns, tokens: tokens}
	root := p.expression(orLevel)
	if !ok || p.failed || len(p.tokens) > 0 {
		return nil
	}
	root.Manners = g.Manners
	return root
}

// fail drops the tokens that are left, which ends every loop.
func (p *parser) fail() *Node {
	p.failed, p.tokens = true, nil
	return New(Null)
}

func (p *parser) peek(ahead int) Token { return at(p.tokens, ahead) }

func at(tokens []Token, i int) Token {
	if i < 0 || i >= len(tokens) {
		return Token{}
	}
	return tokens[i]
}

func (p *parser) next() Token {
	t := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return t
}

// take passes over the sequence, if it comes next.
func (p *parser) take(sequence ...string) bool {
	for i, spelling := range sequence {
		if !p.peek(i).Is(spelling) {
			return false
		}
	}
	p.tokens = p.tokens[len(sequence):]
	return true
}

func (p *parser) expect(spelling string) {
	if !p.take(spelling) {
		p.fail()
	}
}

// deepen counts a level of the tree. The caller restores the depth.
func (p *parser) deepen() {
	if p.depth++; p.depth > maxDepth {
		p.fail()
	}
}

// expression reads operands joined by operators of at least this level.
func (p *parser) expression(level Level) *Node {
	defer func(depth int) { p.depth = depth }(p.depth)
	p.deepen()
	left := p.prefixed(level)
	var compared Operator
	for {
		operator, size := p.operator()
		if size == 0 || operator.Level < level {
			return left
		}
		// Engines group other chains of comparisons each in their own way.
		if operator.compares() && operator.Level == compared.Level && (compared.Op == Between || operator.Op != Equal && operator.Op != Same) {
			return p.fail()
		}
		compared = operator
		p.tokens = p.tokens[size:]
		p.deepen()
		if left = p.infix(left, operator); operator.Negated {
			left = New(Not, left)
		}
	}
}

func (o Operator) compares() bool { return o.Level == CompareLevel || o.Level == PredicateLevel }

// operator returns the one that comes next, and how many tokens it takes.
func (p *parser) operator() (Operator, int) {
	t, size := p.peek(0), 1
	if t.Is("not") {
		if t, size = p.peek(1), 2; t.Is("null") {
			return Operator{IsNull, CompareLevel, true}, size
		}
	}
	operator, ok := lookUp(p.Operators, operators, Fold(t.Text))
	if !ok || t.Kind != WordToken && t.Kind != SymbolToken || size == 2 && !operator.compares() {
		return operator, 0
	}
	operator.Negated = operator.Negated || size == 2
	return operator, size
}

func (p *parser) prefixed(level Level) *Node {
	switch {
	case level <= notLevel && p.take("not"):
		return New(Not, p.expression(notLevel))
	case p.take("!"):
		return New(Not, p.expression(signLevel))
	case p.peek(0).Is("+") && p.peek(1).Kind == NumberToken:
		p.next()
	case p.take("-"):
		operand := p.expression(signLevel)
		if operand.Op == Number && operand.Text[0] != '-' {
			return Leaf(Number, "-"+operand.Text)
		}
		return New(Subtract, Leaf(Number, "0"), operand)
	}
	return p.suffixed(p.operand())
}

func (p *parser) infix(left *Node, operator Operator) *Node {
	op, tighter := operator.Op, operator.Level+1
	switch op {
	case IsNull:
		return New(IsNull, left)
	case Same:
		return p.is(left)
	case In:
		p.expect("(")
		return New(In, append([]*Node{left}, p.list(")")...)...)
	case Between:
		low := p.expression(tighter)
		p.expect("and")
		return New(Between, left, low, p.expression(tighter))
	case Like, LikeASCII, LikeFolded, Glob:
		return p.like(op, left, p.expression(tighter))
	case Equal:
		// "<> ALL" is the negation of "= ANY".
		if operator.Negated && p.take("all", "(") || !operator.Negated && p.take("any", "(") {
			members := p.members(p.expression(orLevel))
			p.expect(")")
			return New(In, append([]*Node{left}, members...)...)
		}
	}
	right := p.expression(tighter)
	if left.Op == op && (op == And || op == Or || op == Concat) && len(left.Args) < maxArguments {
		left.Args = append(left.Args, right)
		return left
	}
	return New(op, left, right)
}

// is reads what follows IS.
func (p *parser) is(left *Node) (n *Node) {
	negated := p.take("not")
	if p.take("distinct", "from") {
		negated = !negated
	} else if p.take("true") {
		n = New(IsTrue, left)
	} else if p.take("false") {
		n = New(IsFalse, left)
	}
	if n == nil {
		if n = New(Same, left, p.expression(CompareLevel+1)); n.Args[1].Op == Null {
			n = New(IsNull, left)
		}
	}
	if negated {
		return New(Not, n)
	}
	return n
}

// list reads one or more expressions, and the bracket after them.
func (p *parser) list(closer string) []*Node {
	nodes := []*Node{p.expression(orLevel)}
	for p.take(",") {
		nodes = append(nodes, p.expression(orLevel))
	}
	p.expect(closer)
	return nodes
}

// members returns those of ARRAY[1, 2], or of a plain '{1,2}'::integer[].
func (p *parser) members(array *Node) (members []*Node) {
	if array.Op == List {
		return array.Args
	}
	text, _ := array.Constant()
	element, isArray := strings.CutSuffix(array.Text, "[]")
	if array.Op != Cast || !isArray || len(text) < 3 || text[0] != '{' || strings.ContainsAny(text[1:], `{"\`) {
		return []*Node{p.fail()}
	}
	texts := strings.Split(text[1:len(text)-1], ",")
	if slices.Contains(texts, "NULL") {
		return []*Node{p.fail()}
	}
	for _, text := range texts {
		members = append(members, &Node{Op: Cast, Text: element, Args: []*Node{Leaf(String, text)}})
	}
	return members
}

// like reads a constant pattern into the neutral spelling.
func (p *parser) like(op Op, subject, right *Node) *Node {
	escape, anyText, anyOne := p.LikeEscape, "%", "_"
	if right.Op == Escaped {
		right, escape = right.Args[0], right.Text
	}
	text, ok := right.Constant()
	if op == Glob {
		op, anyText, anyOne, ok = Like, "*", "?", ok && !strings.Contains(text, "[")
	} else if ok && p.take("escape") {
		escape, ok = p.expression(BelowSumLevel).Constant()
	}
	var pattern strings.Builder
	escaped := false
	for c := range strings.SplitSeq(text, "") {
		switch {
		case !escaped && c == escape:
			escaped = true
			continue
		case !escaped && c == anyText:
			c = "%"
		case !escaped && c == anyOne:
			c = "_"
		case strings.Contains(`%_\`, c):
			c = `\` + c
		}
		pattern.WriteString(c)
		escaped = false
	}
	if !ok || escaped || p.LikeClasses && strings.Contains(text, "[") {
		return p.fail()
	}
	return &Node{Op: op, Text: pattern.String(), Args: []*Node{subject}}
}
