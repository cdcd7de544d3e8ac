package plan

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/levada-flow/levada/internal/table/schema"
	"github.com/levada-flow/levada/internal/text/spelling"
)

// reference is a name as a user writes it: words parted by dots.
type reference []word

// word is a name or, unless it was quoted, a pattern.
type word struct {
	text   string
	quoted bool
}

const (
	wildcards = "%*"
	// separators end a word in one setting or another.
	separators = ".,=:"
)

var closingQuotes = map[byte]byte{'"': '"', '`': '`', '[': ']'}

var (
	errNoName     = errors.New("a name is missing")
	errOpenQuote  = errors.New("a quote is never closed")
	errAfterQuote = errors.New("text follows a closing quote (write a quote within a name twice)")
)

// cutReference takes a name off the front of a text. The rest is empty or starts with one of the stops.
func cutReference(text, stops string) (r reference, rest string, err error) {
	for {
		var w word
		if w, text, err = cutWord(strings.TrimLeftFunc(text, unicode.IsSpace), "."+stops); err != nil {
			return nil, "", err
		}
		r = append(r, w)
		var more bool
		if text, more = strings.CutPrefix(text, "."); !more {
			return r, text, nil
		}
	}
}

func cutWord(text, stops string) (w word, rest string, err error) {
	end := strings.IndexAny(text+".", stops)
	if end == 0 {
		return w, "", errNoName
	}
	closing, quoted := closingQuotes[text[0]]
	if !quoted {
		return word{text: strings.TrimSpace(text[:end])}, text[end:], nil
	}
	var name []byte
	for i := 1; i < len(text); i++ {
		if text[i] == closing {
			if i++; i == len(text) || text[i] != closing {
				if rest = strings.TrimLeftFunc(text[i:], unicode.IsSpace); strings.IndexAny(rest+".", stops) > 0 {
					return w, "", errAfterQuote
				}
				return word{string(name), true}, rest, nil
			}
		}
		name = append(name, text[i])
	}
	return w, "", errOpenQuote
}

// String is what cutReference reads, whatever the stops.
func (r reference) String() string {
	spelled := make([]string, len(r))
	for i, w := range r {
		if spelled[i] = w.text; w.quoted || strings.ContainsAny(w.text, separators) {
			spelled[i] = spelling.Name(w.text)
		}
	}
	return strings.Join(spelled, ".")
}

// spellTable leaves out the default schema.
func spellTable(name schema.TableName, defaultSchema string) string {
	return spelling.Table(name.Schema, name.Name, defaultSchema)
}

// asWord reads the dots as parts of one name, which they cannot be beside quotes.
func (r reference) asWord() (w word, ok bool) {
	if len(r) == 1 {
		return r[0], true
	}
	texts := make([]string, len(r))
	for i, w := range r {
		texts[i] = w.text
	}
	return word{text: strings.Join(texts, ".")}, !slices.ContainsFunc(r, func(w word) bool { return w.quoted })
}

func (w word) isPattern() bool { return !w.quoted && strings.ContainsAny(w.text, wildcards) }

func (w word) matches(name string, anyCase bool) bool {
	pattern := w.text
	if anyCase {
		pattern, name = strings.ToLower(pattern), strings.ToLower(name)
	}
	if !w.isPattern() {
		return pattern == name
	}
	first, last := strings.IndexAny(pattern, wildcards), strings.LastIndexAny(pattern, wildcards)
	name, begins := strings.CutPrefix(name, pattern[:first])
	name, fits := strings.CutSuffix(name, pattern[last+1:])
	for piece := range strings.FieldsFuncSeq(pattern[first:last], func(r rune) bool { return strings.ContainsRune(wildcards, r) }) {
		if fits {
			_, name, fits = strings.Cut(name, piece)
		}
	}
	return begins && fits
}

// pick returns the names that a word stands for: itself, or else itself in
// another letter case, or else those that it matches as a pattern.
func (w word) pick(names []string) (picked []string, exact bool) {
	literal := word{w.text, true}
	for _, try := range []word{literal, w} {
		for _, anyCase := range []bool{false, true} {
			for _, name := range names {
				if try.matches(name, anyCase) {
					picked = append(picked, name)
				}
			}
			if len(picked) > 0 {
				return picked, try == literal
			}
		}
	}
	return nil, false
}
