package expression

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// lineBreaks are Java's. \r\n is one break.
const lineBreaks = "\n\r\u0085\u2028\u2029"

// finalBreak stands for Java's $ and \Z, which also hold before a last line break.
// No group of Java's has this name.
const finalBreak = "(?P<_>)"

// machine runs a program of Go's, in linear time, one match at a time.
// Go's package lets us neither change its anchors nor search on from a position.
type machine struct {
	program *syntax.Prog
	// java gives it Java's idea of lines and of empty matches.
	java bool
	// groups has Java's number for each group of the program, or -1 for a finalBreak.
	groups []int
	count  int
}

// newMachine takes a pattern that Go has compiled.
func newMachine(source string, java bool) *machine {
	tree, _ := syntax.Parse(source, syntax.Perl)
	m := &machine{java: java}
	for _, name := range tree.CapNames() {
		if m.groups = append(m.groups, -1); name != "_" || !java {
			m.groups[len(m.groups)-1] = m.count
			m.count++
		}
	}
	m.program, _ = syntax.Compile(tree.Simplify()) // It never fails.
	return m
}

// search is a machine at work on one text.
type search struct {
	*machine
	text string
	// seen has, for each instruction, the last round in which a thread reached it.
	seen       []int
	round      int
	now, ahead []thread
}

// thread is one way of matching. Threads share bounds until they change them.
type thread struct {
	at     uint32
	bounds []int
}

func (m *machine) start(text string) *search {
	return &search{machine: m, text: text, seen: make([]int, len(m.program.Inst))}
}

// after finds the match that follows another, or the first one after nil.
func (s *search) after(last []int) []int {
	switch {
	case last == nil:
		return s.find(0, false)
	case last[0] < last[1]:
		match := s.find(last[1], false)
		if match != nil && match[1] == last[1] && !s.java {
			return s.after(match)
		}
		return match
	case last[1] == len(s.text):
		return nil
	}
	_, size := utf8.DecodeRuneInString(s.text[last[1]:])
	return s.find(last[1]+size, false)
}

// find keeps its threads in the order in which a backtracking search would try them.
func (s *search) find(position int, whole bool) (match []int) {
	unset := slices.Repeat([]int{-1}, 2*s.count)
	s.now = s.now[:0]
	for s.round++; ; {
		if match == nil && (!whole || position == 0) {
			s.now = s.add(s.now, uint32(s.program.Start), position, with(unset, 0, position))
		}
		c, size := utf8.DecodeRuneInString(s.text[position:])
		s.ahead = s.ahead[:0]
		s.round++
		for _, t := range s.now {
			inst := &s.program.Inst[t.at]
			if inst.Op == syntax.InstMatch && (!whole || size == 0) {
				match = with(t.bounds, 1, position)
				break
			}
			if size > 0 && inst.Op != syntax.InstMatch && inst.MatchRune(c) {
				s.ahead = s.add(s.ahead, inst.Out, position+size, t.bounds)
			}
		}
		if size == 0 || len(s.ahead) == 0 && (match != nil || whole) {
			return match
		}
		s.now, s.ahead, position = s.ahead, s.now, position+size
	}
}

func with(bounds []int, index, position int) []int {
	bounds = slices.Clone(bounds)
	bounds[index] = position
	return bounds
}

// add follows the instructions that take no character.
func (s *search) add(threads []thread, at uint32, position int, bounds []int) []thread {
	for s.seen[at] != s.round {
		s.seen[at] = s.round
		inst := &s.program.Inst[at]
		switch inst.Op {
		case syntax.InstFail:
			return threads
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			threads, at = s.add(threads, inst.Out, position, bounds), inst.Arg
			continue
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^s.context(position) != 0 {
				return threads
			}
		case syntax.InstCapture:
			if group := s.groups[inst.Arg/2]; group >= 0 {
				bounds = with(bounds, 2*group+int(inst.Arg%2), position)
			} else if rest := s.text[position:]; s.context(position)&syntax.EmptyEndLine == 0 || !isOneCharacter(rest) && rest != "" && rest != "\r\n" {
				return threads
			}
		default:
			return append(threads, thread{at, bounds})
		}
		at = inst.Out
	}
	return threads
}

func isOneCharacter(text string) bool {
	_, size := utf8.DecodeRuneInString(text)
	return size == len(text) && size > 0
}

func (s *search) context(position int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if position > 0 {
		before, _ = utf8.DecodeLastRuneInString(s.text[:position])
	}
	if position < len(s.text) {
		after, _ = utf8.DecodeRuneInString(s.text[position:])
	}
	holds := syntax.EmptyOpContext(before, after)
	if !s.java {
		return holds
	}
	holds &^= syntax.EmptyBeginLine | syntax.EmptyEndLine
	if before == '\r' && after == '\n' {
		return holds
	}
	if after >= 0 && (before < 0 || strings.ContainsRune(lineBreaks, before)) {
		holds |= syntax.EmptyBeginLine
	}
	if after < 0 || strings.ContainsRune(lineBreaks, after) {
		holds |= syntax.EmptyEndLine
	}
	return holds
}
