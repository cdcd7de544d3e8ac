package mysql

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

const binaryCharset = "binary"

// charset turns the log's text, which is as it is stored, into the UTF-8 that a query gives.
type charset struct {
	name string
	// widest is the most bytes of a character, and unit the size of a code in UTF-16 or UTF-32.
	widest, unit int
	// verbatim needs no converting.
	verbatim bool
	// single and multiple are the server's own mapping, of one byte and of more.
	single   *[256]rune
	multiple map[uint32]rune
}

var unicodeUnits = map[string]int{"ucs2": 2, "utf16": 2, "utf16le": 2, "utf32": 4}

func newCharset(name string, widest int) *charset {
	return &charset{name: name, widest: max(widest, 1), unit: unicodeUnits[name], verbatim: name == binaryCharset || strings.HasPrefix(name, "utf8")}
}

// convertible is false of a set whose codes are too many to ask for.
func (c *charset) convertible() bool { return c.verbatim || c.unit > 0 || c.widest <= 3 }

// charsets are by the numbers of their collations.
type charsets map[int]*charset

func (l *link) charsets(ctx context.Context) (charsets, error) {
	found, err := l.texts(ctx, "SELECT c.ID, s.CHARACTER_SET_NAME, s.MAXLEN FROM information_schema."+
		l.server.pick("COLLATION_CHARACTER_SET_APPLICABILITY", "COLLATIONS")+" c JOIN information_schema.CHARACTER_SETS s USING (CHARACTER_SET_NAME)")
	all, byName := charsets{}, map[string]*charset{}
	for _, row := range found {
		id, _ := strconv.Atoi(row[0])
		if widest, _ := strconv.Atoi(row[2]); byName[row[1]] == nil {
			byName[row[1]] = newCharset(row[1], widest)
		}
		all[id] = byName[row[1]]
	}
	return all, err
}

func (c *charset) needsMapping() bool {
	return c != nil && c.convertible() && !c.verbatim && c.unit == 0 && c.single == nil
}

// load has the server convert every code of a set, the first time that it is needed.
func (all charsets) load(ctx context.Context, l *link, collation int) (*charset, error) {
	c := all[collation]
	if !c.needsMapping() {
		return c, nil
	}
	digits := make([]string, 256)
	for i := range digits {
		digits[i] = "SELECT " + strconv.Itoa(i)
	}
	// A longer code begins with a high byte, and one of three bytes with 0x8F.
	codes := []string{"SELECT n FROM b", "SELECT 256 * x.n + y.n FROM b x, b y WHERE x.n > 127", "SELECT 0x8F0000 + 256 * x.n + y.n FROM b x, b y WHERE x.n > 127"}
	found, err := l.texts(ctx, fmt.Sprintf("WITH b (n) AS (%[1]s), codes (n) AS (%[2]s) "+
		"SELECT n, CHAR(n USING %[3]s), CHAR_LENGTH(CHAR(n USING %[3]s)), HEX(CHAR(n USING %[3]s)) FROM codes",
		strings.Join(digits, " UNION ALL "), strings.Join(codes[:c.widest], " UNION ALL "), quoteName(c.name)))
	if err != nil {
		return nil, err
	}
	c.single, c.multiple = new([256]rune), map[uint32]rune{}
	for i := range c.single {
		c.single[i] = '?'
	}
	for _, row := range found {
		code, _ := strconv.ParseUint(row[0], 10, 32)
		if kept, _ := strconv.ParseUint(row[3], 16, 32); row[2] != "1" || kept != code {
			continue // it is not one character
		}
		letter, size := utf8.DecodeRuneInString(row[1])
		if size == 0 {
			letter = '?'
		}
		if code < uint64(len(c.single)) {
			c.single[code] = letter
		} else {
			c.multiple[uint32(code)] = letter
		}
	}
	return c, nil
}

func (c *charset) appendUTF8(dst, text []byte) []byte {
	switch {
	case c.verbatim:
		return append(dst, text...)
	case c.unit > 0:
		return c.appendUnicode(dst, text)
	}
	for len(text) > 0 {
		letter, size := c.single[text[0]], 1
		for n := 2; text[0] >= utf8.RuneSelf && n <= min(c.widest, len(text)); n++ {
			if longer, is := c.multiple[uint32(protocol.BFixedLengthInt(text[:n]))]; is {
				letter, size = longer, n
			}
		}
		dst, text = utf8.AppendRune(dst, letter), text[size:]
	}
	return dst
}

func (c *charset) appendUnicode(dst, text []byte) []byte {
	units, read := cursor{rest: text}, protocol.BFixedLengthInt
	if c.name == "utf16le" {
		read = protocol.FixedLengthInt
	}
	for len(units.rest) >= c.unit {
		switch letter := rune(read(units.take(c.unit))); {
		case !utf16.IsSurrogate(letter):
			dst = utf8.AppendRune(dst, letter)
		case c.widest > c.unit:
			dst = utf8.AppendRune(dst, utf16.DecodeRune(letter, rune(read(units.take(c.unit)))))
		default: // the server spells half a pair as if it were a character
			dst = append(dst, 0xe0|byte(letter>>12), 0x80|byte(letter>>6)&0x3f, 0x80|byte(letter)&0x3f)
		}
	}
	return dst
}
