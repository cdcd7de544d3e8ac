package expression

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPattern = 64 << 10
	// maxTranslated bounds what classes such as \p{L} grow to.
	maxTranslated = 4 << 20
)

// translator spells a pattern of Java's in Go's syntax. Groups keep their numbers,
// but for each finalBreak. Flags and classes are worked out here, for Go's differ.
type translator struct {
	rest     string
	out      strings.Builder
	flags    regexFlags
	depth    int
	anchored bool
	// combined says that a class is a union or an intersection of others.
	combined bool
}

type regexFlags struct{ ignoreCase, unicodeCase, multiline, dotAll, comments bool }

var (
	groupName  = regexp.MustCompile(`^P?<([A-Za-z]\w*)>`)
	groupFlags = regexp.MustCompile(`^[A-Za-z]*(?:-[A-Za-z]*)?[:)]`)
	repetition = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?`)
	numbered   = regexp.MustCompile(`^(?:0(?:[0-3][0-7]{2}|[0-7]{1,2})|x[[:xdigit:]]{2}|x\{[[:xdigit:]]{1,6}\}|u[[:xdigit:]]{4})`)
)

func translate(source string) (_ *translator, err error) {
	if len(source) > maxPattern || !utf8.ValidString(source) {
		return nil, fmt.Errorf("a regular expression is UTF-8 text of at most %d KiB", maxPattern>>10)
	}
	t := &translator{rest: unquoted(source)}
	if err = t.sequence(); err == nil && t.rest != "" {
		err = errors.New("unexpected )")
	}
	if err != nil {
		return nil, fmt.Errorf("in the regular expression %.80q: %w", source, err)
	}
	return t, nil
}

// combinesClasses finds classes such as [a-z&&[^b]] and [a-d[m-p]], but not
// those that only list brackets or ampersands, such as [^[] and [;&&|].
func combinesClasses(source string) bool {
	if !strings.Contains(source, "&&") && !strings.Contains(source, "]]") {
		return false
	}
	t, err := translate(source)
	return err == nil && t.combined
}

// unquoted spells the characters between \Q and \E by their numbers.
func unquoted(source string) string {
	var out strings.Builder
	for {
		at := strings.IndexByte(source, '\\')
		if at < 0 || at+1 == len(source) {
			return out.String() + source
		}
		if source[at+1] != 'Q' {
			out.WriteString(source[:at+2])
			source = source[at+2:]
			continue
		}
		out.WriteString(source[:at])
		var quoted string
		quoted, source, _ = strings.Cut(source[at+2:], `\E`)
		for _, c := range quoted {
			fmt.Fprintf(&out, `\x{%x}`, c)
		}
	}
}

func (t *translator) take(token string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, token)
	return found
}

func (t *translator) next() rune {
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return c
}

// more skips what (?x) ignores, and reports whether anything is left.
func (t *translator) more() bool {
	for t.flags.comments {
		if t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r"); !t.take("#") {
			break
		}
		t.rest = strings.TrimLeftFunc(t.rest, func(c rune) bool { return !strings.ContainsRune(lineBreaks, c) })
	}
	return t.rest != ""
}

// sequence reads up to a closing bracket or the end.
func (t *translator) sequence() (err error) {
	for err == nil && t.more() && t.rest[0] != ')' {
		if t.out.Len() > maxTranslated {
			return errors.New("it is too large")
		}
		if repeat := repetition.FindString(t.rest); repeat != "" {
			if len(repeat) > 1 && strings.HasSuffix(repeat, "+") {
				return fmt.Errorf("the possessive quantifier %s is not supported; leave out the last +", repeat)
			}
			t.take(repeat)
			t.out.WriteString(repeat)
		} else {
			err = t.atom()
		}
	}
	return err
}

func (t *translator) atom() error {
	var spelled string
	switch {
	case t.take("("):
		return t.group()
	case t.take("|"):
		spelled = "|"
	case t.flags.multiline && t.take("^"):
		spelled, t.anchored = "(?m:^)", true
	case t.flags.multiline && t.take("$"):
		spelled, t.anchored = "(?m:$)", true
	case t.take("^") || t.take(`\A`):
		spelled = `\A`
	case t.take("$") || t.take(`\Z`):
		spelled, t.anchored = finalBreak, true
	case t.take(`\z`):
		spelled = `\z`
	case t.take(`\b{g}`):
		return errors.New(`\b{g} is not supported`)
	case t.take(`\b`):
		spelled = `\b`
	case t.take(`\B`):
		spelled = `\B`
	case t.take(`\R{`):
		return errors.New(`\R with a count is not supported; write (?:\r?\n) in its place`)
	case t.take(`\R`):
		spelled = `(?:\r\n|` + shorthands['v'].String() + ")"
	case t.flags.dotAll && t.take("."):
		spelled = "(?s:.)"
	case t.take("."):
		spelled = setOf(lineBreaks).not().String()
	default:
		set, err := t.item(false)
		t.out.WriteString(set.String())
		return err
	}
	t.out.WriteString(spelled)
	return nil
}

// group reads what follows "(".
func (t *translator) group() error {
	if t.depth++; t.depth > maxDepth {
		return fmt.Errorf("groups may nest at most %d deep", maxDepth)
	}
	defer func() { t.depth-- }()
	outer, opening := t.flags, "("
	if t.take("?") {
		name, flags := groupName.FindStringSubmatch(t.rest), groupFlags.FindString(t.rest)
		switch {
		case name != nil:
			t.take(name[0])
			opening = "(?P<" + name[1] + ">"
		case flags == "":
			return errors.New("there is no lookaround or atomic group here, and a group's name is letters and digits")
		default:
			t.take(flags)
			if err := t.flags.set(flags[:len(flags)-1]); err != nil {
				return err
			}
			if strings.HasSuffix(flags, ")") {
				// A quantifier must not reach past the flags.
				t.out.WriteString("(?:)")
				return nil
			}
			opening = "(?:"
		}
	}
	t.out.WriteString(opening)
	if err := t.sequence(); err != nil {
		return err
	}
	if !t.take(")") {
		return errors.New("missing closing )")
	}
	t.out.WriteString(")")
	t.flags = outer
	return nil
}

func (f *regexFlags) set(letters string) error {
	flags := map[rune]*bool{'i': &f.ignoreCase, 'u': &f.unicodeCase, 'm': &f.multiline, 's': &f.dotAll, 'x': &f.comments}
	on := true
	for _, letter := range letters {
		switch flag := flags[letter]; {
		case letter == '-':
			on = false
		case flag == nil:
			return fmt.Errorf("the flag %c is not supported; the flags are i, u, m, s and x", letter)
		default:
			*flag = on
		}
	}
	return nil
}

// item reads a class or a character, which inside a class may start a range.
func (t *translator) item(inClass bool) (runeSet, error) {
	if t.take("[") {
		set, err := t.class()
		t.combined = t.combined || inClass && strings.HasPrefix(t.rest, "]")
		return set, err
	}
	if inClass && strings.HasPrefix(t.rest, `\v-`) {
		return nil, errors.New(`before a hyphen, \v is not a class to Java; write \x0B or \-`)
	}
	if len(t.rest) > 1 && t.rest[0] == '\\' {
		letter := rune(t.rest[1])
		if set, found := shorthands[letter|0x20]; (found || letter|0x20 == 'p') && unicode.IsLetter(letter) {
			var err error
			if t.rest = t.rest[2:]; !found {
				set, err = t.property()
			}
			if unicode.IsUpper(letter) {
				set = set.not()
			}
			return set, err
		}
	}
	low, err := t.character()
	high := low
	if err == nil && inClass && t.more() && !strings.HasPrefix(t.rest, "-]") && !strings.HasPrefix(t.rest, "-[") && t.take("-") && t.more() {
		if high, err = t.character(); err == nil && high < low {
			err = fmt.Errorf("the range %c-%c runs backwards", low, high)
		}
	}
	return runeSet{{low, high}}.folded(t.flags), err
}

func (t *translator) character() (rune, error) {
	if !t.take(`\`) {
		return t.next(), nil
	}
	if code := numbered.FindString(t.rest); code != "" {
		t.take(code)
		base := 16
		if code[0] == '0' {
			base = 8
		}
		number, _ := strconv.ParseInt(strings.Trim(code[1:], "{}"), base, 32)
		if !utf8.ValidRune(rune(number)) {
			return 0, fmt.Errorf(`\%s is no character; write one beyond FFFF whole, as in \x{1F600}`, code)
		}
		return rune(number), nil
	}
	if t.rest == "" {
		return 0, errors.New("a backslash ends it")
	}
	switch c := t.next(); {
	case strings.ContainsRune("tnrfae", c):
		return rune("\t\n\r\f\a\x1b"[strings.IndexRune("tnrfae", c)]), nil
	case c == 'c' && t.rest != "" && t.rest[0] < utf8.RuneSelf:
		return t.next() ^ 64, nil
	case c == 'k' || c >= '1' && c <= '9':
		return 0, fmt.Errorf(`the backreference \%c is not supported`, c)
	case c < utf8.RuneSelf && (unicode.IsLetter(c) || c == '0'):
		return 0, fmt.Errorf(`\%c is not supported there`, c)
	default:
		return c, nil
	}
}
